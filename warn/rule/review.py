"""The escalation rule: what has changed since readers were last told. Pure: no clock, database or network."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from warn.base.arrays import Ints
from warn.core.panel import Panel, last_reported
from warn.core.risk.scale import NO_CLASS, Scale
from warn.forecasting import Forecast
from warn.rule.changes import Change

REVISION_WINDOW = 3
"""Periods before the last forecast's origin in which late and revised reports are still examined."""
CORRECTION_WINDOW = 24
"""Periods before the origin in which a revision still takes back what was announced."""


class Report(NamedTuple):
    """One district's value in one period, beside its previous report. Ranks count classes from 0."""

    value: float
    rank: int
    previous_value: float | None
    previous_rank: int

    @property
    def rose(self) -> bool:
        return NO_CLASS < self.previous_rank < self.rank

    @property
    def fell(self) -> bool:
        return self.rank < self.previous_rank

    def same_values(self, other: "Report") -> bool:
        return (self.value, self.previous_value) == (other.value, other.previous_value)


class Warned(NamedTuple):
    location: str
    period: str
    rank: int
    since: str
    """The district's latest reported period when the warning went out."""


@dataclass(frozen=True)
class Ledger:
    """What one review hands to the next."""

    origin: str
    reports: dict[str, dict[str, Report]] = field(default_factory=dict)
    """By location and period, as they were examined: each district's latest report, those in the revision window, and
    those that were announced."""
    announced: frozenset[tuple[str, str, int]] = frozenset()
    """The location, period and rank of each observed escalation that has not been taken back."""
    warnings: tuple[Warned, ...] = ()

    @property
    def newest(self) -> str:
        """The latest period examined, which is past the origin when a district reports ahead."""
        return max([self.origin, *(period for found in self.reports.values() for period in found)])

    def renumbered(self, ranks: Sequence[int]) -> "Ledger":
        """For a job whose list of classes has changed. `ranks` gives each old class's place in the new list."""
        new = {NO_CLASS: NO_CLASS, **dict(enumerate(ranks))}
        reports = {
            location: {p: r._replace(rank=new[r.rank], previous_rank=new[r.previous_rank]) for p, r in found.items()}
            for location, found in self.reports.items()
        }
        announced = frozenset((location, period, new[rank]) for location, period, rank in self.announced)
        return Ledger(self.origin, reports, announced, tuple(w._replace(rank=new[w.rank]) for w in self.warnings))


@dataclass(frozen=True)
class Review:
    changes: tuple[Change, ...]
    """What is new."""
    standing: tuple[Change, ...]
    """Forecast rises that a standing warning holds back."""
    situation: tuple[Change, ...]
    """The moves at the origin or after, and every forecast rise, announced before or not."""
    ledger: Ledger

    @property
    def for_newcomers(self) -> tuple[Change, ...]:
        return tuple(dict.fromkeys((*self.changes, *self.situation)))


