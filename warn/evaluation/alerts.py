"""The alert rule replayed over a backtest: the warnings that readers would have had, and how they turned out."""

from dataclasses import dataclass

import numpy as np

from warn.base.arrays import Ints
from warn.core.panel import last_reported
from warn.core.risk.scale import NO_CLASS
from warn.evaluation.cells import Truth
from warn.evaluation.scores import share
from warn.forecasting import Forecast
from warn.rule.review import Ledger, Warned, review


@dataclass(frozen=True)
class AlertRecord:
    district_years: float
    observed_alerts: int
    forecast_alerts: int
    alerts_per_district_year: float | None
    came_true: float | None
    """The share of forecast alerts with an outcome whose class was reached while they stood."""
    rises: int
    announced: float | None
    """The share of rises that met a standing warning of that class or a higher one."""
    lead_time: float | None
    """The mean number of periods from that warning's origin to the rise."""


class AlertReplay:
    def __init__(self, truth: Truth) -> None:
        self._truth = truth
        self._rows = {location: row for row, location in enumerate(truth.panel.locations)}
        self._ledger: Ledger | None = None
        self._observed_alerts = 0
        self._issued: dict[Warned, tuple[int, int]] = {}
        """The column of each warning's origin, and the last in which it can come true."""
        self._runs: list[tuple[int, Ints, tuple[Warned, ...]]] = []
        """For each origin: its column, the rows that were forecast, and the warnings that stood."""

    def see(self, forecast: Forecast) -> None:
        result = review(forecast, forecast.panel, forecast.scale, self._ledger)
        self._ledger = result.ledger
        self._observed_alerts += sum(change.kind == "observed" for change in result.changes)
        origin = len(forecast.panel.periods) - 1
        horizons = dict(zip(forecast.periods, forecast.task.horizons, strict=True))
        for warned in result.ledger.warnings:
            if warned not in self._issued:
                # A warning stands until the origin passes its period, so it also speaks for the period after.
                self._issued[warned] = (origin, origin + horizons[warned.period] + 1)
        self._runs.append((origin, np.flatnonzero((forecast.classes != NO_CLASS).any(axis=1)), result.ledger.warnings))

    def record(self) -> AlertRecord:
        origins = np.array([origin for origin, _, _ in self._runs])
        # Each run speaks for the periods up to the next; a gap in the data is not time on watch.
        step = int(np.diff(origins).min()) if len(origins) > 1 else 1
        district_years = sum(len(rows) for _, rows, _ in self._runs) * step / self._truth.panel.calendar.per_year
        outcomes, leads = self._outcomes(), self._lead_times(step)
        announced = [lead for lead in leads if lead]
        return AlertRecord(
            district_years,
            self._observed_alerts,
            len(self._issued),
            share(self._observed_alerts + len(self._issued), district_years),
            share(sum(outcomes), len(outcomes)),
            len(leads),
            share(len(announced), len(leads)),
            share(sum(announced), len(announced)),
        )

    def _outcomes(self) -> list[bool]:
        """Whether each warning came true, leaving out those that the data cannot settle."""
        classes, outcomes = self._truth.ranks, []
        for warned, (origin, last) in self._issued.items():
            highest = classes[self._rows[warned.location], origin + 1 : last + 1].max(initial=NO_CLASS)
            if warned.period <= self._truth.panel.periods[-1] and highest != NO_CLASS:
                outcomes.append(bool(highest >= warned.rank))
        return outcomes

    def _lead_times(self, step: int) -> list[int]:
        """For each rise, the periods of warning that it had: zero for none."""
        classes = self._truth.ranks
        latest = last_reported(np.where(classes == NO_CLASS, np.nan, 0.0))
        previous = np.roll(np.take_along_axis(classes, latest.clip(0), axis=1), 1, axis=1)
        rose = (previous != NO_CLASS) & (classes > previous)
        leads = []
        for origin, rows, standing in self._runs:
            warnings: dict[int, list[Warned]] = {}
            for warned in standing:
                warnings.setdefault(self._rows[warned.location], []).append(warned)
            for index, offset in np.argwhere(rose[rows, origin + 1 : origin + 1 + step]).tolist():
                row, column = int(rows[index]), origin + 1 + offset
                spans = [self._issued[w] for w in warnings.get(row, ()) if w.rank >= classes[row, column]]
                leads.append(max((column - issued for issued, last in spans if column <= last), default=0))
        return leads
