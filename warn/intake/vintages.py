"""How the newest periods stood after earlier pulls. `warn.core.late_reports` learns from this how late reports are."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime, time
from itertools import groupby, pairwise
from statistics import median
from typing import NamedTuple

import numpy as np

from warn.base.arrays import Floats, Ints
from warn.core.panel import VINTAGE_DEPTH, VINTAGE_PERIODS, Panel, Vintage, origin_column
from warn.store.observations import Pull, Revision

_MOST_AHEAD = 2
"""A value further than this after the origin is probably misdated, and does not make its period the newest."""
_LONGEST_LAG = 3
"""In periods. A pull that comes later than this after its origin read an old export."""
_SHORTEST_STAY = 0.1
"""In periods. If the next origin came sooner than this, someone was loading old exports one after another."""


class _Snapshot(NamedTuple):
    origin: int
    vintage: Vintage

    @property
    def lag(self) -> float:
        """The time from the end of the origin to the pull, in periods."""
        return self.vintage.lag + self.vintage.newest - self.origin


def replay_vintages(
    panel: Panel, revisions: Iterable[tuple[Pull, Revision]], rows: Mapping[int, Ints]
) -> tuple[Vintage, ...]:
    """Rebuild the vintages from the stored revisions.

    Two pulls are kept for each origin: the first, and the one that came at about the same time in its period as the
    latest pull. So a source that changes every hour takes no more memory than one that changes twice in a period.
    """
    periods = set(panel.periods)
    finished = [(pull, found) for pull, found in revisions if not found.so_far and found.period in periods]
    if not finished or not (present := _snapshot(panel, panel.values, finished[-1][0].at)):
        return ()

    def distance(snapshot: _Snapshot) -> float:
        return round(abs((snapshot.lag - present.lag + 0.5) % 1 - 0.5), 2)

    first: dict[int, _Snapshot] = {}
    nearest: dict[int, _Snapshot] = {}
    for snapshot in _earlier_snapshots(panel, finished, rows):
        if first.setdefault(snapshot.origin, snapshot) is not snapshot and snapshot.origin != present.origin:
            nearest[snapshot.origin] = min(snapshot, nearest.get(snapshot.origin, snapshot), key=distance)
    kept = [*sorted([*first.values(), *nearest.values()], key=lambda snapshot: snapshot.origin), present]
    return _with_likely_lags(kept)


def _with_likely_lags(snapshots: list[_Snapshot]) -> tuple[Vintage, ...]:
    """The time of a pull does not show when an old export was made, so such an export is given the usual lag."""
    began = {snapshot.origin: snapshot.origin + snapshot.lag for snapshot in reversed(snapshots)}
    hurried = {origin for origin, later in pairwise(sorted(began)) if began[later] - began[origin] < _SHORTEST_STAY}
    is_old = [snapshot.lag > _LONGEST_LAG or snapshot.origin in hurried for snapshot in snapshots]
    usual = median([snapshot.lag for snapshot, old in zip(snapshots, is_old, strict=True) if not old] or [0])
    return tuple(
        replace(vintage, lag=usual + origin - vintage.newest) if old else vintage
        for (origin, vintage), old in zip(snapshots, is_old, strict=True)
    )


def _earlier_snapshots(
    panel: Panel, revisions: list[tuple[Pull, Revision]], rows: Mapping[int, Ints]
) -> Iterator[_Snapshot]:
    columns = {period: column for column, period in enumerate(panel.periods)}
    known, end = np.full(panel.values.shape, np.nan, order="F"), 0
    for pull, group in groupby(revisions, key=lambda pair: pair[0]):
        if pull == revisions[-1][0]:
            return
        for _, revision in group:
            placed, column = rows[pull.source][revision.rows], columns[revision.period]
            known[placed[placed >= 0], column] = revision.values[placed >= 0]
            end = max(end, column + 1)
        if end >= len(columns) - VINTAGE_PERIODS and (snapshot := _snapshot(panel, known[:, :end], pull.at)):
            yield snapshot


def _snapshot(panel: Panel, values: Floats, at: float) -> _Snapshot | None:
    origin = origin_column(values)
    if origin is None:
        return None
    newest = origin + int(np.flatnonzero(~np.isnan(values[:, origin : origin + _MOST_AHEAD + 1]).all(axis=0))[-1])
    ended = datetime.combine(panel.calendar.last_day(panel.periods[newest]), time.max, UTC)
    lag = (at - ended.timestamp()) / (365.25 * 86_400) * panel.calendar.per_year
    columns = newest - np.arange(VINTAGE_DEPTH)
    return _Snapshot(origin, Vintage(newest, np.where(columns >= 0, values[:, columns.clip(0)], np.nan), lag))
