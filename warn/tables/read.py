"""The whole way from a file's bytes, or a data frame, to a batch.

1. `read_file` opens a file as grids, and `read_sheet` makes a clean tidy table of each grid.
2. `in_own_unit` turns a file's dates into the weeks or months that they stand for.
3. `join` lets later files revise earlier ones, keeps only districts, and rolls up to the job's periods.
"""

from dataclasses import replace
from itertools import groupby

import pandas as pd

from warn.core.batch import Batch, Request
from warn.tables.cells.dates import names_period
from warn.tables.files.endings import Ending, check_ending
from warn.tables.files.formats import open_grids
from warn.tables.files.grid import CellGrid, grid_of
from warn.tables.layouts.by_district import read_district_columns
from warn.tables.layouts.long import read_long
from warn.tables.layouts.sheet import Sheet
from warn.tables.layouts.table import NoTableError
from warn.tables.layouts.wide import read_period_columns
from warn.tables.layouts.years import in_common_era
from warn.tables.messages import in_file
from warn.tables.settings import TableSettings
from warn.tables.steps.batch import batch_of
from warn.tables.steps.lost_rows import with_faults_placed, with_lost_end, without_lost_rows, without_stray_periods
from warn.tables.steps.new_year import join_split_weeks
from warn.tables.steps.repeats import combine_repeats
from warn.tables.steps.revisions import latest_values, newest_saved_on, without_overtaken_counts, without_unfinished
from warn.tables.steps.rollup import in_job_periods, with_silent_periods
from warn.tables.steps.sheets import read_each_sheet
from warn.tables.steps.spellings import respell, respell_together
from warn.tables.steps.totals import without_named_places, without_sums, without_unknown_places
from warn.tables.steps.units import dates_in, in_own_unit
from warn.tables.steps.where import read_chosen_rows
from warn.tables.tidy import TidyTable

_LAYOUTS = {"long": read_long, "line-list": read_long, "wide": read_period_columns, "districts": read_district_columns}


def read_table(content: bytes, name: str, settings: TableSettings, request: Request) -> Batch:
    """The format is told from the bytes. The name is for messages, and may give the year.

    The batch's memory should be the request's memory at the next reading.
    """
    with in_file(name):
        grids = open_grids(content, settings)
    file, ending = read_file(grids, name, settings, request, request.memory.get("ending", {}))
    batch = join([in_own_unit(file, dates_in([file]), settings, request)], settings, request)
    return replace(batch, memory=batch.memory | {"ending": ending})


def read_frame(frame: pd.DataFrame, settings: TableSettings, request: Request, name: str = "the data frame") -> Batch:
    file, _ = read_file([grid_of(frame)], name, settings, request, {})
    return join([in_own_unit(file, dates_in([file]), settings, request)], settings, request)


def read_file(
    grids: list[CellGrid], name: str, settings: TableSettings, request: Request, before: Ending
) -> tuple[TidyTable, Ending]:
    """`before` is how the file ended at its last reading. How it ends now is returned with its table."""
    first, ending = check_ending(grids[0], before)
    grids = [replace(grid, file=name) for grid in (first, *grids[1:])]
    with in_file(name):
        return replace(read_each_sheet(read_sheet, grids, settings, request), name=name), ending


def read_sheet(grid: CellGrid, settings: TableSettings, request: Request) -> TidyTable:
    sheet = Sheet.of(grid, settings, request)
    if settings.layout == "wide" and _has_periods_in_a_column(sheet):
        return read_sheet(grid, settings.model_copy(update={"layout": "districts"}), request)
    if sheet.cells.empty:
        raise NoTableError("it has a header but no rows; export it again")
    tidy = read_chosen_rows(in_common_era(sheet), _LAYOUTS[settings.layout])
    tidy = respell(tidy)
    tidy = without_named_places(tidy, settings, request)
    if tidy.rows.empty:
        raise NoTableError("it has no rows of data; export it again")
    tidy = without_stray_periods(tidy, request)
    tidy = with_faults_placed(tidy, grid)
    tidy = without_lost_rows(tidy, settings, request)
    tidy = with_lost_end(tidy, settings, request) if grid.cut else tidy
    return combine_repeats(tidy, settings, request)


def _has_periods_in_a_column(sheet: Sheet) -> bool:
    """A job may call a table wide when it is the districts that run across."""
    return "time_period" in sheet.keys and "location" not in sheet.keys and not any(map(names_period, sheet.header))


def join(files: list[TidyTable], settings: TableSettings, request: Request) -> Batch:
    """The files must come oldest first, and must have been through `in_own_unit`."""
    saved_on = newest_saved_on(files, request)
    files = respell_together([without_unfinished(file, saved_on, request) for file in files])
    # When rows are lost, a total no longer adds up. It must not become a district.
    former_totals = request.memory.get("totals", []) if any(file.lost for file in files) else []
    rolled_up = []
    # Files with the same unit are joined before the roll-up, because a month's days may be in two files.
    for _, same_unit in groupby(files, lambda file: file.unit):
        tidy = latest_values([replace(file, notes=()) for file in same_unit], settings)
        with in_file(tidy.name):
            tidy = without_sums(tidy, settings, request, former_totals)
            tidy = without_unknown_places(tidy, settings)
            tidy = join_split_weeks(tidy, settings, request)
            rolled_up.append(in_job_periods(tidy, settings, request))
    tidy = latest_values(without_overtaken_counts(rolled_up, request), settings)
    tidy = with_silent_periods(tidy, settings, request)
    return batch_of(replace(tidy, saved_on=saved_on), files, settings, request)
