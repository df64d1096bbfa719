"""Joins the tidy tables of one or more files into a batch."""

from collections import defaultdict
from dataclasses import replace
from datetime import date
from itertools import groupby, pairwise

import numpy as np
import pandas as pd

from warn.base.text import some
from warn.core.batch import EVERY, Batch, Request
from warn.core.doubts import Doubt
from warn.core.periods import Calendar
from warn.errors import InputError
from warn.tables.cells.dates import TimeUnit, unit_of
from warn.tables.cells.grid import coded, constant, labels, present, relabel, where
from warn.tables.cells.time_units import calendar_of, check_unit, job_period, last_day, step_of
from warn.tables.combine.later_files import revise
from warn.tables.combine.new_year import join_split_weeks
from warn.tables.combine.repeats import one_row_each
from warn.tables.combine.rollup import retime
from warn.tables.combine.spellings import merge
from warn.tables.combine.totals import only_districts
from warn.tables.faults import at_least, readable
from warn.tables.messages import in_file, located
from warn.tables.settings import TableSettings
from warn.tables.tidy import KEYS, TidyTable, stack, variables_of

_MOST_CASES_EXPECTED_IN_SILENCE = 20
_MOST_NAMED = 2


def settle_units(
    readings: list[TidyTable], settings: TableSettings, request: Request
) -> tuple[list[TidyTable], dict[str, InputError]]:
    """Turn dates into the periods that they stand for. Also returns the fault of each file that the job cannot use."""
    # One file of a folder may hold a single date, so the dates of all files are judged together.
    dates = {label for reading in readings if _unit(reading) == "daily" for label in _times(reading)}
    settled, faults = [], {}
    for reading in readings:
        try:
            with in_file(reading.name):
                if _unit(reading) == "daily" and settings.layout != "line-list":
                    reading = _stepped(reading, step_of(dates, request.calendar), settings, request)
                if _times(reading) != [EVERY]:
                    check_unit(_unit(reading), request.calendar, request.target in reading.table)
            settled.append(reading)
        except InputError as error:
            faults[reading.name] = error
    return settled, faults


def join(readings: list[TidyTable], settings: TableSettings, request: Request) -> Batch:
    """The tables must come oldest first, and must have been through `settle_units`."""
    saved_on = _saved_on(readings, request)
    readings = [_without_unfinished(reading, saved_on, request) for reading in readings]
    notes: dict[str, list[str]] = {}
    for reading in readings:
        for note in reading.notes:
            notes.setdefault(note, []).append(reading.name)
    whole = merge([replace(reading, notes=[]) for reading in readings])
    ends = np.cumsum([len(reading.table) for reading in readings])
    readings = [
        replace(r, table=whole.table.iloc[end - len(r.table) : end]) for r, end in zip(readings, ends, strict=True)
    ]
    tables, names, more = [], [], list(whole.notes)
    # Files with the same unit are joined before the roll-up, because a month's days may be in two files.
    for _, alike in groupby(readings, _unit):
        run = list(alike)
        names.append(some((reading.name for reading in run), 3))
        table, revised = revise([r.table for r in run], [r.name for r in run], settings)
        with in_file(names[-1]):
            table, dropped = only_districts(table, whole.districts, settings)
            table, split = join_split_weeks(table, settings, request)
            table, rolled = retime(table, settings, request)
        tables.append(table)
        more += revised + dropped + split + rolled
    table, revised = revise(tables, names, settings)
    if settings.layout == "line-list" and settings.absent_is_zero:
        table = _with_silent_periods(table, settings.variable or request.target, request.calendar)
    table = table.assign(**{key: table[key].cat.remove_unused_categories() for key in KEYS}).reset_index(drop=True)
    places = set(table["location"].cat.categories)
    said = [note if len(files) == len(readings) else f"{some(files, 3)}: {note}" for note, files in notes.items()]
    return Batch(
        readable(table),
        districts=tuple(district for location, district in whole.districts.items() if location in places),
        absent_is_zero=settings.absent_is_zero,
        saved_on=saved_on,
        notes=(*said, *more, *revised),
        doubts=_doubts(readings, request.calendar),
        unreadable=_unreadable(table),
        lost_rows=tuple(sorted({(place, job_period(period, request.calendar)) for place, period in whole.lost})),
        adds_rows=settings.adds_rows(rolled_up=any(_unit(r) != request.calendar.frequency for r in readings)),
    )


