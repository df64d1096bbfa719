import re
from dataclasses import replace

import numpy as np
import pytest

from tests.core.delayed import pulled
from tests.models.simulated import panel_of, simulate
from warn.core.late_reports import complete
from warn.core.risk.settings import Risk
from warn.evaluation.cells import Truth
from warn.forecasting import forecast_at
from warn.history import Status
from warn.history.districts import DistrictHistory
from warn.models.settings import Ensemble, Pooled
from warn.plan import Plan

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
TRUTH = simulate(12, 72, typical=150)
STEADY = np.full((1, 72), 50.0)
SLOW = [0.04, 0.5, 0.86, 0.94]


def by_lag(newest, lag):
    return [0.5 + lag / 2]


def assert_near_truth(panel, ages=12):
    errors = np.abs(complete(panel).values - TRUTH)[:, -ages:].sum(axis=0)
    assert (errors <= 0.05 * TRUTH[:, -ages:].sum(axis=0)).all()


@pytest.mark.parametrize(
    "panel",
    [
        pulled(TRUTH, [0.5]),
        pulled(TRUTH, [np.tile([0.5, 1], 6)]),
        pulled(TRUTH, np.linspace(0.5, 0.95, 10), exports=40),
        pulled(TRUTH, [0.5, 0.8], missed=(62, 66, 67, 70)),
        pulled(TRUTH, [0.5, 0.7, 0.9], exports=30, missed=[column for column in range(71) if column % 4 != 3]),
        pulled(TRUTH, by_lag, lags=(0, 0.3, 0.6)),
        pulled(TRUTH, lambda newest, lag: [0.9 if newest < 35 else 0.6], exports=60),
    ],
    ids=["half", "some districts", "long delays", "missed pulls", "rare pulls", "frequent pulls", "changed delays"],
)
def test_the_newest_counts_are_raised_by_what_is_still_to_come(panel):
    assert_near_truth(panel)


def test_a_pull_is_compared_with_earlier_ones_at_the_same_moment_of_their_periods():
    twice = pulled(TRUTH, by_lag, lags=(0, 0.6))
    assert_near_truth(replace(pulled(TRUTH, [0.5]), vintages=twice.vintages[:-1]))


@pytest.mark.parametrize("lag", [0.6, 1])
def test_an_extra_export_does_not_add_the_same_cases_twice(lag):
    extra = pulled(TRUTH, by_lag, exports=1, lags=(lag,))
    assert_near_truth(replace(extra, vintages=pulled(TRUTH, [0.5]).vintages + extra.vintages))


def test_an_export_with_no_row_for_its_newest_period_does_not_make_the_one_before_look_new():
    panel = pulled(STEADY, SLOW).until("2005-11")
    *earlier, last = panel.vintages
    rowless = replace(last, newest=70, values=last.values[:, 1:], lag=1)
    for vintages in (panel.vintages, (*earlier, rowless)):
        assert complete(replace(panel, vintages=vintages)).values[0, -3:] == pytest.approx(50, abs=1)


@pytest.mark.parametrize("count", [0, 2, 5])
def test_a_count_of_which_little_is_known_follows_the_earlier_periods(count):
    panel = pulled(STEADY, SLOW)
    panel.values[0, -1] = panel.vintages[-1].values[0, 0] = count
    full = complete(panel).full_count([0], 71)
    assert full.lower < 50 < full.upper and 42 < full.value < 60 and full.is_far_off


def test_a_period_that_comes_in_early_for_once_is_not_multiplied_by_25():
    full = complete(pulled(STEADY, lambda newest, lag: [1, *SLOW[1:]] if newest == 71 else SLOW)).full_count([0], 71)
    assert full.value <= 200 and full.lower < 60


@pytest.mark.parametrize(("before", "after"), [(0.5, 1), (1, 0.5), (0.8, 0.3)])
def test_a_sudden_change_of_the_delays_is_learned_in_six_periods(before, after):
    panel = pulled(TRUTH, lambda newest, lag: [before if newest < 65 else after], exports=40)
    full = complete(panel).full_count(range(12), 71)
    assert (full.share if full else 1) == pytest.approx(after, abs=0.06)


