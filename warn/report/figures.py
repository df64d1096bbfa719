"""Every number about a district. The text, the charts and the table all read them here, so they cannot disagree."""

import math
from dataclasses import dataclass
from functools import cache, cached_property
from typing import TYPE_CHECKING

import numpy as np

from warn.base.arrays import Floats
from warn.core.boundary_changes.succession import estimated
from warn.core.district_index import DistrictIndex
from warn.core.doubts import Doubt
from warn.core.late_reports import FullCount
from warn.core.panel import last_reported
from warn.core.periods import Frequency
from warn.core.risk.scale import NO_CLASS, are_counts, fit_to_show
from warn.forecasting import SILENT_AFTER
from warn.geo.locate import Geography
from warn.maps.inputs import LatestReport
from warn.report.situation import Situation
from warn.rule.changes import Change
from warn.rule.priorities import rank_priorities, usual_around
from warn.rule.reports import latest_report

if TYPE_CHECKING:
    from warn.maps.draw import MapData

MOST_DECIMALS = 6
HISTORY: dict[Frequency, int] = {"monthly": 13, "weekly": 26, "yearly": 8}
"""How many periods a district's chart shows."""


@dataclass(frozen=True)
class Observation:
    """What a district reported for one period."""

    period: str
    value: float
    rank: int
    """The index of its class, or NO_CLASS."""
    cuts: tuple[float, ...]
    """The least value of each class above the lowest."""
    so_far: bool = False
    borrowed: bool = False
    """Whether `cuts` are the median district's."""
    usual: float | None = None
    shared_out: bool = False
    """Whether it is an estimate: a share of what a former district reported."""
    full: FullCount | None = None
    """What it is expected to become, where late reports are still to come."""

    @property
    def is_half_reported(self) -> bool:
        return self.full is not None and self.full.is_half_reported

    @property
    def likely_value(self) -> float:
        return self.full.value if self.full else self.value


@dataclass(frozen=True)
class Projection:
    """What is forecast for a district in one period."""

    period: str
    rank: int
    reached: tuple[float, ...]
    """The probability of each class or a higher one."""
    cuts: tuple[float, ...]
    spread: tuple[float, float, float] | None
    """The 10th percentile, the median and the 90th, from models that give values."""
    contributions: dict[str, float]

    @property
    def expected_rank(self) -> int:
        """The class of the median, which need not be the class that is named."""
        return self.rank if self.spread is None else sum(self.spread[1] >= cut for cut in self.cuts)


