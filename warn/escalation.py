"""The escalation rule: what has changed since readers were last told. Pure: no clock, database or network."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from warn.changes import Change
from warn.forecasting import Forecast
from warn.panel import Ints, Panel, last_reported
from warn.risk.scale import NO_CLASS, Scale

REVISION_WINDOW = 3
"""Periods before the last forecast's origin in which late and revised reports are still examined."""
_ANNOUNCEMENTS_KEPT = 24  # periods; far enough back to survive an origin that moves backward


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
    """By location and period: the reports in the revision window, as they were examined."""
    announced: frozenset[tuple[str, str, int]] = frozenset()
    """The location, period and rank of each observed escalation that has not been taken back."""
    warnings: tuple[Warned, ...] = ()

    @property
    def newest(self) -> str:
        """The latest period examined, which is past the origin when a district reports ahead."""
        return max([self.origin, *(period for found in self.reports.values() for period in found)])


@dataclass(frozen=True)
class Review:
    changes: tuple[Change, ...]
    """What is new."""
    standing: tuple[Change, ...]
    """Forecast rises that a standing warning holds back."""
    situation: tuple[Change, ...]
    """For a new reader: the moves at the origin or after, and every forecast rise, announced before or not."""
    ledger: Ledger


def review(
    forecast: Forecast, panel: Panel, scale: Scale, ledger: Ledger | None, *, new_thresholds: bool = False
) -> Review:
    """Compare a forecast and the finished periods with the last review's ledger; None on a first run.

    `panel` and its `scale` may run past the forecast's origin.
    """
    origin, calendar = forecast.origin, panel.calendar
    observed = scale.classify(panel.values)
    window_start = calendar.shift(origin, -REVISION_WINDOW)
    examine_from = min(calendar.shift(ledger.origin, -REVISION_WINDOW), origin) if ledger else origin
    reports = _reports(panel, observed, min(window_start, examine_from))
    if ledger is None:
        # Reports from ahead of the origin stay out of the ledger too, so that the next run examines them.
        reports = {location: _between(found, last=origin) for location, found in reports.items()}
        ledger = Ledger(origin)

    announced: dict[str, set[tuple[str, int]]] = {location: set() for location in reports}
    for location, period, rank in ledger.announced:
        announced.setdefault(location, set()).add((period, rank))
    changes: list[Change] = []
    moves: list[Change] = []
    for location, found in reports.items():
        district = _District(location, scale.classes, announced[location], new_thresholds)
        changes += district.examine(_between(found, first=examine_from), ledger.reports.get(location, {}))
        moves += [
            district.move(period, report.previous_rank, report.rank)
            for period, report in _between(found, first=origin).items()
            if report.rose or report.fell
        ]

    warnings = _still_standing(ledger.warnings, origin, panel, observed)
    rises, standing = [], []
    for rise, warned in _forecast_rises(forecast, panel, observed):
        earlier = warnings.setdefault(rise.location, [])
        if any(other.rank >= warned.rank and other.period <= warned.period for other in earlier):
            standing.append(rise)
        else:
            rises.append(rise)
            earlier.append(warned)

    oldest = calendar.shift(origin, -_ANNOUNCEMENTS_KEPT)
    next_ledger = Ledger(
        origin,
        {location: _between(found, first=window_start) for location, found in reports.items()},
        frozenset((place, *entry) for place, entries in announced.items() for entry in entries if entry[0] >= oldest),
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

    def move(self, period: str, before: int, after: int) -> Change:
        return Change(
            "observed" if after > before else "fall", self.location, period, self._name(before), self._name(after)
        )

    def _is_revised(self, now: Report | None, before: Report | None) -> bool:
        """New thresholds re-grade old periods, but only new or revised data makes them news."""
        if now is None or before is None or not self.new_thresholds:
            return True
        return (now.value, now.previous_value) != (before.value, before.previous_value)

    def _take_back(self, period: str, now: Report | None, before: Report) -> int:
        """Forget the period's escalations that no longer hold, and return the highest of them."""
        holds_up_to = NO_CLASS if now is None or (before.rose and not now.rose) else now.rank
        gone = {(when, rank) for when, rank in self.announced if when == period and rank > holds_up_to}
        self.announced.difference_update(gone)
        return max((rank for _, rank in gone), default=NO_CLASS)

    def _correction(self, period: str, announced: int, now: Report | None) -> Change:
        return Change("correction", self.location, period, self._name(announced), self._name(now.rank) if now else None)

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
        if move.before == move.after or any((c.kind, c.after) == (move.kind, move.after) for c in found):
            return []
        return self._announce(period, told.rank, rank) if rank > told.rank else [move]

    def _name(self, rank: int) -> str:
        # A rank from the ledger may be past the end, when the job now has fewer classes.
        return self.classes[min(rank, len(self.classes) - 1)]


def _between(reports: dict[str, Report], first: str = "0", last: str = "9") -> dict[str, Report]:
    return {period: report for period, report in reports.items() if first <= period <= last}


def _last_graded(observed: Ints) -> Ints:
    return last_reported(np.where(observed == NO_CLASS, np.nan, 0.0))


def _reports(panel: Panel, observed: Ints, first: str) -> dict[str, dict[str, Report]]:
    start = int(np.searchsorted(panel.periods, first))
    last = _last_graded(observed)
    reports: dict[str, dict[str, Report]] = {location: {} for location in panel.locations}
    for row, offset in np.argwhere(observed[:, start:] != NO_CLASS).tolist():
        column = start + offset
        previous = last[row, column - 1] if column else -1
        reports[panel.locations[row]][panel.periods[column]] = Report(
            float(panel.values[row, column]),
            int(observed[row, column]),
            float(panel.values[row, previous]) if previous >= 0 else None,
            int(observed[row, previous]) if previous >= 0 else NO_CLASS,
        )
    return reports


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
