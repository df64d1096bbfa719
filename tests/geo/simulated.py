"""Simulated districts and forecasts for the map tests and the kriging benchmark."""

import json

import numpy as np
import shapely

from warn.core.districts import District
from warn.core.panel import Panel
from warn.core.periods import Calendar
from warn.core.prediction import LEVELS, Prediction
from warn.core.risk.settings import Risk
from warn.forecasting import Forecast, task_for
from warn.geo.locate import Geography
from warn.geo.shapes import centre
from warn.history.areas import AreaHistory
from warn.history.districts import DistrictHistory
from warn.maps.values import map_values
from warn.maps.words import MapWords
from warn.models.settings import MODELS
from warn.plan import Plan
from warn.situations import Situation


def square(x, y=0, size=1):
    return shapely.box(x, y, x + size, y + size)


def feature(shape, id=None, **properties):
    geometry = shape and shapely.geometry.mapping(shape)
    return {"type": "Feature", "properties": properties, "geometry": geometry} | ({} if id is None else {"id": id})


def collection(*features, **members):
    return json.dumps({"type": "FeatureCollection", "features": features, **members}, ensure_ascii=False)


def named(*names):
    return [District(name, name) for name in names]


def geography_of(shapes):
    return Geography({location: centre(shape) for location, shape in shapes.items()}, dict(shapes))


def country(count, land=None, seed=0):
    """Districts that tile the land."""
    land = land or shapely.Point(-50, -15).buffer(12)
    low, high = np.reshape(land.bounds, (2, 2))
    points = np.random.default_rng(seed).uniform(low, high, (count * 30, 2))
    points = points[shapely.contains_xy(land, *points.T)][:count]
    cells = shapely.get_parts(shapely.voronoi_polygons(shapely.multipoints(points), extend_to=land))
    return geography_of({f"District {n}": shape for n, shape in enumerate(shapely.intersection(cells, land))})


def field(points, columns=3, seed=0, noise=0.5):
    """Smooth waves with noise, about standard normal."""
    random = np.random.default_rng(seed)
    scaled = (points - points.mean(axis=0)) / max(np.ptp(points, axis=0).max(), 1e-9)
    phases = scaled @ random.normal(0, 9, (2, 12)) + random.uniform(0, 7, 12)
    waves = np.column_stack([np.cos(phases + 0.3 * column).sum(axis=1) for column in range(columns)])
    return waves / 2.5 + random.normal(0, noise, (len(points), 1))


def forecast_of(districts, levels, classes=("low", "medium", "high"), reports=None):
    """`levels` are districts × horizons: far below 0 is surely the lowest class, far above the highest, NaN no data."""
    levels = np.asarray(levels, dtype=float)
    reached = 1 / (1 + np.exp(-2.5 * (levels[..., None] - np.linspace(0.3, 1, len(classes) - 1))))
    plan, history, task = _ready_to_forecast(districts, levels.shape[1], range(1, len(classes)), classes, reports)
    return Forecast(plan, history, task, Prediction(-np.diff(reached, prepend=1, append=0)))


def forecast_of_values(districts, medians, cuts=(55, 100), reports=None):
    """A forecast with quantiles. `medians` are districts × horizons, and `cuts` may differ by district.

    `reports` are districts × periods, from the origin on. By default no district has any.
    """
    medians = np.asarray(medians, dtype=float)
    plan, history, task = _ready_to_forecast(districts, medians.shape[1], cuts, reports=reports)
    return Forecast(plan, history, task, Prediction.from_quantiles(medians[..., None] * (0.9 + 0.2 * LEVELS), task))


def _ready_to_forecast(districts, ahead, cuts, classes=("low", "medium", "high"), reports=None):
    reports = np.full((len(districts), 1), np.nan) if reports is None else np.array(reports, dtype=float)
    periods = tuple(Calendar().span("2024-01", Calendar().shift("2024-01", reports.shape[1] - 1)))
    panel = Panel(Calendar(), tuple(districts), periods, {"level": reports}, "level", count=False)
    thresholds = tuple(cuts) if np.ndim(cuts) == 1 else cuts[0]
    risk = Risk(scheme="value", target="level", classes=classes, thresholds=thresholds, probability=0.35)
    history = DistrictHistory(panel, risk, ahead, origin=periods[0])
    history.cuts[:] = np.reshape(cuts, (-1, 1, len(classes) - 1))
    plan = Plan(MODELS["pooled"](name="pooled"), risk, tuple(range(1, ahead + 1)))
    return plan, history, task_for(history, plan.horizons)


def map_values_of(forecast):
    return map_values(Situation(forecast, AreaHistory(forecast.history)))


def words_for(forecast, **changes):
    classes = ("Low: under 55", "Medium: 55 to 100", "High: over 100")
    words = {
        "title": "Highest class forecast (simulated data)",
        "classes": classes if len(forecast.scale.classes) == 3 else forecast.scale.classes,
        "unit": "Cases per 100,000 people a year",
    }
    return MapWords(**words | changes)