def _doubts(readings: list[TidyTable], calendar: Calendar) -> tuple[Doubt, ...]:
    """One doubt for each cause, however many files and columns have it. The newest file is named first."""
    causes = defaultdict(list)
    for reading in reversed(readings):
        for fault in reading.faults:
            causes[fault.cause].append((located(reading.name, fault.error), fault))
    return tuple(
        Doubt(
            cause,
            ". ".join(message for message, _ in found[:_MOST_NAMED]) + _more_tables(len(found) - _MOST_NAMED),
            tuple(sorted({place for _, fault in found for place in fault.places} - {EVERY})),
            tuple(sorted({job_period(period, calendar) for _, fault in found for period in fault.periods} - {EVERY})),
        )
        for cause, found in causes.items()
    )


def _more_tables(count: int) -> str:
    return f". The same is wrong in {count:,} more files, sheets or columns" if count > 0 else ""


def _unreadable(table: pd.DataFrame) -> dict[str, dict[tuple[str, str], float]]:
    found = {}
    for name in variables_of(table):
        if len(rows := table[np.isinf(table[name].to_numpy())]):
            bounds = rows[at_least(name)].fillna(0).tolist() if at_least(name) in rows else [0.0] * len(rows)
            found[name] = dict(zip(zip(rows["location"], rows["time_period"], strict=True), bounds, strict=True))
    return found


def _times(reading: TidyTable) -> list[str]:
    return list(present(coded(reading.table, "time_period")))


def _unit(reading: TidyTable) -> TimeUnit:
    return unit_of(reading.table["time_period"].iloc[0])


def _stepped(reading: TidyTable, step: TimeUnit, settings: TableSettings, request: Request) -> TidyTable:
    if step == "daily":
        return reading
    calendar = calendar_of(step, request.calendar)
    times = relabel(
        coded(reading.table, "time_period"), lambda day: day and calendar.containing(date.fromisoformat(day))
    )
    table, notes = one_row_each(reading.table.assign(time_period=times), settings, request.target)
    first = date.fromisoformat(min(_times(reading)))
    note = f"Its dates stand for {step} periods: {first:%A} {first} is {calendar.containing(first)}."
    return replace(reading, table=table, notes=[*reading.notes, note, *notes])


def _saved_on(readings: list[TidyTable], request: Request) -> date | None:
    """The day on which the newest period was last saved. A later correction to an older period does not count."""

    def end(reading: TidyTable) -> date:
        """The last day that has cases. Blank rows and future populations do not count."""
        table = reading.table
        if any(request.target in other.table for other in readings):
            table = table[table[request.target].notna()] if request.target in table else table.iloc[:0]
        last = max(present(coded(table, "time_period")), default=EVERY)
        return date.min if last == EVERY else last_day(last, request.calendar)

    ends = [end(reading) for reading in readings] if len(readings) > 1 else [date.min]
    dates = [r.saved_on for r, last in zip(readings, ends, strict=True) if last == max(ends) and r.saved_on]
    return max(dates, default=None)


def _without_unfinished(reading: TidyTable, newest: date | None, request: Request) -> TidyTable:
    """Blank the periods that were still running when this file was saved. A newer file does not finish them."""
    saved_on = reading.saved_on
    if (
        not (saved_on and newest and saved_on < newest)
        or request.target not in reading.table
        or _unit(reading) == "daily"
    ):
        return reading
    times = coded(reading.table, "time_period")
    running = where(times, lambda label: label and last_day(label, request.calendar) > saved_on)
    return replace(reading, table=reading.table.assign(**{request.target: reading.table[request.target].mask(running)}))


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
