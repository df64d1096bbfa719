"""Reads tables with a row for each district and a column for each period."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from warn.base.arrays import Bools
from warn.base.text import some
from warn.core.batch import EVERY, Request
from warn.core.variables import is_count
from warn.errors import InputError
from warn.tables.cells.dates import TimeUnit, label_of, names_period, part_of_year, read_periods, spell, unit_of
from warn.tables.cells.grid import blanked, cell_text, constant, labels, pair, relabel, tidy_text, where
from warn.tables.cells.numbers import looks_numeric
from warn.tables.cells.vocabulary import is_total, words_in
from warn.tables.layouts.groups import totals_of_groups
from warn.tables.layouts.measures import add_parts, chosen_columns, measures_of, melt
from warn.tables.layouts.periods import BARE_UNITS, NOT_A_PERIOD, read_year, table_year
from warn.tables.layouts.places import describe_places, refuse_namesakes
from warn.tables.layouts.roles import Roles
from warn.tables.layouts.rows import (
    NO_DISTRICT,
    after_last,
    is_spoiled,
    key_text,
    left_out,
    lose,
    lose_overlong,
    names_total,
    read_places,
    repeats_header,
    total_rows,
)
from warn.tables.layouts.table import Table
from warn.tables.messages import quote
from warn.tables.settings import TableSettings
from warn.tables.tidy import WHOLE_AREA, TidyTable

_QUARTER = {"q", "t", "tw", "trim", "triwulan", "trimestre", "quarter", "semester", "semestre"}


def read_period_columns(table: Table, roles: Roles, settings: TableSettings, request: Request) -> TidyTable:
    variable = settings.variable or request.target
    periods, parts, notes = _period_columns(table, roles, settings, request)
    positions = sorted(periods or parts)
    table, places, omitted = _district_rows(table, roles, positions, settings, variable == request.target)
    reader, values, rows, columns = melt(table, positions, variable, settings)
    if periods:
        times = labels(pd.Series([periods[position] for position in positions]))[columns]
        if unit_of(periods[positions[0]]) == "yearly" and roles.time.keys() & BARE_UNITS.keys():
            times = _within_years(table, roles, times, rows)
    else:
        years = _years(table, roles, positions, parts, settings, rows, columns)
        numbers = labels(pd.Series(positions))[columns]
        times = pair(
            years, numbers, lambda year, at: year and label_of(int(year), parts[int(at)][1], parts[int(at)][0])
        )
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


def _within_years(table: Table, roles: Roles, years: pd.Categorical, rows: np.ndarray) -> pd.Categorical:
    """Each cell's period, where the columns are years and the rows are months or weeks."""
    key = next(key for key in BARE_UNITS if key in roles.keys)

    def label(year: str, text: str) -> str:
        part = part_of_year(text, BARE_UNITS[key])
        return label_of(int(year), part[1], part[0]) if part else ""

    written = table.text(roles.keys[key])
    lose(table, where(written, lambda text: not label("2000", text)), f"is not a {key}; correct it", written)
    return pair(years, written[rows], label)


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
    named = where(places, bool)
    skipped = skipped | _notes(table, positions, settings, named)
    totals = totals | (~named & after_last(named & ~skipped))
    for position in labelling:
        cells = table.text(position)
        marked = where(cells, lambda cell: names_total(cell, settings)) if position == location else total_rows(cells)
        if not marked[~skipped].all():  # A label such as "All ages" on every row does not mark totals.
            totals |= marked
    kept = ~skipped & ~totals
    omitted = left_out(table, totals & ~skipped, "totals", places) + left_out(table, skipped, "rows with no values")
    table, places = table.only(kept), places[kept]
    unplaced = lose(table, where(places, lambda place: not place or is_spoiled(place)), NO_DISTRICT)
    return table, blanked(places, unplaced | lose_overlong(table)), omitted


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
        return np.asarray(where(cells, test).reshape(len(positions), -1).any(axis=0))

    marks = {*settings.zero, *settings.missing}
    valued = any_cell(lambda cell: cell and (cell in marks or looks_numeric(cell) or not any(map(str.isalpha, cell))))
    # If an empty cell means zero, an empty row is a district with no cases, unless it is outside the table.
    empty: Bools = ~any_cell(bool) & ("" not in marks)
    outside = after_last(valued) | after_last(valued[::-1])[::-1]
    return (~valued & (empty | outside)) | (~named & ~any_cell(looks_numeric))


