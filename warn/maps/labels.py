"""Labelling districts, so that no label covers another and the labels hide as little of the map as possible."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from warn.base.arrays import Bools, Floats, Ints
from warn.maps.canvas import SMALL_TEXT, TEXT, Canvas, circles, rectangle
from warn.maps.painter import SEA, Painter
from warn.maps.palette import PRIORITY

_NUMBER_RADIUS = 14
_WIDEST_NAME = 230
_MOST_HIDDEN = 0.25
"""A name is drawn only if at most this share of it lies over land."""
_LARGE_DISTRICT = 100
"""A district that is this many pixels wide has room for a name."""

# A label may be at any of these distances from its district, in any of these directions.
_DISTANCES = np.array([11, 18, 28, 40, 56, 76, 100, 128, 160, 200])
_ANGLES = np.radians(np.arange(0, 360, 10))
_DIRECTIONS = np.tile(np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)]), (len(_DISTANCES), 1))
_LENGTHS = np.repeat(_DISTANCES, len(_ANGLES))

# The cost of each flaw is given as the length of line, in pixels, that would be just as bad.
_HIDING = 200
_CROSSING = 90
_LOSING_A_NAME = 200
_LINE_UNDER_LABEL = 700
_OVERLAP = 3000
_STRICTNESS = (0.01, 0.03, 0.1, 0.3, 1, 1)
"""How much the clashes between labels count in each round. Starting low gives a better final arrangement."""


@dataclass(frozen=True)
class Label:
    shape: int
    """The index of its district in the layout."""
    number: int | None
    """The district's number in the list of priorities."""
    name: str


@dataclass(frozen=True)
class Placement:
    box: Floats
    """The label's top left and bottom right corners."""
    leader: Floats
    """The two ends of the line from the district to the box."""
    hidden: float
    """The mean importance of the pixels under the box."""


def draw_number(canvas: Canvas, centre: Floats, number: int, radius: float = _NUMBER_RADIUS) -> None:
    canvas.shape(circles(centre[None], radius), PRIORITY, "white", 1.5)
    text, size = str(number), 1.4 * radius
    canvas.text(centre[0] - canvas.measure(text, size, bold=True) / 2, centre[1], text, size, True, "white")


def arrange_labels(
    canvas: Canvas,
    painter: Painter,
    corner: Floats,
    shape_at: Ints,
    labels: Sequence[Label],
    reserved: Sequence[Floats],
) -> list[tuple[Label, Placement]]:
    """The labels to draw, and their places in a panel, clear of the `reserved` boxes.

    `corner` is the map's top left corner in the panel, and `shape_at` is the shape at each of the panel's pixels.
    A name must not hide the outbreak that it points to. If the name of any priority would, all priorities get only
    their numbers. The name of another district is simply left out.
    """
    importance = 1.0 * (shape_at != SEA) + np.isin(shape_at, [label.shape for label in labels])
    importance += 4 * np.isin(shape_at, np.flatnonzero(painter.dotted))
    for inset in painter.boxes[1:]:
        # A label over an inset would seem to name one of its islands.
        (left, top), (right, bottom) = (inset + corner).astype(int)
        importance[top:bottom, left:right] = 4
    # Hiding a part of a large district loses nothing, because the whole district has one colour.
    large = np.flatnonzero(painter.layout.widths * painter.scale > _LARGE_DISTRICT)
    importance[np.isin(shape_at, large)] = _MOST_HIDDEN / 2

    def place(wanted: list[Label]) -> list[tuple[Label, Placement]]:
        wanted = [label for label in wanted if label.number or label.name]
        if not wanted:
            return []
        anchors = painter.centres[[label.shape for label in wanted]] + corner
        found = place_labels(anchors, np.array([_size(canvas, label) for label in wanted]), importance, reserved)
        pairs = zip(wanted, found, strict=True)
        return [(label, at) for label, at in pairs if at and (at.hidden <= _MOST_HIDDEN or not label.name)]

    named = [replace(label, name=canvas.shortened(label.name, _WIDEST_NAME, _text_size(label))) for label in labels]
    placed = place(named)
    if {label.number for label in labels if label.number} <= {label.number for label, _ in placed}:
        return placed
    return place([replace(label, name="") if label.number else label for label in named])


def draw_leaders(canvas: Canvas, panel: Floats, placed: Sequence[tuple[Label, Placement]]) -> None:
    """Draw the line from each district to its label. `panel` is the panel's top left corner."""
    # A white line under the dark one keeps it visible on dark colours.
    for colour, width in (("white", 3.2), (PRIORITY, 1.6)):
        for _, placement in placed:
            canvas.line(placement.leader + panel, colour, width)
            canvas.shape(circles(placement.leader[:1] + panel, width / 2 + 2.2), colour)


def draw_labels(canvas: Canvas, panel: Floats, placed: Sequence[tuple[Label, Placement]]) -> None:
    for label, placement in placed:
        (left, top), (right, bottom) = placement.box + panel
        middle, radius = (top + bottom) / 2, _NUMBER_RADIUS if label.number else 0
        if label.name:
            canvas.shape(rectangle(left + radius, top + 1, right - left - radius, bottom - top - 2), "#ffffffe6")
            canvas.text(left + 2 * radius + 3, middle, label.name, _text_size(label))
        if label.number:
            draw_number(canvas, np.array([left + radius, middle]), label.number)


