"""The front page's map. It starts as the bulletin's map, and a script steps it through past and forecast periods."""

import io
import math
from dataclasses import dataclass
from functools import cache
from itertools import chain
from typing import Any

import numpy as np
from markupsafe import Markup, escape
from PIL import Image

from warn.base.arrays import Floats, Ints
from warn.core.risk.scale import NO_CLASS
from warn.history import Status
from warn.maps.draw import MapData
from warn.maps.legend import shade_ranges
from warn.maps.painter import Painter
from warn.maps.surfaces import ColourScale, Surface, band_scale, krige, probability_scale, surface_pixels
from warn.maps.values import MapValues, period_layers
from warn.report.language import capital
from warn.report.numbers import decimals_for
from warn.report.sections.notes import map_words
from warn.report.site.paths import joined_paths
from warn.report.site.site import Site

FOLDER = "map"
PIXELS = 700
"""The map's longer side, as it is usually seen. Smaller detail is left out."""
UNITS = 4
"""The outlines are written in whole units, and this many make one pixel."""
SMALLEST_DOT = 3
"""A radius in pixels. A smaller dot would be too hard to click."""
SURFACE_DENSITY = 0.5
"""A surface is smooth, so its picture needs fewer pixels than the map has."""


@dataclass(frozen=True)
class SiteMap:
    variables: dict[str, Any]
    """For the template."""
    pictures: dict[str, bytes]
    """By file name, the kriged surface of each step in each of the map's views."""


def draw_site_map(site: Site, data: MapData) -> SiteMap:
    words, layout = map_words(site.phrases), data.layout
    rows = [site.history.rows[location] for location in data.locations]
    painter, shown = Painter(layout, PIXELS / layout.size.max()), site.briefing.map_values.of(rows)
    (bands, to_krige), texts = period_layers(shown), _texts(site, shown, rows)
    by_band, is_probability = band_scale(data.colours), data.surface_kind == "probability"
    first_scale = probability_scale(data.alert_probability) if is_probability else by_band
    surfaces = [(data.surfaces, first_scale), *((each, by_band) for each in krige(layout, to_krige))]
    pictures = {
        f"{step}-{view}.jpg": _picture(surface, np.ptp(box, axis=0), scale)
        for step, (views, scale) in enumerate(surfaces)
        for view, (surface, box) in enumerate(zip(views, painter.boxes, strict=True))
    }
    top = len(site.history.classes) - 1
    band_names = [capital(site.phrases.badges[min(band, top)].name) for band in range(len(data.colours))]
    shade_count = max(int(max(data.bands.max(), bands.max())) - top, 0)
    latest = [site.situation.district[location].latest for location in data.locations]
    overview = [site.phrases.latest(report) if report else "" for report in latest]
    # Most figures repeat, so each is written once and the steps hold its number.
    numbers = {text: number for number, text in enumerate(dict.fromkeys(chain(overview, *texts)))}

    def step(label: str, bands: Ints, texts: list[str]) -> dict[str, Any]:
        return {"label": label, "bands": bands.tolist(), "texts": [numbers[text] for text in texts]}

    script = {
        "names": band_names,
        "noData": words.no_data,
        "texts": list(numbers),
        "overview": step(words.title, data.bands, overview) | {"surface": words.surface_heading(data.surface_kind)},
        "steps": list(map(step, [_step_label(site, period) for period in shown.periods], bands.T, texts)),
        "origin": shown.periods.index(site.origin),
    }
    variables = {
        "size": np.ceil(UNITS * painter.size).astype(int).tolist(),
        "boxes": [(UNITS * np.concatenate([box[0], np.ptp(box, axis=0)])).round().tolist() for box in painter.boxes],
        "shapes": _shapes(site, data, painter, rows, band_names),
        "border": round(min(painter.typical_width / 30, 0.7), 2),
        "priorities": _pins(site, data, painter),
        "colours": data.colours,
        "classes": list(zip(data.colours, words.classes, strict=False)),
        "shades": list(zip(data.colours[top + 1 :], shade_ranges(words), strict=True))[:shade_count],
        "chances": _chance_key(site, first_scale) if is_probability else [],
        "words": words,
        "script": script,
    }
    return SiteMap(variables, pictures)


