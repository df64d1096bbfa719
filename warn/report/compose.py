"""From a situation to one message for each edition."""

import logging
from collections.abc import Callable, Hashable, Sequence
from html import escape
from typing import Any, TypeVar
from urllib.parse import quote

from warn.channels.message import CURVE, MAP, PAGE, TABLE, Message
from warn.errors import WarnError
from warn.report.csv_table import district_table
from warn.report.figures import Figures
from warn.report.language import Words, one_line
from warn.report.notices import late_notice
from warn.report.overview import AreaNow, Overview
from warn.report.payload import payload
from warn.report.phrases import Phrases
from warn.report.rendering import Templates
from warn.report.sections.assemble import build_bulletin
from warn.report.sections.cards import by_district, featured, worst_first
from warn.report.sections.notes import map_words
from warn.report.situation import Edition, Situation
from warn.report.slack import fits_slack, link, read_blocks, section
from warn.report.view import Bulletin
from warn.rule.changes import Change

log = logging.getLogger(__name__)

LARGEST_HTML = 76_000
"""Bytes. Gmail clips a message at about 100,000, after it is encoded for mail."""
LONGEST_SUBJECT = 250
ROOMS = (200, 100, 50, 25, 12, 6, 3, 1)
"""How many districts a list may name. Each is tried in turn until the message fits."""
ROOM_IN_TEXT = 1000

Rendered = TypeVar("Rendered")


def compose(figures: Figures, editions: Sequence[Edition]) -> tuple[list[Message], list[WarnError]]:
    """The messages, in the editions' order, and the problems that were worked around so that they could go out."""
    composer = _Composer(figures)
    messages = [composer.message(edition) for edition in editions]
    return messages, list({str(problem): problem for problem in composer.problems}.values())


