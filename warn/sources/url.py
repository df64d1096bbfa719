"""The `url` source: a table that is downloaded, and read as a file would be."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import date, timedelta
from typing import Annotated, Literal
from urllib.parse import parse_qsl, unquote, urlsplit
from zoneinfo import ZoneInfo

from pydantic import Field

from warn.base.fingerprints import fingerprint_of
from warn.base.secrets import hide, redact_quotes
from warn.core.batch import Batch, Request
from warn.errors import InputError, SourceDownError
from warn.net.http import MEGABYTE, Reply, Session, is_plain_header
from warn.net.retries import source_error, with_retries
from warn.net.settings import Headers, Minutes, SecretUrl, public_name
from warn.sources.base import Source
from warn.tables.limits import MAX_BYTES
from warn.tables.settings import TableSettings

_CREDENTIAL = re.compile(r"key$|token|^sig|secret|pass|^auth|expires|^x-(amz|goog)-", re.IGNORECASE)
_WEB_PAGE = re.compile(rb"\s*<(!doctype html|html)", re.IGNORECASE)
_EARLIEST_REAL_YEAR = 2000  # Some hosts give every file the year 1970 or 1985.


class UrlSource(Source, TableSettings):
    type: Literal["url"] = "url"
    url: SecretUrl
    name: str | None = None
    headers: Headers = Field(default_factory=dict)
    max_megabytes: Annotated[float, Field(gt=0, le=MAX_BYTES // MEGABYTE)] = 200
    minutes: Minutes = 3

    @property
    def label(self) -> str:
        return self.name or public_name(self.url)

    @property
    def identity(self) -> str:
        if self.url.text is None:
            return f"url {self.url.fingerprint} {self.meaning}"
        parts = urlsplit(self.url.reveal())
        query = sorted(pair for pair in parse_qsl(parts.query) if not _CREDENTIAL.search(pair[0]))
        return f"url {fingerprint_of(parts.hostname, parts.path, query)} {self.meaning}"

    def fetch(self, request: Request) -> Batch | None:
        url = self.url.reveal()
        keys = self.model_dump(include=set(TableSettings.model_fields))
        of_job = (request.calendar.frequency, request.calendar.week_start, request.target, *request.overruled_names)
        of_settings = fingerprint_of(url, keys, *of_job)
        known = request.memory if request.memory.get("reading") == of_settings else {}
        reply = self._download(url, known.get("conditions", {}))
        if reply.status == 304:
            return None
        of_content = hashlib.sha256(reply.body).hexdigest()
        if of_content == known.get("digest"):
            return None

        from warn.tables.read import read_table

        for credential in self._credentials():
            hide(credential)
        try:
            batch = read_table(reply.body, self.label, self, request)
        except InputError as error:  # A server may repeat a credential in a refusal that it sends as the file.
            raise InputError(redact_quotes(str(error), reply.body)) from None
        memory = batch.memory | {"reading": of_settings, "digest": of_content, "conditions": _conditions(reply)}
        return replace(batch, saved_on=_saved_on(reply, request), memory=memory)

    def _credentials(self) -> list[str]:
        """The parts of the address and of the headers that are secret by themselves."""
        parts = urlsplit(self.url.reveal())
        return [
            unquote(parts.password or ""),
            *(value for name, value in parse_qsl(parts.query) if _CREDENTIAL.search(name)),
            *(value.reveal().rpartition(" ")[2] for name, value in self.headers.items() if not is_plain_header(name)),
        ]

    def _download(self, url: str, conditions: Mapping[str, str]) -> Reply:
        headers = {name: value.reveal() for name, value in self.headers.items()} | dict(conditions)

        def ask() -> Reply:
            reply = session.request("GET", url, headers=headers, follow=True)
            if reply.status == 304 and conditions:
                return reply
            if not reply.ok:
                raise source_error(reply)
            if reply.status != 200 or not reply.body.strip():
                raise SourceDownError(f"the download is empty or partial (HTTP {reply.status})")
            if _WEB_PAGE.match(reply.body):
                raise InputError("the address gave a web page, such as a login or a preview; use the download link")
            return reply

        with Session(self.minutes * 60, max_bytes=round(self.max_megabytes * MEGABYTE)) as session:
            return with_retries(session, ask)


def _saved_on(reply: Reply, request: Request) -> date | None:
    modified = reply.moment("last-modified")
    if not modified or not _EARLIEST_REAL_YEAR <= modified.year <= request.today.year:
        return None
    return min(modified.astimezone(ZoneInfo(request.timezone)).date(), request.today)


def _conditions(reply: Reply) -> dict[str, str]:
    """The headers that ask for the file only if it has changed."""
    if (tag := reply.headers.get("etag")) and tag.isascii():
        return {"If-None-Match": tag}
    modified, now = reply.moment("last-modified"), reply.moment("date")
    # The date is not used if it is made up, or if the file could still change within the same second.
    if modified and now and modified.year >= _EARLIEST_REAL_YEAR and now - modified > timedelta(seconds=1):
        return {"If-Modified-Since": reply.headers["last-modified"]}
    return {}
