"""Reads tables that have the district and the period in each row: long tables and line lists."""

from pathlib import PurePath

import numpy as np
import pandas as pd

from warn.base.arrays import Bools, Floats
from warn.base.text import some
from warn.core.batch import EVERY, Request
from warn.core.variables import is_count, kind_of
from warn.errors import InputError
from warn.tables.cells.dates import names_period, unit_of
from warn.tables.cells.grid import coded, constant, is_blank, matching, present
from warn.tables.cells.numbers import NumberReader
from warn.tables.cells.values import ValueReader
from warn.tables.cells.vocabulary import LOCATION, RESOLUTION
from warn.tables.faults import FEW_ROWS, with_bounds
from warn.tables.layouts.groups import larger_areas, oldest_report_first, totals_of_groups
from warn.tables.layouts.periods import NOT_A_PERIOD, period_named, read_times
from warn.tables.layouts.places import describe_places, refuse_namesakes
from warn.tables.layouts.roles import Roles
from warn.tables.layouts.rows import (
    after_last,
    fault_in,
    has_numbers,
    left_out,
    lose,
    lose_overlong,
    lose_spoiled,
    lose_unnamed,
    names_total,
    read_places,
    refuse,
    repeats_header,
    total_rows,
)
from warn.tables.layouts.table import Table
from warn.tables.messages import quote
from warn.tables.settings import TableSettings
from warn.tables.tidy import WHOLE_AREA, TidyTable

_MOST_UNPLACED = 0.1


def read_long(table: Table, roles: Roles, settings: TableSettings, request: Request) -> TidyTable:
    listed = settings.layout == "line-list"
    table, places, times, notes = _rows_of_data(table, roles, settings, request)
    values = _values(table, roles, settings, request)
    tidy = pd.DataFrame({"location": places, "time_period": times, **values}, table.cells.index, copy=False)
    refuse_namesakes(tidy, table, roles, settings)
    tidy, districts = describe_places(tidy, table, roles)
    if count := next((name for name in roles.variables if is_count(name)), None):
        totals = larger_areas(tidy, table, roles, count) if "location" in roles.keys else np.zeros(len(tidy), bool)
        if settings.combine == "sum" or listed:
            totals = totals | totals_of_groups(tidy, table, roles, settings, count)
        notes += left_out(table, totals, "totals of other rows", coded(tidy, "location"))
        tidy, table = (tidy[~totals], table.only(~totals)) if totals.any() else (tidy, table)
    if settings.combine == "last" and not listed:
        tidy, ordered = oldest_report_first(tidy, table, roles, settings, request)
        notes += ordered
    return TidyTable(tidy, notes, districts)


def _values(table: Table, roles: Roles, settings: TableSettings, request: Request) -> dict[str, Floats]:
    numbers = NumberReader.of([table.cells[at] for at in roles.variables.values()], settings, table.grid.separator)
    main = request.target if request.target in roles.variables else next(iter(roles.variables), "")
    reader = ValueReader(numbers, main, table.faults)
    values: dict[str, Floats] = {}
    for name, first in roles.variables.items():
        parts = [reader.read(name, table.cells[at], table.header[at]) for at in (first, *roles.addends.get(name, ()))]
        if len(parts) > 1:
            sums = with_bounds(pd.concat(map(pd.DataFrame, parts))).groupby(level=0).sum(min_count=1)
            parts = [{column: sums[column].to_numpy() for column in sums.columns}]
        values |= parts[0]
    if settings.layout == "line-list":
        values.setdefault(settings.variable or request.target, np.ones(len(table.cells)))
    return values


def _rows_of_data(
    table: Table, roles: Roles, settings: TableSettings, request: Request
) -> tuple[Table, pd.Categorical, pd.Categorical, list[str]]:
    """The table without its notes and totals, each row's district and period, and what was left out.

    A district or period that cannot be read is "".
    """
    listed = settings.layout == "line-list"
    has_cases = listed or request.target in roles.variables
    period = "" if roles.time or listed or not has_cases else _period_of_return(table, roles, settings, request)
    _check_columns(table, roles, settings, has_cases, dated=bool(roles.time or period))
    count = len(table.cells)
    places, subtotals = constant(WHOLE_AREA if has_cases else EVERY, count), np.zeros(count, dtype=bool)
    times = written = constant(period or EVERY, count)
    if "location" in roles.keys:
        added = [at for name, at in roles.variables.items() if kind_of(name).is_whole]
        places, subtotals = read_places(table, roles.keys["location"], added[:1], fill=not listed)
    if roles.time:
        times, written = read_times(table, roles.time, settings, request)
    no_place, no_time = is_blank(places), is_blank(times)
    totals = subtotals | total_rows(written) | _totals_elsewhere(table, no_place | no_time)
    if len(present(places[~no_time])) > 1:  # If the nation is the only place, it is the district.
        totals |= matching(places, lambda place: names_total(place, settings))
    if listed:
        skipped, notes = _not_cases(table, roles, written, no_place, no_time, totals)
    else:
        incomplete = no_place | no_time if roles.time else np.ones(count, dtype=bool)
        skipped = incomplete & ~has_numbers(table, incomplete, list(roles.variables.values()))
        unnamed = no_place & matching(written, lambda cell: cell in ("", period)) & ~skipped
        totals |= unnamed & after_last(~skipped & ~unnamed)
        notes = left_out(table, skipped, "notes")
    kept = ~skipped & ~totals
    notes += left_out(table, totals & ~skipped, "totals", places)
    table, places, times = table.only(kept), places[kept], times[kept]
    lost = lose_overlong(table)
    lost |= lose(table, _lost_a_cell(table, roles), "it has fewer cells than the others; add the one that is missing")
    lose(table, is_blank(times) & ~lost, NOT_A_PERIOD, written[kept])
    if "parent" in roles.keys:
        lost |= lose_spoiled(table, table.text(roles.keys["parent"]), lost)
    return table, lose_unnamed(table, places, roles.keys.get("location"), lost), times, notes


