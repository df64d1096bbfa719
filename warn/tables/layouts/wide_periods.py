"""Reads the period of each cell of a wide table, from its heading and from a year that may be anywhere."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from warn.base.arrays import Ints
from warn.base.text import some
from warn.core.batch import Request
from warn.errors import InputError
from warn.tables.cells.dates import TimeUnit, label_of, names_period, part_of_year, read_periods, spell, unit_of
from warn.tables.cells.grid import cell_text, is_blank, labels, matching, pair, relabel, tidy_text
from warn.tables.cells.numbers import looks_numeric
from warn.tables.cells.vocabulary import is_total, words_in
from warn.tables.layouts.measures import chosen_columns, measures_of
from warn.tables.layouts.periods import BARE_UNITS, NOT_A_PERIOD, read_year, table_year
from warn.tables.layouts.roles import Roles
from warn.tables.layouts.rows import (
    key_text,
    lose,
)
from warn.tables.layouts.table import Table
from warn.tables.messages import quote
from warn.tables.settings import TableSettings

_QUARTER = {"q", "t", "tw", "trim", "triwulan", "trimestre", "quarter", "semester", "semestre"}


_ANY_YEAR = "2000"

Headings = dict[int, str]
"""The period of each column. A month or week that is written without its year has none in its label, as in "-W08"."""


def periods_of_cells(
    table: Table, roles: Roles, headings: Headings, settings: TableSettings, rows: Ints, columns: Ints
) -> pd.Categorical:
    written = [headings[position] for position in sorted(headings)]
    times = labels(pd.Series(written))[columns]
    if written[0].startswith("-"):
        return pair(_years(table, roles, headings, settings, rows, columns), times, _joined)
    if unit_of(written[0]) == "yearly" and (key := next((key for key in BARE_UNITS if key in roles.keys), None)):
        # The columns are years, and the rows are months or weeks.
        texts = table.text(roles.keys[key])
        parts = relabel(texts, lambda text: _without_year(part_of_year(text, BARE_UNITS[key])))
        lose(table, is_blank(parts), f"is not a {key}; correct it", texts)
        return pair(times, parts[rows], _joined)
    return times


def _without_year(part: tuple[TimeUnit, int] | None) -> str:
    return label_of(int(_ANY_YEAR), part[1], part[0]).removeprefix(_ANY_YEAR) if part else ""


def _joined(year: str, part: str) -> str:
    return year + part if year and part else ""


def _years(
    table: Table, roles: Roles, headings: Headings, settings: TableSettings, rows: Ints, columns: Ints
) -> pd.Categorical:
    """Each cell's year: from its row, from the row above the header, or from the titles."""
    positions = sorted(headings)
    above = table.above[-1] if table.above and "year" not in roles.keys else []
    if above and any(read_year(above[position]) for position in positions):
        spread = pd.Series([read_year(cell) or None for cell in above], dtype=str).ffill()[positions]
        if spread.notna().all():
            return labels(spread)[columns]
    turns = np.cumsum(np.diff([int(headings[position][-2:]) for position in positions], prepend=0) < 0)
    if turns[-1] == 1 and len(turns) > 2:
        if len(set(headings.values())) < len(headings):
            raise InputError("its columns repeat the same months or weeks; put the year in each heading")
        if not settings.year or "year" in roles.keys:
            raise InputError("its columns run over a new year; set year to the earlier one, or put it in each heading")
        return labels(pd.Series(table_year(table, settings) + turns))[columns]
    if "year" not in roles.keys:
        return _years_of_blocks(table, positions, settings)[rows]
    written = key_text(table, roles.keys["year"])
    years = relabel(written, read_year)
    lose(table, is_blank(years), "is not a year; correct it", written)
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


def period_columns(table: Table, roles: Roles, settings: TableSettings, request: Request) -> tuple[Headings, list[str]]:
    """Return the columns that are periods, and notes on the rest."""
    variable = settings.variable or request.target
    headings = {at: table.header[at] for at in roles.unread(table) if not is_total(table.header[at])}
    periods = _period_headings(headings, settings, request)
    passed: set[int] = set()
    if table.measures or not periods:
        measures = measures_of(table, roles.unread(table))
        headings = chosen_columns(measures, settings.headings(variable), variable)
        passed = {position for columns in measures.values() for position in columns} - set(headings)
        periods = _period_headings(headings, settings, request)
    elif settings.headings(variable):
        raise InputError(f"it has one column for each period; remove {variable} from columns")
    if not periods:
        raise table.lacks("there are no periods", 'if the districts are the columns, set layout = "districts"')
    return periods, _other_columns(table, sorted(periods), roles, passed)


def _period_headings(headings: dict[int, str], settings: TableSettings, request: Request) -> Headings:
    bare = [int(heading) for heading in headings.values() if spell(heading)[0] == "n" and heading.isdecimal()]
    unit: TimeUnit = "weekly" if request.calendar.frequency == "weekly" or max(bare, default=0) > 31 else "monthly"
    parts = {at: part for at, heading in headings.items() if (part := part_of_year(heading, unit))}
    read = read_periods(Counter(headings.values()), request, settings.date_order)
    periods = {position: read[heading] for position, heading in headings.items() if heading in read}
    if len(periods) > len(parts):
        return periods
    for position, part in parts.items():
        if not _without_year(part):
            raise InputError(f"the heading {quote(headings[position])} is not a month or a week; correct it")
    return {position: _without_year(part) for position, part in parts.items()}


def _other_columns(table: Table, positions: list[int], roles: Roles, passed: set[int]) -> list[str]:
    """List the columns of numbers that are not read. One among the periods is refused as a mistyped period."""
    read, unread = {*positions, *passed, *roles.keys.values(), *roles.variables.values()}, []
    for position, heading in enumerate(table.header):
        if position in read or position < positions[0] - 1 or not matching(table.text(position), looks_numeric).any():
            continue
        summary = is_total(heading) or _QUARTER & set(words_in(heading)) or spell(heading)[0] == "Y"
        misspelt = names_period(heading) or spell(heading)[0] == "5"
        if not summary and (positions[0] < position < positions[-1] or misspelt):
            if not heading:
                raise InputError(f"column {position + 1} has numbers but no heading; keep one column for each period")
            raise InputError(f"the heading {quote(heading)} {NOT_A_PERIOD}")
        unread.append(quote(heading) if heading else f"column {position + 1}")
    return [f"Not read as periods: {some(unread)}."] if unread else []
