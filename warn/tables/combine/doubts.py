"""Turns the faults of a source's tables into the doubts and the unreadable values of its batch."""

from collections import defaultdict

import numpy as np
import pandas as pd

from warn.core.batch import EVERY
from warn.core.doubts import Doubt
from warn.core.periods import Calendar
from warn.tables.cells.time_units import job_period
from warn.tables.faults import at_least
from warn.tables.messages import located
from warn.tables.tidy import TidyTable, variables_of

_MOST_NAMED = 2


def doubts_of(readings: list[TidyTable], calendar: Calendar) -> tuple[Doubt, ...]:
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


def unreadable_values(table: pd.DataFrame) -> dict[str, dict[tuple[str, str], float]]:
    found = {}
    for name in variables_of(table):
        if len(rows := table[np.isinf(table[name].to_numpy())]):
            bounds = rows[at_least(name)].fillna(0).tolist() if at_least(name) in rows else [0.0] * len(rows)
            found[name] = dict(zip(zip(rows["location"], rows["time_period"], strict=True), bounds, strict=True))
    return found