def _period_of_return(table: Table, roles: Roles, settings: TableSettings, request: Request) -> str:
    """The period in the name of the sheet or file, such as "March 2024", for a table with no column of periods."""
    if "location" not in roles.keys or any(map(names_period, table.header)):
        return ""
    if period := period_named(table.grid.sheet, table, settings, request):
        return period
    # A file's name may be the date of its export. It is the period only if each district is listed once.
    once = all(count == 1 for place, count in present(table.text(roles.keys["location"])).items() if place)
    period = period_named(PurePath(table.grid.file).stem, table, settings, request) if once else ""
    return period if unit_of(period) != "yearly" else ""


def _check_columns(table: Table, roles: Roles, settings: TableSettings, has_cases: bool, dated: bool) -> None:
    # If years and months are mixed, a year's total with the date 1 January would be read as January's cases.
    for at in roles.unread(table):
        if table.folded[at] in RESOLUTION and len(units := set(present(table.text(at))) - {""}) > 1:
            heading, found = quote(table.header[at]), some(map(quote, sorted(units)))
            raise InputError(f"it mixes {found} under {heading}; choose one with where")
    if not dated and (has_cases or "location" not in roles.keys):
        wide = sum(map(names_period, table.header)) > 1
        fix = 'set layout = "wide"' if wide else "map columns.time_period, or year with month or week (try `warn init`)"
        raise table.lacks("there is no column of periods", fix)
    if not roles.variables and settings.layout == "long":
        fix = 'map columns.disease_cases, or set layout = "line-list" if each row is one case'
        raise table.lacks("there is no column of values", fix)
    if settings.layout == "line-list" and (personal := [name for name in roles.variables if not is_count(name)]):
        raise InputError(f"only counts are kept of a line list; remove {personal[0]} from columns")
    if "location" not in roles.keys and "location" not in settings.columns:
        filtered = {table.find(name) for name in settings.where}
        position = table.find(*LOCATION)
        unread = position in roles.unread(table) and position not in filtered
        if position is not None and unread and len(set(present(table.text(position))) - {""}) > 1:
            fix = f"add location = {quote(table.header[position])} to columns, or location = '' for one area"
            raise InputError(f"no column is mapped as the district; {fix}")


def _lost_a_cell(table: Table, roles: Roles) -> Bools:
    """Find short rows, whose numbers may have moved left. If many are short, the program just drops empty ends."""
    short = np.zeros(len(table.cells), dtype=bool)
    if len(roles.variables) > 1 and not (lengths := table.grid.lengths).empty:
        short = table.cells.index.isin(lengths.index[lengths <= max(roles.variables.values())])
    return has_numbers(table, short & (short.sum() <= FEW_ROWS), list(roles.variables.values()))


def _totals_elsewhere(table: Table, incomplete: Bools) -> Bools:
    """Find the rows that lack a district or a period, and say "Total" in another column."""
    found = np.zeros(len(incomplete), dtype=bool)
    if incomplete.any():
        rows = table.only(incomplete)
        found[incomplete] = total_rows(*(rows.text(position) for position in range(min(len(table.header), 10))))
    return found


def _not_cases(
    table: Table, roles: Roles, written: pd.Categorical, no_place: Bools, no_time: Bools, totals: Bools
) -> tuple[Bools, list[str]]:
    """Find the rows of a line list that cannot be counted: notes, repeated headers, and cases with no place or date."""
    no_date = is_blank(written)
    below = after_last(~no_time) & (~no_time).any()
    notes = (no_time & no_place) | (below & matching(written, lambda cell: not cell[:1].isdigit()) & ~no_date)
    for position in roles.keys.values():
        notes |= repeats_header(table, table.text(position), position)
    unplaced = (no_place | no_date) & ~notes & ~totals
    problem = "this case has no district or no date; fill it in, or map a column that is filled"
    if unplaced.sum() > max(_MOST_UNPLACED * len(unplaced), FEW_ROWS):
        refuse(table, unplaced, problem)
    if unplaced.any():
        table.faults.append(fault_in(table, unplaced, problem))
    return notes | unplaced, left_out(table, unplaced, f"{unplaced.sum():,} rows with no district or no date")
