"""Each bulletin's folder in the archive, the menu on its page, and the list of bulletins."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from markupsafe import Markup

from warn.channels.message import CURVE, PAGE, Message
from warn.core.areas import EVERYWHERE
from warn.errors import WarnError
from warn.job.settings import Job
from warn.report.archive.files import write_files
from warn.report.archive.summaries import can_link_to_jobs
from warn.report.language import Words, capital, one_line, without_title
from warn.report.links import BULLETINS
from warn.report.rendering import Templates
from warn.report.states import state_badge
from warn.report.view import Badge
from warn.rule.changes import Change

TEMPLATE = "index.html"
MOST_STATES = 3
_MENU = re.compile(r"(<body[^>]*>|\A(?!.*<body))(?:<!--menu-->.*?<!--/menu-->)?", re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True)
class Archived:
    name: str
    """The edition's folder."""
    issued_at: datetime
    origin: str
    subject: str
    forecast: int = 0
    """The editions of one bulletin share it."""
    is_listed: bool = True
    states: Sequence[Change] = ()
    """The moves of areas that it announced."""
    corrected_by: int | None = None
    """The forecast whose bulletin took back some of this one."""


def publish(folder: Path, edition_name: str, message: Message, *, has_site: bool = False) -> Path:
    """Write an edition into its own folder, and give the path of its page."""
    files = {
        **message.files,
        # With the mark, a browser reads it rightly from a server that names no encoding.
        "bulletin.txt": message.text.encode("utf-8-sig"),
        "slack.json": json.dumps({"blocks": message.blocks}, indent=1).encode(),
        # The page is written last, so that it never shows before its pictures.
        PAGE: _page(message, has_site).encode(),
    }
    write_files(folder / edition_name, files)
    return folder / edition_name / PAGE


def write_menus(folder: Path, job: Job, bulletins: Sequence[Archived], latest_origin: str) -> None:
    """Link each page to its neighbours and the site, and say if it is old or corrected. The oldest comes first."""
    words = Words(job.language, job.calendar)
    listed, templates = {each.forecast: each.name for each in bulletins if each.is_listed}, Templates(words)
    for bulletin in bulletins:
        later = next((name for forecast, name in listed.items() if forecast > bulletin.forecast), None)
        variables = {
            "title": one_line(job.heading),
            "earlier": next((listed[each] for each in reversed(listed) if each < bulletin.forecast), None),
            "later": later,
            "is_old": bool(later) or bulletin.origin < latest_origin,
            "day": words.day(bulletin.issued_at.astimezone(job.zone).date()),
            "correction": listed.get(bulletin.corrected_by or 0),
        }
        if (path := folder / bulletin.name / PAGE).exists():
            page, menu = path.read_bytes().decode(), templates.render("site/menu.html", variables, str)
            if menu not in page:
                found = _MENU.search(page)
                assert found
                page = f"{page[: found.end(1)]}<!--menu-->{menu}<!--/menu-->{page[found.end() :]}"
                write_files(path.parent, {PAGE: page.encode()})


def write_index(folder: Path, job: Job, bulletins: Sequence[Archived]) -> list[WarnError]:
    """List the editions, newest first. If the office's template fails, the built-in one is used and its error given."""
    words = Words(job.language, job.calendar)
    variables = {
        "title": one_line(job.heading),
        "root": "",
        "version": "",
        "links_to_jobs": can_link_to_jobs(job),
        "entries": [
            {
                "link": f"{each.name}/{PAGE}",
                "issued": words.moment(each.issued_at.astimezone(job.zone)),
                "origin": each.origin,
                "subject": without_title(each.subject, job.heading),
                "states": _states(words, each.states),
                "is_corrected": each.corrected_by is not None,
            }
            for each in sorted(bulletins, key=lambda each: (each.issued_at, each.origin), reverse=True)
            if each.is_listed
        ],
    }
    templates = Templates(words, job.templates)
    write_files(folder, {BULLETINS: templates.render(TEMPLATE, variables, str.encode)})
    return templates.problems


def _states(words: Words, changes: Sequence[Change]) -> list[tuple[Badge, str]]:
    """The whole job's move, and then one entry for each state that other areas moved to."""
    names: dict[tuple[bool, str | None], list[str]] = {}
    for change in sorted(changes, key=lambda change: change.location != EVERYWHERE):
        names.setdefault((change.location == EVERYWHERE, change.after), []).append(one_line(change.name))
    return [
        (badge := state_badge(words, state), f"{where} → {capital(badge.name)}")
        for (is_whole, state), areas in names.items()
        if (where := words.gettext("All districts") if is_whole else words.first_few(areas, MOST_STATES))
    ]


def _page(message: Message, has_site: bool) -> str:
    """The mail's HTML, with its pictures read from the folder and links in place of its attachments."""
    link = Markup('<a href="{0}">{0}</a>')
    links = Markup(" · ").join(link.format(name) for name in [*message.files, "bulletin.txt"] if name != CURVE)
    footer = f'<footer class="screen" style="font:14px Arial,sans-serif;text-align:center;padding:8px">{links}</footer>'
    page = message.html.replace('src="cid:', 'src="')
    if has_site:
        page = page.replace('<a data-page="', '<a style="color:#14508c" href="../')
    end = re.search(r"</body>|\Z", page, re.IGNORECASE)
    assert end
    return page[: end.start()] + footer + page[end.start() :]
