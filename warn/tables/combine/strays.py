"""Finds the periods that are so far from the others, or from today, that they must be mistyped."""

from datetime import timedelta

import numpy as np
import pandas as pd

from warn.base.arrays import Bools
from warn.core.batch import EVERY, Request
from warn.core.periods import year_of
from warn.errors import InputError
from warn.tables.cells.dates import unit_of
from warn.tables.cells.grid import blanked, coded
from warn.tables.cells.time_units import first_day
from warn.tables.faults import Fault, note_lost_rows
from warn.tables.limits import MAX_GAP_YEARS
from warn.tables.tidy import in_periods, periods_in

_FAR_AHEAD = timedelta(366)


def without_strays(table: pd.DataFrame, faults: list[Fault], request: Request) -> pd.DataFrame:
    """Blank the periods whose year must be mistyped. Leave out the empty rows of a form made for years ahead."""
    periods = list(filter(None, periods_in(table)))
    if len(set(map(unit_of, periods))) > 1:
        row = table.index[in_periods(table, lambda label: unit_of(label) != unit_of(periods[0]))][0]
        raise InputError(f"row {row}: it mixes weeks and months; keep to one of them")
    if request.target not in table or EVERY in periods:
        return table
    future = {label for label in periods if first_day(label, request.calendar) > request.today + _FAR_AHEAD}
    ahead = in_periods(table, future.__contains__)
    unused = ahead & ~(table[request.target] > 0).to_numpy()
    if unused.all():
        raise InputError("all its periods are over a year from now; correct them, or this computer's clock")
    years = np.unique([year_of(label) for label in periods if label not in future])
    last_early = years[:-1][np.diff(years) > MAX_GAP_YEARS].max(initial=0)
    early = in_periods(table, lambda label: year_of(label) <= last_early)
    table = _blanked(table, ahead & ~unused, "is over a year from now, yet has cases", faults)
    table = _blanked(table, early, f"is over {MAX_GAP_YEARS} years before the next data", faults)
    return table[~unused] if unused.any() else table


def _blanked(table: pd.DataFrame, rows: Bools, problem: str, faults: list[Fault]) -> pd.DataFrame:
    if not rows.any():
        return table
    times = coded(table, "time_period")
    text = f"{times[int(rows.argmax())]} {problem}; correct its year"
    note_lost_rows(faults, Fault.in_rows(f"a period {problem}", table.index[rows], text), rows)
    return table.assign(time_period=blanked(times, rows))
