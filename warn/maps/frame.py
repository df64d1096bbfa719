"""From the globe to a sheet: the projection, and insets for far-off islands."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from warn.base.arrays import Bools, Floats, Ints

EARTH_RADIUS = 6371.0088
_MOST_INSETS = 3
_INSET_SIZE = 0.27
"""Of the main view's longer side."""


def project(degrees: Floats, around: Floats) -> Floats:
    """Kilometres east and north of the middle of `around`, in Lambert's azimuthal equal-area projection."""
    longitudes, latitudes = np.radians(around).T
    middle_longitude = np.arctan2(np.sin(longitudes).sum(), np.cos(longitudes).sum())
    middle = (latitudes.min() + latitudes.max()) / 2
    east, north = np.radians(degrees[:, 0]) - middle_longitude, np.radians(degrees[:, 1])
    towards = np.cos(north) * np.cos(east)
    # The floor keeps a point on the far side of the earth finite.
    closeness = np.maximum(1 + np.sin(middle) * np.sin(north) + np.cos(middle) * towards, 1e-6)
    flat = np.column_stack([np.cos(north) * np.sin(east), np.cos(middle) * np.sin(north) - np.sin(middle) * towards])
    kilometres: Floats = EARTH_RADIUS * np.sqrt(2 / closeness)[:, None] * flat
    return kilometres


@dataclass(frozen=True)
class View:
    """A rectangle of ground, and its place on the sheet. The sheet's unit is a kilometre of the main view."""

    ground: Floats
    """Its lower left and upper right corners."""
    sheet: Floats

    @property
    def zoom(self) -> float:
        return float(np.ptp(self.sheet[:, 0]) / np.ptp(self.ground[:, 0]))

    def to_sheet(self, points: Floats) -> Floats:
        moved: Floats = (points - self.ground[0]) * self.zoom + self.sheet[0]
        return moved


def arrange(boxes: Floats, areas: Floats, districts: Floats) -> tuple[list[View], Ints]:
    """The main view and any insets, and the view of each piece of land.

    `boxes` are pieces × two corners × (x, y). `districts` counts the districts centred on each piece.
    """
    main = np.ones(len(boxes), dtype=bool)
    groups: list[Bools] = []
    while len(groups) < _MOST_INSETS and (far := _far_off(boxes, areas, districts, main)) is not None:
        groups.append(far)
        main &= ~far
    # An inset must pay for itself with a clearly larger main view.
    if _side(_around(boxes)) < 1.3 * _side(_around(boxes[main])):
        groups, main = [], np.ones(len(boxes), dtype=bool)
    ground = _around(boxes[main], margin=0.01)
    views = [View(ground, ground)]
    view_of = np.zeros(len(boxes), dtype=np.int64)
    for group in groups:
        view_of[group] = len(views)
        views.append(_inset(boxes[group], ground, np.concatenate([boxes[main], *([v.sheet] for v in views[1:])])))
    return views, view_of


def _around(boxes: Floats, margin: float = 0) -> Floats:
    corners = np.array([boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)])
    padded: Floats = corners + _side(corners) * margin * np.array([[-1], [1]])
    return padded


def _side(box: Floats) -> float:
    return max(float((box[1] - box[0]).max()), 1e-3)


def _far_off(boxes: Floats, areas: Floats, districts: Floats, among: Bools) -> Bools | None:
    """The few pieces beyond open water whose removal shrinks the view most, if it shrinks by a tenth or more."""
    best, smallest = None, 0.9 * _side(_around(boxes[among]))
    pieces = np.flatnonzero(among)
    for axis, sign in ((0, 1), (0, -1), (1, 1), (1, -1)):
        near, far = np.sort(sign * boxes[pieces, :, axis], axis=1).T
        order = pieces[np.argsort(near)]
        water = np.sort(near)[1:] - np.maximum.accumulate(far[np.argsort(near)])[:-1]
        minor = (np.cumsum(areas[order])[:-1] >= 0.94 * areas[order].sum()) & (
            np.cumsum(districts[order])[:-1] >= 0.8 * districts[order].sum()
        )
        sides = (np.maximum.accumulate(boxes[order, 1]) - np.minimum.accumulate(boxes[order, 0])).max(axis=1)[:-1]
        # Of two cuts that gain about as much, the one through wider water keeps a group of islands together.
        costs = np.where(minor & (water > 0), sides - 0.05 * water, np.inf)
        if len(costs) and np.isfinite(costs[cut := costs.argmin()]) and sides[cut] < smallest:
            best, smallest = np.isin(np.arange(len(boxes)), order[cut + 1 :]), sides[cut]
    return best


def _inset(boxes: Floats, main: Floats, occupied: Floats) -> View:
    side = _INSET_SIZE * _side(main)
    ground = _around(boxes, margin=0.1)
    ground[0, 1] -= 0.25 * max(_side(ground), side)  # For its scale bar.
    middle = ground.mean(axis=0)
    # No larger in scale than the main view, and wide enough for the scale bar.
    span = np.maximum(ground[1] - ground[0], 0.6 * max(_side(ground), side))
    size = span * min(side / span.max(), 1)
    ground = np.array([middle - span / 2, middle + span / 2])

    def is_free(corner: Floats) -> bool:
        return not ((occupied[:, 0] < corner + size) & (occupied[:, 1] > corner)).all(axis=1).any()

    corner = next(filter(is_free, _corners(main, size, middle)))
    return View(ground, np.array([corner, corner + size]))


def _corners(main: Floats, size: Floats, towards: Floats) -> Iterator[Floats]:
    """Places for an inset: the main view's corners and ever further outside them, favouring the islands' side."""
    width, height = main[1] - main[0]
    across = int(width > 1.3 * height)
    corners = [np.array([x, y]) for x in (0, 1) for y in (0, 1)]
    corners.sort(key=lambda corner: float(np.hypot(*(main[0] + corner * (main[1] - main[0]) - towards))))
    for rank, step in sorted(product(range(4), range(30)), key=lambda option: 2.5 * option[0] + option[1]):
        place = main[0] + corners[rank] * (main[1] - main[0] - size)
        place[across] += (2 * corners[rank][across] - 1) * step * 0.26 * size[across]
        yield place
