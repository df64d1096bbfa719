"""Turns the grids of one file into one tidy table."""

from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pandas as pd

from warn.base.text import some
from warn.core.batch import EVERY, Request
from warn.core.doubts import CUT_SHORT
from warn.errors import InputError
from warn.tables.cells.dates import names_period
from warn.tables.cells.grid import CellGrid, constant, tidy_text
from warn.tables.combine.lost_rows import without_lost_end, without_lost_rows
from warn.tables.combine.repeats import one_row_each, with_number_of_parts
from warn.tables.combine.spellings import merge, respell
from warn.tables.combine.strays import without_strays
from warn.tables.combine.totals import without_named_places
from warn.tables.faults import Fault
from warn.tables.layouts.by_district import read_district_columns
from warn.tables.layouts.header import find_table
from warn.tables.layouts.long import read_long
from warn.tables.layouts.periods import in_common_era
from warn.tables.layouts.roles import Roles, assign_roles
from warn.tables.layouts.rows import fill_down, names_total
from warn.tables.layouts.table import NoTableError, Table
from warn.tables.layouts.wide import read_period_columns
from warn.tables.limits import check_shape
from warn.tables.messages import AmbiguousError, in_file, located, quote
from warn.tables.settings import SHEET_NAME, TableSettings
from warn.tables.tidy import KEYS, WHOLE_AREA, TidyTable, cell_ids, lacks_key, places_in, variables_of

_LAYOUTS = {"long": read_long, "line-list": read_long, "wide": read_period_columns, "districts": read_district_columns}


def read_grids(grids: list[CellGrid], name: str, settings: TableSettings, request: Request) -> TidyTable:
    """Read every sheet that has the table, and join them. They must cover different periods or districts."""
    readings, absences = {}, []
    read = _read_district_sheet if settings.columns.get("location") == SHEET_NAME else _read_grid
    for grid in grids:
        try:
            with in_file(f"sheet {quote(grid.sheet)}") if len(grids) > 1 else nullcontext():
                readings[grid.sheet] = read(replace(grid, file=name), settings, request)
        except NoTableError as error:
            absences.append((grid.cells.size, error))
    if not readings:
        raise max(absences, key=lambda absence: absence[0])[1]
    for sheet, reading in readings.items() if len(grids) > 1 else ():
        faults = [replace(f, error=InputError(located(f"sheet {quote(sheet)}", f.error))) for f in reading.faults]
        readings[sheet] = replace(reading, faults=faults)
    reading = merge(list(readings.values()))
    if len(readings) > 1 and pd.Index(cell_ids(reading.table)).has_duplicates:
        raise _rival_sheets(list(readings), set(places_in(reading.table)) <= {WHOLE_AREA, EVERY})
    notes = [f"Read sheet {some(map(quote, readings))}."] if len(grids) > 1 else []
    return replace(reading, name=name, notes=notes + reading.notes)


def _rival_sheets(sheets: list[str], name_no_district: bool) -> AmbiguousError:
    problem = f"the sheets {some(map(quote, sheets))} cover the same periods; set sheet to one of them"
    choices = {f"Only {quote(sheet)}": {"sheet": sheet} for sheet in sheets}
    if name_no_district:
        problem += f' or, if each is a district, columns.location = "{SHEET_NAME}"'
        choices = {"All, because each sheet is a district": {"columns.location": SHEET_NAME}} | choices
    return AmbiguousError(problem, "Which sheets should be read?", choices)


def _read_district_sheet(grid: CellGrid, settings: TableSettings, request: Request) -> TidyTable:
    if not grid.sheet or names_total(grid.sheet, settings):
        raise NoTableError("it has no sheet named after a district; map columns.location to a column")
    reading = _read_grid(grid, settings.model_copy(update={"columns": settings.columns | {"location": ""}}), request)
    place = tidy_text(grid.sheet)
    return replace(
        reading,
        table=reading.table.assign(location=constant(place, len(reading.table))),
        faults=[replace(fault, places=(place,)) for fault in reading.faults],
        lost=frozenset((place, period) for _, period in reading.lost),
    )


def _read_grid(grid: CellGrid, settings: TableSettings, request: Request) -> TidyTable:
    check_shape(*grid.cells.shape)
    table = find_table(grid, settings)
    roles = assign_roles(table, settings, request.target, request.calendar.frequency)
    if settings.layout == "wide" and _runs_down(table, roles):
        return _read_grid(grid, settings.model_copy(update={"layout": "districts"}), request)
    if table.cells.empty:
        raise NoTableError("it has a header but no rows; export it again")
    table = in_common_era(table, roles.time, settings)
    if settings.where and settings.layout == "long":
        table = fill_down(table, roles.keys.values())  # Otherwise `where` could remove the row that names a group.
    reading = respell(_LAYOUTS[settings.layout](table.filtered(settings.where), roles, settings, request))
    rows, left_out = without_named_places(reading.table[[*KEYS, *variables_of(reading.table)]], settings)
    if rows.empty:
        raise NoTableError("it has no rows of data; export it again")
    rows = without_strays(rows, table.faults, request)
    notes = _columns_read(table, roles, settings) + reading.notes + left_out
    reading = without_lost_rows(replace(reading, table=rows, notes=notes, faults=_faults(table, rows)), settings)
    if reading.table.empty:
        raise table.faults[0].error
    if grid.cut:
        reading = without_lost_end(reading, settings, request)
    rows, repeats = one_row_each(reading.table, settings, request.target, reading.faults)
    if settings.combine == "sum" and not settings.absent_is_zero and settings.layout != "line-list":
        rows = with_number_of_parts(rows, reading.table, request.target)
    return replace(reading, table=rows, notes=notes + repeats)


def _faults(table: Table, rows: pd.DataFrame) -> list[Fault]:
    """The table's faults, each with the districts and periods that it is about."""
    faults = table.faults
    if table.grid.cut:
        # The cut explains whatever else is wrong with the last row.
        last = table.grid.cells.index[-1:]
        faults = [fault for fault in faults if list(fault.rows) != list(last)]
        faults.append(Fault.in_rows(CUT_SHORT, last, table.grid.cut))
    if not faults:
        return []
    # A row of a wide table has many cells, and only its bad ones are meant.
    rows = rows[np.isinf(rows[variables_of(rows)].to_numpy()).any(axis=1) | lacks_key(rows)]
    return [fault.about(rows[rows.index.isin(fault.rows)]) for fault in faults]


def _columns_read(table: Table, roles: Roles, settings: TableSettings) -> list[str]:
    used = [
        key if names == [quote(key)] else f"{key} from {' + '.join(names)}"
        for key, at in (roles.keys | roles.variables).items()
        if (names := [quote(table.header[position]) for position in (at, *roles.addends.get(key, ()))])
    ]
    understood = [f"Read {some(used, 30)}."] if used else []
    if settings.layout == "long" and (unread := roles.unread(table)):
        understood.append(f"Not read: {some((quote(table.header[position]) for position in unread), 12)}.")
    return understood


def _runs_down(table: Table, roles: Roles) -> bool:
    """Whether a table that the job calls wide really has its periods in a column, and its districts across."""
    return "time_period" in roles.keys and "location" not in roles.keys and not any(map(names_period, table.header))
