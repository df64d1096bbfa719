"""The alert rule replayed over a backtest: the warnings that readers would have had, and how they turned out."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from warn.core.areas import EPIDEMIC, STATES
from warn.core.periods import year_of
from warn.core.risk.scale import NO_CLASS
from warn.core.risk.usual import Usual
from warn.evaluation.cells import Truth
from warn.evaluation.outcomes import judge_warnings
from warn.evaluation.scores import share
from warn.forecasting import Forecast
from warn.history.areas import AreaHistory
from warn.rule.changes import Change, EscalationKind
from warn.rule.ledger import Ledger
from warn.rule.review import review
from warn.situations import Situation
from warn.situations.priorities import PRIORITIES_SHOWN, rank_priorities

COUNTED_KINDS: tuple[EscalationKind, ...] = ("observed", "forecast", "worsening", "area")


@dataclass(frozen=True)
class Epidemic:
    """An unbroken run of periods in which an area's state was "epidemic"."""

    location: str
    name: str
    called: str
    last: str
    peak: str
    cases: float
    usual: float
    year_share: float
    """The share of that calendar year's cases that had been reported when the epidemic was called."""


@dataclass(frozen=True)
class AlertRecord:
    district_years: float
    observed_alerts: int
    forecast_alerts: int
    worsening_alerts: int
    alerts_per_district_year: float | None
    """Observed, forecast and worsening escalations together."""
    came_true: float | None
    """The share of forecast alerts with an outcome that came true."""
    rises: int
    announced: float | None
    """The share of rises that met a standing warning of that class or a higher one."""
    lead_time: float | None
    """The mean number of periods from that warning's origin to the rise."""
    escalations: dict[int, dict[str, int]]
    """By the origin's year, then by kind."""
    unusual: dict[int, int]
    """By the origin's year: the districts' escalations that were unusual."""
    epidemics: list[Epidemic]
    excess_held: float | None
    """The cases above usual in the first priorities, as a share of those in the districts that turned out worst."""


class AlertReplay:
    def __init__(self, truth: Truth) -> None:
        # An area's state comes from the data up to each period alone, so one history serves every origin.
        self._history, self._areas = truth.history, AreaHistory(truth.history)
        self._ledger: Ledger | None = None
        self._escalations: list[Change] = []
        self._districts_forecast: dict[int, int] = {}
        """By the column of each origin."""
        self._excess_held = self._excess_in_hindsight = 0.0

    def see(self, forecast: Forecast) -> None:
        # Next year's usual is learned from this year, of which only the part up to the origin was known.
        last = forecast.periods[-1]
        is_known = year_of(last) == year_of(forecast.origin) and last in self._history.columns
        usual = (self._history if is_known else forecast.history).usual
        result = review(Situation(forecast, self._areas), self._ledger, usual=usual)
        self._ledger = result.ledger
        self._escalations += (change for change in result.changes if change.is_escalation)
        self._districts_forecast[forecast.origin_column] = int((forecast.ranks != NO_CLASS).any(axis=1).sum())
        self._score_priorities(forecast, usual)

    def record(self) -> AlertRecord:
        origins, periods = list(self._districts_forecast), self._history.periods
        # Each run covers the periods up to the next. The smallest step is used, so a gap in the data is not counted.
        step = int(np.diff(origins).min()) if len(origins) > 1 else 1
        district_years = sum(self._districts_forecast.values()) * step / self._history.panel.calendar.per_year
        # As in a live job, a rise counts even if it comes just after a period for which nobody reported.
        is_watched = np.zeros(len(periods), dtype=bool)
        is_watched[origins[0] + 1 : origins[-1] + step + 1] = True
        warnings = [change for change in self._escalations if change.kind == "forecast"]
        judged, rises, _ = judge_warnings(warnings, self._history, is_watched)
        # A warning can come true at once but fails only at its end, so one that outlasts the data is left out.
        last = self._history.panel.periods[-1]
        outcomes = Counter(each.outcome for each in judged if each.warning.period < last)
        leads = [rise.lead for rise in rises if rise.lead]
        kinds = Counter(change.kind for change in self._escalations)
        by_year = Counter((year_of(change.origin), change.kind) for change in self._escalations)
        unusual = Counter(year_of(change.origin) for change in self._escalations if change.unusual)
        years = dict.fromkeys(year_of(periods[origin]) for origin in origins)
        return AlertRecord(
            district_years,
            kinds["observed"],
            kinds["forecast"],
            kinds["worsening"],
            share(kinds.total() - kinds["area"], district_years),
            share(outcomes["came_true"], outcomes["came_true"] + outcomes["did_not"]),
            len(rises),
            share(len(leads), len(rises)),
            share(sum(leads), len(leads)),
            {year: {kind: by_year[year, kind] for kind in COUNTED_KINDS} for year in years},
            {year: unusual[year] for year in years},
            [
                found
                for row in range(len(self._areas.places))
                for found in self._epidemics(row, origins[0], origins[-1])
            ],
            share(self._excess_held, self._excess_in_hindsight),
        )

    def _score_priorities(self, forecast: Forecast, usual: Usual) -> None:
        columns, history = forecast.task.columns, self._history
        if columns[-1] >= len(history.panel.periods):
            return
        first = rank_priorities(forecast, usual).rows[:PRIORITIES_SHOWN]
        excess = np.nansum(history.values[:, columns] - history.usual.values[:, columns], axis=1).clip(0)
        self._excess_held += excess[first].sum()
        self._excess_in_hindsight += np.sort(excess)[-PRIORITIES_SHOWN:].sum()

    def _epidemics(self, row: int, first: int, last: int) -> Iterator[Epidemic]:
        """One area's epidemics that were under way at any time from column `first` to column `last`."""
        areas, periods = self._areas, self._areas.periods
        years, states = np.array([year_of(period) for period in periods]), areas.ranks[row]
        known = np.flatnonzero(states != NO_CLASS).tolist()
        for is_epidemic, run in groupby(known, lambda column: STATES[states[column]] == EPIDEMIC):
            columns = list(run)
            if is_epidemic and columns[0] <= last and columns[-1] >= first:
                values, in_year = areas.values[row, columns], np.where(years == years[columns[0]], areas.values[row], 0)
                yield Epidemic(
                    areas.places[row].location,
                    areas.places[row].name,
                    periods[columns[0]],
                    periods[columns[-1]],
                    periods[columns[values.argmax()]],
                    float(values.sum()),
                    float(areas.usual.values[row, columns].sum()),
                    float(np.nansum(in_year[: columns[0] + 1]) / np.nansum(in_year)),
                )