def _texts(site: Site, shown: MapValues, rows: list[int]) -> list[list[str]]:
    """For each period, every district's figure."""
    cells = np.ix_(np.array(rows), np.array([site.history.columns[period] for period in shown.periods]))
    values, is_forecast = np.where(shown.is_forecast, shown.values, site.history.reported[cells]), shown.is_forecast
    is_so_far = site.history.status[cells] == Status.SO_FAR

    @cache
    def text(value: float | None, is_forecast: bool, is_so_far: bool) -> str:
        _ = site.words.gettext
        if value is None:
            return _("Forecast") if is_forecast else ""
        amount = site.phrases.total(value) if site.panel.is_count else site.words.number(value, decimals_for(value, ()))
        if is_forecast:
            return _("%(amount)s expected", amount=amount)
        return _("%(amount)s so far", amount=amount) if is_so_far else amount

    # NaN is never equal to itself, so the cache needs None in its place.
    known = np.where(np.isnan(values), np.array(None), values)
    return [
        list(map(text, *step)) for step in zip(*(a.T.tolist() for a in (known, is_forecast, is_so_far)), strict=True)
    ]


def _step_label(site: Site, period: str) -> str:
    _, forecast, name = site.words.gettext, site.situation.forecast, capital(site.words.period(period))
    if period not in forecast.periods:
        return f"{name}: " + _("reported")
    return f"{name}: " + (_("Estimate") if site.briefing.is_elapsed(period) else _("Forecast")).lower()


def _shapes(site: Site, data: MapData, painter: Painter, rows: list[int], band_names: list[str]) -> Markup:
    """Each district is a link, but not a stop for the Tab key: the table serves the keyboard better."""
    points, ring_of = painter.vertices
    x, y = (UNITS * points).round().astype(np.int64).clip(0).T
    commands = np.where(np.diff(ring_of, prepend=-1), np.bytes_(b"M"), np.bytes_(b" "))
    outlines = joined_paths(data.layout.ring_owners[ring_of], len(data.bands), commands, x, " ", y)
    centres = (UNITS * painter.centres).round().astype(int).tolist()
    radius = math.ceil(UNITS * max(painter.dot_radius, SMALLEST_DOT))
    drawn, no_data = [], escape(capital(site.words.gettext("no data")))
    # Dots come last, so that they lie on top of their neighbours.
    for shape in np.argsort(painter.dotted, kind="stable").tolist():
        band, (left, top) = data.bands.item(shape), centres[shape]
        figure = (
            f'<circle cx="{left}" cy="{top}" r="{radius}"/>'
            if painter.dotted[shape]
            else f'<path d="{outlines[shape]}"/>'
        )
        if shape >= len(rows):  # This boundary matches no district, so it has no page.
            drawn.append(f'<g class="b{NO_CLASS}">{figure}</g>')
            continue
        name, label = escape(site.names[rows[shape]]), escape(band_names[band]) if band != NO_CLASS else no_data
        link = f'href="{site.addresses[rows[shape]]}" tabindex="-1" data-shape="{shape}" data-name="{name}"'
        drawn.append(f'<a class="b{band}" {link}><title>{name}: {label}</title>{figure}</a>')
    return Markup("".join(drawn))


def _pins(site: Site, data: MapData, painter: Painter) -> list[tuple[int, float, float, str]]:
    """Each priority's number, its place in percent, and the side that its pin leans to, away from the nearest."""
    numbers = {now.location: number for number, now in enumerate(site.followed.first_priorities, 1)}
    shapes = [shape for shape, location in enumerate(data.locations) if location in numbers]
    pins, centres = [], painter.centres[shapes]
    for shape, centre in zip(shapes, centres, strict=True):
        nearest = centres[np.hypot(*(centres - centre).T).argsort()[:2][-1]]
        side = ("down" if nearest[1] < centre[1] else "up") + ("-left" if nearest[0] > centre[0] else "-right")
        left, top = (100 * centre / painter.size).round(1).tolist()
        pins.append((numbers[data.locations[shape]], left, top, side))
    return pins


def _chance_key(site: Site, scale: ColourScale) -> list[tuple[str, str]]:
    chances = np.linspace(0, 1, 6)
    colours = scale(chances).astype(np.uint8)
    return [(f"#{bytes(colour).hex()}", site.words.percent(at)) for at, colour in zip(chances, colours, strict=True)]


def _picture(surface: Surface, size: Floats, scale: ColourScale) -> bytes:
    width, height = np.ceil(size * SURFACE_DENSITY).astype(int)
    stream = io.BytesIO()
    Image.fromarray(surface_pixels(surface, width, height, scale)).save(stream, "JPEG", quality=92, subsampling=0)
    return stream.getvalue()
