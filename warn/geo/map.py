"""The bulletin's picture: one large map that names the escalated districts, then small ones for each horizon."""

from collections.abc import Sequence
from math import ceil

import numpy as np
from PIL import Image, ImageDraw

from warn.geo.atlas import Atlas
from warn.geo.canvas import LEADING, TEXT, WIDTH, Canvas, one_line, rectangle
from warn.geo.fonts import font_families
from warn.geo.labels import place_labels
from warn.geo.legend import MARGIN, MUTED, ROOM, draw_colour_scale, draw_key, draw_scale_bar
from warn.geo.palette import INK, class_colours
from warn.geo.panels import Stencil
from warn.geo.words import MapWords
from warn.panel import Bools, Floats
from warn.risk.scale import NO_CLASS

MOST_NAMES = 30
_FEW_NAMES = 15
"""When not all can be named, the map is better served by naming only the worst."""
_LARGE_HEIGHT = 520
_PANELS_HEIGHT = 560
_GAP = 12
_CAPTION = TEXT * LEADING + 4


def draw_map(atlas: Atlas, escalated: Sequence[str], words: MapWords) -> bytes:
    """A PNG to be shown 640 pixels wide. `escalated` are locations, worst first."""
    canvas = Canvas()
    place_of = {location: place for place, location in enumerate(atlas.locations)}
    marked = [place_of[location] for location in dict.fromkeys(escalated) if location in place_of]
    top = canvas.paragraph(MARGIN, MARGIN, ROOM, words.title, size=19, bold=True) + 6
    top, named = _draw_large_map(canvas, top, atlas, marked, words)
    outline = words.escalated if named == len(set(escalated)) else f"{words.escalated}. {words.some_named}"
    top = draw_key(canvas, top + 8, words, bool((atlas.classes == NO_CLASS).any()), [outline] if marked else [])
    canvas.line([(MARGIN, top + 6), (WIDTH - MARGIN, top + 6)], "#d5d9dd")
    top = _draw_horizons(canvas, top + 16, atlas, words)
    return canvas.png(draw_colour_scale(canvas, top, atlas, words) + MARGIN, exact=class_colours(atlas.class_count))


def _draw_large_map(canvas: Canvas, top: float, atlas: Atlas, marked: list[int], words: MapWords) -> tuple[float, int]:
    """Returns where the map ends, and how many districts it names."""
    stencil = Stencil(atlas.sheet, float(((ROOM - 16, _LARGE_HEIGHT) / atlas.sheet.size).min()))
    # The band above and below is for names and the scale bar.
    band = 26 if len(marked) > 5 else 8
    height = int(stencil.size[1]) + 2 * band + 20
    origin = np.array([MARGIN, top])
    offset = np.array([(ROOM - stencil.size[0]) / 2, band])
    is_marked = np.isin(np.arange(len(atlas.classes)), marked)
    stencil.draw_classes(canvas, origin + offset, atlas.classes.max(axis=1), class_colours(atlas.class_count))
    stencil.draw_escalated(canvas, origin + offset, is_marked)

    reserved = [draw_scale_bar(canvas, origin + np.array([1, height - 2]), stencil.scale, 130, words) - origin]
    for view, ((left, _), (right, bottom)) in zip(atlas.sheet.views[1:], stencil.boxes[1:], strict=True):
        foot = origin + offset + (left + 6, bottom - 6)
        reserved.append(draw_scale_bar(canvas, foot, stencil.scale * view.zoom, (right - left) / 2, words) - origin)

    wanted = marked if len(marked) <= MOST_NAMES else marked[:_FEW_NAMES]
    names = {place: canvas.shortened(name, 230) for place in wanted if (name := _legible_name(atlas, place))}
    if not names:
        return top + height, 0
    sizes = np.array([(canvas.measure(name) + 6, TEXT + 4) for name in names.values()])
    ink = _ink(stencil, offset, is_marked, height)
    labels = place_labels(stencil.centres[list(names)] + offset, sizes, ink, reserved)
    placed = [(name, label) for name, label in zip(names.values(), labels, strict=True) if label]
    for colour, width in (("#ffffff90", 2.2), (INK, 0.9)):
        for _, label in placed:
            canvas.line(label.leader + origin, colour, width)
            canvas.line(label.leader[[0, 0]] + origin + [(0, 0), (0.01, 0)], colour, width + 3)
    for name, label in placed:
        (left, upper), (right, lower) = label.box + origin
        canvas.shape(rectangle(left, upper, right - left, lower - upper), "white", alpha=0.88)
        canvas.text(left + 3, (upper + lower) / 2, name)
    return top + height, len(placed)