WEEKS, CHANGE = np.arange(72), 64
SIZES = np.array([[3], [10], [30]])
DISEASES = {
    "steady": SIZES * np.ones(72),
    "rare": SIZES / 20 * np.ones(72),
    "a sharp season": SIZES * np.exp(2 * np.cos((WEEKS - 70) / 52 * 2 * np.pi)),
    "falling": SIZES * np.exp((72 - WEEKS) / 25),
}


def totals_after_the_change(disease, shares, first_export=30):
    """For each export from CHANGE on: the newest period's estimated total, and its true one."""
    full = np.random.default_rng(0).poisson(DISEASES[disease])
    for end in range(CHANGE + 1, 73):
        panel = pulled(full[:, :end], shares, exports=end - first_export, seed=1, frequency="weekly")
        yield complete(panel).values[:, -1].sum(), full[:, end - 1].sum()


def backlog(periods, entered, exports_to_clear, usual=(1,)):
    """Only a share of the periods just before CHANGE is entered. From then on the rest comes in, in equal parts."""

    def shares(newest, lag):
        cleared = np.clip((newest + 1 - CHANGE) / exports_to_clear, 0, 1)
        is_behind = [CHANGE - periods <= newest - age < CHANGE for age in range(24)]
        return np.where(is_behind, entered + (1 - entered) * cleared, 1) * [*usual, *[1] * (24 - len(usual))]

    return shares


@pytest.mark.parametrize("disease", DISEASES)
@pytest.mark.parametrize("first_export", [30, CHANGE - 3], ids=["an old job", "a young job"])
@pytest.mark.parametrize(
    "shares",
    [backlog(12, 0.25, 1), backlog(12, 0.25, 5), backlog(5, 0, 1)],
    ids=["at once", "bit by bit", "zeros filled in"],
)
def test_a_cleared_backlog_adds_nothing_to_the_prompt_counts_after_it(disease, first_export, shares):
    assert all(found == true for found, true in totals_after_the_change(disease, shares, first_export))


@pytest.mark.parametrize("disease", ["steady", "a sharp season", "falling"])
@pytest.mark.parametrize(
    "shares",
    [
        backlog(8, 0.25, 1, usual=(0.3, 0.6, 0.9)),
        backlog(10, 0.25, 4, usual=(0.3, 0.6, 0.9)),
        lambda newest, lag: [0.3, 0.6, 0.9] if newest < CHANGE else [1],
        lambda newest, lag: SLOW if newest < CHANGE else [0.5, 0.9],
    ],
    ids=["a backlog on top of delays", "the same, bit by bit", "prompt from now on", "faster from now on"],
)
def test_cases_that_came_in_sooner_than_usual_are_not_added_again(disease, shares):
    found, true = np.array(list(totals_after_the_change(disease, shares))).T
    assert (found < 2 * true).all() and found.sum() == pytest.approx(true.sum(), rel=0.3)


def test_zeros_that_a_jobs_second_export_fills_in_do_not_multiply_its_newest_count():
    panel = pulled(STEADY, lambda newest, lag: [0, 0, 0] if newest == 70 else [1], exports=2)
    assert 50 <= complete(panel).values[0, -1] <= 55


@pytest.mark.parametrize("exports", [2, 3])
def test_a_job_has_a_rough_estimate_from_its_second_export_on(exports):
    rough, learned = (complete(pulled(STEADY, SLOW, exports=each)).full_count([0], 71) for each in (exports, 12))
    assert rough.value == pytest.approx(50, abs=3) and rough.lower < learned.lower and rough.is_far_off


def test_counts_that_lack_only_a_few_percent_get_an_estimate_too():
    full = simulate(50, 30, per_year=52, typical=150)
    panel = pulled(full, [np.linspace(0.88, 0.97, 50), 0.98])
    missing, errors = ((full - values)[:, -2:].sum(axis=0) for values in (panel.values, complete(panel).values))
    assert (abs(errors) < 0.2 * missing).all()


def test_cases_that_come_in_a_batch_every_fourth_export_are_still_expected():
    panel = pulled(np.full((1, 71), 200), lambda newest, lag: [0.3] * (newest % 4), exports=40)
    assert complete(panel).full_count([0], 70).is_far_off


