"""Finds which periods were still running when their files were saved."""

from dataclasses import replace
from datetime import date

from warn.core.batch import EVERY, Request
from warn.tables.cells.time_units import last_day
from warn.tables.tidy import TidyTable, in_periods, periods_in


def newest_saved_on(readings: list[TidyTable], request: Request) -> date | None:
    """The day on which the newest period was last saved. A later correction to an older period does not count."""

    def end(reading: TidyTable) -> date:
        """The last day that has cases. Blank rows and future populations do not count."""
        table = reading.table
        if any(request.target in other.table for other in readings):
            table = table[table[request.target].notna()] if request.target in table else table.iloc[:0]
        last = max(periods_in(table), default=EVERY)
        return date.min if last == EVERY else last_day(last, request.calendar)

    ends = [end(reading) for reading in readings] if len(readings) > 1 else [date.min]
    dates = [r.saved_on for r, last in zip(readings, ends, strict=True) if last == max(ends) and r.saved_on]
    return max(dates, default=None)


def without_unfinished(reading: TidyTable, newest: date | None, request: Request) -> TidyTable:
    """Blank the periods that were still running when this file was saved. A newer file does not finish them."""
    saved_on = reading.saved_on
    if (
        not (saved_on and newest and saved_on < newest)
        or request.target not in reading.table
        or reading.unit == "daily"
    ):
        return reading
    running = in_periods(reading.table, lambda label: last_day(label, request.calendar) > saved_on)
    return replace(reading, table=reading.table.assign(**{request.target: reading.table[request.target].mask(running)}))
