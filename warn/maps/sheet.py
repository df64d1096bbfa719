"""The districts as they lie on the map, ready to draw at any size."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from warn.base.arrays import Bools, Floats, Ints
from warn.geo.geography import Geography
from warn.geo.shapes import Geometries, centre
from warn.maps.frame import View, arrange, project

_FINEST = 1 / 2000
"""The smallest detail kept, as a share of the sheet: about half a pixel of the large map."""


@dataclass(frozen=True)
class Sheet:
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
        corners = np.concatenate([view.sheet for view in self.views])
        return np.array([corners.min(axis=0), corners.max(axis=0)])

    @property
    def size(self) -> Floats:
        return np.asarray(np.ptp(self.bounds, axis=0))


def lay_out(locations: Sequence[str], geography: Geography) -> Sheet:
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
        pieces[view_of == index] = shapely.transform(pieces[view_of == index], view.to_sheet)
        placed[view_of[largest] == index] = view.to_sheet(centres[view_of[largest] == index])
    rings, piece_of = _rings(pieces, tolerance=_FINEST * np.ptp(views[0].sheet, axis=0).max())
    sizes, zooms = np.sqrt(shapely.area(pieces[largest])), np.array([view.zoom for view in views])[view_of[largest]]
    return Sheet(views, rings, owners[piece_of], placed, centres, sizes, zooms, reach)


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
