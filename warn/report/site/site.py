"""What all pages of one site share: the figures, the words, the addresses and the frame."""

import re
import time
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, FunctionLoader, StrictUndefined
from markupsafe import escape

from warn.base.settings import Language
from warn.channels.message import PAGE
from warn.core.doubts import Doubt
from warn.core.periods import Calendar
from warn.report.figures import Figures
from warn.report.language import Words, capital, one_line
from warn.report.links import area_page, district_page
from warn.report.overview import Overview
from warn.report.phrases import Phrases
from warn.report.sections import opening
from warn.report.sections.areas import area_name
from warn.report.sections.lists import DistrictLists
from warn.report.site.stored import Hindsight
from warn.report.site.tables import chip, link_cell, name_cell
from warn.report.situation import Edition

ROOT = "../"
"""It leads from the page of a district or an area to the site's folder."""
SECONDS_IN_A_YEAR = 365.25 * 86_400
STALE_AFTER = 2
"""A running service rebuilds the site in each period. A page that is this many periods old tells its reader so."""
_FIXED_TEXT = re.compile(r'\{\{ _\("([^"]*)"\) \}\}')


class Site:
    def __init__(self, figures: Figures, hindsight: Hindsight, version: str, links_to_jobs: bool) -> None:
        """`version` is added to the addresses of styles, scripts and pictures, so that no browser keeps old ones."""
        self.figures, self.hindsight, self.version = figures, hindsight, version
        self.situation, self.panel = figures.situation, figures.panel
        self.words = words = Words(self.situation.job.language, self.panel.calendar)
        self.phrases = Phrases(figures, words)
        latest = tuple(each.change for each in hindsight.announcements if each.origin == figures.forecast.origin)
        self.overview = Overview(figures, Edition("", "digest", latest))
        self.doubts: dict[str, list[Doubt]] = {}
        """By location, the recent doubts that name a district."""
        for doubt in figures.recent_doubts:
            for location in figures.locations_in(doubt):
                self.doubts.setdefault(location, []).append(doubt)
        self.names = [self.phrases.name(location) for location in self.panel.locations]
        self.addresses = [district_page(location) for location in self.panel.locations]
        self.area_names = {now.area.location: area_name(self.phrases, now) for now in self.overview.areas}
        self.area_addresses = {location: area_page(location) for location in self.area_names}
        self.lists = DistrictLists(self.phrases, self.panel.locations)
        self.name_cell = cache(self._name_cell)
        today, origin = words.day(self.situation.issued_at.date()), words.period(figures.forecast.origin)
        self.shared: Mapping[str, Any] = {
            "_": words.gettext,
            "language": words.language,
            "title": one_line(self.situation.job.heading),
            "version": version,
            "links_to_jobs": links_to_jobs,
            # A bulletin says how many days old its data is. A page that is read weeks later must not.
            "dateline": words.gettext("Updated %(day)s", day=today)
            + " · "
            + words.gettext("Data to %(period)s", period=origin),
            "cautions": opening.cautions(self.phrases, ()),
            # This is the real clock, even in a replay, because the reader's browser compares it with its own.
            "stale_after": round(time.time() + STALE_AFTER * SECONDS_IN_A_YEAR / self.panel.calendar.per_year),
            "stale_caution": words.gettext(
                "This page has not been updated since %(day)s. It may not show the present situation.", day=today
            ),
        }

    def render(self, template: str, root: str = "", **variables: Any) -> bytes:
        """`root` leads from the page's folder to the site's."""
        page = _environment(self.words.language).get_template(f"site/{template}")
        return page.render({**self.shared, "root": root, **variables}).encode()

    def bulletin_cell(self, forecast: int, origin: str, root: str) -> str:
        """An origin, as a link to the bulletin that was issued from it."""
        bulletin = self.hindsight.bulletins.get(forecast)
        return link_cell(self.words.short_period(origin), bulletin and f"{root}{bulletin.edition}/{PAGE}", origin)

    def _name_cell(self, row: int, root: str = "") -> str:
        return name_cell(self.names[row], root + self.addresses[row], one_line(self.panel.locations[row]))


@cache
def _environment(language: Language) -> Environment:
    """These templates are all built in. So they need no sandbox, which would double the time for a nation's pages."""
    words = Words(language, Calendar())

    def translated(name: str) -> str:
        """Fixed texts are translated once, as the template is read, and not on each of thousands of pages."""
        source = (files("warn") / "templates" / name).read_text(encoding="utf-8")
        return _FIXED_TEXT.sub(lambda found: escape(words.gettext(found[1])), source)

    environment = Environment(
        loader=FunctionLoader(translated),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    environment.filters |= {"capital": capital, "chip": chip}
    return environment