def review(
    forecast: Forecast, panel: Panel, scale: Scale, ledger: Ledger | None, *, new_thresholds: bool = False
) -> Review:
    """Compare a forecast and the finished periods with the last review's ledger; None on a first run.

    `panel` and its `scale` may run past the forecast's origin.
    """
    origin, calendar = forecast.origin, panel.calendar
    observed = scale.classify(panel.values)
    # A first run leaves reports from ahead of the origin out of the ledger too, so that the next run examines them.
    grid = _Reports(panel, observed if ledger else observed[:, : len(forecast.panel.periods)])
    window_start, oldest = (calendar.shift(origin, -periods) for periods in (REVISION_WINDOW, CORRECTION_WINDOW))
    examine_from = min(calendar.shift(ledger.origin, -REVISION_WINDOW), origin) if ledger else origin
    ledger = ledger or Ledger(origin)

    announced: dict[str, set[tuple[str, int]]] = {location: set() for location in panel.locations}
    for location, period, rank in ledger.announced:
        if period >= oldest and location in announced:
            announced[location].add((period, rank))
    changes: list[Change] = []
    moves: list[Change] = []
    reports = {}
    for row, location in enumerate(panel.locations):
        district = _District(location, scale.classes, announced[location], new_thresholds)
        earlier, recent = ledger.reports.get(location, {}), grid.since(row, min(window_start, examine_from))
        older = {period: grid.at(row, period) for period, _ in district.announced if period < examine_from}
        changes += district.correct(older, earlier)
        missed = grid.lasting_rise(row, after=max(earlier), before=examine_from) if earlier else {}
        changes += district.examine(missed | _since(recent, examine_from), _since(earlier, examine_from))
        moves += [
            district.move(p, r.previous_rank, r.rank) for p, r in _since(recent, origin).items() if r.rose or r.fell
        ]
        kept = {
            period: recent.get(period) or older.get(period) or missed.get(period) for period, _ in district.announced
        }
        reports[location] = {p: r for p, r in kept.items() if r} | grid.latest(row) | _since(recent, window_start)

    warnings = _still_standing(ledger.warnings, origin, panel, observed)
    rises, standing = [], []
    for rise, warned in _forecast_rises(forecast, panel, observed):
        held = warnings.setdefault(rise.location, [])
        if any(other.rank >= warned.rank and other.period <= warned.period for other in held):
            standing.append(rise)
        else:
            rises.append(rise)
            held.append(warned)

    next_ledger = Ledger(
        origin,
        reports,
        frozenset((location, *entry) for location, entries in announced.items() for entry in entries),
        tuple(warned for found in warnings.values() for warned in found),
    )
    return Review((*changes, *rises), tuple(standing), (*moves, *rises, *standing), next_ledger)


@dataclass(frozen=True)
class _District:
    """The observed half of the rule, for one district."""

    location: str
    classes: tuple[str, ...]
    announced: set[tuple[str, int]]
    new_thresholds: bool

    def examine(self, reports: dict[str, Report], earlier: dict[str, Report]) -> list[Change]:
        changes = []
        for period in sorted(reports.keys() | earlier.keys()):
            now, before = reports.get(period), earlier.get(period)
            if now == before:
                continue
            taken_back = self._take_back(period, now, before) if before else NO_CLASS
            if not self._is_revised(now, before):
                continue
            if taken_back != NO_CLASS:
                changes.append(self._correction(period, taken_back, now))
            elif before and now and before.fell and not now.fell and not now.rose and now.rank > before.rank:
                changes.append(self._correction(period, before.rank, now))  # the all-clear was wrong
            if now and now.rose:
                changes += self._announce(period, now.previous_rank, now.rank)
            elif now and now.fell and not (before and before.fell and before.rank == now.rank):
                changes.append(self.move(period, now.previous_rank, now.rank))
        return changes + self._regraded(reports, earlier, changes)

    def correct(self, reports: dict[str, Report | None], earlier: dict[str, Report]) -> list[Change]:
        """Before the revision window, a revised value can take back what was announced, and no more."""
        changes = []
        for period, now in sorted(reports.items()):
            if (before := earlier.get(period)) and (now is None or not now.same_values(before)):
                taken_back = self._take_back(period, now, before)
                changes += [self._correction(period, taken_back, now)] if taken_back != NO_CLASS else []
        return changes

    def move(self, period: str, before: int, after: int) -> Change:
        return Change(
            "observed" if after > before else "fall", self.location, period, self.classes[before], self.classes[after]
        )

    def _is_revised(self, now: Report | None, before: Report | None) -> bool:
        """New thresholds re-grade old periods, but only new or revised data makes them news."""
        if now is None or before is None or not self.new_thresholds:
            return True
        return not now.same_values(before)

    def _take_back(self, period: str, now: Report | None, before: Report) -> int:
        """Forget the period's escalations that no longer hold, and return the highest of them."""
        holds_up_to = NO_CLASS if now is None or (before.rose and not now.rose) else now.rank
        gone = {(when, rank) for when, rank in self.announced if when == period and rank > holds_up_to}
        self.announced.difference_update(gone)
        return max((rank for _, rank in gone), default=NO_CLASS)

    def _correction(self, period: str, announced: int, now: Report | None) -> Change:
        return Change(
            "correction", self.location, period, self.classes[announced], self.classes[now.rank] if now else None
        )

    def _announce(self, period: str, before: int, after: int) -> list[Change]:
        if (period, after) in self.announced:
            return []
        self.announced.add((period, after))
        return [self.move(period, before, after)]

    def _regraded(self, reports: dict[str, Report], earlier: dict[str, Report], found: list[Change]) -> list[Change]:
        """New thresholds or a revised population can move a district with no step between its periods."""
        if not earlier or (told_period := max(earlier)) not in reports:
            return []
        told, same, period = earlier[told_period], reports[told_period], max(reports)
        rank = reports[period].rank
        if same.value != told.value or same.rank == told.rank or rank == told.rank:
            return []
        move = self.move(period, told.rank, rank)
        if any((c.kind, c.after) == (move.kind, move.after) for c in found):
            return []
        return self._announce(period, told.rank, rank) if rank > told.rank else [move]