def test_an_outbreak_from_nothing_is_believed():
    full = np.vstack([STEADY, [0] * 71 + [200]])
    assert complete(pulled(full, [0.5])).values[1, -1] == pytest.approx(200, rel=0.1)


def test_a_district_with_few_cases_borrows_the_areas_delay_and_one_with_no_report_gets_none():
    full = np.vstack([STEADY * 4, [0] * 69 + [8, 8, 8], [9] * 71 + [np.nan]])
    history = DistrictHistory(pulled(full, [0.25]), Risk())
    completed = history.completed
    assert 4 <= completed.values[1, -1] <= 9 and np.isnan(completed.values[2, -1])
    assert history.status[:, -1].tolist() == [Status.SO_FAR, Status.SO_FAR, Status.MISSING]


@pytest.mark.parametrize("seed", range(3))
def test_estimates_cut_the_error_and_their_ranges_hold_most_counts(seed):
    full = simulate(150, 30, per_year=52, typical=15, seed=seed)
    panel = pulled(full, SLOW, seed=seed)
    completed = complete(panel)
    assert (completed.values >= panel.values).all() and (completed.deviation > 0).all()
    assert np.abs(completed.values - full).sum() < 0.6 * np.abs(panel.values - full).sum()
    ranges = np.array([completed.full_count([row], 28) for row in range(150)])
    assert (ranges[:, 1] >= panel.values[:, 28]).all()
    assert 0.7 < ((ranges[:, 1] <= full[:, 28]) & (full[:, 28] <= ranges[:, 2])).mean() < 0.96


def test_no_forecast_is_scored_on_a_count_so_far():
    values = Truth(pulled(TRUTH, [0.5]), Risk()).values
    assert np.isnan(values[:, -1]).all()
    np.testing.assert_array_equal(values[:, :-1], TRUTH[:, :-1])


@pytest.mark.parametrize("model", [Ensemble(), Pooled()], ids=lambda model: model.name)
def test_a_count_so_far_is_no_fall_and_has_a_wider_range(model):
    late, whole, naive = (
        forecast_at(panel, "2005-12", Plan(model, Risk()))
        for panel in (pulled(TRUTH, [0.5]), panel_of(TRUTH), replace(pulled(TRUTH, [0.5]), vintages=()))
    )
    np.testing.assert_allclose(late.quantile(0.5).sum(axis=0), whole.quantile(0.5).sum(axis=0), rtol=0.04)
    assert naive.quantile(0.5)[:, 0].sum() < 0.75 * whole.quantile(0.5)[:, 0].sum()
    assert (late.quantile(0.9) / late.quantile(0.1)).mean() > (whole.quantile(0.9) / whole.quantile(0.1)).mean()
    assert re.search("about 5[0-2]% of the cases of 2005-12", late.prediction.notes[0])


@pytest.mark.parametrize(
    "panel",
    [
        pulled(TRUTH, lambda newest, lag: [0.5 if newest == 71 else 1]),
        pulled(TRUTH, lambda newest, lag: [0.1 if newest == 69 else 1], exports=4),
        pulled(TRUTH, lambda newest, lag: [100 if newest == 69 else 1]),
        pulled(TRUTH, lambda newest, lag: [0.7 if newest % 5 == 0 else 0.99], exports=40),
        pulled(TRUTH, [1.1]),
        pulled(TRUTH, [0.5], exports=1),
        pulled(TRUTH, [0.5], target="rainfall"),
        pulled(TRUTH, [0.5]).until("2005-11"),
    ],
    ids=[
        "a real fall",
        "one slow month",
        "one typo",
        "rare backlogs",
        "revised down",
        "a first export",
        "no count",
        "an earlier origin",
    ],
)
def test_nothing_is_added_without_a_habit_of_lateness(panel):
    completed = complete(panel)
    assert (completed.values == panel.values).all()
    assert not completed.deviation.any() and not completed.notes(panel.periods) and not completed.remainders


def test_one_corrected_typo_does_not_change_a_habit():
    panel = pulled(TRUTH, [0.5])
    panel.vintages[-2].values[3, 0] *= 1000
    assert_near_truth(panel)
