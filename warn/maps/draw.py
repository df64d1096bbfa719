"""The bulletin's picture: one large map that names the escalated districts, then small ones for each horizon."""

from collections.abc import Sequence
from math import ceil

import numpy as np

from warn.core.risk.scale import NO_CLASS
from warn.maps.canvas import LEADING, TEXT, Canvas
from warn.maps.labels import draw_names
from warn.maps.legend import MARGIN, MUTED, ROOM, draw_colour_scale, draw_key, draw_scale_bar
from warn.maps.painter import Painter
from warn.maps.palette import class_colours
from warn.maps.surfaces import MapData
from warn.maps.words import MapWords

_GAP = 12
_CAPTION = TEXT * LEADING + 4


def draw_map(data: MapData, escalated: Sequence[str], words: MapWords) -> bytes:
    """A PNG to be shown 640 pixels wide. `escalated` are locations, worst first."""
    canvas = Canvas()
    place_of = {location: place for place, location in enumerate(data.locations)}
    marked = [place_of[location] for location in dict.fromkeys(escalated) if location in place_of]
    top = canvas.paragraph(MARGIN, MARGIN, ROOM, words.title, size=19, bold=True) + 6
    top, named = _draw_large_map(canvas, top, data, marked, words)
    outline = words.escalated if named == len(set(escalated)) else f"{words.escalated}. {words.some_named}"
    top = draw_key(canvas, top + 8, words, bool((data.ranks == NO_CLASS).any()), outline if marked else None)
    canvas.line([(MARGIN, top + 6), (MARGIN + ROOM, top + 6)], "#d5d9dd")
    top = _draw_horizons(canvas, top + 16, data, words)
    return canvas.png(draw_colour_scale(canvas, top, data, words) + MARGIN, exact=class_colours(data.class_count))


def _tallest(data: MapData) -> float:
    """The large map's greatest height. A few districts need less."""
    return min(520, 160 + 40 * len(data.ranks))


def _draw_large_map(canvas: Canvas, top: float, data: MapData, marked: list[int], words: MapWords) -> tuple[float, int]:
    """Returns where the map ends, and how many districts it names."""
    painter = Painter(data.layout, float(((ROOM - 16, _tallest(data)) / data.layout.size).min()))
    # Names go beside a tall map, but a wide one needs room for them above and below.
    band = min(8 + 3 * len(marked), 24 if painter.size[0] < 0.7 * ROOM else 48)
    bottom = top + int(painter.size[1]) + 2 * band + 20
    corner = np.array([MARGIN + (ROOM - painter.size[0]) / 2, top + band])
    painter.draw_classes(canvas, corner, data.highest, class_colours(data.class_count))
    painter.draw_escalated(canvas, corner, np.isin(np.arange(len(data.ranks)), marked))

    bars = [draw_scale_bar(canvas, np.array([MARGIN + 1, bottom - 2]), painter.scale, 130, words)]
    for view, ((left, _), (right, foot)) in zip(data.layout.views[1:], painter.boxes[1:], strict=True):
        start = corner + np.array([left + 6, foot - 6])
        bars.append(draw_scale_bar(canvas, start, painter.scale * view.zoom, (right - left) / 2, words))
    area = np.array([(MARGIN, top), (MARGIN + ROOM, bottom)])
    return bottom, draw_names(canvas, data, painter, corner, marked, area, bars)


def _draw_horizons(canvas: Canvas, top: float, data: MapData, words: MapWords) -> float:
    """The classes and the surface for each horizon, beside or above each other, whichever makes them larger."""
    count = len(data.surfaces)
    headings = {False: words.districts, True: words.surface}
    height = _tallest(data) * (0.8 if count == 1 else 1.08 if count <= 3 else 1.35)
    caption = max(canvas.measure(canvas.shortened(words.periods[step], ROOM / 3 - _GAP)) for step in data.surfaces)

    def scale(across: int, columns: int) -> float:
        rows = ceil(count / columns) * len(headings) / across
        room = np.array([(ROOM + _GAP) / (columns * across) - _GAP, max(height / rows - _CAPTION, 40)])
        return float((room / data.layout.size).min()) if room[0] >= caption else 0

    options = [(len(headings), 1), (len(headings), count), *((1, columns) for columns in range(count, 0, -1))]
    across, columns = max(options, key=lambda option: scale(*option))
    painter = Painter(data.layout, scale(across, columns))
    block = (ROOM + _GAP) / across
    width, height = block / columns - _GAP, _CAPTION + painter.size[1] + _GAP

    def draw_panels(left: float, top: float, kriged: bool) -> None:
        for index, (step, surfaces) in enumerate(data.surfaces.items()):
            x, y = left + index % columns * (width + _GAP), top + index // columns * height
            corner = np.array([x + (width - painter.size[0]) / 2, y + _CAPTION])
            text = canvas.shortened(words.periods[step], width)
            canvas.text(min(corner[0], x + (width - canvas.measure(text)) / 2), y + _CAPTION / 2, text, colour=MUTED)
            if kriged:
                painter.draw_surface(canvas, corner, data.ranks[:, step], surfaces, data.alert_probability)
            else:
                painter.draw_classes(canvas, corner, data.ranks[:, step], class_colours(data.class_count))

    for first in range(0, len(headings), across):
        row = {kriged: MARGIN + n * block for n, kriged in enumerate(list(headings)[first : first + across])}
        top = max(canvas.paragraph(left, top, block - _GAP, headings[k], bold=True) for k, left in row.items()) + 2
        for kriged, left in row.items():
            draw_panels(left, top, kriged)
        top += ceil(count / columns) * height
    return top
