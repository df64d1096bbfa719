"""Each bulletin's folder in the archive, and the list of bulletins."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from markupsafe import Markup

from warn.channels.message import PAGE, Message
from warn.errors import WarnError
from warn.job.settings import Job
from warn.report.archive.files import write_files
from warn.report.archive.summaries import can_link_to_jobs
from warn.report.language import Words, one_line, without_title
from warn.report.links import BULLETINS, FRONT_PAGE
from warn.report.rendering import Templates

TEMPLATE = "index.html"


@dataclass(frozen=True)
class Entry:
    name: str
    """The edition's folder."""
    issued_at: datetime
    origin: str
    subject: str


def publish(folder: Path, edition_name: str, message: Message, site_title: str | None = None) -> Path:
    """Write an edition into its own folder, and give the path of its page.

    With a `site_title`, the page links to the site in the folder above it.
    """
    files = {
        **message.files,
        "bulletin.txt": message.text.encode(),
        "slack.json": json.dumps({"blocks": message.blocks}, indent=1).encode(),
        # The page is written last, so that it never shows before its pictures.
        PAGE: _page(message, site_title).encode(),
    }
    write_files(folder / edition_name, files)
    return folder / edition_name / PAGE


def write_index(folder: Path, job: Job, entries: Sequence[Entry]) -> list[WarnError]:
    """List the editions, newest first. If the office's template fails, the built-in one is used and its error given."""
    words = Words(job.language, job.calendar)
    variables = {
        "title": one_line(job.heading),
        "root": "",
        "version": "",
        "links_to_jobs": can_link_to_jobs(job, folder),
        "entries": [
            {
                "link": f"{entry.name}/{PAGE}",
                "issued": words.moment(entry.issued_at.astimezone(job.zone)),
                "origin": entry.origin,
                "subject": without_title(entry.subject, job.heading),
            }
            for entry in sorted(entries, key=lambda entry: (entry.issued_at, entry.origin), reverse=True)
        ],
    }
    templates = Templates(words, job.templates)
    write_files(folder, {BULLETINS: templates.render(TEMPLATE, variables, str.encode)})
    return templates.problems


def _page(message: Message, site_title: str | None) -> str:
    """The mail's HTML, with its pictures read from the folder and links in place of its attachments."""
    link = Markup('<a href="{0}">{0}</a>')
    names = [name for name in message.files if not name.startswith("chart-")]
    links = Markup(" · ").join(link.format(name) for name in [*names, "bulletin.txt"])
    if site_title:
        links = Markup('<a href="../{}"><b>{}</b></a> · {}').format(FRONT_PAGE, one_line(site_title), links)
    menu = f'<p class="screen" style="font:14px Arial,sans-serif;text-align:center;padding:8px">{links}</p>'
    page = message.html.replace('src="cid:', 'src="')
    end = re.search(r"</body>|\Z", page, re.IGNORECASE)
    assert end
    return page[: end.start()] + menu + page[end.start() :]
