"""Joins the two parts of a week 53, where a file labels the days in January with the new year."""

from collections.abc import Collection

import pandas as pd

from warn.core.batch import Request
from warn.core.periods import Calendar, year_of
from warn.tables.cells.grid import coded, present, relabel
from warn.tables.combine.repeats import one_row_each
from warn.tables.messages import AmbiguousError
from warn.tables.settings import TableSettings


def january_parts(periods: Collection[str], calendar: Calendar) -> dict[str, str]:
    """Each week 53 that may be the end of the week 53 of the year before, with that earlier week."""
    parts: dict[str, str] = {}
    for week in sorted(period for period in periods if period.endswith("W53")):
        year = year_of(week)
        before = f"{year - 1}-W53"
        # No calendar has a week 53 in two years in a row.
        if (before in periods and before not in parts) or calendar.periods_in(year - 1) == 53:
            parts[week] = before
    return parts


def split_weeks_error(week: str, before: str) -> AmbiguousError:
    return AmbiguousError(
        f"{week} may be the days of {before} that fall in January; set split_weeks = true to add it to that week, "
        "or split_weeks = false to leave it in its year",
        f"Is {week} the January part of {before}?",
        {"Yes, add the two": {"split_weeks": True}, "No, it is a week of its own": {"split_weeks": False}},
    )


def join_split_weeks(table: pd.DataFrame, settings: TableSettings, request: Request) -> tuple[pd.DataFrame, list[str]]:
    times = coded(table, "time_period")
    periods = present(times)
    parts = january_parts(periods, request.calendar)
    for week, before in parts.items() if settings.split_weeks is None else ():
        year = year_of(week)
        # A year that has its first week and then nothing from July to December cannot have reached its last week.
        if f"{year}-W01" in periods and not any(f"{year}-W27" <= period < week for period in periods):
            raise split_weeks_error(week, before)
    if not parts or not settings.split_weeks:
        return table, []
    # Without its days in December a week would be too low, so it is left out.
    alone = table["time_period"].isin([week for week, before in parts.items() if before not in periods])
    table = table.assign(time_period=relabel(times, lambda period: parts.get(period, period)))[~alone]
    table, _ = one_row_each(table, settings.model_copy(update={"combine": "sum"}), request.target)
    return table, [f"{week} is a part of {before}." for week, before in parts.items()]
