"""An area's total that was filed under one of its districts."""

from dataclasses import replace

import numpy as np
import pytest

from tests.models.simulated import panel_of
from warn.intake.checks.areas import area_totals_in_districts


def doubts(values):
    panel = panel_of(values.astype(float), "monthly")
    districts = (
        replace(district, parent="North" if row < 6 else "South") for row, district in enumerate(panel.districts)
    )
    return area_totals_in_districts(panel.with_districts(tuple(districts)))


@pytest.mark.parametrize(("months", "own_cases"), [(1, 0), (3, 9), (36, 0)])
def test_a_district_that_equals_the_rest_of_its_area_is_in_doubt(months, own_cases):
    values = np.random.default_rng(0).poisson(40, (12, 36))
    values[2, -months:] = values[[0, 1, 3, 4, 5], -months:].sum(axis=0) + own_cases
    [doubt] = doubts(values)
    assert (doubt.kind, len(doubt.periods)) == ("total", months) and "districts of North" in doubt.message


def test_the_doubt_stays_when_later_counts_are_right():
    values = np.random.default_rng(0).poisson(40, (12, 36))
    values[2, -6] = values[[0, 1, 3, 4, 5], -6].sum()
    assert [doubt.periods for doubt in doubts(values)] == [doubt.periods for doubt in doubts(values[:, :-5])] != []


@pytest.mark.parametrize("seed", range(5))
def test_a_city_with_half_of_its_areas_cases_is_seldom_in_doubt(seed):
    values = np.random.default_rng(seed).poisson(np.array([200, *[40] * 11])[:, None], (12, 60))
    assert sum(bool(doubts(values[:, :end])) for end in range(12, 60)) <= 1
