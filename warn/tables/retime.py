"""Bringing a table from its own unit of time to the job's."""

from collections import Counter
from datetime import date, timedelta

import numpy as np
import pandas as pd

from warn.core.batch import EVERY, Request
from warn.core.periods import Calendar
from warn.errors import InputError
from warn.tables.grid import coded, labels, present
from warn.tables.reading import variables_of
from warn.tables.rollup import gather, periods_of_days, periods_of_parts
from warn.tables.settings import TableSettings
from warn.tables.spellings import unit_of
from warn.tables.steps import calendar_of
from warn.tables.vocabulary import is_count, is_measurement, is_rain

_ORDINARY_SILENCE = 2


def retime(table: pd.DataFrame, settings: TableSettings, request: Request) -> tuple[pd.DataFrame, list[str]]:
    calendar, parts = request.calendar, sorted(present(coded(table, "time_period")))
    unit = unit_of(parts[0])
    if parts == [EVERY] or unit in (calendar.frequency, "yearly"):
        return table, []
    if unit == "daily":
        periods, sizes = periods_of_days(parts, calendar)
        covered = _covered_by_days(parts, periods, calendar)
    else:
        periods, sizes = periods_of_parts(parts, calendar_of(unit, calendar), calendar)
        covered = [period for period, count in Counter(periods[p] for p in parts).items() if count == sizes[period]]
    listed = settings.layout == "line-list"
    summed = [*settings.summed, *([settings.variable or request.target] if listed else [])]
    target = request.target
    if target in table and not (target in summed or is_count(target) or is_rain(target) or is_measurement(target)):
        raise InputError(
            f"its {unit} values of {target} could be added or averaged to give {calendar.frequency} ones; set "
            f'summed = ["{target}"], or to average them call the variable mean_{target}'
        )
    sparse = listed or settings.absent_is_zero
    rolled = gather(table, periods, sizes, summed, settings.coverage, covered if sparse else None)
    blank = rolled[variables_of(rolled)].isna()
    if blank.all(axis=None):
        fix = 'set absent = "zero" if days with no case are left out, or a lower coverage for weather'
        raise InputError(f"its {unit} values do not fill one {calendar.frequency} period; wait for more, or {fix}")
    notes = [f"Rolled {unit} values up to {calendar.frequency} ones."]
    for name, count in blank.sum()[blank.any()].items():
        hint = "" if is_count(str(name)) else "; a lower coverage would allow some gaps"
        notes.append(f"Incomplete periods leave {name} missing in {count:,} of {len(blank):,} rows{hint}.")
    # An export that starts or ends within a period must not blank what an earlier one gave for all of it.
    at_edge = rolled["time_period"].isin([p for p in (periods[parts[0]], periods[parts[-1]]) if p not in covered])
    rolled = rolled[~(at_edge & blank.all(axis=1))]
    return rolled.assign(time_period=labels(rolled["time_period"])), notes


def _covered_by_days(days: list[str], periods: dict[str, str], calendar: Calendar) -> list[str]:
    """All periods but a first or last one in which the list is silent for much longer than it ever is otherwise."""
    gaps = np.diff(np.array(days, dtype="datetime64[D]")).astype(int)
    allowed = timedelta(_ORDINARY_SILENCE * int(gaps.max()) if len(gaps) > 1 else 366)
    first, last = date.fromisoformat(days[0]) - allowed, date.fromisoformat(days[-1]) + allowed
    return [p for p in set(periods.values()) if first <= calendar.first_day(p) and calendar.last_day(p) <= last]
