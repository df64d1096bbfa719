"""Naming districts on the map, so that no name covers another."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw

from warn.base.arrays import Bools, Floats, Ints
from warn.base.text import plain
from warn.maps.canvas import TEXT, Canvas, rectangle
from warn.maps.fonts import font_families
from warn.maps.painter import Painter
from warn.maps.palette import INK
from warn.maps.surfaces import MapData

MOST_NAMES = 30
FEW_NAMES = 12
"""When not all can be named, the map is better served by naming only the worst."""
_WIDEST = 230
_SEA = -1


def draw_names(
    canvas: Canvas,
    data: MapData,
    painter: Painter,
    corner: Floats,
    marked: Sequence[int],
    area: Floats,
    reserved: Sequence[Floats],
) -> int:
    """Name the marked places, within `area` and clear of the `reserved` boxes. Returns how many were named."""
    wanted = marked if len(marked) <= MOST_NAMES else marked[:FEW_NAMES]
    names = {place: canvas.shortened(name, _WIDEST) for place in wanted if (name := _legible_name(data, place))}
    if not names:
        return 0
    offset = area[0]
    anchors = painter.centres + corner - offset
    sizes = {place: np.array([canvas.measure(name) + 6, TEXT + 4]) for place, name in names.items()}
    owners = _owners(painter, corner - offset, np.ptp(area, axis=0))

    # A name that fits inside its district needs no line.
    boxes = {}
    for place, size in sizes.items():
        box = anchors[place] + np.array([-size / 2, size / 2])
        (left, top), (right, bottom) = box.astype(int) + np.array([[-1], [1]])
        if min(left, top) >= 0 and (owners[top:bottom, left:right] == place).all():
            boxes[place] = box
    outside = [place for place in names if place not in boxes]
    ink = 1.0 * (owners != _SEA) + np.isin(owners, marked) + 4 * np.isin(owners, np.flatnonzero(painter.dotted))
    for inset in painter.boxes[1:]:
        # A name over an inset would be taken for an island's.
        (left, top), (right, bottom) = (inset + corner - offset).astype(int)
        ink[top:bottom, left:right] = 4
    labels = place_labels(
        anchors[outside],
        np.array([sizes[place] for place in outside]).reshape(-1, 2),
        ink,
        reserved=[*(box - offset for box in reserved), *boxes.values()],
    )
    boxes |= {place: label.box for place, label in zip(outside, labels, strict=True) if label}

    # The pale rim keeps a line visible where it crosses outlines.
    for colour, width in (("#ffffffb0", 2.3), (INK, 0.9)):
        for label in filter(None, labels):
            canvas.line(label.leader + offset, colour, width)
            canvas.line(label.leader[0] + offset + [(0, 0), (0.01, 0)], colour, width + 2.6)
    for place, box in boxes.items():
        left, top = box[0] + offset
        canvas.shape(rectangle(left, top, *sizes[place]), "white", alpha=0.88)
        canvas.text(left + 3, top + sizes[place][1] / 2, names[place])
    return len(boxes)


def _legible_name(data: MapData, place: int) -> str | None:
    """Its name, or its code where no installed font has the name's letters."""
    options = map(plain, (data.names[place], data.locations[place]))
    return next((text for text in options if text and font_families(text)), None)


def _owners(painter: Painter, offset: Floats, size: Floats) -> Ints:
    """The place at each pixel."""
    picture = Image.new("I", (int(size[0]), int(size[1])), _SEA)
    pen = ImageDraw.Draw(picture)
    points, ring_of = painter.vertices
    rings = np.split(points + offset, np.flatnonzero(np.diff(ring_of)) + 1)
    owners = painter.layout.owners
    # Largest first, so that a city is not painted over by the province around it.
    for ring in np.argsort(-painter.layout.sizes[owners]):
        pen.polygon(rings[ring].ravel().tolist(), int(owners[ring]))
    for place in np.flatnonzero(painter.dotted):
        pen.circle((painter.centres[place] + offset).tolist(), painter.dot_radius + 1, int(place))
    return np.asarray(picture, dtype=np.int64)


_DISTANCES = np.array([8, 15, 25, 38, 54, 74, 98, 126, 160, 200])
_ANGLES = np.radians(np.arange(0, 360, 10))
_HEADINGS = np.tile(np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)]), (len(_DISTANCES), 1))
_LENGTHS = np.repeat(_DISTANCES, len(_ANGLES))

# What each blemish costs, in pixels of leader line.
_HIDING = 120
_CROSSING = 90
_LINE_UNDER_NAME = 260
_OVERLAP = 3000
# Names that are lenient with each other at first end up better arranged.
_STRICTNESS = (0.01, 0.03, 0.1, 0.3, 1, 1)


