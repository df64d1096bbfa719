"""Areas' totals and states, on simulated counts."""

from dataclasses import replace
from itertools import groupby

import numpy as np
import pytest

from tests.models.simulated import panel_of
from tests.shared import shared
from warn.api import make_job, read_panel
from warn.core.areas import STATES
from warn.core.risk.settings import Risk
from warn.history import Status
from warn.history.areas import AreaHistory
from warn.history.districts import DistrictHistory

SIZES = np.array([[400], [200], [100], [50], [20], [5]])


def simulated(frequency="monthly", years=7, seed=0, last_year=1):
    per_year, random = {"monthly": 12, "weekly": 52}[frequency], np.random.default_rng(seed)
    level = SIZES * np.exp(-0.8 * np.cos(2 * np.pi * np.arange(years * per_year) / per_year))
    level[:, -per_year:] *= last_year
    return random.poisson(level * random.lognormal(0, 0.2, level.shape)).astype(float)


def areas_of(panel, origin=None):
    return AreaHistory(DistrictHistory(panel, Risk(target=panel.target, scheme="endemic"), origin=origin))


def whole(values, frequency="monthly"):
    return areas_of(panel_of(values, frequency, first_year=2010))


def states(area):
    return [(*STATES, None)[rank] for rank in area.ranks[0]]


def runs(area):
    return [state for state, _ in groupby(states(area))]


@pytest.mark.parametrize("frequency", ["monthly", "weekly"])
@pytest.mark.parametrize("seed", range(5))
def test_ordinary_years_are_no_epidemic_and_a_doubled_one_is_called_early_and_once(frequency, seed):
    assert "epidemic" not in runs(whole(simulated(frequency, seed=seed), frequency))
    per_year = 12 if frequency == "monthly" else 52
    area = whole(simulated(frequency, seed=seed, last_year=2.5), frequency)
    called = (area.ranks[0, -per_year:] == 2).argmax()
    assert area.values[0, -per_year:][: called + 1].sum() < 0.3 * area.values[0, -per_year:].sum()
    assert runs(area).count("epidemic") == 1 and runs(area)[-1] in ("raised", "epidemic")


def test_an_explosive_start_is_called_at_once_and_one_quiet_week_does_not_end_it():
    values = simulated("weekly")
    values[:, -30:-10] *= 8
    values[:, -20] //= 16
    assert whole(values, "weekly").ranks[0, -31:].tolist() == [0] + [2] * 21 + [0] * 9


def test_a_handful_of_cases_where_there_are_usually_none_is_no_epidemic_and_a_real_outbreak_ends():
    assert runs(whole([[0] * 40 + [1, 0, 0, 4]])) == [None, "usual", "raised"]
    assert runs(whole([[0] * 40 + [60, 30, 0, 0, 0]])) == [None, "usual", "epidemic", "usual"]


def test_a_late_district_is_not_a_fall():
    values = simulated()
    late = values.copy()
    late[0, -1] = np.nan
    complete, partial = whole(values), whole(late)
    assert (partial.values[0, -1], partial.reporting[0, -1]) == (values[1:, -1].sum(), 5)
    assert (complete.status[0, -1], partial.status[0, -1]) == (Status.FINAL, Status.SO_FAR)
    assert partial.usual.values[0, -1] / complete.usual.values[0, -1] == pytest.approx(375 / 775, rel=0.15)


def test_an_epidemic_does_not_end_because_the_district_that_has_it_is_late():
    values = simulated()
    values[0, -6:] *= 6
    values[0, -2:] = np.nan
    assert whole(values).ranks[0, -4:].tolist() == [2] * 4


def test_large_districts_that_join_later_change_no_state():
    values = simulated(years=8)
    values[:2, : 6 * 12] = np.nan
    area = whole(values)
    assert np.median(area.values[0, -12:] / area.usual.values[0, -12:]) == pytest.approx(1, abs=0.2)
    assert (area.values[0, -20], area.newcomers[0, -20]) == (values[:, -20].sum(), 2)
    assert states(area)[-24:-12] == states(whole(values[2:]))[-24:-12] and "epidemic" not in runs(area)


@pytest.mark.parametrize("seed", range(4))
def test_a_periods_figures_come_from_the_data_up_to_it_alone(seed):
    random, values = np.random.default_rng(seed), simulated(seed=seed, last_year=2)
    values[random.random(values.shape) < 0.15], values[1, :50] = np.nan, np.nan
    panel = panel_of(values)
    panel = panel.with_parents({location: "NS"[row % 2] for row, location in enumerate(panel.locations)})
    final = areas_of(panel, panel.periods[-1])
    for end in range(30, 84, 7):
        then = areas_of(panel.until(panel.periods[end]), panel.periods[end])
        np.testing.assert_array_equal(then.ranks, final.ranks[:, : end + 1])
        np.testing.assert_allclose(then.usual.values, final.usual.values[:, : end + 1])


def test_after_the_origin_a_total_is_a_count_so_far_with_no_state():
    values = simulated()
    values[0, -1], values[1:, -1] = 9000, np.nan
    area = whole(values)
    assert (area.values[0, -1], area.status[0, -1], states(area)[-2:]) == (9000, Status.SO_FAR, ["usual", None])


def test_an_impossible_count_tips_no_area_that_is_near_its_line():
    values = np.tile([[300.0], [100], [100]], 60)
    values[1:, -1], values[0, 0] = 170, 600
    panel = panel_of(values)
    assert states(areas_of(panel))[-1] == "usual"
    panel.values[0, -1] = np.nan
    typed = areas_of(replace(panel, impossible={panel.periods[-1]: np.array([9e6, np.nan, np.nan])}))
    assert (typed.values[0, -1], states(typed)[-1]) == (340, "usual")


def test_a_typo_in_a_district_that_was_below_its_usual_raises_no_area():
    values = np.tile([[300.0], [100], [100]], 60)
    values[:, -1], values[0, 0] = [50, 220, 220], 600
    panel = panel_of(values)
    assert states(areas_of(panel))[-1] == "usual"
    panel.values[0, -1] = np.nan
    typed = areas_of(replace(panel, impossible={panel.periods[-1]: np.array([9e6, np.nan, np.nan])}))
    assert states(typed)[-1] == "usual"


def test_a_measurement_has_a_mean_and_no_state():
    area = areas_of(panel_of(simulated(last_year=3), target="rainfall"))
    assert (area.values[0, -1], runs(area)) == (pytest.approx(simulated(last_year=3)[:, -1].mean()), [None])


@pytest.mark.parametrize(
    ("name", "frequency", "first", "last", "quiet"),
    [
        ("nicaragua-weekly", "weekly", "2019-W28", "2019-W47", ("2021",)),
        ("thailand", "monthly", "1998-01", "1998-08", ("1995", "2000")),
    ],
)
def test_real_epidemics_are_called_in_every_period_and_ordinary_years_in_none(name, frequency, first, last, quiet):
    source = {"type": "file", "path": str(shared(f"data/panels/{name}.csv"))}
    panel = read_panel(make_job(name, frequency=frequency, source=[source]))
    area = areas_of(panel)
    epidemic = {period for period, state in zip(panel.periods, states(area), strict=True) if state == "epidemic"}
    assert set(panel.calendar.span(first, last)) <= epidemic
    assert not [period for period in epidemic if period.startswith(quiet)]