def _text_size(label: Label) -> float:
    return TEXT if label.number else SMALL_TEXT


def _size(canvas: Canvas, label: Label) -> tuple[float, float]:
    width = canvas.measure(label.name, _text_size(label)) + 6 if label.name else 0
    return (width + 2 * _NUMBER_RADIUS, 2 * _NUMBER_RADIUS) if label.number else (width, SMALL_TEXT + 6)


def place_labels(
    anchors: Floats, sizes: Floats, importance: Floats, reserved: Sequence[Floats] = ()
) -> list[Placement | None]:
    """A place for a label near each anchor, or None. If there is not room for all, earlier anchors come first.

    `importance` is rows × columns of pixels, and says how bad it would be to hide each. Labels stay inside it.
    """
    # The arrays are (x, y) × labels × options. A line meets the side of its label, or the top or bottom if it is steep.
    starts, halves = anchors.T[..., None], sizes.T[..., None] / 2
    ends = starts + (_DIRECTIONS.T * _LENGTHS)[:, None]
    across, down = _DIRECTIONS.T
    middles = ends + halves * np.array([(across * 4).clip(-1, 1), np.sign(down) * (abs(across) < 0.25)])[:, None]
    lows, highs = middles - halves, middles + halves
    hidden = _share_hidden(lows, highs, importance)
    has_name = sizes[:, :1] > 2 * _NUMBER_RADIUS
    own_costs = _LENGTHS + _HIDING * hidden + _LOSING_A_NAME * (has_name & (hidden > _MOST_HIDDEN))
    for low, high in reserved:
        own_costs += _LINE_UNDER_LABEL * _passes_through(starts, ends, low, high)
    for low, high in [*reserved, *np.stack([anchors - 7, anchors + 7], axis=1)]:
        own_costs[_overlap(lows, highs, low, high)] = np.inf

    def clashes(label: int, option: int) -> Floats:
        """The cost that this choice adds to each option of the other labels."""
        low, high, start, end = lows[:, label, option], highs[:, label, option], anchors[label], ends[:, label, option]
        under = _passes_through(starts, ends, low, high) | _passes_through(start, end, lows, highs)
        crosses = _separates(starts, ends, start, end) & _separates(start, end, starts, ends)
        added: Floats = _OVERLAP * _overlap(lows, highs, low, high) + 1.0 * _LINE_UNDER_LABEL * under
        added += _CROSSING * crosses
        added[label] = 0
        return added

    chosen = np.full(len(anchors), -1)
    clash_costs = np.zeros((len(anchors), *own_costs.shape))
    for strictness in _STRICTNESS:
        for label in range(len(anchors)):
            best = int((own_costs[label] + strictness * clash_costs[:, label].sum(axis=0)).argmin())
            if best != chosen[label]:
                chosen[label], clash_costs[label] = best, clashes(label, best)

    placed: list[Placement | None] = []
    for label, option in enumerate(chosen):
        box = np.array([lows[:, label, option], highs[:, label, option]])
        fits = np.isfinite(own_costs[label, option]) and not any(
            other and _overlap(*box, *other.box) for other in placed
        )
        placed.append(
            Placement(box, np.array([anchors[label], ends[:, label, option]]), hidden[label, option]) if fits else None
        )
    return placed


def _share_hidden(lows: Floats, highs: Floats, importance: Floats) -> Floats:
    """The mean importance under each box, or infinity for a box that leaves the picture."""
    totals = np.pad(importance.cumsum(axis=0).cumsum(axis=1), ((1, 0), (1, 0)))
    limits = np.reshape(importance.shape[::-1], (2, 1, 1))
    # The margin keeps a label a little away from the coast.
    (left, top), (right, bottom) = np.clip([lows - 4, highs + 4], 0, limits).astype(int)
    hidden = totals[bottom, right] - totals[top, right] - totals[bottom, left] + totals[top, left]
    return np.where(((lows >= 0) & (highs <= limits)).all(axis=0), hidden / (highs - lows).prod(axis=0), np.inf)


def _overlap(low: Floats, high: Floats, other_low: Floats, other_high: Floats) -> Bools:
    return np.asarray(
        (low[0] < other_high[0]) & (high[0] > other_low[0]) & (low[1] < other_high[1]) & (high[1] > other_low[1])
    )


def _side(start: Floats, end: Floats, point: Floats) -> Floats:
    """A number that is positive on one side of a line, negative on the other, and grows with the distance."""
    return np.asarray((end[0] - start[0]) * (point[1] - start[1]) - (end[1] - start[1]) * (point[0] - start[0]))


def _separates(start: Floats, end: Floats, one: Floats, other: Floats) -> Bools:
    """Whether a line, if extended, would pass between two points."""
    return _side(start, end, one) * _side(start, end, other) < 0


def _passes_through(start: Floats, end: Floats, low: Floats, high: Floats) -> Bools:
    """Whether a line passes through a box."""
    run, size = abs(end - start), high - low
    close = 2 * abs(_side(start, end, (low + high) / 2)) < run[0] * size[1] + run[1] * size[0]
    return np.asarray(close & _overlap(np.minimum(start, end), np.maximum(start, end), low, high))
