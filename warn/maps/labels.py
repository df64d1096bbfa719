"""Naming the escalated districts on the large map."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from warn.base.arrays import Floats, Ints
from warn.base.text import plain
from warn.maps.atlas import Atlas
from warn.maps.canvas import TEXT, Canvas, rectangle
from warn.maps.fonts import font_families
from warn.maps.palette import INK
from warn.maps.placement import place_labels
from warn.maps.stencil import Stencil

MOST_NAMES = 30
FEW_NAMES = 12
"""When not all can be named, the map is better served by naming only the worst."""
_WIDEST = 230
_SEA = -1


def draw_names(
    canvas: Canvas,
    atlas: Atlas,
    stencil: Stencil,
    corner: Floats,
    marked: Sequence[int],
    area: Floats,
    reserved: Sequence[Floats],
) -> int:
    """Name the marked places, within `area` and clear of the `reserved` boxes. Returns how many were named."""
    wanted = marked if len(marked) <= MOST_NAMES else marked[:FEW_NAMES]
    names = {place: canvas.shortened(name, _WIDEST) for place in wanted if (name := _legible_name(atlas, place))}
    if not names:
        return 0
    origin = area[0]
    anchors = stencil.centres + corner - origin
    sizes = {place: np.array([canvas.measure(name) + 6, TEXT + 4]) for place, name in names.items()}
    owners = _owners(stencil, corner - origin, np.ptp(area, axis=0))

    # A name that fits inside its district needs no line.
    boxes = {}
    for place, size in sizes.items():
        box = anchors[place] + np.array([-size / 2, size / 2])
        (left, top), (right, bottom) = box.astype(int) + np.array([[-1], [1]])
        if min(left, top) >= 0 and (owners[top:bottom, left:right] == place).all():
            boxes[place] = box
    outside = [place for place in names if place not in boxes]
    ink = 1.0 * (owners != _SEA) + np.isin(owners, marked) + 4 * np.isin(owners, np.flatnonzero(stencil.dotted))
    for inset in stencil.boxes[1:]:
        # A name over an inset would be taken for an island's.
        (left, top), (right, bottom) = (inset + corner - origin).astype(int)
        ink[top:bottom, left:right] = 4
    labels = place_labels(
        anchors[outside],
        np.array([sizes[place] for place in outside]).reshape(-1, 2),
        ink,
        reserved=[*(box - origin for box in reserved), *boxes.values()],
    )
    boxes |= {place: label.box for place, label in zip(outside, labels, strict=True) if label}

    # The pale rim keeps a line visible where it crosses outlines.
    for colour, width in (("#ffffffb0", 2.3), (INK, 0.9)):
        for label in filter(None, labels):
            canvas.line(label.leader + origin, colour, width)
            canvas.line(label.leader[0] + origin + [(0, 0), (0.01, 0)], colour, width + 2.6)
    for place, box in boxes.items():
        left, top = box[0] + origin
        canvas.shape(rectangle(left, top, *sizes[place]), "white", alpha=0.88)
        canvas.text(left + 3, top + sizes[place][1] / 2, names[place])
    return len(boxes)


def _legible_name(atlas: Atlas, place: int) -> str | None:
    """Its name, or its code where no installed font has the name's letters."""
    options = map(plain, (atlas.names[place], atlas.locations[place]))
    return next((text for text in options if text and font_families(text)), None)


def _owners(stencil: Stencil, offset: Floats, size: Floats) -> Ints:
    """The place at each pixel."""
    picture = Image.new("I", (int(size[0]), int(size[1])), _SEA)
    pen = ImageDraw.Draw(picture)
    points, ring_of = stencil.vertices
    rings = np.split(points + offset, np.flatnonzero(np.diff(ring_of)) + 1)
    owners = stencil.sheet.owners
    # Largest first, so that a city is not painted over by the province around it.
    for ring in np.argsort(-stencil.sheet.sizes[owners]):
        pen.polygon(rings[ring].ravel().tolist(), int(owners[ring]))
    for place in np.flatnonzero(stencil.dotted):
        pen.circle((stencil.centres[place] + offset).tolist(), stencil.dot_radius + 1, int(place))
    return np.asarray(picture, dtype=np.int64)
