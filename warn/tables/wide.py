"""Tables with one variable spread over many columns: one for each period, or one for each district."""

from collections import Counter
from collections.abc import Callable
from itertools import pairwise, takewhile

import numpy as np
import pandas as pd

from warn.districts import fold
from warn.errors import InputError
from warn.sources.base import EVERY, Request
from warn.tables.faults import quote, some
from warn.tables.grid import Mask, constant, labels, pair, relabel, where
from warn.tables.header import Table, names_period
from warn.tables.long import NOT_A_PERIOD
from warn.tables.numbers import NumberReader, looks_numeric
from warn.tables.places import describe_places
from warn.tables.reading import WHOLE_AREA, Reading
from warn.tables.roles import Roles, holds_numbers, is_numbering, is_time
from warn.tables.rows import (
    after_last,
    has_numbers,
    key_text,
    left_out,
    read_places,
    read_times,
    refuse,
    repeats_header,
    table_year,
    total_rows,
)
from warn.tables.settings import TableSettings
from warn.tables.spellings import Unit, label_of, part_of_year, read_periods, spell
from warn.tables.variables import read_variable
from warn.tables.vocabulary import is_total, words_in

_QUARTER = {"q", "t", "tw", "trim", "triwulan", "trimestre", "quarter", "semester", "semestre"}


def read_period_columns(table: Table, roles: Roles, settings: TableSettings, request: Request) -> Reading:
    variable = settings.variable or request.target
    candidates = [position for position in roles.unread(table) if not is_total(table.header[position])]
    periods, parts = _period_headings(table, candidates, settings, request)
    positions = sorted(periods or parts)
    if not positions:
        raise table.lacks("there are no periods", 'if the districts are the columns, set layout = "districts"')
    notes = _other_columns(table, positions, roles, settings)
    count, location = len(table.cells), _location_column(table, roles, positions[0])
    places, totals = constant(WHOLE_AREA if variable == request.target else EVERY, count), np.zeros(count, dtype=bool)
    skipped = np.zeros(count, dtype=bool)
    if location is not None:
        places, totals = read_places(table, location, fill="year" in roles.keys)
        skipped = repeats_header(table, places, location)
    totals |= total_rows(places, *(table.text(position) for position in range(positions[0])))
    skipped |= _notes(table, positions, settings, where(places, bool))
    unnamed = where(places, lambda cell: not cell) & ~skipped & ~totals
    totals |= unnamed & after_last(~skipped & ~unnamed)
    kept = ~skipped & ~totals
    notes += left_out(table, totals & ~skipped, "totals")
    refuse(table, kept & unnamed, "it has values but no district; name the district, or delete the row")
    table = table.only(kept)
    table.check_lengths()

    reader, values, rows, columns = _melt(table, positions, variable, settings)
    if periods:
        times = labels(pd.Series([periods[position] for position in positions]))[columns]
    else:
        years = _years(table, roles, positions, parts, settings, rows, columns)
        numbers = labels(pd.Series(positions))[columns]
        times = pair(years, numbers, lambda year, at: label_of(int(year), parts[int(at)][1], parts[int(at)][0]))
    per_row = {
        name: read_variable(name, table.cells[at], table.header[at], reader) for name, at in roles.variables.items()
    }
    by_row, districts = describe_places(
        pd.DataFrame({"location": places[kept], **per_row}, table.cells.index), table, roles
    )
    tidy = by_row.iloc[rows].assign(time_period=times, **{variable: values})
    return Reading(tidy, notes, districts)