class Figures:
    def __init__(self, situation: Situation) -> None:
        self.situation = situation
        self.forecast, self.panel, self.classes = situation.forecast, situation.panel, situation.scale.classes
        self.reports, self.geography = situation.reports, situation.geography or Geography()
        self.rows = {location: row for row, location in enumerate(self.panel.locations)}
        self.columns = {period: column for column, period in enumerate(self.reports.periods)}
        self.ranks = fit_to_show(self.reports.ranks, situation.scale.borrowed[:, : len(self.columns)])
        self.last_columns = last_reported(self.panel.values)
        self._shared_out = estimated(self.panel.locations, self.reports.periods, self.panel.successions)
        self.whole = are_counts(self.panel.values)
        """Whether all values are whole numbers, and so are shown without decimals."""
        first = len(self.forecast.panel.periods) - SILENT_AFTER - HISTORY[self.panel.calendar.frequency]
        ahead = max(*self.forecast.task.horizons, len(self.columns) - len(self.panel.periods))
        usual = usual_around(self.panel, self.forecast.plan.risk, first, ahead)
        self.usual, self.priorities = usual.values, rank_priorities(self.forecast, self.reports, usual)
        self._cuts_ahead = self.forecast.task.cuts
        self._last_finished = self.panel.calendar.shift(self.forecast.origin, situation.periods_behind)
        self.latest, self.classed = cache(self._latest), cache(self._classed)
        self.projections, self.map_data = cache(self._projections), cache(self._map_data)

    def name(self, location: str) -> str:
        return self.geography.name_of(self.panel.districts[self.rows[location]]) if location in self.rows else location

    @cached_property
    def recent_doubts(self) -> list[Doubt]:
        """Those about the last few periods or about all time, and those that shape this year's thresholds."""
        calendar, origin = self.panel.calendar, self.forecast.origin
        recent, last_years = calendar.shift(origin, -SILENT_AFTER), calendar.shift(origin, -2 * calendar.per_year)
        return [
            doubt
            for doubt in self.situation.doubts
            if max(doubt.periods, default=origin) >= (last_years if doubt.kind == "early zeros" else recent)
        ]

    @cached_property
    def _doubts_by_location(self) -> dict[str | None, list[Doubt]]:
        """Doubts about all districts are under None.

        One that names neither districts nor periods is kept only if it is known to affect every class.
        """
        found: dict[str | None, list[Doubt]] = {}
        for doubt in self.situation.doubts:
            if not doubt.locations and (doubt.periods or doubt.kind in ("population unit", "running totals")):
                found.setdefault(None, []).append(doubt)
            for location in self.locations_in(doubt):
                found.setdefault(location, []).append(doubt)
        return found

    def locations_in(self, doubt: Doubt) -> list[str]:
        """A doubt names districts as its source spells them."""
        found = ([written] if written in self.rows else self._index.called(written) for written in doubt.locations)
        return list(dict.fromkeys(location for locations in found for location in sorted(locations)))

    @cached_property
    def _index(self) -> DistrictIndex:
        return DistrictIndex(self.panel.districts, self.situation.job.aliases)

    def doubts_about(self, location: str, period: str) -> list[Doubt]:
        found = (*self._doubts_by_location.get(location, ()), *self._doubts_by_location.get(None, ()))
        return [doubt for doubt in found if not doubt.periods or period in doubt.periods]

    def doubts_of(self, change: Change) -> list[Doubt]:
        """A forecast rests on the district's latest report."""
        latest = self.latest(change.location) if change.kind == "forecast" else None
        return self.doubts_about(change.location, latest.period if latest else change.period)

    def alert_rank(self, location: str) -> int:
        return self.situation.ledger.districts[location].rank

    def size(self, location: str) -> tuple[float, float]:
        """The key that orders districts by size of outbreak: cases above usual, now or to come, then latest value."""
        latest = self.latest(location)
        if latest is None or not self.panel.is_count:
            return 0, 0
        value = latest.likely_value
        return max(self.priorities.excess[self.rows[location]], value - (latest.usual or 0), 0), value

    def rate(self, location: str, observation: Observation) -> float | None:
        """Cases per 100,000 people as a yearly rate, which is the unit of the incidence thresholds."""
        if self.panel.population is None:
            return None
        known = self.panel.population[self.rows[location]]
        known = known[known > 0]
        return observation.likely_value / float(known[-1]) * 1e5 * self.panel.calendar.per_year if len(known) else None

    def rank_of(self, name: str | None) -> int:
        """NO_CLASS for a class that the job no longer has."""
        return self.classes.index(name) if name in self.classes else NO_CLASS

    def is_elapsed(self, period: str) -> bool:
        """The period is over, so a forecast for it is an estimate."""
        return period <= self._last_finished

    def observation(self, location: str, period: str) -> Observation | None:
        if location not in self.rows or period not in self.columns:
            return None
        return self._observation(self.rows[location], self.columns[period])

    def previous(self, location: str, period: str) -> Observation | None:
        """The last final report before a period that has a report."""
        row, column = self.rows[location], min(self.columns[period], len(self.panel.periods))
        return self._observation(row, self.last_columns[row, column - 1]) if column else None

    def _latest(self, location: str) -> Observation | None:
        if location not in self.rows:
            return None
        row = self.rows[location]
        column = int(self.last_columns[row, -1])
        if self.reports.so_far[row, column + 1 :].any() and (
            found := self.reports.since(row, self.panel.periods[column])
        ):
            column = max(self.columns[latest_report(found).period], column)
        return self._observation(row, column)

    def _classed(self, location: str) -> Observation | None:
        """The report that gives a district its present class. A half-reported one does so only if it is the worst."""
        latest = self.latest(location)
        if latest and latest.is_half_reported and (found := self.reports.since(self.rows[location], latest.period)):
            worst = self.observation(location, latest_report(found).period)
            return worst if worst and worst.rank > latest.rank else latest
        return latest

    def later(self, move: Change) -> Observation | None:
        """The report that gives the district its present class, if it came after a reported move."""
        latest = None if move.kind == "forecast" else self.classed(move.location)
        if latest and latest.is_half_reported and latest.rank < self.rank_of(move.after):
            return None
        return latest if latest and latest.period > move.period else None

    def is_undone(self, move: Change) -> bool:
        """Whether the district has since fallen back after this rise, or has risen again after this fall."""
        later, rank = self.later(move), self.rank_of(move.after)
        return later is not None and (later.rank > rank if move.kind == "fall" else later.rank < rank)

    def has_lasted(self, move: Change) -> bool:
        """Whether every period from a move to the latest report has a report in that same class."""
        later = self.later(move)
        if later is None or move.period not in self.columns:
            return False
        since = self.ranks[self.rows[move.location], self.columns[move.period] : self.columns[later.period] + 1]
        return bool((since == self.rank_of(move.after)).all())

    def is_silent(self, latest: Observation) -> bool:
        return self.columns[self.forecast.origin] - self.columns[latest.period] >= SILENT_AFTER

    def _projections(self, location: str) -> list[Projection]:
        """A district's forecasts, except for periods that it has already reported."""
        row, forecast, spreads = self.rows[location], self.forecast, self.spreads
        latest = self.latest(location)
        # A count so far can still grow, so a forecast of a higher class for its period is kept.
        last_final = self.panel.periods[self.last_columns[row, -1]] if latest else ""
        growing_period, rank_so_far = (latest.period, latest.rank) if latest and latest.so_far else ("", NO_CLASS)
        return [
            Projection(
                period,
                int(forecast.ranks[row, step]),
                tuple(forecast.reached[row, step].tolist()),
                tuple(self._cuts_ahead[row, step].tolist()),
                None if spreads is None else tuple(spreads[row, step].tolist()),
                {name: float(values[row, step]) for name, values in forecast.prediction.contributions.items()},
            )
            for step, period in enumerate(forecast.periods)
            if forecast.ranks[row, step] != NO_CLASS
            and period > last_final
            and (period != growing_period or forecast.ranks[row, step] > rank_so_far)
        ]

    def probability(self, warning: Change) -> float:
        step = self.forecast.periods.index(warning.period)
        return float(self.forecast.reached[self.rows[warning.location], step, self.rank_of(warning.after)])

    def same_season(self, location: str, period: str) -> list[tuple[float, int, str]]:
        """The value, rank and period of each report for this time of year in earlier years."""
        row, columns = self.rows[location], self._columns_by_season.get(self.panel.calendar.season(period), [])
        values, ranks = self.reports.values[row, columns].tolist(), self.ranks[row, columns].tolist()
        found = zip(values, ranks, map(self.reports.periods.__getitem__, columns), strict=True)
        return [report for report in found if not math.isnan(report[0])]

    def _map_data(self, shown: frozenset[str] | None) -> "MapData | None":
        """For some districts, or for all. None if none of them has both a place and a class."""
        if not self.geography.centres:
            return None
        from warn.maps.draw import prepare_map

        latest = {
            location: LatestReport(report.period, report.likely_value, report.rank, report.cuts)
            for location in self.rows
            if (newest := self.latest(location)) and not self.is_silent(newest)
            if (report := self.classed(location))
        }
        return prepare_map(self.forecast, self.geography, self.situation.job.map, latest, shown)

    @cached_property
    def expected_totals(self) -> list[float]:
        """Each district's expected cases over the job's horizons. NaN where none are known."""
        expected = self.priorities.expected
        totals: list[float] = np.where(np.isnan(expected).all(axis=1), np.nan, np.nansum(expected, axis=1)).tolist()
        return totals

    @cached_property
    def spreads(self) -> Floats | None:
        """Districts × horizons × (10th percentile, median, 90th). Counts are whole, and keep their class."""
        quantiles = [values for level in (0.1, 0.5, 0.9) if (values := self.forecast.quantile(level)) is not None]
        if not quantiles:
            return None
        exact = np.stack(quantiles, axis=-1)
        if not self.whole:
            return exact
        nearest, cuts = exact.round(), self._cuts_ahead[:, :, None]
        # If rounding carries a value across a threshold, it is rounded the other way. Adding zero turns -0.0 into 0.0.
        classes_gained = (nearest[..., None] >= cuts).sum(axis=-1) - (exact[..., None] >= cuts).sum(axis=-1)
        whole: Floats = nearest - np.sign(classes_gained) + 0.0
        return whole

    @cached_property
    def _columns_by_season(self) -> dict[int, list[int]]:
        found: dict[int, list[int]] = {}
        for column, period in enumerate(self.panel.periods):
            if not period.endswith("W53"):  # It shares week 52's season, and would count its year twice.
                found.setdefault(self.panel.calendar.season(period), []).append(column)
        return found

    def _observation(self, row: int, column: int) -> Observation | None:
        if column < 0 or math.isnan(value := float(self.reports.values[row, column])):
            return None
        scale, usual = self.situation.scale, float(self.usual[row, column])
        return Observation(
            self.reports.periods[column],
            value,
            int(self.ranks[row, column]),
            tuple(scale.cuts[row, column].tolist()),
            bool(self.reports.so_far[row, column]),
            bool(scale.borrowed[row, column]),
            None if math.isnan(usual) else usual,
            shared_out=bool(self._shared_out[row, column]),
            full=self.reports.completed.full_count([row], column),
        )