def _years(
    table: Table,
    roles: Roles,
    positions: list[int],
    parts: dict[int, tuple[TimeUnit, int]],
    settings: TableSettings,
    rows: np.ndarray,
    columns: np.ndarray,
) -> pd.Categorical:
    """Each cell's year: from its row, from the row above the header, or from the titles."""
    above = table.above[-1] if table.above and "year" not in roles.keys else []
    if above and any(read_year(above[position]) for position in positions):
        spread = pd.Series([read_year(cell) or None for cell in above], dtype=str).ffill()[positions]
        if spread.notna().all():
            return labels(spread)[columns]
    turns = np.cumsum(np.diff([parts[position][1] for position in positions], prepend=0) < 0)
    if turns[-1] == 1 and len(turns) > 2:
        if len(set(parts.values())) < len(parts):
            raise InputError("its columns repeat the same months or weeks; put the year in each heading")
        if not settings.year or "year" in roles.keys:
            raise InputError("its columns run over a new year; set year to the earlier one, or put it in each heading")
        return labels(pd.Series(table_year(table, settings) + turns))[columns]
    if "year" not in roles.keys:
        return _years_of_blocks(table, positions, settings)[rows]
    written = key_text(table, roles.keys["year"])
    years = relabel(written, read_year)
    lose(table, where(years, lambda year: not year), "is not a year; correct it", written)
    return years[rows]


def _years_of_blocks(table: Table, positions: list[int], settings: TableSettings) -> pd.Categorical:
    """Each row's year, from the titles. A sheet may repeat the table down the page, under a title for each year."""
    years = pd.Series(table_year(table, settings), table.cells.index)
    others = table.grid.cells.loc[years.index.min() :].drop(years.index) if len(years) else table.cells
    titles: list[list[str]] = []
    for row, cells in zip(others.index, others.map(cell_text).to_numpy().tolist(), strict=True):
        if all(tidy_text(cells[at]) in ("", table.header[at]) for at in positions) and cells[positions[0]]:
            if any(read_year(word) for title in titles for word in words_in(" ".join(title))):
                years.loc[row:] = table_year(replace(table, above=titles), settings)
            titles = []
        elif sum(map(bool, cells)) <= 2:
            titles = [*titles, cells] if row - 1 in others.index else [cells]
    return labels(years)


def _period_columns(
    table: Table, roles: Roles, settings: TableSettings, request: Request
) -> tuple[dict[int, str], dict[int, tuple[TimeUnit, int]], list[str]]:
    """Return the columns with a whole period, those with a month or week but no year, and notes on the rest."""
    variable = settings.variable or request.target
    headings = {at: table.header[at] for at in roles.unread(table) if not is_total(table.header[at])}
    periods, parts = _period_headings(headings, settings, request)
    passed: set[int] = set()
    if table.measures or not (periods or parts):
        measures = measures_of(table, roles.unread(table))
        headings = chosen_columns(measures, settings.headings(variable), variable)
        passed = {position for columns in measures.values() for position in columns} - set(headings)
        periods, parts = _period_headings(headings, settings, request)
    elif settings.headings(variable):
        raise InputError(f"it has one column for each period; remove {variable} from columns")
    if not periods and not parts:
        raise table.lacks("there are no periods", 'if the districts are the columns, set layout = "districts"')
    return periods, parts, _other_columns(table, sorted(periods or parts), roles, passed)


def _period_headings(
    headings: dict[int, str], settings: TableSettings, request: Request
) -> tuple[dict[int, str], dict[int, tuple[TimeUnit, int]]]:
    bare = [int(heading) for heading in headings.values() if spell(heading)[0] == "n" and heading.isdecimal()]
    unit: TimeUnit = "weekly" if request.calendar.frequency == "weekly" or max(bare, default=0) > 31 else "monthly"
    parts = {at: part for at, heading in headings.items() if (part := part_of_year(heading, unit))}
    read = read_periods(Counter(headings.values()), request, settings.date_order)
    periods = {position: read[heading] for position, heading in headings.items() if heading in read}
    if len(periods) > len(parts):
        return periods, {}
    for position, (unit, number) in parts.items():
        if not label_of(2000, number, unit):
            raise InputError(f"the heading {quote(headings[position])} is not a month or a week; correct it")
    return {}, parts


def _other_columns(table: Table, positions: list[int], roles: Roles, passed: set[int]) -> list[str]:
    """List the columns of numbers that are not read. One among the periods is refused as a mistyped period."""
    read, unread = {*positions, *passed, *roles.keys.values(), *roles.variables.values()}, []
    for position, heading in enumerate(table.header):
        if position in read or position < positions[0] - 1 or not where(table.text(position), looks_numeric).any():
            continue
        summary = is_total(heading) or _QUARTER & set(words_in(heading)) or spell(heading)[0] == "Y"
        misspelt = names_period(heading) or spell(heading)[0] == "5"
        if not summary and (positions[0] < position < positions[-1] or misspelt):
            if not heading:
                raise InputError(f"column {position + 1} has numbers but no heading; keep one column for each period")
            raise InputError(f"the heading {quote(heading)} {NOT_A_PERIOD}")
        unread.append(quote(heading) if heading else f"column {position + 1}")
    return [f"Not read as periods: {some(unread)}."] if unread else []
