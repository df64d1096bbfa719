"""The archive: plain files that open from disk, and that any web server can publish."""

import json
import logging
import os
import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from markupsafe import Markup

from warn.bulletin.language import Words, one_line
from warn.bulletin.rendering import Templates
from warn.channels.message import PAGE, Message
from warn.job.settings import Job

log = logging.getLogger(__name__)

INDEX = "index.html"


@dataclass(frozen=True)
class Entry:
    name: str
    """The edition's folder."""
    issued_at: datetime
    origin: str
    subject: str


def publish(folder: Path, edition_name: str, message: Message) -> Path:
    """Write an edition into its own folder, and give the path of its page."""
    files = {
        **message.files,
        "bulletin.txt": message.text.encode(),
        "slack.json": json.dumps({"blocks": message.blocks}, indent=1).encode(),
        # Last, so that the page never shows before its pictures.
        PAGE: _page(message).encode(),
    }
    _write(folder / edition_name, files)
    return folder / edition_name / PAGE


def write_index(folder: Path, job: Job, entries: Sequence[Entry]) -> Path:
    """List the editions, newest first, and give the path of the list."""
    words = Words(job.language, job.calendar)
    title = one_line(job.heading)
    variables = {
        "title": title,
        "entries": [
            {
                "link": f"{entry.name}/{PAGE}",
                "issued": words.moment(entry.issued_at.astimezone(job.zone)),
                "origin": entry.origin,
                "subject": entry.subject.removeprefix(f"{title}: "),
            }
            for entry in sorted(entries, key=lambda entry: (entry.issued_at, entry.origin), reverse=True)
        ],
    }
    templates = Templates(words, job.templates)
    _write(folder, {INDEX: templates.render(INDEX, variables, str.encode)})
    for problem in templates.problems:
        log.warning("%s", problem)
    return folder / INDEX


def _page(message: Message) -> str:
    """The mail's HTML, with its pictures read from the folder and links in place of its attachments."""
    link = Markup('<a href="{0}">{0}</a>')
    names = [name for name in message.files if not name.startswith("chart-")]
    links = Markup(" · ").join(link.format(name) for name in [*names, "bulletin.txt"])
    menu = f'<p class="screen" style="font:14px Arial,sans-serif;text-align:center;padding:8px">{links}</p>'
    page = message.html.replace('src="cid:', 'src="')
    end = re.search(r"</body>|\Z", page, re.IGNORECASE)
    assert end
    return page[: end.start()] + menu + page[end.start() :]


def _write(folder: Path, files: dict[str, bytes]) -> None:
    """Each file appears whole or not at all. A web server can read it whatever the service's umask is."""
    for missing in [path for path in (folder.parent, folder) if not path.is_dir()]:
        missing.mkdir(parents=True, exist_ok=True)
        missing.chmod(0o755)
    for name, content in files.items():
        handle, draft = tempfile.mkstemp(dir=folder, prefix=".")
        try:
            with os.fdopen(handle, "wb") as stream:
                stream.write(content)
            Path(draft).chmod(0o644)
            Path(draft).replace(folder / name)
        finally:
            Path(draft).unlink(missing_ok=True)
