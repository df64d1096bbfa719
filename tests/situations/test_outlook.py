from dataclasses import replace

import numpy as np
import pytest

from tests.models.simulated import panel_of, simulate
from tests.rule.reviewing import situation_of
from warn.core.risk.settings import Risk
from warn.models.settings import Ensemble, Pooled
from warn.plan import Plan
from warn.situations.outlook import find_outlooks, outlook_horizons

RISK = Risk(scheme="value", thresholds=(10, 40))


def half_year_of(panel, model=None):
    return situation_of(panel, Plan(model or Ensemble(), RISK, outlook_horizons(panel, (1, 2))))


def forecast_of(panel):
    return half_year_of(panel).forecast


def outlooks(panel, model=None):
    situation = half_year_of(panel, model)
    return find_outlooks(situation.forecast, (1, 2), situation.areas)


@pytest.mark.parametrize("count", [1, 7, 200, 500])
def test_each_row_keeps_its_evenly_spaced_quantiles(count):
    forecast = forecast_of(panel_of(simulate()))
    samples = forecast.table(count).filter(like="sample_").to_numpy()
    levels = ((np.arange(count) + 0.5) / count * 200).astype(int)
    np.testing.assert_array_equal(np.sort(samples), forecast.prediction.quantiles.reshape(-1, 200)[:, levels])


def test_districts_and_horizons_move_together_as_they_have_before():
    random = np.random.default_rng(0)
    swings = random.normal(0, 0.25, (2, 140)).cumsum(axis=1)
    cases = random.poisson(3000 * np.exp(swings[[0, 0, 1]] - swings[[0, 0, 1], -1:]))
    paths = np.log(np.stack(list(forecast_of(panel_of(cases)).paths(1000)), axis=1))
    (_, same_region, other_region), next_month = np.corrcoef(paths[:, 0])[0], np.corrcoef(paths[0])[2, 3]
    assert abs(other_region) < 0.25
    assert min(same_region, next_month) > 0.75


def test_an_areas_forecast_is_the_sum_of_its_districts_paths():
    cases = simulate(6)
    cases[4:, -5:] = np.nan
    panel = panel_of(cases).with_parents({f"d{row}": ("north", "south", "silent")[row // 2] for row in range(6)})
    found, table = outlooks(panel), forecast_of(panel).table(200)
    assert list(found) == ["all", "north", "south"]
    north = table[table.location.isin(["d0", "d1"])]
    for total, rows in ((found["north"].half_year, north), (found["all"].by_horizon[2], table[table.horizon == 2])):
        sums = np.sort(rows.filter(like="sample_").sum())
        assert (total.lower_80, total.median, total.upper_80) == (sums[20], sums[100], sums[180])
        assert total.periods == tuple(rows.time_period.unique())


def test_the_areas_range_is_calibrated():
    inside = []
    for seed in range(60):
        cases = simulate(20, 96 + seed % 12, seed=seed)
        outlook = outlooks(panel_of(cases[:, :-6]), model=Pooled())["all"]
        totals = ((outlook.by_horizon[1], cases[:, -6].sum()), (outlook.half_year, cases[:, -6:].sum()))
        inside.append([total.lower_80 <= happened <= total.upper_80 for total, happened in totals])
    assert np.abs(np.mean(inside, axis=0) - 0.8).max() < 0.13


@pytest.mark.parametrize(("frequency", "per_year"), [("monthly", 12), ("weekly", 52)])
def test_the_half_year_has_the_seasons_peak_and_its_usual_total(frequency, per_year):
    season = 200 * np.exp(1.5 * np.sin(2 * np.pi * np.arange(1, 6.5 * per_year + 1) / per_year))
    panel = panel_of(np.random.default_rng(0).poisson(season, (5, len(season))), frequency)
    half = per_year // 2
    outlook = outlooks(panel.until(panel.periods[-half - 1]))["all"]
    assert outlook.half_year.periods == panel.periods[-half:]
    assert abs(outlook.half_year.periods.index(outlook.peak.periods[0]) + 1 - half / 2) <= per_year // 20
    for figure in (outlook.half_year.median, outlook.half_year.usual):
        assert figure == pytest.approx(panel.values[:, -half:].sum(), rel=0.15)


def test_a_count_so_far_is_the_least_that_the_total_can_be():
    panel = panel_of(simulate(3))
    counted = replace(panel, so_far={panel.timeline(1)[-1]: np.array([9000, np.nan, np.nan])})
    assert outlooks(panel)["all"].near.upper_80 < 9000 < outlooks(counted)["all"].by_horizon[1].lower_80


def test_yearly_data_has_totals_but_no_half_year():
    outlook = outlooks(panel_of(simulate(5, 8, per_year=1), "yearly"))["all"]
    assert (list(outlook.by_horizon), outlook.half_year, outlook.peak) == ([1, 2], None, None)
