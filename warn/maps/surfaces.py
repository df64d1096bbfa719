"""Everything on a forecast's maps that is the same in every language: the layout, the classes and the surfaces."""

from dataclasses import dataclass

import numpy as np

from warn.base.arrays import Floats, Ints
from warn.core.risk.scale import NO_CLASS
from warn.forecasting import Forecast
from warn.geo.kriging import Kriging
from warn.geo.locate import Geography
from warn.maps.layout import MapLayout, View, lay_out
from warn.maps.settings import MapSettings

MOST_PANELS = 6
_CELLS = 140
"""Along the layout's longer side."""
_COARSER = 4
"""Uncertainty changes slowly, so its cells are this many times as wide."""


@dataclass(frozen=True)
class Surface:
    """Grids over one view, with north first."""

    values: Floats
    variance: Floats
    """From 0 at a district's centre to 1 or more where the nearby districts say nothing."""


@dataclass(frozen=True)
class MapData:
    layout: MapLayout
    locations: list[str]
    names: list[str]
    ranks: Ints
    """The layout's places × horizons."""
    highest: Ints
    """Each place's class by its latest report or any forecast, whichever is higher."""
    class_count: int
    surfaces: dict[int, list[Surface]]
    """For each horizon that gets a panel, by its position: one surface for each view, or none without data."""
    alert_probability: float | None
    """The probability at which a district takes the highest class. None where the surface is the expected class."""


def prepare_map(
    forecast: Forecast, geography: Geography, settings: MapSettings, reported: Ints | None = None
) -> MapData | None:
    """None when no district with a forecast has a place.

    `reported` is districts × (the latest report, then each horizon): the classes that are known, and need no forecast.
    """
    rows = [row for row, location in enumerate(forecast.panel.locations) if location in geography.centres]
    if (forecast.classes[rows] == NO_CLASS).all():
        return None
    districts = [forecast.panel.districts[row] for row in rows]
    locations = [district.location for district in districts]
    layout = lay_out(locations, geography)
    classes, class_count = forecast.classes[rows], len(forecast.scale.classes)
    reported = np.full((len(rows), 1 + classes.shape[1]), NO_CLASS) if reported is None else reported[rows]
    latest, ahead = reported[:, 0], reported[:, 1:]
    known, unreported = ahead != NO_CLASS, (0, len(layout.centres) - len(rows))
    probabilities = np.where(known[..., None], np.eye(class_count)[ahead], forecast.prediction.probabilities[rows])
    highest = np.maximum(latest, np.where(known, NO_CLASS, classes).max(axis=1))
    by_probability = settings.surface == "probability"
    values = probabilities[..., -1] if by_probability else probabilities @ np.linspace(0, 1, class_count)
    return MapData(
        layout,
        locations,
        [geography.name_of(d) for d in districts],
        np.pad(np.where(known, ahead, classes), (unreported, (0, 0)), constant_values=NO_CLASS),
        np.pad(highest, unreported, constant_values=NO_CLASS),
        class_count,
        _surfaces(layout, values),
        forecast.plan.risk.probability if by_probability else None,
    )


def _surfaces(layout: MapLayout, values: Floats) -> dict[int, list[Surface]]:
    count = values.shape[1]
    steps = np.linspace(0, count - 1, min(count, MOST_PANELS)).round().astype(int).tolist()
    surfaces: dict[int, list[Surface]] = {step: [] for step in steps}
    known = ~np.isnan(values)
    cell = layout.size.max() / _CELLS
    # Horizons that have the same districts, as nearly all do, are kriged together.
    for pattern in {known[:, step].tobytes() for step in steps if known[:, step].any()}:
        together = [step for step in steps if known[:, step].tobytes() == pattern]
        rows = np.flatnonzero(known[:, together[0]])
        kriging = Kriging(layout.ground_centres[rows], values[np.ix_(rows, together)])
        for view in layout.views:
            fine, coarse = _grid(view, cell), _grid(view, cell * _COARSER)
            estimates = kriging.risk_surface(fine.reshape(-1, 2)).reshape(*fine.shape[:2], -1)
            variance = kriging.relative_variance(coarse.reshape(-1, 2)).reshape(coarse.shape[:2])
            for column, step in enumerate(together):
                surfaces[step].append(Surface(estimates[..., column], variance))
    return surfaces


def _grid(view: View, cell: float) -> Floats:
    """Rows × columns × (x, y): the middle of each cell, on the ground."""
    (west, south), (east, north) = view.ground
    columns, rows = np.ceil(np.ptp(view.on_map, axis=0) / cell).astype(int)
    x, y = np.linspace(west, east, 2 * columns + 1)[1::2], np.linspace(north, south, 2 * rows + 1)[1::2]
    return np.stack(np.meshgrid(x, y), axis=-1)
