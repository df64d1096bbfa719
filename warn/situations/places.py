"""How one district or area stands now."""

import math
from functools import cached_property
from typing import Literal

import numpy as np

from warn.base.arrays import Ints
from warn.core.panel import SILENT_AFTER
from warn.core.risk.scale import NO_CLASS
from warn.history import History, Observation, Status, present_report
from warn.history.areas import AreaHistory
from warn.situations.outlook import Outlook
from warn.situations.priorities import Priorities
from warn.situations.projections import Projection, Projections

Direction = Literal["rising", "steady", "falling"]
CLEAR_CHANGE = 0.1
CLEAR_DEVIATIONS = 2
"""Counts are rising or falling when they change by CLEAR_CHANGE, and by this many standard deviations of chance."""


class PlaceNow:
    """A district has projections and can be a priority. An area has an outlook, and its class is its state."""

    def __init__(
        self,
        history: History,
        row: int,
        level: int | None = None,
        projections: Projections | None = None,
        priorities: Priorities | None = None,
        outlook: Outlook | None = None,
    ) -> None:
        self.history, self.row, self.outlook = history, row, outlook
        self._projections, self._priorities = projections, priorities
        place = history.places[row]
        self.location, self.name, self.parent = place.location, place.name, place.parent
        self.members: Ints = history.members[row]
        self.level: int = history.levels.item(row, -1) if level is None else level
        """The alert level that readers hold."""

        latest = classed = history.observation(row, history.latest_columns.item(row))
        if not isinstance(history, AreaHistory) and self._has_counts_so_far(latest):
            reports = history.reports_since(row, latest.period if latest else "")
            classed = present_report(reports) if reports else latest
            if classed and (not latest or classed.column > latest.column):
                latest = classed
            elif classed and latest and classed.rank == latest.rank:
                classed = latest
        self.latest: Observation | None = latest
        """The newest count that is final or has an estimate, or a later count so far that is already worse."""
        self.classed: Observation | None = classed
        """The report that gives the present class. It is `latest`, unless that is a count so far in a lower class."""
        self.is_reporting = latest is not None and history.origin - latest.column < SILENT_AFTER
        self.rank = classed.rank if classed and self.is_reporting else NO_CLASS

    def _has_counts_so_far(self, latest: Observation | None) -> bool:
        return bool((self.history.status[self.row, latest.column if latest else 0 :] == Status.SO_FAR).any())

    @property
    def class_name(self) -> str | None:
        return None if self.rank == NO_CLASS else self.history.classes[self.rank]

    @property
    def period(self) -> str:
        """That of the latest report, or else the origin."""
        return self.latest.period if self.latest else self.history.periods[self.history.origin]

    @property
    def likely(self) -> float:
        """The latest value with its late reports. It is 0 if that is missing or impossible, and serves for sorting."""
        return (self.latest and self.latest.likely) or 0.0

    @property
    def above_usual(self) -> float:
        return self.likely - ((self.latest and self.latest.usual) or 0)

    @property
    def since(self) -> str:
        """The first period with the present class, after the last one that had another."""
        ranks = self.history.ranks[self.row, : (self.classed.column if self.classed else 0) + 1]
        after_other = int(np.flatnonzero((ranks != ranks[-1]) & (ranks != NO_CLASS)).max(initial=-1)) + 1
        return self.history.periods[after_other + int((ranks[after_other:] != NO_CLASS).argmax())]

    @cached_property
    def direction(self) -> Direction | None:
        """One week says little, so weeks are compared two at a time, unless the latest has doubled or halved."""
        is_weekly = self.history.panel.calendar.frequency == "weekly"
        if is_weekly and (sharp := self._direction_over(1, least_ratio=2)) in ("rising", "falling"):
            return sharp
        return self._direction_over(2 if is_weekly else 1)

    def _direction_over(self, span: int, least_ratio: float = 1) -> Direction | None:
        """Only districts that reported both times are compared, so that a late report is not a fall."""
        history, completed, column = self.history, self.history.completed, self.latest and self.latest.column
        if column is None or not 2 * span - 1 <= column < len(history.panel.periods):
            return None
        compared = completed.values[self.members, column + 1 - 2 * span : column + 1]
        before, now = compared[:, :span], compared[:, span:]
        both = ~np.isnan(before + now)
        if not both.any() or np.isnan(now[:, -1]).all():
            return None
        earlier, later = float(before[both].sum()), float(now[both].sum())
        estimates = [full for step in range(span) if (full := history.full_count(self.row, column - step))]
        # Counts so far can only show a rise, and only one that the low end of their range shows too.
        if is_so_far := any(full.is_far_off for full in estimates):
            later -= sum(full.value - full.lower for full in estimates)
        if not is_clear_change(earlier, later) or max(earlier, later) < least_ratio * min(earlier, later):
            return None if is_so_far else "steady"
        if later > earlier:
            return "rising"
        return None if is_so_far or column >= completed.unsure_from else "falling"

    # What follows is for districts.

    @cached_property
    def projections(self) -> list[Projection]:
        return self._projections.of(self.row) if self._projections and self.latest else []

    @cached_property
    def forecast_rank(self) -> int:
        """The highest class in the forecast periods. A count so far, or a report from ahead, can have reached it."""
        is_ahead = self.latest is not None and self.latest.column > self.history.origin
        return max([self.rank if is_ahead else NO_CLASS, *(projection.rank for projection in self.projections)])

    @property
    def expected(self) -> float | None:
        """The cases over the job's horizons."""
        total = self._priorities.expected.item(self.row) if self._priorities else math.nan
        return None if math.isnan(total) else total

    @property
    def excess(self) -> float:
        """How many of those are above usual."""
        return float(self._priorities.excess.item(self.row)) if self._priorities else 0

    @property
    def size(self) -> tuple[float, float]:
        """The key that orders districts by size of outbreak: cases above usual, now or to come, then latest value."""
        if self.latest is None or not self.history.panel.is_count:
            return 0, 0
        return max(self.excess, self.above_usual, 0), self.likely

    @property
    def rate(self) -> float | None:
        """The latest cases per 100,000 people as a yearly rate, which is the unit of the incidence thresholds."""
        panel, cases = self.history.panel, self.latest and self.latest.likely
        if panel.population is None or cases is None:
            return None
        people = panel.population[self.row][panel.population[self.row] > 0]
        return cases / float(people[-1]) * 1e5 * panel.calendar.per_year if len(people) else None

    # What follows is for areas.

    @property
    def is_below_its_state(self) -> bool:
        """Whether the latest total is too low to start the state. It must be lower still to end it."""
        return self.rank > 0 and self.latest is not None and self.likely < self.latest.cuts[self.rank - 1]

    @cached_property
    def early(self) -> Observation | None:
        """The counts that are already in for a period after the origin, where they alone are at an epidemic's level."""
        history = self.history
        for column in range(history.origin + 1, history.end) if self.rank < len(history.classes) - 1 else ():
            total = history.observation(self.row, column)
            if total and total.value >= total.cuts[-1]:
                return total
        return None


def is_clear_change(before: float, after: float) -> bool:
    return abs(after - before) > max(CLEAR_CHANGE * before, CLEAR_DEVIATIONS * math.sqrt(abs(before + after)))
