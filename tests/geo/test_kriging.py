import numpy as np
import pytest
from pykrige import OrdinaryKriging
from pykrige.core import great_circle_distance
from scipy.spatial.distance import pdist

from tests.geo.simulated import field
from warn.geo import kriging as module
from warn.geo.kriging import GLOBAL_LIMIT, NEIGHBOURS, Kriging, Variogram, candidates
from warn.maps.layout import EARTH_RADIUS, project

VARIOGRAMS = [
    *(Variogram(model, 300, nugget) for model in ("spherical", "exponential", "gaussian") for nugget in (0.02, 0.5)),
    Variogram("linear", 300, 0.02),
    Variogram("linear", 300, 1.0),
]


def scattered(count, seed=0):
    return np.random.default_rng(seed).uniform(0, 900, (count, 2))


def oracle(points, values, variogram):
    return OrdinaryKriging(*points.T, values, variogram.model, variogram.parameters)


@pytest.mark.parametrize("variogram", VARIOGRAMS, ids=str)
def test_estimates_equal_pykriges(variogram):
    points = scattered(150)
    cells, values = np.vstack([scattered(500, seed=1), points[:5]]), field(points, columns=2)
    found = Kriging(points, values, variogram).estimate(cells)
    for column in range(2):
        expected, _ = oracle(points, values[:, column], variogram).execute("points", *cells.T)
        np.testing.assert_allclose(found[:, column], expected, atol=1e-4)


@pytest.mark.parametrize("variogram", VARIOGRAMS[::2], ids=str)
def test_many_points_give_pykriges_local_estimates_and_variances(variogram):
    points, cells = scattered(GLOBAL_LIMIT + 1), scattered(300, seed=1)
    values = field(points, columns=1)
    expected, variance = oracle(points, values[:, 0], variogram).execute(
        "points", *cells.T, backend="loop", n_closest_points=NEIGHBOURS
    )
    kriging = Kriging(points, values, variogram)
    np.testing.assert_allclose(kriging.estimate(cells)[:, 0], expected, atol=1e-9)
    np.testing.assert_allclose(kriging.variance(cells), variance, atol=1e-9)


def test_a_nations_districts_never_meet_all_at_once(monkeypatch):
    monkeypatch.setattr(module, "cdist", None)
    points = scattered(5570)
    values = field(points, noise=0) + 5
    assert np.abs(Kriging(points, values).risk_surface(points[:200] + 0.1) - values[:200]).max() < 0.2


def test_the_chosen_variogram_has_the_least_leave_one_out_error_by_pykrige():
    points = scattered(9)
    values = field(points, columns=1, noise=0.1)[:, 0]

    def error(variogram):
        return sum(
            (oracle(np.delete(points, n, 0), np.delete(values, n), variogram).execute("points", *point)[0][0] - value)
            ** 2
            for n, (point, value) in enumerate(zip(points, values, strict=True))
        )

    spacing = np.median([np.sort(np.hypot(*(points - point).T))[1] for point in points])
    chosen = Kriging(points, values[:, None]).variogram
    assert error(chosen) == pytest.approx(min(map(error, candidates(spacing))))


def test_the_surface_follows_each_districts_value_even_with_no_spatial_pattern():
    points, values = scattered(300), np.random.default_rng(0).uniform(size=(300, 1))
    assert np.median(abs(Kriging(points, values).estimate(points + 0.5) - values)) < 0.06


@pytest.mark.parametrize("count", [1, 2, 3, 40])
def test_equal_values_give_a_flat_surface(count):
    kriging = Kriging(scattered(count), np.full((count, 1), 0.02))
    np.testing.assert_allclose(kriging.estimate(scattered(50, seed=1)), 0.02)
    assert np.isfinite(kriging.relative_variance(scattered(50, seed=1))).all()


def test_two_points_give_a_slope_between_them():
    kriging = Kriging(np.array([(0.0, 0), (10, 0)]), np.array([[0.0], [1]]))
    near, middle, far = kriging.estimate(np.array([(1.0, 0), (5, 0), (9, 0)]))[:, 0]
    assert near < 0.2 and middle == pytest.approx(0.5) and far > 0.8


def test_repeated_coordinates_share_their_mean():
    kriging = Kriging(np.array([(0.0, 0), (0, 0), (10, 0)]), np.array([[0.2], [0.4], [1]]))
    assert kriging.estimate(np.zeros((1, 2))) == pytest.approx(0.3, abs=1e-6)


def test_a_border_far_from_any_risk_is_not_tinted_by_the_mean():
    points = scattered(100)
    kriging = Kriging(points, (points[:, :1] > 450) * 1.0, Variogram("spherical", 100, 0.2))
    edge = np.array([(-200.0, 450)])
    assert kriging.estimate(edge) > 0.3
    assert kriging.risk_surface(edge) < 1e-6


def test_a_lone_district_at_high_risk_is_not_smoothed_away():
    points = scattered(100)
    kriging = Kriging(points, np.eye(100)[:, :1], Variogram("gaussian", 300, 0.5))
    assert kriging.estimate(points[:1] + 3) < 0.35
    assert kriging.risk_surface(points[:1] + 3) > 0.9


def test_variance_grows_away_from_the_points():
    points = scattered(60)
    kriging = Kriging(points, field(points, noise=0))
    beside, outside = kriging.relative_variance(np.array([points[0] + 1, (3000, 3000)]))
    assert beside < 0.2 and outside > 1


@pytest.mark.parametrize(("longitude", "latitude"), [(106, 16), (-45, -19), (20, 66), (180, -17)])
def test_distances_are_right_at_any_latitude_and_across_the_antimeridian(longitude, latitude):
    degrees = np.random.default_rng(0).uniform(-8, 8, (30, 2)) + np.array([longitude, latitude])
    degrees[:, 0] = (degrees[:, 0] + 180) % 360 - 180
    one, other = np.triu_indices(30, 1)
    expected = EARTH_RADIUS * np.radians(great_circle_distance(*degrees[one].T, *degrees[other].T))
    np.testing.assert_allclose(pdist(project(degrees, degrees)), expected, rtol=0.005)
