"""Reads tables with a row for each period and a column for each district."""

from collections import Counter
from itertools import takewhile

import pandas as pd

from warn.base.text import some
from warn.core.batch import Request
from warn.core.districts import fold
from warn.errors import InputError
from warn.tables.cells.grid import blanked, is_blank, labels
from warn.tables.layouts.measures import add_parts, chosen_columns, melt
from warn.tables.layouts.periods import NOT_A_PERIOD, read_times
from warn.tables.layouts.roles import Roles, holds_numbers, is_numbering, is_time
from warn.tables.layouts.rows import has_numbers, left_out, lose, lose_overlong, names_total, total_rows
from warn.tables.layouts.table import Table
from warn.tables.messages import quote
from warn.tables.settings import TableSettings
from warn.tables.tidy import TidyTable


def read_district_columns(table: Table, roles: Roles, settings: TableSettings, request: Request) -> TidyTable:
    # SE and MG are words for a week, but here they are more likely Brazilian states.
    time = {key: at for key, at in roles.time.items() if key in settings.columns or len(table.folded[at]) > 2}
    time = time or {"time_period": 0}
    taken = {*time.values(), *roles.variables.values(), *map(table.find, settings.where)}
    others = [at for at, name in enumerate(table.header) if at not in taken and not _describes_row(name, at, settings)]
    positions = [at for at in others if not _holds_words(table.cells[at], settings)]
    times, written = read_times(table, time, settings, request)
    no_time = is_blank(times)
    if not positions or no_time.all():
        raise table.lacks(
            "there is no column of periods, with a column for each district,",
            'map columns.time_period, month or week; a column with no heading is "<column 1>"',
        )
    totals = total_rows(written)
    kept = ~totals & (~no_time | has_numbers(table, no_time, positions))
    notes = left_out(table, totals, "totals")
    if unread := [quote(table.header[at]) for at in roles.unread(table) if at not in (*positions, *time.values())]:
        notes.append(f"Not read as districts: {some(unread)}.")
    table = table.only(kept)
    lose(table, no_time[kept], NOT_A_PERIOD, written[kept])
    times = blanked(times[kept], lose_overlong(table))
    variable = settings.variable or request.target
    if table.measures:
        positions = sorted(chosen_columns(district_measures(table, positions), settings.headings(variable), variable))
    elif settings.headings(variable):
        raise InputError(f"it has one column for each district; remove {variable} from columns")
    names = _district_names(table, positions, settings, notes)
    _, values, rows, columns = melt(table, positions, variable, settings)
    tidy = {"location": labels(pd.Series(names))[columns], "time_period": times[rows], **values}
    return TidyTable(add_parts(pd.DataFrame(tidy, table.cells.index[rows]), variable, settings), notes)


def district_measures(table: Table, positions: list[int]) -> dict[str, dict[int, str]]:
    """For each measure in the second header row, such as cases or deaths, the district of each of its columns."""
    measures: dict[str, dict[int, str]] = {}
    for position in positions:
        measures.setdefault(table.measures[position], {})[position] = table.header[position]
    return measures


def _describes_row(heading: str, position: int, settings: TableSettings) -> bool:
    numbering = is_numbering(heading) and (position < 2 or not heading)
    return (is_time(heading) and len(heading) > 2) or names_total(heading, settings) or numbering


def _holds_words(column: "pd.Series", settings: TableSettings) -> bool:
    cells = [cell for cell in set(column.dropna().tolist()) if isinstance(cell, str) and cell not in settings.missing]
    wordy = sum(any(map(str.isalpha, cell)) for cell in cells)
    return bool(wordy) and not holds_numbers(column, settings)


def _district_names(table: Table, positions: list[int], settings: TableSettings, notes: list[str]) -> list[str]:
    names = [table.header[position] for position in positions]
    if "periodid" in table.folded and len(names) > 1:
        # DHIS2 starts each heading with the data element's name.
        leading = zip(*(name.split()[:-1] for name in names), strict=False)
        shared = len(list(takewhile(lambda words: len(set(words)) == 1, leading)))
        names = [" ".join(name.split()[shared:]) for name in names]
    seen: Counter[tuple[str, str]] = Counter()
    for index, name in enumerate(names if settings.combine is None else []):
        key = fold(name), table.measures[positions[index]] if table.measures else ""
        seen[key] += 1
        if seen[key] > 1:
            names[index] = f"{name} ({seen[key]})"
            notes.append(f"{quote(name)} heads more than one column: kept apart as {quote(names[index])}.")
    return names
