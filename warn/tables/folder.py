"""Reads the files of a source from disk, so that a bad or half-written file changes nothing."""

import time
import zlib
from dataclasses import replace
from typing import Any

import pyarrow as pa

from warn.core.batch import EVERY, Batch, Request
from warn.errors import InputError, SourceDownError, WarnError
from warn.tables.cells.grid import CellGrid, coded, present, where
from warn.tables.cells.time_units import first_day, last_day
from warn.tables.combine.join import join, settle_units
from warn.tables.files.discovery import FoundFile
from warn.tables.files.formats import open_grids
from warn.tables.limits import check_bytes
from warn.tables.messages import in_file
from warn.tables.one_file import read_grids
from warn.tables.settings import TableSettings
from warn.tables.tidy import TidyTable

FileMemory = dict[str, Any]
"""What is remembered about the last time that a file was read without a fault."""

_SETTLING_SECONDS = 0.5
_PIECES = 20


def read_files(files: list[FoundFile], settings: TableSettings, request: Request) -> Batch:
    """Files come oldest first. The batch's memory has a record of each under "files"."""
    known: dict[str, FileMemory] = request.memory.get("files", {})
    records, readings = {}, []
    problems: dict[str, WarnError] = {}
    for file in files:
        try:
            reading, records[file.name] = _read(file, known, settings, request)
            readings.append(reading)
        except WarnError as error:
            problems[file.name] = error
    pa.default_memory_pool().release_unused()  # Arrow would otherwise keep the memory of the cells.
    readings, faults = settle_units(readings, settings, request)
    problems |= faults
    if not readings:
        raise next(iter(problems.values()))
    batch = join(readings, settings, request)
    records = {name: record for name, record in records.items() if name not in problems}
    for name in problems.keys() & known.keys():
        records[name] = known[name]
        batch = _without_span(batch, known[name]["span"], request)
    if len(files) > 1:
        order = f"Read {len(readings)} of {len(files)} files, from {readings[0].name} to {readings[-1].name}."
        batch = replace(batch, notes=(order, *batch.notes))
    return replace(batch, memory={"files": records}, problems=tuple(problems.values()))


def _read(
    file: FoundFile, known: dict[str, FileMemory], settings: TableSettings, request: Request
) -> tuple[TidyTable, FileMemory]:
    with in_file(file.name):
        grids, record = _open(file, known, settings)
        reading = read_grids(grids, file.name, settings, request)
    times = present(coded(reading.table, "time_period"))
    saved_on = file.saved_on(request.timezone)
    # Some archives and builds reset a file's date to 1970 or 1980.
    believable = saved_on if saved_on.year > 1980 else None
    return replace(reading, saved_on=believable), record | {"span": [min(times), max(times)]}


def _open(file: FoundFile, known: dict[str, FileMemory], settings: TableSettings) -> tuple[list[CellGrid], FileMemory]:
    check_bytes(file.size)
    try:
        content = file.path.read_bytes()
        grids = open_grids(content, settings)
        open_ended = grids[0].ends_in_mid_line
        if open_ended and abs(time.time() - file.modified_ns / 1e9) < _SETTLING_SECONDS:
            time.sleep(_SETTLING_SECONDS)
        status = file.path.stat()
    except OSError as error:
        raise SourceDownError(f"{file.name} cannot be read ({error.strerror}); check its permissions") from None
    if (status.st_size, status.st_mtime_ns) != (file.size, file.modified_ns):
        raise SourceDownError(f"{file.name} is still being written; it will be read at the next pull")
    # A file with no last line break may be cut inside a number. That is a sign only if it had one before.
    earlier = [known[file.name]] if file.name in known else list(known.values())
    if open_ended and earlier and all(record["line_break"] for record in earlier):
        raise InputError(
            f"row {grids[0].cells.index[-1]}: the file ends without the line break it had before, so its last cell "
            "may be cut short; copy it again or, if it is whole, add a line break at its end"
        )
    record: FileMemory = {"line_break": bool(grids[0].separator) and not open_ended}
    if settings.absent_is_zero:
        _refuse_cut(content, known.get(file.name, {}))
        piece = len(content) // _PIECES + 1
        record |= {"piece": piece, "sums": _checksums(content, piece)}
    return grids, record


def _checksums(content: bytes, piece: int) -> list[int]:
    return [zlib.crc32(content[start : start + piece]) for start in range(0, len(content) - piece + 1, piece)]


def _refuse_cut(content: bytes, record: FileMemory) -> None:
    """Refuse a copy that stopped at the end of a line. Where no row means no case, it would read as fewer cases."""
    if "sums" in record:
        sums = _checksums(content, record["piece"])
        if 0 < len(sums) < len(record["sums"]) - 1 and sums == record["sums"][: len(sums)]:
            raise InputError("it is the start of the file read before, with the end cut off; export or copy it again")


def _without_span(batch: Batch, span: list[str], request: Request) -> Batch:
    """Remove the periods that a bad file gave when it was good, so that older files do not overwrite its values."""
    calendar = request.calendar

    def overlaps(label: str) -> bool:
        if EVERY in (label, *span):
            return True
        starts, ends = first_day(label, calendar), last_day(label, calendar)
        return starts <= last_day(span[1], calendar) and ends >= first_day(span[0], calendar)

    return replace(batch, table=batch.table[~where(coded(batch.table, "time_period"), overlaps)])
