"""From a briefing to one message for each edition."""

import logging
from bisect import bisect
from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

from markupsafe import Markup

from warn.base.problems import Problem
from warn.channels.message import CURVE, MAP, PAGE, TABLE, Message
from warn.errors import InputError, WarnError
from warn.report.briefing import Briefing
from warn.report.csv_table import bulletin_table
from warn.report.edition import Edition
from warn.report.language import Words, one_line
from warn.report.last_resort import bare_list
from warn.report.links import bulletin_folder
from warn.report.moves import by_district, split_seasonal, worst_first
from warn.report.notices import late_notices, notice_template_errors
from warn.report.payload import payload
from warn.report.phrases import Phrases
from warn.report.rehearsal import TEMPLATES
from warn.report.rendering import Templates
from warn.report.sections.assemble import build_bulletin
from warn.report.sections.notes import map_words
from warn.report.slack import fits_slack, read_blocks
from warn.report.view import Bulletin

log = logging.getLogger(__name__)

LARGEST_HTML = 76_000
"""Bytes. Gmail clips a message at about 100,000, after it is encoded for mail."""
LONGEST_SUBJECT = 250
MOST_WORDS = 575
"""A bulletin is read in two minutes. With a notice, or the menu of its page, it is still within 600 words."""
MOST_ROOM, MOST_MINOR_ROOM = 250, 12
"""How many places a list may name, if the whole bulletin is short enough. A minor list gives way to the escalations."""

Rendered = TypeVar("Rendered")


def compose(briefing: Briefing, editions: Sequence[Edition]) -> tuple[list[Message], list[Problem]]:
    """The messages, in the editions' order, and the problems that were worked around so that they could go out."""
    composer = _Composer(briefing)
    messages = [composer.message(edition) for edition in editions]
    errors = composer.problems + (notice_template_errors(briefing.job, briefing.issued_at) if editions else [])
    problems = (Problem.of(TEMPLATES if isinstance(error, InputError) else "the bulletin", error) for error in errors)
    return messages, list(dict.fromkeys(problems))


class _Composer:
    def __init__(self, briefing: Briefing) -> None:
        self._briefing = briefing
        self._pictures: dict[Hashable, bytes | None] = {}
        self.problems: list[WarnError] = []

    def message(self, edition: Edition) -> Message:
        briefing = self._briefing
        try:
            return self._bulletin(edition)
        except Exception as error:  # A missed alert is worse than a bare one.
            log.exception("the bulletin could not be laid out")
            self.problems.append(WarnError(f"the bulletin could not be laid out, so a bare list was sent: {error!r}"))
            return bare_list(briefing.job, edition, briefing.review.ledger.origin, briefing.issued_at)

    def _bulletin(self, edition: Edition) -> Message:
        briefing, job = self._briefing, self._briefing.job
        phrases = Phrases(briefing, edition)
        changes = worst_first(briefing.situation, edition.changes)
        escalated = by_district(split_seasonal(changes)[0])

        pictures = {CURVE: self._curve(phrases), MAP: self._map(phrases, list(escalated))}
        files = {name: picture for name, picture in pictures.items() if picture}
        files[TABLE] = bulletin_table(phrases, changes)

        folder = bulletin_folder(job.public_url, edition.name)
        bulletin = build_bulletin(phrases, changes, files, folder and f"{folder}/{PAGE}")
        templates = Templates(phrases.words, edition.templates, job.templates)
        room = _room_for(bulletin, phrases.words)
        message = Message(
            type="bulletin.issued",
            timestamp=briefing.issued_at.isoformat(timespec="seconds"),
            subject=one_line(templates.render("subject.txt", {"bulletin": bulletin}, str), LONGEST_SUBJECT),
            text=templates.render("bulletin.txt", _variables(bulletin, room), str),
            html=_fitted(
                templates, "bulletin.html", bulletin, room, str, lambda html: len(html.encode()) <= LARGEST_HTML
            ),
            blocks=_fitted(templates, "bulletin.slack", bulletin, room, read_blocks, fits_slack),
            data=payload(briefing, edition, phrases.followed),
            files=files,
            map_url=f"{folder}/{MAP}" if folder and MAP in files else None,
            map_alt=bulletin.map.alt if bulletin.map else "",
            url=bulletin.url,
            **late_notices(phrases.words, briefing.issued_at),
        )
        self.problems += templates.problems
        return message

    def _map(self, phrases: Phrases, escalated: list[str]) -> bytes | None:
        priorities, edition = [now.location for now in phrases.followed.first_priorities], phrases.edition
        shown = edition.locations if edition.areas else None

        def draw() -> bytes | None:
            from warn.maps.draw import draw_map

            data = self._briefing.map_data(shown)
            return draw_map(data, priorities, escalated, map_words(phrases)) if data else None

        key = (phrases.words.language, tuple(priorities), tuple(escalated), shown)
        geography = self._briefing.geography
        return self._picture("map", key, draw) if geography and geography.centres else None

    def _curve(self, phrases: Phrases) -> bytes | None:
        now = phrases.followed.areas[0]

        def draw() -> bytes:
            from warn.report.charts.area import draw_curve

            return draw_curve(phrases, now)

        has_curve = phrases.is_count and now.history.status[now.row].any()
        return self._picture("chart", (phrases.words.language, now.location), draw) if has_curve else None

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


def _variables(bulletin: Bulletin, room: int) -> dict[str, object]:
    return {"bulletin": bulletin, "room": room, "minor_room": min(room // 4 + 1, MOST_MINOR_ROOM)}


def _room_for(bulletin: Bulletin, words: Words) -> int:
    """The most places that a list may name within MOST_WORDS. Every form then names the same ones."""
    built_in = Templates(words)

    def is_too_long(room: int) -> bool:
        text, html = (built_in.render(name, _variables(bulletin, room), str) for name in ("bulletin.txt", PAGE))
        # A tag can stand between two words, as in a table.
        visible = Markup(html.partition("</head>")[2].replace("<", " <")).striptags()
        return max(len(text.split()), len(visible.split())) > MOST_WORDS

    return max(bisect(range(1, MOST_ROOM), False, key=is_too_long), 1) if is_too_long(MOST_ROOM) else MOST_ROOM


def _fitted(
    templates: Templates,
    name: str,
    bulletin: Bulletin,
    room: int,
    read: Callable[[str], Rendered],
    fits: Callable[[Rendered], bool],
) -> Rendered:
    """The fullest version that fits, or else the shortest."""
    while not fits(rendered := templates.render(name, _variables(bulletin, room), read)) and room > 1:
        room //= 2
    return rendered
