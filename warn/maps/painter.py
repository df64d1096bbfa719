"""Drawing one map: the districts' classes, or the kriged surface."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from matplotlib.colors import to_rgba_array
from matplotlib.path import Path
from numpy.typing import NDArray
from PIL import Image

from warn.base.arrays import Bools, Floats, Ints
from warn.core.risk.scale import NO_CLASS
from warn.maps.canvas import DENSITY, Canvas, rectangle
from warn.maps.layout import MapLayout
from warn.maps.palette import INK, NO_DATA, class_colours
from warn.maps.surfaces import Surface

BORDER = "#5d656d"
_FADED = (236, 236, 236)
_MOST_FADE = 0.6


def surface_colours(values: Floats, alert_probability: float | None) -> Floats:
    """Red, green and blue for values from 0 to 1, in bands, which are easier to read off than a gradient."""
    if alert_probability is None:
        stops, colours = [0, 0.5, 1], list(class_colours(3))
        levels = np.linspace(0, 1, 13)
        edges = (levels[1:] + levels[:-1]) / 2
    else:
        # Red starts where a district would take the highest class, so that the two maps agree.
        stops, colours = [0, 2.4, 5, 7], [*class_colours(3)[:2], "#d8432b", "#8a0e22"]
        levels = np.arange(8.0)
        edges = np.interp(levels[1:], [0, 5, 8], [0, alert_probability, 1])
    bands = np.column_stack([np.interp(levels, stops, 255 * channel) for channel in to_rgba_array(colours).T[:3]])
    return bands[np.searchsorted(edges, values, side="right")]


def fill_no_data(canvas: Canvas, path: Path) -> None:
    canvas.shape(path, NO_DATA, hatch="///", hatchcolor="#6f767d", hatch_linewidth=0.9)


@dataclass(frozen=True)
class Painter:
    """The layout at one size. Several panels are drawn from it, each given its top left corner."""

    layout: MapLayout
    scale: float
    """The reader's pixels to a kilometre."""

    @cached_property
    def size(self) -> Floats:
        return self.layout.size * self.scale

    def place(self, points: Floats) -> Floats:
        (west, _), (_, north) = self.layout.bounds
        placed: Floats = (points - (west, north)) * (self.scale, -self.scale)
        return placed

    @cached_property
    def centres(self) -> Floats:
        return self.place(self.layout.centres)

    @cached_property
    def boxes(self) -> list[Floats]:
        """Each view's top left and bottom right corners."""
        return [np.sort(self.place(view.on_map), axis=0) for view in self.layout.views]

    @cached_property
    def grain(self) -> float:
        """The width of a typical district, which lines and dots must stay well under."""
        sizes = self.layout.sizes[self.layout.sizes > 0]
        return self.scale * (float(np.median(sizes)) if len(sizes) else self.layout.reach)

    @property
    def border_width(self) -> float:
        return min(self.grain / 25, 0.8)

    @cached_property
    def dotted(self) -> Bools:
        """Points, and districts that would be lost beside the others at this size."""
        return self.layout.sizes * self.scale < min(4, self.grain / 5)

    @cached_property
    def dot_radius(self) -> float:
        return float(np.clip(self.grain / 5, 1, 7))

    @cached_property
    def vertices(self) -> tuple[Floats, Ints]:
        """Every ring's points, and the ring of each."""
        # Neighbours are simplified apart, so the tolerance is also the width of the cracks between them.
        rings = shapely.simplify(self.layout.rings, min(0.25, self.grain / 60) / self.scale, preserve_topology=False)
        points, ring_of = shapely.get_coordinates(rings, return_index=True)
        return self.place(points), ring_of

    def outlines(self, places: Bools, corner: Floats, least: float = 0) -> Path:
        """The rings of these places that are at least `least` pixels round."""
        points, ring_of = self.vertices
        chosen = (places[self.layout.owners] & (shapely.length(self.layout.rings) * self.scale >= least))[ring_of]
        codes = np.where(np.diff(ring_of[chosen], prepend=-1), Path.MOVETO, Path.LINETO)
        return Path(points[chosen] + corner, codes)

    def circles(self, places: Bools, corner: Floats, radius: float | Floats) -> Path:
        circle = Path.unit_circle()
        points = self.centres[places, None] + np.reshape(radius, (-1, 1, 1)) * np.asarray(circle.vertices) + corner
        return Path(points.reshape(-1, 2), np.tile(np.asarray(circle.codes), len(points)))

    def draw_classes(self, canvas: Canvas, corner: Floats, classes: Ints, colours: Sequence[str]) -> None:
        self._draw_coast(canvas, corner)
        for index, colour in enumerate(colours):
            canvas.shape(self.outlines(classes == index, corner), colour)
        self._draw_borders(canvas, corner, classes, strength=0.75)
        self._draw_missing_dots(canvas, corner, classes)
        for index, colour in enumerate(colours):
            dots = self.circles(self.dotted & (classes == index), corner, self.dot_radius)
            canvas.shape(dots, colour, BORDER, self.dot_radius / 7)

    def draw_surface(
        self, canvas: Canvas, corner: Floats, classes: Ints, surfaces: Sequence[Surface], alert: float | None
    ) -> None:
        self._draw_coast(canvas, corner)
        known, points = classes != NO_CLASS, self.layout.sizes == 0
        areas = self.outlines(known, corner)
        dots = self.circles(known & self.dotted, corner, self.dot_radius)
        if points.all():
            dots = self.circles(known, corner, np.maximum(self.layout.reach * self.scale * self.layout.zooms[known], 2))
        for box, surface in zip(self.boxes, surfaces, strict=False):
            pixels = _painted(surface, np.ptp(box, axis=0), alert)
            # Apart, because circles run the other way round from outlines, and would cut holes in them.
            for clip in (areas, dots):
                if len(clip):
                    canvas.image(pixels, box + corner, clip)
        self._draw_borders(canvas, corner, classes, strength=0.4)
        self._draw_missing_dots(canvas, corner, classes)
        if points.all():
            canvas.shape(self.circles(known, corner, min(self.dot_radius / 2, 1.3)), INK)

    def draw_escalated(self, canvas: Canvas, corner: Floats, places: Bools) -> None:
        width = float(np.clip(self.grain / 14, 0.6, 2.2))
        for path in (
            self.outlines(places & ~self.dotted, corner),
            self.circles(places & self.dotted, corner, self.dot_radius),
        ):
            canvas.shape(path, edge="black", width=width)

    def _draw_coast(self, canvas: Canvas, corner: Floats) -> None:
        """Every outline, of which only the outer half of the coast shows once the districts are filled."""
        for box in self.boxes[1:]:
            canvas.shape(rectangle(*(box[0] + corner), *np.ptp(box, axis=0)), "white", "#aab0b6", 0.7)
        canvas.shape(self.outlines(self.layout.sizes > 0, corner), edge=BORDER, width=1.1 + self.border_width)

    def _draw_borders(self, canvas: Canvas, corner: Floats, classes: Ints, strength: float) -> None:
        if (classes == NO_CLASS).any():
            fill_no_data(canvas, self.outlines(classes == NO_CLASS, corner))
        if self.grain * strength > 2.5:
            # A white border would blot out a small island.
            borders = self.outlines(classes != NO_CLASS, corner, least=12)
            canvas.shape(borders, edge="white", width=self.border_width, alpha=strength)

    def _draw_missing_dots(self, canvas: Canvas, corner: Floats, classes: Ints) -> None:
        if (missing := self.dotted & (classes == NO_CLASS)).any():
            dots = self.circles(missing, corner, self.dot_radius)
            fill_no_data(canvas, dots)
            canvas.shape(dots, edge=BORDER, width=self.dot_radius / 7)


def _painted(surface: Surface, size: Floats, alert: float | None) -> NDArray[np.uint8]:
    width, height = np.ceil(size * DENSITY).astype(int)

    def enlarged(grid: Floats) -> Floats:
        return np.asarray(Image.fromarray(grid.astype(np.float32)).resize((width, height), Image.Resampling.BICUBIC))

    fade = _MOST_FADE * enlarged(np.interp(surface.variance, (0.65, 1.15), (0, 1))).clip(0, 1)[..., None]
    return np.asarray((1 - fade) * surface_colours(enlarged(surface.values), alert) + fade * _FADED, dtype=np.uint8)
