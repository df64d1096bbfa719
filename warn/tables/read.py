"""Turns a file's bytes, or a data frame, into a batch."""

from dataclasses import replace

import pandas as pd

from warn.core.batch import Batch, Request
from warn.tables.cells.grid import grid_of
from warn.tables.combine.join import batch_of
from warn.tables.files.endings import Ending, check_ending
from warn.tables.files.formats import open_grids
from warn.tables.messages import in_file
from warn.tables.one_file import read_grids
from warn.tables.settings import TableSettings
from warn.tables.tidy import TidyTable


def read_table(content: bytes, name: str, settings: TableSettings, request: Request) -> Batch:
    """The format is told from the bytes. The name is for messages, and may give the year.

    The batch's memory should be the request's memory at the next reading.
    """
    reading, ending = read_bytes(content, name, settings, request, request.memory.get("ending", {}))
    batch = batch_of([reading], settings, request)
    return replace(batch, memory=batch.memory | {"ending": ending})


def read_bytes(
    content: bytes, name: str, settings: TableSettings, request: Request, before: Ending
) -> tuple[TidyTable, Ending]:
    with in_file(name):
        first, *others = open_grids(content, settings)
        first, ending = check_ending(first, before)
        return read_grids([first, *others], name, settings, request), ending


def read_frame(frame: pd.DataFrame, settings: TableSettings, request: Request, name: str = "the data frame") -> Batch:
    with in_file(name):
        reading = read_grids([grid_of(frame)], name, settings, request)
    return batch_of([reading], settings, request)
