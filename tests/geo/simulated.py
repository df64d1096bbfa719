"""Simulated districts and forecasts for the map tests and the kriging benchmark."""

import json
from dataclasses import replace

import numpy as np
import shapely

from warn.core.districts import District
from warn.core.panel import Panel
from warn.core.periods import Calendar
from warn.core.prediction import LEVELS, Prediction, Task
from warn.core.risk.scale import Scale
from warn.core.risk.settings import Risk
from warn.forecasting import Forecast
from warn.geo.locate import Geography
from warn.geo.shapes import centre
from warn.maps.inputs import MapWords
from warn.models.settings import MODELS
from warn.plan import Plan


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


def forecast_of(districts, levels, classes=("low", "medium", "high")):
    """`levels` are districts × horizons: far below 0 is surely the lowest class, far above the highest, NaN no data."""
    levels = np.asarray(levels, dtype=float)
    horizons = tuple(range(1, levels.shape[1] + 1))
    reached = 1 / (1 + np.exp(-2.5 * (levels[..., None] - np.linspace(0.3, 1, len(classes) - 1))))
    probabilities = -np.diff(reached, prepend=1, append=0)
    panel = Panel(Calendar("monthly"), tuple(districts), ("2024-01",), {"disease_cases": np.ones((len(districts), 1))})
    thresholds = tuple(range(1, len(classes)))
    cuts = np.tile(thresholds, (len(districts), len(horizons) + 1, 1))
    scale = Scale("value", classes, thresholds, cuts, borrowed=np.zeros(cuts.shape[:2], dtype=bool))
    plan = Plan(MODELS["pooled"](name="pooled"), Risk().model_copy(update={"probability": 0.35}), horizons)
    return Forecast(plan, Task(panel=panel, scale=scale, horizons=horizons, risk=plan.risk), Prediction(probabilities))


def forecast_of_values(districts, medians, cuts=(55, 100)):
    """A forecast with quantiles. `medians` are districts × horizons, and `cuts` may differ by district."""
    medians = np.asarray(medians, dtype=float)
    base = forecast_of(districts, np.zeros_like(medians))
    cuts = np.broadcast_to(np.reshape(cuts, (-1, 1, 2)).astype(float), base.scale.cuts.shape)
    task = replace(base.task, scale=replace(base.scale, cuts=cuts))
    quantiles = medians[..., None] * (0.9 + 0.2 * LEVELS)
    return Forecast(base.plan, task, Prediction.from_quantiles(quantiles, task))


def words_for(forecast, **changes):
    classes = ("Low: under 55", "Medium: 55 to 100", "High: over 100")
    words = {
        "title": "Highest class forecast (simulated data)",
        "classes": classes if len(forecast.scale.classes) == 3 else forecast.scale.classes,
        "unit": "Cases per 100,000 people a year",
    }
    return MapWords(**words | changes)
