"""Projecting the districts onto a flat map, with insets for islands that lie far away."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import pyproj
import shapely

from warn.base.arrays import Bools, Floats, Ints
from warn.geo.locate import Geography
from warn.geo.shapes import Geometries, centre

EARTH_RADIUS = 6371.0088
_MOST_INSETS = 3
_INSET_SIZE = 0.27
"""Of the main view's longer side."""


def project(degrees: Floats, around: Floats) -> Floats:
    """Kilometres east and north of the middle of `around`, in Lambert's azimuthal equal-area projection."""
    longitudes, latitudes = np.radians(around).T
    middle_longitude = np.arctan2(np.sin(longitudes).sum(), np.cos(longitudes).sum())
    middle = (latitudes.min() + latitudes.max()) / 2
    projection = pyproj.Proj(proj="laea", lon_0=np.degrees(middle_longitude), lat_0=np.degrees(middle), R=EARTH_RADIUS)
    # The point on the opposite side of the earth has no projection, and comes back as infinity.
    return np.asarray(np.nan_to_num(np.column_stack(projection(*degrees.T)), posinf=2 * EARTH_RADIUS))


@dataclass(frozen=True)
class View:
    """A rectangle of ground, and its place on the layout. The layout's unit is a kilometre of the main view."""

    ground: Floats
    """Its lower left and upper right corners."""
    on_map: Floats

    @property
    def zoom(self) -> float:
        return float(np.ptp(self.on_map[:, 0]) / np.ptp(self.ground[:, 0]))

    def to_map(self, points: Floats) -> Floats:
        moved: Floats = (points - self.ground[0]) * self.zoom + self.on_map[0]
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
        views.append(_inset(boxes[group], ground, np.concatenate([boxes[main], *([v.on_map] for v in views[1:])])))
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


_FINEST = 1 / 2000
"""The smallest detail kept, as a share of the layout: about half a pixel of the large map."""


@dataclass(frozen=True)
class MapLayout:
    """Its places are the located districts, in the order given, and then the boundaries that have no data."""

    views: list[View]
    rings: Geometries
    """Closed lines. Holes run the other way round, so that they stay empty when filled."""
    owners: Ints
    """The place that each ring belongs to."""
    centres: Floats
    ground_centres: Floats
    """In kilometres, where they really are, even if they are drawn in an inset."""
    sizes: Floats
    """The width of each place's largest piece, were it square. Zero for a point."""
    zooms: Floats
    """The scale of each place's view, against the main view's."""
    reach: float
    """How far around a point the surface is drawn, in kilometres."""

    @property
    def bounds(self) -> Floats:
        corners = np.concatenate([view.on_map for view in self.views])
        return np.array([corners.min(axis=0), corners.max(axis=0)])

    @property
    def size(self) -> Floats:
        return np.asarray(np.ptp(self.bounds, axis=0))


def lay_out(locations: Sequence[str], geography: Geography) -> MapLayout:
    known = np.array([geography.centres[location] for location in locations])
    shapes = [geography.shapes.get(location) or shapely.Point(geography.centres[location]) for location in locations]
    blank = list(geography.unreported.values())
    ground = shapely.transform(np.array([*shapes, *blank], dtype=object), lambda degrees: project(degrees, known))
    centres = project(np.array([*known, *map(centre, blank)]), known)
    shown = _worth_showing(ground, centres, len(locations))
    ground, centres = ground[shown], centres[shown]

    pieces, owners = shapely.get_parts(ground, return_index=True)
    areas = shapely.area(pieces)
    by_area = np.lexsort((-areas, owners))
    largest = by_area[np.searchsorted(owners[by_area], np.arange(len(ground)))]
    is_point = shapely.get_dimensions(pieces) == 0
    reach = _reach(centres)
    boxes = shapely.bounds(pieces).reshape(-1, 2, 2) + (is_point * reach)[:, None, None] * np.array([[-1], [1]])
    counts = np.bincount(largest, minlength=len(pieces)).astype(float)
    views, view_of = arrange(boxes, areas if areas.any() else counts, counts)

    placed = centres.copy()
    for index, view in enumerate(views[1:], 1):
        pieces[view_of == index] = shapely.transform(pieces[view_of == index], view.to_map)
        placed[view_of[largest] == index] = view.to_map(centres[view_of[largest] == index])
    rings, piece_of = _rings(pieces, tolerance=_FINEST * np.ptp(views[0].on_map, axis=0).max())
    sizes, zooms = np.sqrt(shapely.area(pieces[largest])), np.array([view.zoom for view in views])[view_of[largest]]
    return MapLayout(views, rings, owners[piece_of], placed, centres, sizes, zooms, reach)


def _worth_showing(ground: Geometries, centres: Floats, located: int) -> Bools:
    """A national boundary file must not shrink one province's data to a speck."""
    if 2 * located >= len(ground):
        return np.ones(len(ground), dtype=bool)
    low, high = shapely.total_bounds(ground[:located]).reshape(2, 2)
    margin = 0.1 * (high - low).max()
    return np.asarray(((centres >= low - margin) & (centres <= high + margin)).all(axis=1))


def _reach(centres: Floats) -> float:
    """Wide enough that the circles around most neighbouring points join."""
    points = np.asarray(shapely.points(np.unique(centres.round(3), axis=0)))
    if len(points) == 1:
        return 5.0
    _, distances = shapely.STRtree(points).query_nearest(points, exclusive=True, return_distance=True)
    return float(np.quantile(distances, 0.75, method="lower")) * (1.2 if len(points) > 3 else 0.6)


def _rings(pieces: Geometries, tolerance: float) -> tuple[Geometries, Ints]:
    rings, piece_of = shapely.get_rings(shapely.orient_polygons(pieces), return_index=True)
    # Merging parts whose borders differ a little leaves slivers, which would show as stray lines.
    holes = np.flatnonzero(np.diff(piece_of, prepend=-1) == 0)
    slivers = holes[shapely.area(shapely.polygons(rings[holes])) < tolerance * shapely.length(rings[holes])]
    points, ring_of = shapely.get_coordinates(np.delete(rings, slivers), return_index=True)
    # As plain lines, because a ring that is simplified to nothing would take its island off the map.
    lines = np.asarray(shapely.linestrings(points, indices=ring_of)) if len(points) else rings
    return shapely.simplify(lines, tolerance, preserve_topology=False), np.delete(piece_of, slivers)
