"""Keeping the archive in step with the bulletins in the store."""

from datetime import UTC, datetime
from pathlib import Path

from sqlite_utils import Database

from warn.base.problems import Problem
from warn.channels.message import PAGE
from warn.job.settings import Job
from warn.store import outbox


def publish_missing(db: Database, job: Job, folder: Path) -> list[Problem]:
    """Write the bulletins that the archive lacks. This runs before sending, because messages may link to it."""
    bulletins = outbox.bulletins(db, job.name)
    missing = [bulletin for bulletin in bulletins if not (folder / bulletin.edition / PAGE).exists()]
    if not missing and (not bulletins or (folder / "index.html").exists()):
        return []

    from warn.archive.pages import Entry, publish, write_index

    try:
        (folder / "index.html").unlink(missing_ok=True)  # so that a crash from here on cannot leave it out of date
        for bulletin in missing:
            publish(folder, bulletin.edition, outbox.load_message(db, bulletin.message))
        listed = [bulletin for bulletin in bulletins if bulletin.listed]
        entries = [Entry(b.edition, datetime.fromtimestamp(b.issued_at, UTC), b.origin, b.subject) for b in listed]
        write_index(folder, job, entries)
    except OSError as error:
        return [Problem("the archive", f"cannot write the archive in {folder}: {error.strerror}")]
    return []