def _legible_name(atlas: Atlas, place: int) -> str | None:
    """Its name, or its code where no installed font has the name's letters."""
    return next(filter(font_families, map(one_line, (atlas.names[place], atlas.locations[place]))), None)


def _ink(stencil: Stencil, offset: Floats, is_marked: Bools, height: int) -> Floats:
    """How much it matters to hide each pixel: sea not at all, and an escalated district most."""
    picture = Image.new("L", (ROOM, height))
    pen = ImageDraw.Draw(picture)
    points, ring_of = stencil.vertices
    rings = np.split(points + offset, np.flatnonzero(np.diff(ring_of)) + 1)
    for ring, owner in zip(rings, stencil.sheet.owners, strict=False):
        pen.polygon(ring.ravel().tolist(), 2 if is_marked[owner] else 1)
    for point in stencil.centres[stencil.dotted] + offset:
        pen.circle(point.tolist(), stencil.dot_radius + 1, 6)
    return np.asarray(picture, dtype=float)


def _draw_horizons(canvas: Canvas, top: float, atlas: Atlas, words: MapWords) -> float:
    """The classes and the surface for each horizon, above or beside each other, whichever is larger."""
    count = len(atlas.surfaces)
    # With one horizon, the large map already shows its classes.
    headings = {False: words.districts, True: words.surface} if count > 1 else {True: words.surface}

    def scale(beside: bool, columns: int) -> float:
        rows = ceil(count / columns) * (1 if beside else len(headings))
        height = (_PANELS_HEIGHT if count > 1 else _LARGE_HEIGHT * 0.8) + 50 * max(count - 3, 0)
        room = (ROOM + _GAP) / (columns * (len(headings) if beside else 1)) - _GAP, height / rows - _CAPTION
        return float((room / atlas.sheet.size).min())

    # Four columns leave just enough room for a period's name.
    options = [(False, columns) for columns in range(1, min(count, 4) + 1)] + [(True, 1)]
    beside, columns = max(options, key=lambda option: scale(*option))
    stencil = Stencil(atlas.sheet, scale(beside, columns))
    if not beside:
        for kriged, heading in headings.items():
            top = canvas.paragraph(MARGIN, top, ROOM, heading, bold=True) + 2
            top = _draw_panels(canvas, MARGIN, top, ROOM, columns, stencil, atlas, words, kriged)
        return top
    width = (ROOM - _GAP) / 2
    lefts = {False: MARGIN, True: MARGIN + width + _GAP}
    top = max(canvas.paragraph(lefts[kriged], top, width, text, bold=True) for kriged, text in headings.items()) + 2
    return max(_draw_panels(canvas, lefts[k], top, width, 1, stencil, atlas, words, k) for k in headings)


def _draw_panels(
    canvas: Canvas,
    left: float,
    top: float,
    room: float,
    columns: int,
    stencil: Stencil,
    atlas: Atlas,
    words: MapWords,
    kriged: bool,
) -> float:
    width, height = (room + _GAP) / columns, _CAPTION + stencil.size[1] + _GAP
    for index, (step, surfaces) in enumerate(atlas.surfaces.items()):
        middle, y = left + (index % columns + 0.5) * width - _GAP / 2, top + index // columns * height
        canvas.text(middle, y + _CAPTION / 2, canvas.shortened(words.periods[step], width - 4), colour=MUTED, align=0.5)
        corner = np.array([middle - stencil.size[0] / 2, y + _CAPTION])
        if kriged:
            stencil.draw_surface(canvas, corner, atlas.classes[:, step], surfaces, atlas.alert_probability)
        else:
            stencil.draw_classes(canvas, corner, atlas.classes[:, step], class_colours(atlas.class_count))
    return float(top + ceil(len(atlas.surfaces) / columns) * height)
