"""Decides whether dates stand for days, weeks, months or years, and whether a job can use that unit."""

from collections.abc import Collection
from datetime import date, timedelta

import numpy as np

from warn.core.batch import EVERY
from warn.core.periods import Calendar
from warn.errors import InputError
from warn.tables.cells.dates import UNITS, TimeUnit, unit_of
from warn.tables.settings import FILE_NAME

_MOST = 0.8


def calendar_of(unit: TimeUnit, calendar: Calendar) -> Calendar:
    assert unit != "daily"
    return Calendar(unit, calendar.week_start)


def first_day(label: str, calendar: Calendar) -> date:
    unit = unit_of(label)
    return date.fromisoformat(label) if unit == "daily" else calendar_of(unit, calendar).first_day(label)


def last_day(label: str, calendar: Calendar) -> date:
    unit = unit_of(label)
    return date.fromisoformat(label) if unit == "daily" else calendar_of(unit, calendar).last_day(label)


def job_period(label: str, calendar: Calendar) -> str:
    """The job's period that holds a day, a week or a month. A label that is not shorter than that stays as it is."""
    if label == EVERY or UNITS.index(unit_of(label)) >= UNITS.index(calendar.frequency):
        return label
    return calendar.containing(first_day(label, calendar) + timedelta(3 if unit_of(label) == "weekly" else 0))


def step_of(labels: Collection[str], calendar: Calendar) -> TimeUnit:
    """The unit that these dates stand for, told from how far apart they are."""
    days = np.array(sorted(labels), dtype="datetime64[D]")
    gaps = np.diff(days).astype(int)
    if not len(gaps):
        return calendar.frequency
    if np.mean(gaps >= 365) >= _MOST:
        return "yearly"
    months = days.astype("datetime64[M]")
    # Monthly dates stay on the same day of the month, or on its last day. Dates four weeks apart do not.
    at_end = (days + np.timedelta64(1, "D")).astype("datetime64[M]") != months
    same_day = max(np.bincount((days - months).astype(int)).max(), at_end.sum()) >= _MOST * len(days)
    if same_day and np.mean(gaps >= 28) >= _MOST:
        if len(gaps) > 2 and gaps.min() > 80:
            raise InputError("its dates are a quarter or more apart; give monthly, weekly, daily or yearly values")
        return "monthly"
    if np.mean(gaps % 7 == 0) >= _MOST or np.mean((gaps >= 5) & (gaps <= 9)) >= _MOST:
        return "weekly"
    return "monthly" if len(np.unique(months)) == len(days) > 2 else "daily"


def check_unit(unit: TimeUnit, calendar: Calendar, has_cases: bool) -> None:
    """Refuse periods that are longer than the job's. Yearly values are allowed if they are not cases."""
    if UNITS.index(unit) > UNITS.index(calendar.frequency) and (has_cases or unit != "yearly"):
        fix = f'if they really are, set frequency = "{unit}"'
        if unit == "monthly":
            fix += f'. If they are weeks, set columns.week to their heading, or to "{FILE_NAME}" for file names'
        raise InputError(f"its periods are {unit}, and the job is {calendar.frequency}; {fix}")