@dataclass(frozen=True)
class Label:
    box: Floats
    """Its top left and bottom right corners."""
    leader: Floats
    """The line from the district to the box."""


def place_labels(anchors: Floats, sizes: Floats, ink: Floats, reserved: Sequence[Floats] = ()) -> list[Label | None]:
    """A label for each anchor, or None where there is no room, in which case earlier anchors come first.

    `ink` is rows × columns of pixels: how much it would matter to hide each. Labels stay inside it.
    """
    # Every option for every name, as (x, y) × names × options. A line meets the end of its name unless it is steep.
    starts, halves = anchors.T[..., None], sizes.T[..., None] / 2
    ends = starts + (_HEADINGS.T * _LENGTHS)[:, None]
    across, down = _HEADINGS.T
    middles = ends + halves * np.array([(across * 4).clip(-1, 1), np.sign(down) * (abs(across) < 0.25)])[:, None]
    lows, highs = middles - halves, middles + halves
    own = _LENGTHS + _HIDING * _share_hidden(lows, highs, ink)
    for low, high in reserved:
        own += _LINE_UNDER_NAME * _passes(starts, ends, low, high)
    for low, high in [*reserved, *np.stack([anchors - 3, anchors + 3], axis=1)]:
        own[_overlap(lows, highs, low, high)] = np.inf

    def clashes(name: int, option: int) -> Floats:
        """What this choice adds to each option of the other names."""
        low, high, start, end = lows[:, name, option], highs[:, name, option], anchors[name], ends[:, name, option]
        under = _passes(starts, ends, low, high) | _passes(start, end, lows, highs)
        crosses = _parts(starts, ends, start, end) & _parts(start, end, starts, ends)
        added: Floats = _OVERLAP * _overlap(lows, highs, low, high) + 1.0 * _LINE_UNDER_NAME * under
        added += _CROSSING * crosses
        added[name] = 0
        return added

    chosen = np.full(len(anchors), -1)
    caused = np.zeros((len(anchors), *own.shape))
    for strictness in _STRICTNESS:
        for name in range(len(anchors)):
            best = int((own[name] + strictness * caused[:, name].sum(axis=0)).argmin())
            if best != chosen[name]:
                chosen[name], caused[name] = best, clashes(name, best)

    labels: list[Label | None] = []
    for name, option in enumerate(chosen):
        box = np.array([lows[:, name, option], highs[:, name, option]])
        fits = np.isfinite(own[name, option]) and not any(label and _overlap(*box, *label.box) for label in labels)
        labels.append(Label(box, np.array([anchors[name], ends[:, name, option]])) if fits else None)
    return labels


def _share_hidden(lows: Floats, highs: Floats, ink: Floats) -> Floats:
    """The mean ink under each box, or infinity for one that leaves the picture."""
    totals = np.pad(ink.cumsum(axis=0).cumsum(axis=1), ((1, 0), (1, 0)))
    limits = np.reshape(ink.shape[::-1], (2, 1, 1))
    # With a margin, so that a name keeps off the coast.
    (left, top), (right, bottom) = np.clip([lows - 4, highs + 4], 0, limits).astype(int)
    hidden = totals[bottom, right] - totals[top, right] - totals[bottom, left] + totals[top, left]
    return np.where(((lows >= 0) & (highs <= limits)).all(axis=0), hidden / (highs - lows).prod(axis=0), np.inf)


def _overlap(low: Floats, high: Floats, other_low: Floats, other_high: Floats) -> Bools:
    return np.asarray(
        (low[0] < other_high[0]) & (high[0] > other_low[0]) & (low[1] < other_high[1]) & (high[1] > other_low[1])
    )


def _side(start: Floats, end: Floats, point: Floats) -> Floats:
    """Positive on one side of a line and negative on the other, in proportion to the distance."""
    return np.asarray((end[0] - start[0]) * (point[1] - start[1]) - (end[1] - start[1]) * (point[0] - start[0]))


def _parts(start: Floats, end: Floats, one: Floats, other: Floats) -> Bools:
    """Whether a line, if extended, would pass between two points."""
    return _side(start, end, one) * _side(start, end, other) < 0


def _passes(start: Floats, end: Floats, low: Floats, high: Floats) -> Bools:
    """Whether a line passes through a box."""
    run, size = abs(end - start), high - low
    close = 2 * abs(_side(start, end, (low + high) / 2)) < run[0] * size[1] + run[1] * size[0]
    return np.asarray(close & _overlap(np.minimum(start, end), np.maximum(start, end), low, high))
