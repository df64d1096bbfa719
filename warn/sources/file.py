"""The `file` source: one file, a glob or a drop folder."""

from dataclasses import replace
from pathlib import PurePath
from typing import Literal

from pydantic import ModelWrapValidatorHandler, PrivateAttr, model_validator

from warn.base.fingerprints import fingerprint_of
from warn.base.settings import JobPath
from warn.core.batch import Batch, Request
from warn.sources.base import Source
from warn.tables.files.discovery import find_files
from warn.tables.files.versions import versions_of
from warn.tables.settings import TableSettings


class FileSource(Source, TableSettings):
    type: Literal["file"] = "file"
    path: JobPath
    _written_path: str = PrivateAttr("")

    @model_validator(mode="wrap")
    @classmethod
    def _keep_written_path(cls, table: object, validate: ModelWrapValidatorHandler["FileSource"]) -> "FileSource":
        source = validate(table)
        if isinstance(table, dict):
            source._written_path = str(table["path"])
        return source

    @property
    def label(self) -> str:
        return self.path.name

    @property
    def identity(self) -> str:
        # The path is used as it is written, so it tells dengue/*.csv from malaria/*.csv and stays if the job moves.
        return f"{PurePath(self._written_path).as_posix()} {self.meaning}"

    def fetch(self, request: Request) -> Batch | None:
        files = versions_of(find_files(self.path), request)
        inputs = [
            [(file.name, file.digest, file.saved_ns) for file in files],
            # If the clock is behind the file's date, its newest periods look unfinished. It must be read again later.
            [file.is_dated_ahead(request) for file in files],
            self.model_dump_json(exclude={"path"}),
        ]
        inputs += [request.calendar.frequency, request.calendar.week_start, request.target, request.timezone]
        fingerprint = fingerprint_of(inputs, *request.overruled_names)
        if request.memory.get("signature") == fingerprint:
            return None

        from warn.tables.folder import read_files

        batch = read_files(files, self, request)
        # With no fingerprint, the next pull reads again, and so a bad file is reported until it is fixed.
        return batch if batch.problems else replace(batch, memory=batch.memory | {"signature": fingerprint})
