"""Unusual, and what usual learns from, on simulated counts."""

import numpy as np
import pytest
from scipy.stats import nbinom, norm

from tests.models.simulated import panel_of
from warn.core.risk.settings import Risk
from warn.core.risk.unusual import count_limit
from warn.history.areas import AreaHistory
from warn.history.districts import DistrictHistory

SEASON = 30 * np.exp(-0.8 * np.cos(2 * np.pi * np.arange(12) / 12))


def history_of(values, frequency="monthly", first_year=2010, **risk):
    return DistrictHistory(panel_of(values, frequency, first_year=first_year), Risk(scheme="endemic", **risk))


def area_after(sizes, first_year=2010, **risk):
    """The whole area, with a year for each multiple of an ordinary one."""
    values = np.random.default_rng(0).poisson(np.outer(sizes, SEASON).ravel(), (6, 12 * len(sizes)))
    return AreaHistory(history_of(values.astype(float), first_year=first_year, **risk))


def last_usual(area):
    return area.usual.values[0, -9:].sum() / (6 * SEASON[3:].sum())


@pytest.mark.parametrize("deviations", [1, 2.6, 3.3])
def test_the_limit_is_close_to_the_negative_binomial_quantile(deviations):
    random = np.random.default_rng(0)
    mean, dispersion = np.exp(random.uniform(-5, 10, 2000)), np.exp(random.uniform(-4.5, 1, 2000))
    exact = nbinom.ppf(norm.cdf(deviations), 1 / dispersion, 1 / (1 + dispersion * mean))
    found = np.floor(count_limit(mean, dispersion, deviations))
    assert (np.abs(found - exact) <= 1 + 0.025 * exact).all() and (found <= exact)[exact < 10].mean() > 0.99


@pytest.mark.parametrize("mean", [0.02, 0.3, 5, 200])
@pytest.mark.parametrize("dispersion", [0.02, 0.5])
def test_false_alarms_are_rare_at_any_count(mean, dispersion):
    random, weeks = np.random.default_rng(0), np.arange(9 * 52)
    level = mean * np.exp(np.sin(2 * np.pi * weeks / 52)) * random.gamma(1 / dispersion, dispersion, (150, len(weeks)))
    alarms = history_of(random.poisson(level).astype(float), "weekly").ranks[:, -3 * 52 :] > 0
    assert 0 < 52 * alarms.mean() < 0.6


@pytest.mark.parametrize(
    ("latest", "alarms"),
    [([1, 0, 0, 0], [0, 0, 0, 0]), ([5, 0, 1, 0], [1, 0, 0, 0]), ([1, 1, 0, 0], [0, 1, 0, 0])],
)
def test_two_cases_of_a_rare_disease_are_unusual_and_the_alarm_ends_with_them(latest, alarms):
    assert (history_of([[0] * 4 * 52 + latest], "weekly").ranks[0, -4:] > 0).tolist() == alarms


def test_one_case_lowers_no_threshold_of_a_forecast_and_two_are_not_the_highest_class():
    history = DistrictHistory(panel_of([[0] * 4 * 52 + [1]], "weekly"), Risk(), ahead=2)
    assert history.cuts[0, -2:].tolist() == [[2, 3], [2, 3]]


def test_single_cases_in_several_districts_raise_their_area_and_no_district():
    values = np.zeros((12, 4 * 52))
    values[:4, -1] = 1
    districts = history_of(values, "weekly")
    assert (districts.ranks[:, -1].max(), AreaHistory(districts).ranks[0, -1]) == (0, 1)


@pytest.mark.parametrize("seed", range(6))
def test_no_years_usual_is_above_every_earlier_year_and_no_record_is_usual(seed):
    area = area_after(np.random.default_rng(seed).lognormal(0.15 * np.arange(10), 0.5))
    totals, usuals = (each[0].reshape(-1, 12).sum(axis=1) for each in (area.values, area.usual.values))
    assert (usuals[2:] <= 1.02 * np.maximum.accumulate(totals)[1:-1]).all()
    is_record = area.values[0, 1:] > np.maximum.accumulate(area.values[0])[:-1]
    assert is_record[24:].any() and (area.ranks[0, 1:][is_record] != 0).all()


@pytest.mark.parametrize("sizes", [(1, 1, 3, 3, 3), (0.4, 0.4, 1, 1, 3, 3), (1, 1, 1, 1, 1, 3, 4, 5, 4)])
def test_epidemics_in_a_row_make_no_trend(sizes):
    area = area_after(sizes)
    assert last_usual(area) == pytest.approx(1, abs=0.25) and area.ranks[0, -6] == 2


@pytest.mark.parametrize(
    ("sizes", "first_year"),
    [
        ((1, 1, 0.4, 0.4, 1), 2018),
        ((1, 1, 0.3, 0.05, 0.1, 1), 2018),
        ((1, 1, 1, 0, 1), 2010),
        ((0.03, 0.03, 1, 1, 1), 2020),
    ],
)
def test_a_return_from_a_trough_is_no_epidemic(sizes, first_year):
    area = area_after(sizes, first_year)
    assert last_usual(area) == pytest.approx(1, abs=0.1) and area.ranks[0, -12:].max() < 2


@pytest.mark.parametrize("level", [4, 8, 35, 500])
@pytest.mark.parametrize("years_without", [2, 3, 6])
def test_seven_cases_after_an_elimination_are_unusual(level, years_without):
    before = np.random.default_rng(0).poisson(level, 12 * 6)
    history = history_of([[*before, *[0] * (12 * years_without + 6), 7]], first_year=2000)
    assert history.ranks[0, -1] > 0
    assert history.usual.values[0, -1] < 2


def test_usual_does_not_jump_between_quiet_years_and_epidemics():
    sizes = (1, 5, 1, 5, 1, 5, 1, 5, 5, 1, 1)
    usuals = [last_usual(area_after(sizes[:years], first_year=2000)) for years in (9, 10, 11)]
    assert max(usuals) < 2.5 * min(usuals)


def test_ten_times_usual_is_unusual_however_much_the_years_differ():
    values = np.outer((1, 30, 0.2, 100, 3, 0.3, 10, 0), SEASON).ravel()[None].round()
    values[0, -6] = 10 * history_of(values).usual.values[0, -6].round()
    assert history_of(values).ranks[0, -6] > 0


def test_a_steady_fall_does_not_widen_the_limits():
    values = np.outer(0.7 ** np.arange(8), 10 * SEASON).ravel()[None].round()
    history = history_of(values)
    assert history.cuts[0, -6, 0] < 1.5 * history.usual.values[0, -6]


def test_a_job_can_start_again_or_leave_out_years():
    sizes = (1, 1, 1, 1, 1, 2, 2, 2)
    assert last_usual(area_after(sizes)) == pytest.approx(1, abs=0.1)
    assert last_usual(area_after(sizes, since="2015-01")) == pytest.approx(2, abs=0.1)
    assert np.isnan(last_usual(area_after(sizes, since="2016-01")))
    assert Risk(scheme="incidence", exclude_years=(2020,)).left_out.years == (2020,)


def test_an_epidemic_year_is_only_raised_in_its_trough():
    assert area_after((1, 1, 1, 1, 2.2)).ranks[0, [-12, -6, -1]].tolist() == [1, 2, 1]


@pytest.mark.parametrize(("line", "state"), [({"multiple": 3}, 1), ({"cases": 150}, 2), ({"cases": 5000}, 1)])
def test_an_office_can_set_its_own_line(line, state):
    assert set(area_after((1, 1, 1, 1, 2.2), epidemic=line).ranks[0, -12:]) == {state}
