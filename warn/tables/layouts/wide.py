"""Reads tables with a row for each district and a column for each period."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from warn.base.arrays import Bools
from warn.core.batch import EVERY, Request
from warn.core.variables import is_count
from warn.tables.cells.grid import constant, labels, matching
from warn.tables.cells.numbers import looks_numeric
from warn.tables.layouts.groups import totals_of_groups
from warn.tables.layouts.measures import add_parts, melt
from warn.tables.layouts.places import describe_places, refuse_namesakes
from warn.tables.layouts.roles import Roles
from warn.tables.layouts.rows import (
    after_last,
    left_out,
    lose_overlong,
    lose_unnamed,
    names_total,
    read_places,
    repeats_header,
    total_rows,
)
from warn.tables.layouts.table import Table
from warn.tables.layouts.wide_periods import period_columns, periods_of_cells
from warn.tables.settings import TableSettings
from warn.tables.tidy import WHOLE_AREA, TidyTable


def read_period_columns(table: Table, roles: Roles, settings: TableSettings, request: Request) -> TidyTable:
    variable = settings.variable or request.target
    headings, notes = period_columns(table, roles, settings, request)
    positions = sorted(headings)
    table, places, omitted = _district_rows(table, roles, positions, settings, variable == request.target)
    reader, values, rows, columns = melt(table, positions, variable, settings)
    times = periods_of_cells(table, roles, headings, settings, rows, columns)
    by_row = pd.DataFrame({"location": places}, table.cells.index)
    for name, position in roles.variables.items():
        by_row = by_row.assign(**reader.read(name, table.cells[position], table.header[position]))
    by_row, districts = describe_places(by_row, table, roles)
    tidy = by_row.iloc[rows].assign(time_period=times, **values)
    labelled = replace(table, cells=table.cells.iloc[rows, : positions[0]])
    refuse_namesakes(tidy, labelled, roles, settings)
    if settings.combine == "sum" and is_count(variable):
        totals = totals_of_groups(tidy, labelled, roles, settings, variable)
        tidy, notes = tidy[~totals], notes + left_out(labelled, totals, "totals of other rows")
    return TidyTable(add_parts(tidy, variable, settings), notes + omitted, districts)


def _district_rows(
    table: Table, roles: Roles, positions: list[int], settings: TableSettings, has_cases: bool
) -> tuple[Table, pd.Categorical, list[str]]:
    """The table without notes and totals, each row's district, and what was left out."""
    filtered = set(map(table.find, settings.where))
    labelling = [position for position in range(positions[0]) if position not in filtered]
    location = None if settings.columns.get("location") == "" else _location_column(table, roles, labelling)
    count = len(table.cells)
    places = constant(WHOLE_AREA if has_cases else EVERY, count)
    if location is not None and location > positions[0]:
        labelling.append(location)
    totals = skipped = np.zeros(count, dtype=bool)
    if location is not None:
        places, totals = read_places(table, location, positions, fill=bool(roles.time))
        skipped = repeats_header(table, places, location)
    named = matching(places, bool)
    skipped = skipped | _notes(table, positions, settings, named)
    totals = totals | (~named & after_last(named & ~skipped))
    for position in labelling:
        cells = table.text(position)
        marked = (
            matching(cells, lambda cell: names_total(cell, settings)) if position == location else total_rows(cells)
        )
        if not marked[~skipped].all():  # A label such as "All ages" on every row does not mark totals.
            totals |= marked
    kept = ~skipped & ~totals
    omitted = left_out(table, totals & ~skipped, "totals", places) + left_out(table, skipped, "rows with no values")
    table = table.only(kept)
    return table, lose_unnamed(table, places[kept], roles.keys.get("location"), lose_overlong(table)), omitted


def _location_column(table: Table, roles: Roles, labelling: list[int]) -> int | None:
    """The mapped column, or the first that is not a year or a row number."""
    if "location" in roles.keys:
        return roles.keys["location"]
    free = [position for position in labelling if position not in (*roles.keys.values(), *roles.variables.values())]
    for position in free:
        cells = [cell for cell in table.text(position)[:5] if cell]
        counting = cells[:2] in (["1", "2"], ["0", "1"]) or table.folded[position] == "no"
        if cells and (not counting or position == free[-1]):
            return position
    return None


def _notes(table: Table, positions: list[int], settings: TableSettings, named: Bools) -> Bools:
    """Find the rows that are notes.

    A note has no value under the periods. It is also empty there, or has no district, or is above or below all values.
    """
    cells = labels(pd.concat([table.cells[position] for position in positions], ignore_index=True))

    def any_cell(test: Callable[[str], object]) -> Bools:
        return np.asarray(matching(cells, test).reshape(len(positions), -1).any(axis=0))

    marks = {*settings.zero, *settings.missing}
    valued = any_cell(lambda cell: cell and (cell in marks or looks_numeric(cell) or not any(map(str.isalpha, cell))))
    # If an empty cell means zero, an empty row is a district with no cases, unless it is outside the table.
    empty: Bools = ~any_cell(bool) & ("" not in marks)
    outside = after_last(valued) | after_last(valued[::-1])[::-1]
    return (~valued & (empty | outside)) | (~named & ~any_cell(looks_numeric))