def read_district_columns(table: Table, roles: Roles, settings: TableSettings, request: Request) -> Reading:
    # SE and MG are words for a week, but here more likely states.
    time = {key: at for key, at in roles.time.items() if key in settings.columns or len(table.folded[at]) > 2}
    time = time or {"time_period": 0}
    others = [at for at, name in enumerate(table.header) if at not in time.values() and not _describes_row(name, at)]
    filtered = {table.find(name) for name in settings.where}
    positions = [at for at in others if at not in filtered and not _holds_words(table.cells[at], settings)]
    times, written = read_times(table, time, settings, request)
    no_time = where(times, lambda cell: not cell)
    if not positions or no_time.all():
        raise table.lacks("there is no column of periods, with a column for each district,", "map columns.time_period")
    totals = total_rows(written)
    kept = ~totals & (~no_time | has_numbers(table, no_time, positions))
    refuse(table, kept & no_time, NOT_A_PERIOD, written)
    notes = left_out(table, totals, "totals")
    if unread := [quote(table.header[at]) for at in roles.unread(table) if at not in (*positions, *time.values())]:
        notes.append(f"Not read as districts: {some(unread)}.")
    table = table.only(kept)
    table.check_lengths()
    names = _district_names(table, positions, settings, notes)
    variable = settings.variable or request.target
    _, values, rows, columns = _melt(table, positions, variable, settings)
    tidy = {"location": labels(pd.Series(names))[columns], "time_period": times[kept][rows], variable: values}
    return Reading(pd.DataFrame(tidy, table.cells.index[rows]), notes)


def _melt(
    table: Table, positions: list[int], variable: str, settings: TableSettings
) -> tuple[NumberReader, np.ndarray, np.ndarray, np.ndarray]:
    """The value, row and column of each cell. An empty cell is left out, as a long table would have no row for it."""
    rows, columns = np.indices((len(table.cells), len(positions))).reshape(2, -1)
    block = pd.concat([table.cells[position] for position in positions], ignore_index=True)
    cells = block.iloc[columns * len(table.cells) + rows].set_axis(table.cells.index[rows])
    filled = cells.notna().to_numpy()
    if cells.dtype == "str" and "" not in (*settings.zero, *settings.missing):
        filled = filled & (cells.str.strip() != "").to_numpy()
    cells, rows, columns = cells[filled], rows[filled], columns[filled]
    reader = NumberReader.of([cells], settings, table.grid.separator)
    headings = labels(pd.Series([table.header[position] for position in positions]))[columns]
    return reader, read_variable(variable, cells, headings, reader), rows, columns


def _period_headings(
    table: Table, positions: list[int], settings: TableSettings, request: Request
) -> tuple[dict[int, str], dict[int, tuple[Unit, int]]]:
    """The columns headed by a whole period, or else those headed by a month or week with no year."""
    headings = {position: table.header[position] for position in positions}
    bare = [int(heading) for heading in headings.values() if spell(heading)[0] == "n" and heading.isdecimal()]
    unit: Unit = "weekly" if request.calendar.frequency == "weekly" or max(bare, default=0) > 31 else "monthly"
    parts = {at: part for at, heading in headings.items() if (part := part_of_year(heading, unit))}
    read = read_periods(Counter(headings.values()), request, settings.date_order)
    periods = {position: read[heading] for position, heading in headings.items() if heading in read}
    if len(periods) > len(parts):
        return periods, {}
    for position, (unit, number) in parts.items():
        if not label_of(2000, number, unit):
            raise InputError(f"the heading {quote(headings[position])} is not a month or a week; correct it")
    return {}, parts


def _other_columns(table: Table, positions: list[int], roles: Roles, settings: TableSettings) -> list[str]:
    """Numbers among the periods under some other heading are a mistyped period or a second header row."""
    read, unread = {*positions, *roles.keys.values(), *roles.variables.values()}, []
    for position, heading in enumerate(table.header):
        if position in read or position < positions[0] - 1 or not holds_numbers(table.cells[position], settings):
            continue
        summary = is_total(heading) or _QUARTER & set(words_in(heading)) or spell(heading)[0] == "Y"
        misspelt = names_period(heading) or spell(heading)[0] == "5"
        if not summary and (positions[0] < position < positions[-1] or misspelt):
            if not heading:
                raise InputError(f"column {position + 1} has numbers but no heading; keep one column for each period")
            raise InputError(f"the heading {quote(heading)} {NOT_A_PERIOD}")
        unread.append(quote(heading) if heading else f"column {position + 1}")
    return [f"Not read as periods: {some(unread)}."] if unread else []


