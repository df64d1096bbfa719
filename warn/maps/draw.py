"""The bulletin's picture: a map of the districts that labels the priorities, and a map of the kriged surface."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from warn.base.arrays import Floats, Ints
from warn.base.text import plain
from warn.core.risk.scale import NO_CLASS
from warn.geo.locate import Geography
from warn.maps.canvas import MARGIN, ROOM, SMALL_TEXT, Canvas
from warn.maps.fonts import font_families
from warn.maps.labels import Label, arrange_labels, draw_labels, draw_leaders
from warn.maps.layout import TALL_FRAME, WIDE_FRAME, MapLayout, lay_out
from warn.maps.legend import draw_key, draw_priority_names, draw_probability_bar, draw_scale_bar
from warn.maps.painter import Painter
from warn.maps.palette import INK, MUTED, SHADES, class_colours
from warn.maps.settings import MapSettings, SurfaceKind
from warn.maps.surfaces import Surface, band_scale, krige, probability_scale
from warn.maps.values import MapValues, present_layer
from warn.maps.words import MapWords

MOST_PRIORITIES = 5
MOST_LABELS = 7
"""The priorities are labelled first, and then the worst of the escalated districts."""
MOST_TRIANGLES = 30
"""More marks than this would hide the colours."""

_GAP = 16
_HALF = (ROOM - _GAP) / 2
_PADDING = 8
"""The space above and below each map."""


@dataclass(frozen=True)
class MapData:
    """What is the same in every language. Its lists and arrays follow the order of the layout's shapes."""

    layout: MapLayout
    locations: list[str]
    names: list[str]
    bands: Ints
    surface_kind: SurfaceKind
    surfaces: list[Surface]
    colours: tuple[str, ...]
    """The colour of each band."""
    alert_probability: float


def draw_map(data: MapData, priorities: Sequence[str], escalated: Sequence[str], words: MapWords) -> bytes:
    """A PNG. `priorities` and `escalated` are locations, worst first."""
    return _MapPicture(data, priorities, escalated, words).png()


def prepare_map(
    values: MapValues, geography: Geography, settings: MapSettings, shown: Collection[str] | None = None
) -> MapData | None:
    """None if no district has both a place and a class. `shown` limits the map to some locations."""
    placed = geography.centres.keys() if shown is None else geography.centres.keys() & shown
    values = values.of([row for row, district in enumerate(values.districts) if district.location in placed])
    if not values.is_present.any():
        return None
    layer, locations = present_layer(values, settings.surface), [district.location for district in values.districts]
    # Nothing says which area an unmatched boundary is in, so a map of one area leaves them out.
    layout = lay_out(locations, geography if shown is None else replace(geography, unreported={}))
    return MapData(
        layout,
        locations,
        [district.name for district in values.districts],
        np.pad(layer.bands, (0, len(layout.centres) - len(locations)), constant_values=NO_CLASS),
        layer.surface_kind,
        krige(layout, layer.surface[:, None])[0],
        (*class_colours(values.probabilities.shape[-1]), *SHADES),
        values.alert_probability,
    )


