import numpy as np
import pytest

from tests.geo.simulated import forecast_of, forecast_of_values, map_values_of, named
from warn.core.risk.scale import NO_CLASS
from warn.maps.values import present_layer

CUTS = (55, 100)


def values_of(medians, reports=None, cuts=CUTS, kind="expected"):
    forecast = forecast_of_values(named(*map(str, range(len(medians)))), medians, cuts, reports)
    return present_layer(map_values_of(forecast), kind)


def test_a_district_shows_its_worst_horizon_and_the_surface_its_average():
    found = values_of([[0, 0], [10, 70], [150, 10], [250, 250], [100, 700], [2500, 2500], [np.nan, np.nan]])
    assert found.bands.tolist() == [0, 1, 2, 3, 4, 5, NO_CLASS]
    np.testing.assert_array_equal(np.floor(found.surface), [0, 0, 1, 3, 3, 5, np.nan])


def test_each_district_is_measured_against_its_own_thresholds():
    found = values_of([[30], [3000], [30]], cuts=[(5, 10), (500, 1000), (40, 40)])
    assert found.bands.tolist() == [3, 3, 0]
    assert found.surface[0] == pytest.approx(found.surface[1]) and found.surface[2] == pytest.approx(0.75, abs=0.01)


def test_a_forecast_never_hides_a_worse_report():
    found = values_of([[1, 1], [np.nan, np.nan]], [[600], [600]])
    assert found.bands.tolist() == [4, 4]
    assert np.floor(found.surface).tolist() == [0, 4]


def test_a_period_that_is_already_reported_is_not_drawn_from_its_forecast():
    found = values_of([[900, 1], [900, 1]], [[3, 3], [3, np.nan]])
    assert found.bands.tolist() == [0, 4]
    assert found.surface[0] < 0.1


def test_a_report_with_no_class_is_not_low():
    forecast = forecast_of_values(named("A"), [[np.nan]], reports=[[0]])
    forecast.history.ranks[:] = NO_CLASS
    found = present_layer(map_values_of(forecast), "expected")
    assert found.bands.tolist() == [NO_CLASS] and np.isnan(found.surface).all()


@pytest.mark.parametrize("cuts", [(-1, 0.5), (0, 1)])
def test_there_are_no_multiples_of_thresholds_that_reach_zero(cuts):
    found = values_of([[-5], [50]], cuts=cuts)
    assert (found.bands.tolist(), found.surface_kind, found.surface.tolist()) == ([0, 2], "probability", [0, 1])


def test_the_probability_and_class_surfaces():
    assert values_of([[0, 900], [0, 0]], kind="probability").surface.tolist() == [1, 0]
    assert values_of([[0, 900], [0, 0]], kind="class").surface.tolist() == [1.5, 0.5]


def test_with_no_quantiles_only_reports_give_shades():
    forecast = forecast_of(named("A", "B"), [[9], [9]], reports=[[6], [np.nan]])
    assert present_layer(map_values_of(forecast), "expected").bands.tolist() == [3, 2]


@pytest.mark.parametrize("seed", range(5))
def test_a_districts_colour_is_its_class_in_the_text(seed):
    medians = np.random.default_rng(seed).lognormal(4, 2, (200, 3))
    forecast = forecast_of_values(named(*map(str, range(200))), medians)
    found = values_of(medians)
    assert (found.bands.clip(max=2) == forecast.ranks.max(axis=1)).all()
    assert (found.surface < found.bands + 1).all()
