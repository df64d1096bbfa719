"""Tables with a row for each district and a column for each period."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from warn.core.batch import EVERY, Request
from warn.errors import InputError
from warn.tables.grid import Mask, cell_text, constant, labels, pair, relabel, tidy_text, where
from warn.tables.header import Table
from warn.tables.headings import find_period_columns
from warn.tables.melt import add_parts, melt
from warn.tables.numbers import looks_numeric
from warn.tables.places import describe_places, refuse_namesakes
from warn.tables.reading import WHOLE_AREA, Reading
from warn.tables.roles import Roles
from warn.tables.rows import (
    NO_DISTRICT,
    after_last,
    key_text,
    left_out,
    read_places,
    refuse,
    repeats_header,
    total_rows,
)
from warn.tables.settings import TableSettings
from warn.tables.spellings import Unit, label_of, part_of_year, unit_of
from warn.tables.times import BARE_UNITS, read_year, table_year
from warn.tables.variables import read_variable
from warn.tables.vocabulary import words_in


def read_period_columns(table: Table, roles: Roles, settings: TableSettings, request: Request) -> Reading:
    variable = settings.variable or request.target
    periods, parts, notes = find_period_columns(table, roles, settings, request)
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
        times = pair(years, numbers, lambda year, at: label_of(int(year), parts[int(at)][1], parts[int(at)][0]))
    by_row = pd.DataFrame({"location": places}, table.cells.index)
    for name, position in roles.variables.items():
        by_row[name] = read_variable(name, table.cells[position], table.header[position], reader)
    by_row, districts = describe_places(by_row, table, roles)
    tidy = by_row.iloc[rows].assign(time_period=times, **{variable: values})
    refuse_namesakes(tidy, replace(table, cells=table.cells.iloc[rows, : positions[0]]), roles, settings)
    return Reading(add_parts(tidy, variable, settings), notes + omitted, districts)


def _within_years(table: Table, roles: Roles, years: pd.Categorical, rows: np.ndarray) -> pd.Categorical:
    """Each cell's period, where the columns are years and the rows are months or weeks."""
    key = next(key for key in BARE_UNITS if key in roles.keys)

    def label(year: str, text: str) -> str:
        part = part_of_year(text, BARE_UNITS[key])
        return label_of(int(year), part[1], part[0]) if part else ""

    written = table.text(roles.keys[key])
    refuse(table, where(written, lambda text: not label("2000", text)), f"is not a {key}; correct it", written)
    return pair(years, written[rows], label)


def _district_rows(
    table: Table, roles: Roles, positions: list[int], settings: TableSettings, has_cases: bool
) -> tuple[Table, pd.Categorical, list[str]]:
    """The table without notes and totals, each row's district, and what was left out."""
    filtered = set(map(table.find, settings.where))
    labelling = [position for position in range(positions[0]) if position not in filtered]
    location, count = _location_column(table, roles, labelling), len(table.cells)
    places = constant(WHOLE_AREA if has_cases else EVERY, count)
    totals = skipped = np.zeros(count, dtype=bool)
    if location is not None:
        places, totals = read_places(table, location, positions, fill=bool(roles.time))
        skipped = repeats_header(table, places, location)
    named = where(places, bool)
    skipped = skipped | _notes(table, positions, settings, named)
    totals = totals | (~named & after_last(named & ~skipped))
    for position in labelling:
        marked = total_rows(table.text(position))
        if not marked[~skipped].all():  # "All ages" on every row marks no total.
            totals |= marked
    kept = ~skipped & ~totals
    refuse(table, kept & ~named, NO_DISTRICT)
    table.only(kept).check_lengths()
    omitted = left_out(table, totals & ~skipped, "totals") + left_out(table, skipped, "rows with no values")
    return table.only(kept), places[kept], omitted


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


def _notes(table: Table, positions: list[int], settings: TableSettings, named: Mask) -> Mask:
    """Rows with no value under the periods that are empty there, have no district, or lie above or below all values."""
    cells = labels(pd.concat([table.cells[position] for position in positions], ignore_index=True))

    def any_cell(test: Callable[[str], object]) -> Mask:
        return np.asarray(where(cells, test).reshape(len(positions), -1).any(axis=0))

    marks = {*settings.zero, *settings.missing}
    valued = any_cell(lambda cell: cell and (cell in marks or looks_numeric(cell) or not any(map(str.isalpha, cell))))
    # Where an empty cell is zero, a district with no case looks like a note. Those below the table are taken for notes.
    empty: Mask = ~any_cell(bool) & ("" not in marks)
    outside = after_last(valued) | after_last(valued[::-1])[::-1]
    return (~valued & (empty | outside)) | (~named & ~any_cell(looks_numeric))


def _years(
    table: Table,
    roles: Roles,
    positions: list[int],
    parts: dict[int, tuple[Unit, int]],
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
            raise InputError(
                "its columns run over a new year; set year to the first's, or put the year in each heading"
            )
        return labels(pd.Series(settings.year + turns))[columns]
    if "year" not in roles.keys:
        return _years_of_blocks(table, positions, settings)[rows]
    written = key_text(table, roles.keys["year"])
    years = relabel(written, read_year)
    refuse(table, where(years, lambda year: not year), "is not a year; correct it", written)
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