class _MapPicture:
    """The two maps stand side by side if the land is tall and narrow. Otherwise one is above the other."""

    def __init__(self, data: MapData, priorities: Sequence[str], escalated: Sequence[str], words: MapWords) -> None:
        self._data, self._words, self._canvas = data, words, Canvas()
        shape_of = {location: shape for shape, location in enumerate(data.locations)}
        # A priority that is not on the map keeps its number, so that the others match the bulletin's list.
        numbered = enumerate(priorities[:MOST_PRIORITIES], 1)
        self._numbers = {shape_of[location]: number for number, location in numbered if location in shape_of}
        self._escalated = [shape_of[location] for location in dict.fromkeys(escalated) if location in shape_of]
        self._named: set[int] = set()
        """The shapes whose names found room on the map. The key lists the priorities if any is not among them."""

        # A map of a few districts can be read at a smaller size.
        shrink = (1, min(1, 0.55 + 0.02 * len(data.bands)))
        frames = (WIDE_FRAME, TALL_FRAME)
        # These are the scales that each arrangement allows. Side by side is shorter, so it wins if it is close.
        stacked, beside = (float(((ROOM - 4) * frame * shrink / data.layout.size).min()) for frame in frames)
        self._side_by_side = beside >= 0.85 * stacked
        self._painter = Painter(data.layout, beside if self._side_by_side else stacked)
        self._marked = self._painter.with_room_for_triangles(self._escalated[:MOST_TRIANGLES])
        self._width = _HALF if self._side_by_side else ROOM
        # A very flat map still needs room for its labels.
        self._height = max(self._painter.size[1] + 2 * _PADDING, 200)
        self._corner = ((self._width, self._height) - self._painter.size) / 2
        self._shape_at = self._painter.shape_at_each_pixel(self._corner, np.array([self._width, self._height]))

    def png(self) -> bytes:
        words, canvas = self._words, self._canvas
        surface_heading = words.surface_heading(self._data.surface_kind)
        if self._side_by_side:
            right = MARGIN + _HALF + _GAP
            top = max(self._heading(MARGIN, MARGIN, words.title), self._heading(right, MARGIN, surface_heading))
            bottom = self._key(max(self._districts(MARGIN, top), self._surface(right, top)))
        else:
            bottom = self._key(self._districts(MARGIN, self._heading(MARGIN, MARGIN, words.title)))
            canvas.line([(MARGIN, bottom + 5), (MARGIN + ROOM, bottom + 5)], "#d5d9dd")
            bottom = self._surface(MARGIN, self._heading(MARGIN, bottom + 14, surface_heading))
        bottom = canvas.paragraph(MARGIN, bottom + 2, ROOM, words.interpolation, SMALL_TEXT, colour=MUTED)
        return canvas.png(bottom + MARGIN, exact=(*self._data.colours, INK))

    def _heading(self, left: float, top: float, text: str) -> float:
        return self._canvas.paragraph(left, top, self._width, text, SMALL_TEXT, bold=True) + 2

    def _districts(self, left: float, top: float) -> float:
        data, painter, canvas = self._data, self._painter, self._canvas
        panel = np.array([left, top])
        painter.draw_districts(canvas, panel + self._corner, data.bands, data.colours)
        bars = [box - panel for box in self._scale_bars(left, top)]
        labelled = list(dict.fromkeys([*self._numbers, *self._escalated]))[:MOST_LABELS]
        labels = [Label(shape, self._numbers.get(shape), self._legible_name(shape)) for shape in labelled]
        placed = arrange_labels(canvas, painter, self._corner, self._shape_at, labels, bars)
        self._named = {label.shape for label, _ in placed if label.name}
        draw_leaders(canvas, panel, placed)
        painter.draw_escalated(canvas, panel + self._corner, self._marked)
        draw_labels(canvas, panel, placed)
        return top + self._height + 4

    def _surface(self, left: float, top: float) -> float:
        data, canvas, bottom = self._data, self._canvas, top + self._height + 4
        panel = np.array([left, top])
        if data.surface_kind == "probability":
            scale = probability_scale(data.alert_probability)
            bottom = draw_probability_bar(canvas, left, bottom, self._width, data.alert_probability, self._words)
        else:
            scale = band_scale(data.colours)
        self._painter.draw_surface(canvas, panel + self._corner, data.bands != NO_CLASS, data.surfaces, scale)
        labels = [Label(shape, number, "") for shape, number in self._numbers.items()]
        placed = arrange_labels(canvas, self._painter, self._corner, self._shape_at, labels, [])
        draw_leaders(canvas, panel, placed)
        draw_labels(canvas, panel, placed)
        return bottom

    def _key(self, top: float) -> float:
        data, words = self._data, self._words
        escalated = words.escalated if self._escalated else None
        if len(self._marked) < len(self._escalated):
            escalated = f"{words.escalated}. {words.some_marked}"
        if self._numbers.keys() - self._named:
            names = {number: self._legible_name(shape) for shape, number in self._numbers.items()}
            top = draw_priority_names(self._canvas, top, names)
        no_data = bool((data.bands == NO_CLASS).any())
        return draw_key(self._canvas, top, words, int(data.bands.max()), no_data, bool(self._numbers), escalated)

    def _scale_bars(self, left: float, top: float) -> list[Floats]:
        """Draw a scale bar in the emptiest corner, and one in each inset. Returns the boxes that they take."""
        painter, room, height = self._painter, 90, 30
        taken = self._shape_at >= 0
        for (x0, y0), (x1, y1) in (np.asarray(box + self._corner, dtype=int) for box in painter.boxes[1:]):
            taken[y0:y1, x0:x1] = True
        corners = [(x, y) for y in (len(taken) - height, 0) for x in (1, taken.shape[1] - room - 1)]
        x, y = min(corners, key=lambda at: taken[at[1] : at[1] + height, at[0] : at[0] + room].sum())
        bars = [(np.array([left + x, top + y + height - 2]), painter.scale, float(room))]
        for view, ((x0, _), (x1, y1)) in zip(self._data.layout.views[1:], painter.boxes[1:], strict=True):
            foot = self._corner + np.array([left + x0 + 6, top + y1 - 6])
            bars.append((foot, painter.scale * view.zoom, (x1 - x0) / 2))
        return [draw_scale_bar(self._canvas, *bar, self._words) for bar in bars]

    def _legible_name(self, shape: int) -> str:
        """The district's name, or its code if no installed font has the letters of the name."""
        options = map(plain, (self._data.names[shape], self._data.locations[shape]))
        return next((text for text in options if text and font_families(text)), "")
