"""Every number of a bulletin. Text, charts and the table all read them here, so they cannot disagree."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from warn.base.arrays import Floats, Ints
from warn.bulletin.situation import Situation
from warn.core.panel import last_reported
from warn.core.risk.scale import NO_CLASS, are_counts
from warn.forecasting import SILENT_AFTER
from warn.rule.changes import Change

MOST_DECIMALS = 6


@dataclass(frozen=True)
class Reading:
    """What a district reported for one period."""

    period: str
    value: float
    level: int
    """The index of its class, or NO_CLASS."""
    cuts: tuple[float, ...]
    """The least value of each class above the lowest."""


@dataclass(frozen=True)
class Outlook:
    """What is forecast for a district in one period."""

    period: str
    level: int
    reached: tuple[float, ...]
    """The probability of each class or a higher one."""
    cuts: tuple[float, ...]
    spread: tuple[float, float, float] | None
    """The 10th percentile, the median and the 90th, from models that give values."""
    contributions: dict[str, float]

    @property
    def expected_level(self) -> int:
        """The class of the median, which need not be the class that is named."""
        return self.level if self.spread is None else sum(self.spread[1] >= cut for cut in self.cuts)


class Figures:
    def __init__(self, situation: Situation) -> None:
        self.situation = situation
        self.forecast, self.panel, self.classes = situation.forecast, situation.panel, situation.scale.classes
        self.rows = {location: row for row, location in enumerate(self.panel.locations)}
        self.columns = {period: column for column, period in enumerate(self.panel.periods)}
        self.levels = situation.scale.classify(self.panel.values)
        self.last_columns = last_reported(self.panel.values)
        self.whole = are_counts(self.panel.values)
        self._cuts_ahead = self.forecast.task.cuts
        self._last_finished = self.panel.calendar.shift(self.forecast.origin, situation.periods_behind)

    def name(self, location: str) -> str:
        return (
            self.situation.geography.name_of(self.panel.districts[self.rows[location]])
            if location in self.rows
            else location
        )

    def level_of(self, name: str | None) -> int:
        """NO_CLASS for a class that the job no longer has."""
        return self.classes.index(name) if name in self.classes else NO_CLASS

    def is_elapsed(self, period: str) -> bool:
        """The period is over, so a forecast for it is an estimate."""
        return period <= self._last_finished

    def reading(self, location: str, period: str) -> Reading | None:
        if location not in self.rows or period not in self.columns:
            return None
        return self._reading(self.rows[location], self.columns[period])

    def previous(self, location: str, period: str) -> Reading | None:
        """The last report before one that exists."""
        row, column = self.rows[location], self.columns[period]
        return self._reading(row, self.last_columns[row, column - 1]) if column else None

    def latest(self, location: str) -> Reading | None:
        row = self.rows.get(location)
        return None if row is None else self._reading(row, self.last_columns[row, -1])

    def later(self, move: Change) -> Reading | None:
        """The district's latest report, if it has a class and came after a reported move."""
        latest = None if move.kind == "forecast" else self.latest(move.location)
        return latest if latest and latest.period > move.period and latest.level != NO_CLASS else None

    def is_undone(self, move: Change) -> bool:
        """The district has since left the class that it rose or fell to, back the way that it came."""
        later, level = self.later(move), self.level_of(move.after)
        return later is not None and (later.level > level if move.kind == "fall" else later.level < level)

    def reported_levels(self) -> Ints:
        """Districts × (the latest report, then each forecast period): the class, where one is reported and recent."""
        reported = np.full((len(self.rows), 1 + len(self.forecast.periods)), NO_CLASS)
        last = self.last_columns[:, -1]
        recent = (last >= 0) & (self.columns[self.forecast.origin] - last < SILENT_AFTER)
        reported[recent, 0] = self.levels[recent, last[recent]]
        for step, period in enumerate(self.forecast.periods, 1):
            if period in self.columns:
                reported[:, step] = self.levels[:, self.columns[period]]
        return reported

    def is_silent(self, latest: Reading) -> bool:
        return self.columns[self.forecast.origin] - self.columns[latest.period] >= SILENT_AFTER

    def outlooks(self, location: str) -> list[Outlook]:
        """A district's forecasts, but for periods whose class it has already reported."""
        row, forecast, spreads = self.rows[location], self.forecast, self.spreads
        latest = self.latest(location)
        known = latest.period if latest and latest.level != NO_CLASS else ""
        return [
            Outlook(
                period,
                int(forecast.classes[row, step]),
                tuple(forecast.reached[row, step].tolist()),
                tuple(self._cuts_ahead[row, step].tolist()),
                None if spreads is None else tuple(spreads[row, step].tolist()),
                {name: float(values[row, step]) for name, values in forecast.prediction.contributions.items()},
            )
            for step, period in enumerate(forecast.periods)
            if forecast.classes[row, step] != NO_CLASS and period > known
        ]

    def probability(self, warning: Change) -> float:
        step = self.forecast.periods.index(warning.period)
        return float(self.forecast.reached[self.rows[warning.location], step, self.level_of(warning.after)])

    def same_season(self, location: str, period: str) -> list[Reading]:
        """The reports for this time of year in earlier years."""
        columns = np.flatnonzero(self._seasons == self.panel.calendar.season(period)).tolist()
        return [reading for column in columns if (reading := self._reading(self.rows[location], column))]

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
        gained = (nearest[..., None] >= cuts).sum(axis=-1) - (exact[..., None] >= cuts).sum(axis=-1)
        whole: Floats = nearest - np.sign(gained) + 0.0
        return whole

    @cached_property
    def _seasons(self) -> Ints:
        # Week 53 shares week 52's season, and would count its year twice.
        return np.where([period.endswith("W53") for period in self.panel.periods], -1, self.panel.seasons())

    def _reading(self, row: int, column: int) -> Reading | None:
        if column < 0 or math.isnan(value := float(self.panel.values[row, column])):
            return None
        cuts = tuple(self.situation.scale.cuts[row, column].tolist())
        return Reading(self.panel.periods[column], value, int(self.levels[row, column]), cuts)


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
