"""Joins the tidy tables of one or more files into a batch."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, pairwise

import numpy as np
import pandas as pd

from warn.base.text import some
from warn.core.batch import EVERY, Batch, Request
from warn.core.districts import District
from warn.core.doubts import DATED_AHEAD, Doubt
from warn.core.periods import Calendar
from warn.core.variables import is_count
from warn.tables.cells.grid import coded, constant, labels, matching
from warn.tables.cells.time_units import first_day, job_period
from warn.tables.combine.doubts import doubts_of, unreadable_values
from warn.tables.combine.later_files import latest_values
from warn.tables.combine.new_year import join_split_weeks
from warn.tables.combine.rollup import retime
from warn.tables.combine.spellings import merge
from warn.tables.combine.totals import only_districts
from warn.tables.combine.unfinished import newest_saved_on, without_unfinished
from warn.tables.combine.units import settle_units
from warn.tables.faults import readable
from warn.tables.messages import in_file
from warn.tables.settings import TableSettings
from warn.tables.tidy import KEYS, TidyTable, places_in, stack

_MOST_CASES_EXPECTED_IN_SILENCE = 20


def batch_of(readings: list[TidyTable], settings: TableSettings, request: Request) -> Batch:
    """Join tables that must all be usable. They come oldest first."""
    readings, errors = settle_units(readings, settings, request)
    if errors:
        raise next(iter(errors.values()))
    return join(readings, settings, request)


def join(readings: list[TidyTable], settings: TableSettings, request: Request) -> Batch:
    """The tables must come oldest first, and must have been through `settle_units`."""
    saved_on = newest_saved_on(readings, request)
    whole = merge([replace(without_unfinished(reading, saved_on, request), notes=[]) for reading in readings])
    # The merge gave each district one spelling in all files. Its rows are now split into those files again.
    ends = np.cumsum([len(reading.table) for reading in readings])
    files = [
        replace(r, table=whole.table.iloc[end - len(r.table) : end]) for r, end in zip(readings, ends, strict=True)
    ]
    # When rows are lost, a total no longer adds up. It must not become a district.
    former = request.memory.get("totals", []) if whole.lost else []
    # Files with the same unit are joined before the roll-up, because a month's days may be in two files.
    runs = [
        _rolled_up(list(run), whole.districts, former, settings, request)
        for _, run in groupby(files, lambda file: file.unit)
    ]
    table, revised = latest_values([run.table for run in runs], [run.name for run in runs], settings)
    if settings.layout == "line-list" and settings.absent_is_zero:
        table = _with_silent_periods(table, settings.variable or request.target, request.calendar)
    table = table.assign(**{key: table[key].cat.remove_unused_categories() for key in KEYS}).reset_index(drop=True)
    places = set(places_in(table))
    return Batch(
        readable(table),
        districts=tuple(district for location, district in whole.districts.items() if location in places),
        absent_is_zero=settings.absent_is_zero,
        saved_on=saved_on,
        memory={"totals": sorted({place for run in runs for place in run.totals})},
        notes=(*_notes_of(readings), *whole.notes, *(note for run in runs for note in run.notes), *revised),
        doubts=(*doubts_of(readings, request.calendar), *_rows_dated_ahead(readings, request)),
        unreadable=unreadable_values(table),
        lost_rows=tuple(sorted({(place, job_period(period, request.calendar)) for place, period in whole.lost})),
        adds_rows=settings.adds_rows(rolled_up=any(r.unit != request.calendar.frequency for r in readings)),
    )


def _rolled_up(
    files: list[TidyTable],
    districts: dict[str, District],
    former_totals: list[str],
    settings: TableSettings,
    request: Request,
) -> TidyTable:
    """Make one table, with the job's periods and only districts, from files that have the same unit of time."""
    names = [file.name for file in files]
    table, revised = latest_values([file.table for file in files], names, settings)
    with in_file(some(names, 3)):
        table, sums, dropped = only_districts(table, districts, settings, former_totals)
        table, split = join_split_weeks(table, settings, request)
        table, rolled = retime(table, settings, request)
    return TidyTable(table, revised + dropped + split + rolled, name=some(names, 3), totals=sums)


def _notes_of(readings: list[TidyTable]) -> list[str]:
    """Each note once. It names its files unless it is about all of them."""
    files = defaultdict(list)
    for reading in readings:
        for note in dict.fromkeys(reading.notes):  # The sheets of one workbook may repeat a note.
            files[note].append(reading.name)
    return [note if len(names) == len(readings) else f"{some(names, 3)}: {note}" for note, names in files.items()]


def _with_silent_periods(table: pd.DataFrame, variable: str, calendar: Calendar) -> pd.DataFrame:
    """Add a zero for each period inside a line list that has no row. The store fills in the other districts.

    A long or unlikely silence more probably means a missing export, so it stays missing.
    """
    totals = {str(period): total for period, total in table.groupby("time_period")[variable].sum().items()}
    calendar, silent = calendar.including(totals), []
    for before, after in pairwise(sorted(totals)):
        between = calendar.span(before, after)[1:-1]
        expected = len(between) * min(totals[before], totals[after])
        if expected <= _MOST_CASES_EXPECTED_IN_SILENCE and len(between) < calendar.per_year:
            silent += between
    if not silent:
        return table
    keys = {"location": constant(table["location"].iloc[0], len(silent)), "time_period": labels(pd.Series(silent))}
    return stack([table, pd.DataFrame(keys).assign(**{variable: 0.0})])


def _rows_dated_ahead(readings: list[TidyTable], request: Request) -> Iterator[Doubt]:
    """Name the rows that have cases in a period that has not begun. They stay, and are read when the panel is made."""
    calendar, target = request.calendar, request.target
    end = calendar.last_day(calendar.containing(request.today))
    for reading in readings if is_count(target) else ():
        if target in reading.table:
            times = coded(reading.table, "time_period")
            ahead = matching(times, lambda label: label and label != EVERY and first_day(label, calendar) > end)
            if len(rows := reading.table.index[ahead & (reading.table[target] > 0).to_numpy()].unique()):
                yield Doubt(DATED_AHEAD, f"{reading.name}, row {some(rows, 10)}: the period is in the future.")