class _Composer:
    def __init__(self, figures: Figures) -> None:
        self._figures, self._situation = figures, figures.situation
        self._pictures: dict[Hashable, bytes | None] = {}
        self.problems: list[WarnError] = []

    def message(self, edition: Edition) -> Message:
        try:
            return self._bulletin(edition)
        except Exception as error:  # A missed alert is worse than a bare one.
            log.exception("the bulletin could not be laid out")
            self.problems.append(WarnError(f"the bulletin could not be laid out, so a bare list was sent: {error!r}"))
            return self._bare_list(edition)

    def _bare_list(self, edition: Edition) -> Message:
        situation = self._situation
        lines = [
            f"{change.kind}: {one_line(self._figures.name(change.location))}, {change.period}, "
            f"{change.before or '–'} → {change.after or '–'}"
            for change in edition.changes
        ]
        title = one_line(situation.job.heading)
        text = "\n".join([f"{title}, {situation.forecast.origin}", *lines])
        url = situation.job.public_url and f"{situation.job.public_url}/{quote(edition.name)}/{PAGE}"
        blocks = [section(text), *([link(url, "Open this bulletin in a browser")] if url else [])]
        return Message(
            type="bulletin.issued",
            timestamp=situation.issued_at.isoformat(timespec="seconds"),
            subject=title,
            text=text,
            html=f'<meta charset="utf-8"><body><pre>{escape(text)}</pre></body>',
            blocks=read_blocks("\n".join(blocks)),
            url=url,
            data=payload(self._figures, edition, Overview(self._figures, edition)),
            **_notices(Words("en", situation.panel.calendar), situation),
        )

    def _bulletin(self, edition: Edition) -> Message:
        situation, figures, job = self._situation, self._figures, self._situation.job
        words = Words(edition.language, situation.panel.calendar)
        phrases = Phrases(figures, words)
        overview = Overview(figures, edition)
        changes = worst_first(figures, (change for change in edition.changes if not change.is_about_area))
        escalated = by_district(change for change in changes if change.is_escalation)

        pictures = {
            CURVE: self._curve(phrases, overview.areas[0]),
            MAP: self._map(phrases, overview, list(escalated), edition.locations if edition.areas else None),
        }
        charts: dict[str, str | None] = {}
        for number, location in enumerate(featured(figures, escalated, overview.first_priorities), 1):
            name = f"chart-{number}.png"
            pictures[name] = self._chart(phrases, location, escalated[location][0] if location in escalated else None)
            charts[location] = name if pictures[name] else None
        files = {name: picture for name, picture in pictures.items() if picture}
        files[TABLE] = district_table(figures, changes, overview)

        folder = job.public_url and f"{job.public_url}/{quote(edition.name)}"
        bulletin = build_bulletin(phrases, overview, changes, charts, files, folder and f"{folder}/{PAGE}")
        templates = Templates(words, edition.templates, job.templates)
        message = Message(
            type="bulletin.issued",
            timestamp=situation.issued_at.isoformat(timespec="seconds"),
            subject=one_line(templates.render("subject.txt", {"bulletin": bulletin}, str), LONGEST_SUBJECT),
            text=templates.render("bulletin.txt", {"bulletin": bulletin, "room": ROOM_IN_TEXT}, str),
            html=_fitted(templates, "bulletin.html", bulletin, str, lambda html: len(html.encode()) <= LARGEST_HTML),
            blocks=_fitted(templates, "bulletin.slack", bulletin, read_blocks, fits_slack),
            data=payload(figures, edition, overview),
            files=files,
            map_url=f"{folder}/{MAP}" if folder and MAP in files else None,
            map_alt=bulletin.map.alt if bulletin.map else "",
            url=bulletin.url,
            **_notices(words, situation),
        )
        self.problems += templates.problems
        return message

    def _map(
        self, phrases: Phrases, overview: Overview, escalated: list[str], shown: frozenset[str] | None
    ) -> bytes | None:
        figures, priorities = self._figures, overview.first_priorities

        def draw() -> bytes | None:
            from warn.maps.draw import draw_map

            data = figures.map_data(shown)
            return draw_map(data, priorities, escalated, map_words(phrases)) if data else None

        key = (phrases.words.language, tuple(priorities), tuple(escalated), shown)
        return self._picture("map", key, draw) if figures.geography.centres else None

    def _curve(self, phrases: Phrases, now: AreaNow) -> bytes | None:
        def draw() -> bytes:
            from warn.report.charts.area import draw_curve

            return draw_curve(phrases, now)

        has_curve = self._figures.panel.is_count and now.area.reporting.any()
        return self._picture("chart", (phrases.words.language, now.area.location), draw) if has_curve else None

    def _chart(self, phrases: Phrases, location: str, change: Change | None) -> bytes | None:
        def draw() -> bytes:
            from warn.report.charts.district import draw_chart

            return draw_chart(phrases, location, change)

        return self._picture("chart", (phrases.words.language, location, change), draw)

    def _picture(self, kind: str, key: Hashable, draw: Callable[[], bytes | None]) -> bytes | None:
        """Each picture is drawn once for all the editions that show it."""
        if (kind, key) not in self._pictures:
            try:
                self._pictures[kind, key] = draw()
            except Exception as error:  # The alert must go out even without its pictures.
                log.debug("a %s failed", kind, exc_info=True)
                self._pictures[kind, key] = None
                self.problems.append(WarnError(f"a {kind} could not be drawn, and was left out: {error!r}"))
        return self._pictures[kind, key]


def _notices(words: Words, situation: Situation) -> dict[str, Any]:
    return {
        "late_notice": late_notice(words, situation.issued_at),
        "superseded_notice": words.gettext("A newer forecast has been made since this bulletin was issued."),
    }


def _fitted(
    templates: Templates,
    name: str,
    bulletin: Bulletin,
    read: Callable[[str], Rendered],
    fits: Callable[[Rendered], bool],
) -> Rendered:
    """The fullest version that fits, or else the shortest."""
    for room in ROOMS:
        if fits(rendered := templates.render(name, {"bulletin": bulletin, "room": room}, read)):
            break
    return rendered
