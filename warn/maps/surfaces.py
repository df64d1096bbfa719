"""Kriging the districts' values onto a grid, and turning the grid into coloured pixels."""

from dataclasses import dataclass

import numpy as np
from matplotlib.colors import to_rgba_array
from numpy.typing import NDArray
from PIL import Image
from scipy.spatial import KDTree

from warn.base.arrays import Floats, Ints
from warn.geo.kriging import Kriging
from warn.maps.layout import MapLayout, View
from warn.maps.palette import SHADES, class_colours

_CELLS = 150
"""The number of cells along the map's longer side."""
_COARSER = 4
"""The variance changes slowly from place to place, so its cells are this many times as wide."""
_CLASS_BLEND = 0.35
_SHADE_BLEND = 0.8
"""How far the colour moves towards that of the next band, from the middle of a band to its end. It moves less below
the highest class, so that the edges of the classes stay sharp."""
_MOST_FADING = 0.2
"""More would make a faded band look like the one below it."""
_FADING_VARIANCES = (0.8, 1.3)
"""Fading starts at the first of these relative variances, and is greatest at the second."""
_COLOUR_STEPS = 1024


@dataclass(frozen=True)
class Surface:
    """Grids over one view of the map. The first row is the northernmost."""

    values: Floats
    variance: Floats
    """The relative variance: 0 at a district's centre, and 1 or more where nearby districts give no information."""


@dataclass(frozen=True)
class ColourScale:
    """The red, green and blue of evenly spaced values from 0 to `highest`."""

    colours: Floats
    highest: float

    def __call__(self, values: Floats) -> Floats:
        steps = (values / self.highest * len(self.colours)).astype(int)
        return np.asarray(self.colours.take(steps, axis=0, mode="clip"))


def band_scale(colours: tuple[str, ...]) -> ColourScale:
    """Each band has its colour in the key up to its middle. Then it darkens a little, towards the next band."""
    bands, fractions = np.divmod(np.arange(_COLOUR_STEPS) / _COLOUR_STEPS * len(colours), 1)
    blend = np.where(bands < len(colours) - len(SHADES) - 1, _CLASS_BLEND, _SHADE_BLEND)
    positions = bands + blend * (2 * fractions - 1).clip(0)
    return ColourScale(_between(colours, np.arange(len(colours)), positions), len(colours))


def probability_scale(alert_probability: float) -> ColourScale:
    """Eight steps of colour. Red starts where a district takes the highest class, so that the two maps agree."""
    steps = np.floor(np.interp(np.arange(_COLOUR_STEPS) / _COLOUR_STEPS, [0, alert_probability, 1], [0, 5, 8]))
    colours = (*class_colours(3)[:2], "#d8432b", "#8a0e22")
    return ColourScale(_between(colours, np.array([0, 2.4, 5, 7]), steps), 1)


def krige(layout: MapLayout, values: Floats) -> list[list[Surface]]:
    """For each column of `values`, one surface for each of the layout's views. A row is a district, with NaN for none.

    All columns share one set of weights, which is many times quicker. For that, a district that lacks only some columns
    takes its nearest neighbour's values there. Maps show no surface over it.
    """
    rows = np.flatnonzero(~np.isnan(values).all(axis=1))
    points, filled = layout.ground_centres[rows], np.nan_to_num(values[rows])
    for column, is_missing in enumerate(np.isnan(values[rows]).T):
        if is_missing.any() and not is_missing.all():
            _, nearest = KDTree(points[~is_missing]).query(points[is_missing])
            filled[is_missing, column] = filled[~is_missing, column][nearest]
    kriging, cell = Kriging(points, filled), layout.size.max() / _CELLS
    by_view = []
    for view in layout.views:
        fine, coarse = _grid(view, cell), _grid(view, cell * _COARSER)
        estimates = kriging.risk_surface(fine.reshape(-1, 2)).T.reshape(-1, *fine.shape[:2])
        variance = kriging.relative_variance(coarse.reshape(-1, 2)).reshape(coarse.shape[:2])
        by_view.append([Surface(grid, variance) for grid in estimates])
    return [list(surfaces) for surfaces in zip(*by_view, strict=True)]


def surface_pixels(surface: Surface, width: int, height: int, scale: ColourScale) -> NDArray[np.uint8]:
    def enlarged(grid: Floats, method: Image.Resampling) -> Floats:
        return np.asarray(Image.fromarray(grid.astype(np.float32)).resize((width, height), method))

    # Bicubic curves are smooth, but they can overshoot into a band that no district is in.
    values = enlarged(surface.values, Image.Resampling.BICUBIC).clip(surface.values.min(), surface.values.max())
    fading = enlarged(np.interp(surface.variance, _FADING_VARIANCES, (0, _MOST_FADING)), Image.Resampling.BILINEAR)
    colours = scale(values)
    return np.asarray(colours + fading[..., None] * (255 - colours), dtype=np.uint8)


def _between(colours: tuple[str, ...], stops: Floats | Ints, positions: Floats) -> Floats:
    """The colour at each position, on a gradient that has these colours at these stops."""
    channels = 255 * to_rgba_array(colours).T[:3]
    return np.column_stack([np.interp(positions, stops, channel) for channel in channels]).round().astype(np.float32)


def _grid(view: View, cell: float) -> Floats:
    """Rows × columns × (x, y): the middle of each cell, on the ground."""
    (west, south), (east, north) = view.ground
    columns, rows = np.ceil(np.ptp(view.on_map, axis=0) / cell).astype(int)
    x, y = np.linspace(west, east, 2 * columns + 1)[1::2], np.linspace(north, south, 2 * rows + 1)[1::2]
    return np.stack(np.meshgrid(x, y), axis=-1)
