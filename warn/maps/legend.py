"""What explains a map: the key to the classes, the surface's colour scale, and scale bars."""

import numpy as np

from warn.base.arrays import Floats
from warn.maps.canvas import LEADING, TEXT, WIDTH, Canvas, rectangle
from warn.maps.painter import BORDER, fill_no_data, surface_colours
from warn.maps.palette import INK, NO_DATA, class_colours
from warn.maps.surfaces import MapData
from warn.maps.words import MapWords

MARGIN = 8
ROOM = WIDTH - 2 * MARGIN
MUTED = "#4a525a"
_SWATCH = 18
_SMALL = 14


def draw_key(canvas: Canvas, top: float, words: MapWords, no_data: bool, escalated: str | None) -> float:
    """The classes with their thresholds. `escalated` says what the outline means, if there is one. Returns the end."""
    entries = list(zip(words.classes, class_colours(len(words.classes)), strict=True))
    if no_data:
        entries.append((words.no_data, NO_DATA))
    if escalated:
        entries.append((escalated, "none"))
    top = canvas.paragraph(MARGIN, top, ROOM, words.unit, colour=MUTED) + 4
    left, row = MARGIN, _SWATCH + 8
    for text, colour in entries:
        width = _SWATCH + 6 + canvas.measure(canvas.shortened(text, 2 * ROOM))
        if left > MARGIN and left + width > MARGIN + ROOM:
            left, top = MARGIN, top + row
        swatch = rectangle(left + 1, top + 1, _SWATCH - 1, _SWATCH - 1)
        if colour == NO_DATA:
            fill_no_data(canvas, swatch)
        else:
            canvas.shape(swatch, colour)
        canvas.shape(swatch, "none", *((INK, 2) if colour == "none" else (BORDER, 0.6)))
        # Only an entry with a row to itself can wrap, and it then pushes the next row down.
        end = canvas.paragraph(left + _SWATCH + 6, top - 1.4, ROOM - _SWATCH - 6, text)
        top = max(top, end + 1.4 - TEXT * LEADING)
        left += int(width) + 18
    return top + row


def draw_colour_scale(canvas: Canvas, top: float, data: MapData, words: MapWords) -> float:
    """The surface's colours, and the reminder of what it is. Returns the end."""
    if data.alert_probability is None:
        names = words.class_names or words.classes
        ticks = dict(zip(np.linspace(0, 1, len(names)).tolist(), names, strict=True))
    else:
        ticks = {share: words.percent(share) for share in (0, 1, data.alert_probability)}
    colours = surface_colours(np.linspace(0, 1, ROOM), data.alert_probability)
    canvas.image(colours[None].astype(np.uint8), [(MARGIN, top), (MARGIN + ROOM, top + 12)])
    written: list[tuple[float, float]] = []
    for share, text in ticks.items():
        x, text = MARGIN + share * ROOM, canvas.shortened(text, ROOM / len(ticks))
        width = canvas.measure(text)
        left = float(np.clip(x - width / 2, MARGIN, MARGIN + ROOM - width))
        canvas.line([(x, top), (x, top + 16)])
        if all(left > end + 4 or left + width < start - 4 for start, end in written):
            canvas.text(left, top + 28, text)
            written.append((left, left + width))
    return canvas.paragraph(MARGIN, top + 42, ROOM, words.interpolation, colour=MUTED)


def draw_scale_bar(canvas: Canvas, foot: Floats, scale: float, room: float, words: MapWords) -> Floats:
    """A bar of a round length that starts at `foot`. Returns the corners of the space that it takes."""
    power = 10 ** np.floor(np.log10(room / scale))
    kilometres = max(step * power for step in (1, 2, 5) if step * power <= room / scale * 1.000001)
    text = f"{words.number(round(kilometres))} km" if kilometres >= 1 else f"{words.number(round(kilometres * 1000))} m"
    text, length = canvas.shortened(text, ROOM), kilometres * scale
    canvas.line(foot + np.array([(0, -4), (0, 0), (length, 0), (length, -4)]), MUTED, 1.2)
    canvas.text(foot[0], foot[1] - 14, text, _SMALL, colour=MUTED)
    return np.array([foot - (2, 6 + _SMALL * LEADING), foot + np.array([max(length, canvas.measure(text, _SMALL)), 2])])