def roughly(value: float) -> float:
    """Round to two digits, because a forecast is not known more exactly."""
    return float(f"{round(value):.2g}")


def times_usual(value: float, usual: float | None) -> float:
    """A usual of less than one case counts as one, so that a single case is not a large multiple."""
    return value / max(usual or 0, 1)


def must_exceed(cut: float) -> bool:
    """Whether a class starts just above a round number, as "over 100" does, rather than at it."""
    return 0 < cut - round(cut, MOST_DECIMALS) <= 2e-9 * max(abs(cut), 1)


def decimals_for(value: float, cuts: tuple[float, ...]) -> int:
    """Enough decimals for three digits, and for the value to be seen on its true side of every threshold."""

    def agrees(cut: float, decimals: int) -> bool:
        shown, line = round(value, decimals), round(cut, decimals)
        return (shown > line if must_exceed(cut) else shown >= line) == (value >= cut)

    size = min((abs(number) for number in (value, *cuts) if number and not math.isnan(number)), default=1)
    least = min(max(2 - math.floor(math.log10(size)), 1), MOST_DECIMALS)
    known = [cut for cut in cuts if not math.isnan(cut)]
    return next((d for d in range(least, MOST_DECIMALS) if all(agrees(cut, d) for cut in known)), MOST_DECIMALS)
