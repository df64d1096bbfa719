"""Handles rows whose district or period is not known, and rows that a cut file has lost.

Such a row is left out. The values that it may belong to are marked, so that they are not taken for zeros or totals.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from warn.base.arrays import Bools, Ints
from warn.core.batch import EVERY, Request
from warn.tables.cells.grid import coded, matching, present, relabel
from warn.tables.cells.time_units import job_period
from warn.tables.faults import bounds_in, made_unreadable
from warn.tables.settings import TableSettings
from warn.tables.tidy import KEYS, TidyTable, cell_ids, lacks_key, stack, variables_of


def without_lost_rows(reading: TidyTable, settings: TableSettings) -> TidyTable:
    """Replace each row that lacks a key with an UNREADABLE row in each district and period that may be its own."""
    lost = lacks_key(reading.table)
    if not lost.any() or lost.all():
        return replace(reading, table=reading.table[~lost]) if lost.any() else reading
    known, keys = reading.table[~lost], _with_neighbours(reading.table, lost)
    if settings.layout == "line-list":
        # Any day may have any number of rows, so only the row's position in the list tells where it belongs.
        cells = [(place, day) for place, *days in keys.to_numpy().tolist() if place for day in days]
    else:
        cells = _short_of_rows(known, keys)
    marks = pd.DataFrame(cells, columns=KEYS).drop_duplicates().astype({key: known[key].dtype for key in KEYS})
    marks = _unreadable(marks.assign(**dict.fromkeys(variables_of(known), 0.0)), np.ones(len(marks), dtype=bool))
    scopes = {(str(place), EVERY) for place in keys["location"] if place}
    scopes |= {(EVERY, period) for period in keys.loc[keys["location"] == "", ["above", "below"]].to_numpy().ravel()}
    table = stack([known, marks.set_axis([0] * len(marks))]) if cells else known
    return replace(reading, table=table, lost=reading.lost | scopes)


def _with_neighbours(table: pd.DataFrame, lost: Bools) -> pd.DataFrame:
    """Each lost row's district, and the periods above and below it. Both are its own period, if that is known."""
    order = np.argsort(table.index, kind="stable")
    times = table["time_period"].iloc[order].astype(str).where(lambda period: period != "")
    keys = table[["location"]].iloc[order].astype(str)
    keys = keys.assign(above=times.ffill().bfill().to_numpy(), below=times.bfill().ffill().to_numpy())
    return keys[lost[order]].drop_duplicates()


def _short_of_rows(known: pd.DataFrame, keys: pd.DataFrame) -> list[tuple[str, str]]:
    """The districts and periods that fit a lost row's keys, and have fewer rows than the district has elsewhere."""
    places, periods = (np.array(known[key].cat.categories, dtype=str) for key in KEYS)
    counts: Ints = np.bincount(cell_ids(known), minlength=len(places) * len(periods)).reshape(len(places), -1)
    short = (counts < counts.max(axis=1, keepdims=True)) & counts.any(axis=0)
    marked = np.zeros_like(short)
    for place, above, below in keys.to_numpy().tolist():
        own = places == place if place else places != ""
        near = (above <= periods) & (periods <= below)
        fitting = near if not place or short[np.ix_(own, near)].any() else periods != ""
        marked[np.ix_(own, fitting)] = True
    return [(str(places[place]), str(periods[period])) for place, period in np.argwhere(marked & short)]


def _unreadable(table: pd.DataFrame, rows: Bools) -> pd.DataFrame:
    for name in variables_of(table):
        if name not in bounds_in(table).values():
            table = made_unreadable(table, name, rows)
    return table


def without_lost_end(reading: TidyTable, settings: TableSettings, request: Request) -> TidyTable:
    """Mark a file that may be cut short. If its rows are added up, its newest counts may lack parts."""
    table, times = reading.table, coded(reading.table, "time_period")
    if settings.adds_rows(rolled_up=reading.unit != request.calendar.frequency):
        periods = relabel(times, lambda label: label and job_period(label, request.calendar))
        newest = matching(periods, {max(present(periods)), periods[int(table.index.argmax())]}.__contains__)
        table = _unreadable(table, newest)
    return replace(reading, table=table, lost=reading.lost | {(EVERY, EVERY)})
