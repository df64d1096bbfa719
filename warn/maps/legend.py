"""The parts that explain a map: the key, the colour bar for probabilities, and scale bars."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from warn.base.arrays import Floats
from warn.maps.canvas import LINE, MARGIN, ROOM, SMALL_TEXT, Canvas, rectangle
from warn.maps.labels import draw_number
from warn.maps.painter import draw_triangles, fill_no_data
from warn.maps.palette import BORDER, MUTED, NO_DATA, SHADES, class_colours
from warn.maps.surfaces import probability_scale
from warn.maps.values import MULTIPLES
from warn.maps.words import MapWords

_SWATCH = 22
_AFTER_SWATCH = 6
_BETWEEN_ENTRIES = 14

_TRIANGLE, _NO_SYMBOL = "triangle", ""
Symbol = str | int
"""What comes before the text of an entry in the key: a colour, a priority's number, or one of the two above."""


def draw_key(
    canvas: Canvas, top: float, words: MapWords, darkest: int, no_data: bool, priorities: bool, escalated: str | None
) -> float:
    """Draw the key, and return where it ends.

    It has only the shades up to the `darkest` band in use, so that a quiet period does not look alarming.
    `escalated` says what the triangle means, if the map has any.
    """
    top = canvas.paragraph(MARGIN, top, ROOM, words.unit, SMALL_TEXT, colour=MUTED) + 2
    top = _draw_entries(canvas, top, list(zip(class_colours(len(words.classes)), words.classes, strict=True)))
    if (shade_count := darkest + 1 - len(words.classes)) > 0:
        shades = list(zip(SHADES, shade_ranges(words), strict=True))[:shade_count]
        top = _draw_entries(canvas, top, [(_NO_SYMBOL, words.multiples), *shades])
    marks: list[tuple[Symbol, str | None]] = [
        (1, words.priority if priorities else None),
        (NO_DATA, words.no_data if no_data else None),
        (_TRIANGLE, escalated),
    ]
    return _draw_entries(canvas, top, [(symbol, text) for symbol, text in marks if text])


def shade_ranges(words: MapWords) -> list[str]:
    starts = [words.number(multiple) for multiple in MULTIPLES]
    return [*(f"{start}–{end}×" for start, end in pairwise(starts)), f"≥{starts[-1]}×"]


def draw_priority_names(canvas: Canvas, top: float, names: Mapping[int, str]) -> float:
    """List the priorities by number, for a map that has no room for their names. Returns where the list ends."""
    entries = [(number, canvas.shortened(name, ROOM / 2, SMALL_TEXT)) for number, name in names.items()]
    return _draw_entries(canvas, top, entries) + 4


def draw_probability_bar(canvas: Canvas, left: float, top: float, width: float, alert: float, words: MapWords) -> float:
    """Draw the colours of the probability surface, with a tick at the `alert` probability. Returns where it ends."""
    colours = probability_scale(alert)(np.linspace(0, 1, int(width)))
    canvas.image(colours[None].astype(np.uint8), [(left, top), (left + width, top + 14)])
    written: list[tuple[float, float]] = []
    for probability in (alert, 0, 1):
        x, text = left + probability * width, words.percent(probability)
        text_width = canvas.measure(text, SMALL_TEXT)
        start = float(np.clip(x - text_width / 2, left, left + width - text_width))
        canvas.line([(x, top), (x, top + 18)])
        if all(start > other_end + 4 or start + text_width < other_start - 4 for other_start, other_end in written):
            canvas.text(start, top + 31, text, SMALL_TEXT)
            written.append((start, start + text_width))
    return top + 46


def draw_scale_bar(canvas: Canvas, foot: Floats, scale: float, room: float, words: MapWords) -> Floats:
    """Draw a bar of a round length that starts at `foot`. Returns the corners of the space that it takes."""
    power = 10 ** np.floor(np.log10(room / scale))
    kilometres = max(step * power for step in (1, 2, 5) if step * power <= room / scale * 1.000001)
    text = f"{words.number(round(kilometres))} km" if kilometres >= 1 else f"{words.number(round(kilometres * 1000))} m"
    text, length, size = canvas.shortened(text, ROOM), kilometres * scale, 16
    canvas.line(foot + np.array([(0, -4), (0, 0), (length, 0), (length, -4)]), MUTED, 1.2)
    canvas.text(foot[0], foot[1] - 15, text, size, colour=MUTED)
    return np.asarray(foot + np.array([(-2, -26), (max(length, canvas.measure(text, size)), 2)]))


def _draw_entries(canvas: Canvas, top: float, entries: Sequence[tuple[Symbol, str]]) -> float:
    """Draw entries from left to right, starting a new row when one is full. Returns where they end."""
    left, bottom = float(MARGIN), top
    for symbol, text in entries:
        indent = _SWATCH + _AFTER_SWATCH if symbol else 0
        width = indent + canvas.measure(canvas.shortened(text, 2 * ROOM, SMALL_TEXT), SMALL_TEXT)
        if left > MARGIN and left + width > MARGIN + ROOM:
            left, top = MARGIN, bottom
        _draw_symbol(canvas, np.array([left + _SWATCH / 2, top + SMALL_TEXT * LINE / 2]), symbol)
        bottom = max(canvas.paragraph(left + indent, top, ROOM - indent, text, SMALL_TEXT), top + SMALL_TEXT * LINE) + 5
        left += width + _BETWEEN_ENTRIES
    return bottom


def _draw_symbol(canvas: Canvas, centre: Floats, symbol: Symbol) -> None:
    swatch = rectangle(centre[0] - _SWATCH / 2, centre[1] - _SWATCH / 2, _SWATCH, _SWATCH)
    if isinstance(symbol, int):
        draw_number(canvas, centre, symbol, _SWATCH / 2 + 1)
    elif symbol == _TRIANGLE:
        draw_triangles(canvas, centre[None] + (0, 1), 8)
    elif symbol == NO_DATA:
        fill_no_data(canvas, swatch)
        canvas.shape(swatch, edge=BORDER, width=0.6)
    elif symbol:
        canvas.shape(swatch, symbol, BORDER, 0.6)
