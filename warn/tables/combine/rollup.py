"""Rolls days, weeks and months up to a job's longer periods."""

from collections import Counter
from collections.abc import Collection, Mapping
from datetime import date, timedelta

import numpy as np
import pandas as pd

from warn.core.batch import EVERY, PARTS, Request
from warn.core.periods import Calendar, year_of
from warn.core.variables import VariableKind, is_count, kind_of
from warn.errors import InputError
from warn.tables.cells.dates import unit_of
from warn.tables.cells.grid import labels
from warn.tables.cells.time_units import calendar_of
from warn.tables.faults import at_least, bounds_in
from warn.tables.settings import TableSettings
from warn.tables.tidy import periods_in, variables_of

_ORDINARY_SILENCE = 2


def roll_up(daily: pd.DataFrame, calendar: Calendar) -> pd.DataFrame:
    """Make a batch's table from daily values. `daily` has `location`, `day` and a column for each variable.

    Rain and counts are summed and the rest averaged. A value is NaN unless every day of its period has one.
    """
    codes, days = pd.factorize(daily["day"])
    labels = pd.Categorical.from_codes(codes, pd.DatetimeIndex(days).strftime("%Y-%m-%d"))
    table = daily.drop(columns="day").assign(time_period=labels)
    return gather(table, *periods_of_days(labels.categories, calendar))


def periods_of_days(days: Collection[str], calendar: Calendar) -> tuple[dict[str, str], dict[str, int]]:
    """The period of each day, and the number of days in each of those periods."""
    periods = {day: calendar.containing(date.fromisoformat(day)) for day in days}
    return periods, {p: (calendar.last_day(p) - calendar.first_day(p)).days + 1 for p in set(periods.values())}


def periods_of_parts(
    parts: Collection[str], own: Calendar, calendar: Calendar
) -> tuple[dict[str, str], dict[str, int]]:
    """The longer period of each week or month, and how many parts each has. A week goes where most of its days are."""
    own = own.including(parts)
    periods = {}
    for year in set(map(year_of, parts)):
        for part in own.span(own.label(year), own.label(year, own.periods_in(year))):
            # A week 53 stays in its year even where the calendar has none.
            periods[part] = calendar.containing(min(own.first_day(part) + timedelta(3), date(year, 12, 31)))
    return periods, Counter(periods.values())


def gather(
    table: pd.DataFrame,
    periods: Mapping[str, str],
    sizes: Mapping[str, int],
    summed: Collection[str] = (),
    coverage: float = 1,
    covered: Collection[str] | None = None,
) -> pd.DataFrame:
    """Combine the parts of each period. If `coverage` allows gaps, rain is scaled up, but counts never are.

    Where an absent row means no case, `covered` lists the periods that the table covers in full.
    """
    longer = table["time_period"].map(periods).astype("category")
    groups = table.drop(columns=["location", "time_period"]).astype(float).groupby([table["location"], longer])
    known, totals = groups.count(), groups.sum()
    labels = known.index.get_level_values("time_period")
    size = np.asarray(labels.map(sizes), dtype=float)
    for name in totals.columns:
        share, kind = known[name] / size, kind_of(name, summed)
        if kind.is_added:
            complete = share >= 1 if covered is None else labels.isin(covered) & (known[name] == groups.size())
            totals[name] = totals[name].where(complete)
        else:
            totals[name] = totals[name] / (share if kind is VariableKind.RAIN else known[name])
            totals[name] = totals[name].where(share >= (0 if kind is VariableKind.POPULATION else coverage))
    return totals.reset_index()


def retime(table: pd.DataFrame, settings: TableSettings, request: Request) -> tuple[pd.DataFrame, list[str]]:
    calendar, parts = request.calendar, sorted(periods_in(table))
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
    if target in table and kind_of(target, summed) is VariableKind.UNSTATED:
        raise InputError(
            f"its {unit} values of {target} could be added or averaged to give {calendar.frequency} ones; set "
            f'summed = ["{target}"], or to average them call the variable mean_{target}'
        )
    if settings.cumulative and target in table:
        if settings.cumulative is True and calendar.frequency == "weekly":
            raise InputError(
                "a week can cross New Year, so daily year-to-date totals cannot give weeks; export them by week"
            )
        table = _last_totals_only(table, periods, target)
    sparse = listed or settings.absent_is_zero
    rolled = gather(table, periods, sizes, summed, settings.coverage, covered if sparse else None)
    blank = rolled[variables_of(rolled)].drop(columns=[*bounds_in(rolled).values(), PARTS], errors="ignore").isna()
    if blank.all(axis=None):
        fix = 'set absent = "zero" if days with no case are left out, or a lower coverage for weather'
        raise InputError(f"its {unit} values do not fill one {calendar.frequency} period; wait for more, or {fix}")
    notes = [f"Rolled {unit} values up to {calendar.frequency} ones."]
    for name, count in blank.sum()[blank.any()].items():
        hint = "" if is_count(str(name)) else "; a lower coverage would allow some gaps"
        notes.append(f"Incomplete periods leave {name} missing in {count:,} of {len(blank):,} rows{hint}.")
    # An export that starts or ends inside a period must not blank the value that an earlier export gave.
    at_edge = rolled["time_period"].isin([p for p in (periods[parts[0]], periods[parts[-1]]) if p not in covered])
    rolled = rolled[~(at_edge & blank.all(axis=1))]
    return rolled.assign(time_period=labels(rolled["time_period"])), notes


def _last_totals_only(table: pd.DataFrame, periods: Mapping[str, str], target: str) -> pd.DataFrame:
    """A longer period's running total is that of its last part. The other parts become 0, so that the sum gives it."""
    last_parts = set({period: part for part, period in sorted(periods.items())}.values())
    earlier = ~table["time_period"].isin(last_parts)
    return table.assign(**{name: table[name].mask(earlier, 0) for name in (target, at_least(target)) if name in table})


def _covered_by_days(days: list[str], periods: dict[str, str], calendar: Calendar) -> list[str]:
    """The periods that a list of days covers in full.

    The first or last period is not covered if its silence at the edge is much longer than any other gap in the list.
    """
    gaps = np.diff(np.array(days, dtype="datetime64[D]")).astype(int)
    allowed = timedelta(_ORDINARY_SILENCE * int(gaps.max()) if len(gaps) > 1 else 366)
    first, last = date.fromisoformat(days[0]) - allowed, date.fromisoformat(days[-1]) + allowed
    return [p for p in set(periods.values()) if first <= calendar.first_day(p) and calendar.last_day(p) <= last]
