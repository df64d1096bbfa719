"""Knows a file by its content, so that a copy with a new date changes nothing. It imports no numeric library."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo

from warn.core.batch import Request
from warn.tables.files.discovery import FoundFile, in_order
from warn.tables.files.keeping import once
from warn.tables.limits import MAX_BYTES

FileMemory = dict[str, Any]
"""What is remembered about the last time that a file could be read."""


@dataclass(frozen=True)
class Version:
    file: FoundFile
    digest: str
    """This is empty if the file cannot be read."""
    saved_ns: int
    """The date that the file had when these bytes were first seen."""

    @property
    def name(self) -> str:
        return self.file.name

    @property
    def memory(self) -> FileMemory:
        return {"digest": self.digest, "saved_ns": self.saved_ns, "status": _status(self.file)}

    def is_dated_ahead(self, request: Request) -> bool:
        return (day_saved(self.saved_ns, request.timezone) or date.min) > request.today


def day_saved(time_ns: int, timezone: str) -> date | None:
    """None for 1980 or earlier, because some archives and builds reset a file's date to 1970 or 1980."""
    day = datetime.fromtimestamp(max(time_ns, 0) / 1e9, ZoneInfo(timezone)).date()
    return day if day.year > 1980 else None


def versions_of(files: list[FoundFile], request: Request) -> list[Version]:
    """The files in the order in which their content was saved, oldest first."""
    known: Mapping[str, FileMemory] = request.memory.get("files", {})
    first_seen = {record["digest"]: record["saved_ns"] for record in known.values() if "digest" in record}
    versions = {}
    for file in files:
        record = known.get(file.name, {})
        digest = record["digest"] if record.get("status") == _status(file) else once(file, partial(_digest, file))
        # A file whose name is known has been edited, even if it now has the bytes of another file.
        saved_ns = file.modified_ns if record else first_seen.get(digest, file.modified_ns)
        version = Version(file, digest, record["saved_ns"] if record.get("digest") == digest else saved_ns)
        if version.is_dated_ahead(request):  # A date in the future is wrong, so it is not kept.
            version = Version(file, digest, file.modified_ns)
        versions[replace(file, modified_ns=version.saved_ns)] = version
    return [versions[file] for file in in_order(list(versions))]


def _status(file: FoundFile) -> list[int]:
    return [file.size, file.modified_ns, file.changed_ns]


def _digest(file: FoundFile) -> str:
    try:
        with file.path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest() if file.size <= MAX_BYTES else ""
    except OSError:
        return ""  # The reader reports it.
