"""What is "expected" of districts and areas, on simulated counts."""

import numpy as np
import pytest

from tests.models.simulated import panel_of, simulate
from warn.core.areas import EVERYWHERE
from warn.core.risk.settings import Risk
from warn.history.areas import AreaHistory
from warn.history.districts import DistrictHistory
from warn.models.fallback import forecast_or_fall_back, outlooks_or_none
from warn.models.settings import MODELS
from warn.plan import Plan
from warn.situations import Situation

WEEKS = tuple(range(1, 9))


def situation_for(values, frequency="weekly", horizons=WEEKS, model="ensemble", **risk):
    """As a cycle makes it."""
    plan, problems = Plan(MODELS[model](name=model), Risk(**risk), horizons), []
    history = DistrictHistory(panel_of(values, frequency), plan.risk, 26)
    forecast, areas = forecast_or_fall_back(history, plan, {}, problems, has_run=False), AreaHistory(history)
    situation = Situation(forecast.at(horizons), areas, outlooks_or_none(forecast, plan, areas, problems))
    assert not problems
    return situation


def point_outbreaks(seed):
    random = np.random.default_rng(seed)
    values = (random.random((40, 220)) < 0.01) * random.lognormal(3.5, 1.2, (40, 220)).round()
    values[0, -1] = 170
    return values


@pytest.mark.parametrize("model", ["ensemble", "pooled"])
@pytest.mark.parametrize("seed", range(3))
def test_a_point_outbreak_is_not_expected_to_outgrow_the_whole_file(seed, model):
    values = point_outbreaks(seed)
    situation = situation_for(values, model=model)
    assert situation.priorities.expected.max() < 3 * values.max() and situation.priorities.rows[0] == 0
    assert situation.priorities.expected.max() <= situation.outlooks[EVERYWHERE].near.median


@pytest.mark.parametrize("districts", [6, 200])
def test_a_third_case_in_five_years_leads_to_hardly_any_more_and_no_visit(districts):
    values = np.zeros((districts, 260))
    values[[2, 3, 4], [33, 130, -1]] = 1
    situation = situation_for(values)
    near = situation.outlooks[EVERYWHERE].near
    assert near.lower_80 == 0 and near.median <= 2 and near.upper_80 < 5 + districts / 4
    assert situation.priorities.expected.max() <= 1 and not situation.priorities.rows.size


@pytest.mark.parametrize("model", ["ensemble", "persistence", "tree"])
def test_no_district_is_expected_to_have_more_cases_than_its_area(model):
    values = simulate(2, typical=300) * [[1], [0]]
    values[0, -1] *= 4
    situation = situation_for(values, "monthly", (1, 2, 3), model)
    area = situation.outlooks[EVERYWHERE].near.median
    assert 0.95 * area < situation.priorities.expected[0] <= area


def test_a_district_that_is_low_is_a_priority_only_if_it_is_unusual():
    values = np.tile([[1000.0], [10], [2000]], 48)
    values[:, -3:] = [[1400], [60], [2800]]
    situation = situation_for(values, "monthly", (1, 2, 3), "persistence", scheme="value", thresholds=(1500, 5000))
    assert (situation.priorities.excess > 100).all() and situation.priorities.rows.tolist() == [2, 1]


def test_errors_that_are_only_chance_cancel_in_the_half_years_total():
    values = np.random.default_rng(0).poisson(2, (60, 156))
    total = situation_for(values).outlooks[EVERYWHERE].half_year
    assert total.lower_80 < 60 * 26 * 2 < total.upper_80 < 1.5 * total.lower_80
