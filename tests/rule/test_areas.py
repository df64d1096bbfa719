"""Areas' totals and states, and the priorities, on simulated counts."""

from dataclasses import replace
from itertools import groupby

import numpy as np
import pytest

from tests.models.simulated import panel_of
from tests.shared import shared
from warn.api import make_job, read_panel
from warn.core.risk.settings import Risk
from warn.forecasting import forecast_at
from warn.models.settings import MODELS
from warn.plan import Plan
from warn.rule.areas import find_areas
from warn.rule.priorities import rank_priorities, usual_around
from warn.rule.reports import Reports

SIZES = np.array([[400], [200], [100], [50], [20], [5]])


def simulated(frequency="monthly", years=7, seed=0, last_year=1):
    per_year, random = {"monthly": 12, "weekly": 52}[frequency], np.random.default_rng(seed)
    level = SIZES * np.exp(-0.8 * np.cos(2 * np.pi * np.arange(years * per_year) / per_year))
    level[:, -per_year:] *= last_year
    return random.poisson(level * random.lognormal(0, 0.2, level.shape)).astype(float)


def whole(values, frequency="monthly"):
    return find_areas(panel_of(values, frequency, first_year=2010), Risk())[0]


def runs(area):
    return [state for state, _ in groupby(map(area.state, range(len(area.values))))]


@pytest.mark.parametrize("frequency", ["monthly", "weekly"])
@pytest.mark.parametrize("seed", range(5))
def test_ordinary_years_are_no_epidemic_and_a_doubled_one_is_called_early_and_once(frequency, seed):
    assert "epidemic" not in runs(whole(simulated(frequency, seed=seed), frequency))
    per_year = 12 if frequency == "monthly" else 52
    area = whole(simulated(frequency, seed=seed, last_year=2.5), frequency)
    called = (area.states[-per_year:] == 2).argmax()
    assert area.values[-per_year:][: called + 1].sum() < 0.3 * area.values[-per_year:].sum()
    assert runs(area).count("epidemic") == 1 and runs(area)[-1] == "epidemic"


def test_an_explosive_start_is_called_at_once_and_one_quiet_week_does_not_end_it():
    values = simulated("weekly")
    values[:, -30:-10] *= 8
    values[:, -20] //= 16
    assert whole(values, "weekly").states[-31:].tolist() == [0] + [2] * 23 + [0] * 7


def test_a_handful_of_cases_where_there_are_usually_none_is_no_epidemic_and_a_real_outbreak_ends():
    assert runs(whole([[0] * 40 + [3, 2, 0, 4]])) == [None, "usual"]
    assert runs(whole([[0] * 40 + [60, 30, 0, 0, 0]])) == [None, "usual", "epidemic", "usual"]


def test_a_late_district_is_not_a_fall():
    values = simulated()
    late = values.copy()
    late[0, -1] = np.nan
    complete, partial = whole(values), whole(late)
    assert (partial.values[-1], partial.reporting[-1]) == (values[1:, -1].sum(), 5)
    assert partial.usual[-1] / complete.usual[-1] == pytest.approx(375 / 775, rel=0.15)


def test_an_epidemic_does_not_end_because_the_district_that_has_it_is_late():
    values = simulated()
    values[0, -6:] *= 6
    values[0, -2:] = np.nan
    assert whole(values).states[-4:].tolist() == [2] * 4


def test_large_districts_that_join_later_raise_the_state_but_make_no_epidemic():
    values = simulated(years=8)
    values[:2, : 6 * 12] = np.nan
    area = whole(values)
    assert np.median(area.values[-12:] / area.usual[-12:]) == pytest.approx(1, abs=0.2)
    assert (area.values[-20], area.newcomers[-20]) == (values[:, -20].sum(), 2)
    assert set(runs(area)) == {None, "usual", "raised"}


@pytest.mark.parametrize("seed", range(4))
def test_a_periods_figures_come_from_the_data_up_to_it_alone(seed):
    random, values = np.random.default_rng(seed), simulated(seed=seed, last_year=2)
    values[random.random(values.shape) < 0.15], values[1, :50] = np.nan, np.nan
    panel = panel_of(values)
    panel = panel.with_parents({location: "NS"[row % 2] for row, location in enumerate(panel.locations)})
    final = find_areas(panel, Risk())
    for end in range(30, 84, 7):
        for then, now in zip(find_areas(panel.until(panel.periods[end]), Risk()), final, strict=True):
            np.testing.assert_array_equal(then.states, now.states[: end + 1])
            np.testing.assert_allclose(then.usual, now.usual[: end + 1])


def test_a_measurement_has_a_mean_and_no_state():
    area = find_areas(panel_of(simulated(last_year=3), target="rainfall"), Risk(target="rainfall"))[0]
    assert (area.values[-1], runs(area)) == (pytest.approx(simulated(last_year=3)[:, -1].mean()), [None])


def priorities_of(values, model="pooled", so_far=None):
    panel, risk = panel_of(values), Risk(scheme="value", thresholds=(5, 10))
    forecast = forecast_at(panel, panel.origin(), Plan(MODELS[model](name=model), risk))
    panel = replace(panel, so_far={forecast.periods[0]: np.array(so_far)} if so_far else {})
    return rank_priorities(forecast, Reports(panel, risk), usual_around(panel, risk, 0, 3)).rows.tolist()


@pytest.mark.parametrize("model", ["pooled", "tree"])
def test_priorities_go_by_cases_above_usual_not_by_size_or_multiple(model):
    values = np.tile([[2000.0], [300], [2], [50]], 48)
    values[1:3, -3:] = [[900], [30]]
    assert priorities_of(values, model)[:2] == [1, 2]
    assert 3 not in priorities_of(values, model)


def test_with_no_usual_priorities_go_by_expected_cases():
    assert priorities_of(np.tile([[20.0], [300], [0], [50]], 14), "persistence") == [1, 3, 0]


def test_a_count_so_far_makes_a_priority():
    assert priorities_of(np.tile([[20.0], [30]], 48), "persistence", so_far=[np.nan, 400]) == [1]


@pytest.mark.parametrize(
    ("name", "frequency", "first", "last", "quiet"),
    [
        ("nicaragua-weekly", "weekly", "2019-W28", "2019-W47", ("2011", "2021")),
        ("thailand", "monthly", "1998-01", "1998-09", ("1995", "2000")),
    ],
)
def test_real_epidemics_are_called_in_every_period_and_ordinary_years_in_none(name, frequency, first, last, quiet):
    source = {"type": "file", "path": str(shared(f"data/panels/{name}.csv"))}
    panel = read_panel(make_job(name, frequency=frequency, source=[source]))
    area = find_areas(panel, Risk())[0]
    epidemic = {period for column, period in enumerate(panel.periods) if area.state(column) == "epidemic"}
    assert set(panel.calendar.span(first, last)) <= epidemic
    assert not [period for period in epidemic if period.startswith(quiet)]