def _location_column(table: Table, roles: Roles, first_period: int) -> int | None:
    """The mapped column, or the first that is not a year or a row number."""
    if "location" in roles.keys:
        return roles.keys["location"]
    taken = {*roles.keys.values(), *roles.variables.values()}
    for position in range(first_period):
        cells = [cell for cell in table.text(position)[:5] if cell]
        counting = cells[:2] in (["1", "2"], ["0", "1"]) or table.folded[position] == "no"
        if position not in taken and cells and not (counting and set(range(position + 1, first_period)) - taken):
            return position
    return None


def _notes(table: Table, positions: list[int], settings: TableSettings, named: Mask) -> Mask:
    """Rows with no value under the periods that are empty there, have no district, or come after all the values."""
    cells = labels(pd.concat([table.cells[position] for position in positions], ignore_index=True))

    def any_cell(test: Callable[[str], object]) -> Mask:
        return np.asarray(where(cells, test).reshape(len(positions), -1).any(axis=0))

    marks = {*settings.zero, *settings.missing}
    valued = any_cell(lambda cell: cell and (cell in marks or looks_numeric(cell) or not any(map(str.isalpha, cell))))
    # Where an empty cell is zero, a district with no case looks like a note. Those below the table are taken for notes.
    empty: Mask = ~any_cell(bool) & ("" not in marks)
    return ~valued & (empty | ~named | after_last(valued))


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
    if above and any(_year(above[position]) for position in positions):
        spread = pd.Series([_year(cell) or None for cell in above], dtype=str).ffill()[positions]
        if spread.notna().all():
            return labels(spread)[columns]
    numbers = [parts[position][1] for position in positions]
    if sum(after < before for before, after in pairwise(numbers)) == 1 and len(numbers) > 2:
        raise InputError("its columns run over a new year; put the year in each heading, as in 2024-03 or 2024-W08")
    if "year" not in roles.keys:
        return constant(str(table_year(table, settings)), len(rows))
    written = key_text(table, roles.keys["year"])
    years = relabel(written, _year)
    refuse(table, where(years, lambda year: not year), "is not a year; correct it", written)
    return years[rows]


def _year(text: str) -> str:
    shape, numbers = spell(text)
    return label_of(numbers[0], 1, "yearly") if shape == "Y" else ""


def _describes_row(heading: str, position: int) -> bool:
    numbering = is_numbering(heading) and (position < 2 or not heading)
    return (is_time(heading) and len(heading) > 2) or is_total(heading) or numbering


def _holds_words(column: "pd.Series", settings: TableSettings) -> bool:
    cells = [cell for cell in set(column.dropna().tolist()) if isinstance(cell, str) and cell not in settings.missing]
    wordy = sum(any(map(str.isalpha, cell)) for cell in cells)
    return bool(wordy) and not holds_numbers(column, settings)


def _district_names(table: Table, positions: list[int], settings: TableSettings, notes: list[str]) -> list[str]:
    names = [table.header[position] for position in positions]
    if "periodid" in table.folded and len(names) > 1:
        # DHIS2 starts each heading with the data element's name.
        shared = len(
            list(
                takewhile(lambda words: len(set(words)) == 1, zip(*(name.split()[:-1] for name in names), strict=False))
            )
        )
        names = [" ".join(name.split()[shared:]) for name in names]
    seen: Counter[str] = Counter()
    for index, name in enumerate(names if settings.combine is None else []):
        seen[fold(name)] += 1
        if seen[fold(name)] > 1:
            names[index] = f"{name} ({seen[fold(name)]})"
            notes.append(f"{quote(name)} heads more than one column: kept apart as {quote(names[index])}.")
    return names
