"""Turns dates into the weeks, months or years that they stand for."""

from dataclasses import replace
from datetime import date

from warn.core.batch import EVERY, Request
from warn.errors import InputError
from warn.tables.cells.dates import TimeUnit
from warn.tables.cells.grid import coded, relabel
from warn.tables.cells.time_units import calendar_of, check_unit, step_of
from warn.tables.combine.repeats import one_row_each
from warn.tables.messages import in_file
from warn.tables.settings import TableSettings
from warn.tables.tidy import TidyTable, periods_in


def settle_units(
    readings: list[TidyTable], settings: TableSettings, request: Request
) -> tuple[list[TidyTable], dict[str, InputError]]:
    """Turn dates into the periods that they stand for. Also returns the fault of each file that the job cannot use."""
    # One file of a folder may hold a single date, so the dates of all files are judged together.
    dates = {label for reading in readings if reading.unit == "daily" for label in periods_in(reading.table)}
    settled, faults = [], {}
    for reading in readings:
        try:
            with in_file(reading.name):
                if reading.unit == "daily" and settings.layout != "line-list":
                    reading = _stepped(reading, step_of(dates, request.calendar), settings, request)
                if periods_in(reading.table) != [EVERY]:
                    check_unit(reading.unit, request.calendar, request.target in reading.table)
            settled.append(reading)
        except InputError as error:
            faults[reading.name] = error
    return settled, faults


def _stepped(reading: TidyTable, step: TimeUnit, settings: TableSettings, request: Request) -> TidyTable:
    if step == "daily":
        return reading
    calendar = calendar_of(step, request.calendar)
    times = relabel(
        coded(reading.table, "time_period"), lambda day: day and calendar.containing(date.fromisoformat(day))
    )
    table, notes = one_row_each(reading.table.assign(time_period=times), settings, request.target)
    first = date.fromisoformat(min(periods_in(reading.table)))
    note = f"Its dates stand for {step} periods: {first:%A} {first} is {calendar.containing(first)}."
    return replace(reading, table=table, notes=[*reading.notes, note, *notes])
