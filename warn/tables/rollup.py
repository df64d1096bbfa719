"""Rolling days, weeks and months up to a job's longer periods."""

from collections import Counter
from collections.abc import Collection, Mapping
from datetime import date, timedelta

import numpy as np
import pandas as pd

from warn.core.periods import Calendar, year_of
from warn.tables.vocabulary import is_count, is_rain


def roll_up(daily: pd.DataFrame, calendar: Calendar) -> pd.DataFrame:
    """A batch's table from `location`, `day` (dates or ISO text, unique together) and a column per variable.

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
    """The longer period of each week or month, and the number of those in each. A week goes with most of its days."""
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
    """Join each period's parts. Where `coverage` allows gaps, rain is scaled up to the whole period; counts never are.

    Where an absent row means no case, `covered` lists the periods that the table covers in full.
    """
    longer = table["time_period"].map(periods).astype("category")
    groups = table.drop(columns=["location", "time_period"]).astype(float).groupby([table["location"], longer])
    known, totals = groups.count(), groups.sum()
    labels = known.index.get_level_values("time_period")
    size = np.asarray(labels.map(sizes), dtype=float)
    for name in totals.columns:
        share = known[name] / size
        if is_count(name) or name in summed:
            complete = share >= 1 if covered is None else labels.isin(covered) & (known[name] == groups.size())
            totals[name] = totals[name].where(complete)
        else:
            totals[name] = totals[name] / (share if is_rain(name) else known[name])
            totals[name] = totals[name].where(share >= (0 if name == "population" else coverage))
    return totals.reset_index()