class _Reports:
    """The panel's cells that have a class, as reports."""

    def __init__(self, panel: Panel, observed: Ints) -> None:
        self._periods, self._values, self._observed = panel.periods[: observed.shape[1]], panel.values, observed
        self._last = _last_graded(observed)

    def since(self, row: int, first: str) -> dict[str, Report]:
        columns = range(bisect_left(self._periods, first), len(self._periods))
        return {self._periods[c]: self._report(row, c) for c in columns if self._observed[row, c] != NO_CLASS}

    def at(self, row: int, period: str) -> Report | None:
        column = bisect_left(self._periods, period)
        found = self._periods[column : column + 1] == (period,) and self._observed[row, column] != NO_CLASS
        return self._report(row, column) if found else None

    def latest(self, row: int) -> dict[str, Report]:
        column = self._last[row, -1]
        return {self._periods[column]: self._report(row, column)} if column >= 0 else {}

    def lasting_rise(self, row: int, after: str, before: str) -> dict[str, Report]:
        """Of a backlog from before the revision window, the rise to the class that the district is still in."""
        if after >= before:
            return {}
        reports = [(period, report) for period, report in self.since(row, after).items() if period > after]
        moves = [(period, report) for period, report in reports if report.rose or report.fell]
        return {period: report for period, report in moves[-1:] if report.rose and period < before}

    def _report(self, row: int, column: int) -> Report:
        previous = self._last[row, column - 1] if column else -1
        return Report(
            float(self._values[row, column]),
            int(self._observed[row, column]),
            float(self._values[row, previous]) if previous >= 0 else None,
            int(self._observed[row, previous]) if previous >= 0 else NO_CLASS,
        )


def _since(reports: dict[str, Report], first: str) -> dict[str, Report]:
    return {period: report for period, report in reports.items() if period >= first}


def _last_graded(observed: Ints) -> Ints:
    return last_reported(np.where(observed == NO_CLASS, np.nan, 0.0))


def _still_standing(warnings: tuple[Warned, ...], origin: str, panel: Panel, observed: Ints) -> dict[str, list[Warned]]:
    """A warning stands until its class is observed, or the origin passes its period."""
    rows = {location: row for row, location in enumerate(panel.locations)}
    columns = {period: column for column, period in enumerate(panel.periods)}
    standing: dict[str, list[Warned]] = {}
    for warned in warnings:
        if warned.period >= origin and warned.location in rows and warned.since in columns:
            since = observed[rows[warned.location], columns[warned.since] :]
            if since.max() < warned.rank:
                standing.setdefault(warned.location, []).append(warned)
    return standing


def _forecast_rises(forecast: Forecast, panel: Panel, observed: Ints) -> Iterator[tuple[Change, Warned]]:
    latest = _last_graded(observed)[:, -1]
    latest_rank = np.where(latest >= 0, observed[np.arange(len(latest)), latest], NO_CLASS)
    # A district that reports ahead already knows the outcome of the first forecast periods.
    unknown = len(forecast.panel.periods) - 1 + np.array(forecast.task.horizons) > latest[:, None]
    ranks = np.where(unknown, forecast.classes, NO_CLASS)
    names = forecast.scale.classes
    for row in np.flatnonzero((latest >= 0) & (ranks.max(axis=1) > latest_rank)):
        step = int(ranks[row].argmax())
        location, period, rank = panel.locations[row], forecast.periods[step], int(ranks[row, step])
        probability = round(float(forecast.reached[row, step, rank]), 6)
        yield (
            Change("forecast", location, period, names[latest_rank[row]], names[rank], probability),
            Warned(location, period, rank, panel.periods[latest[row]]),
        )
