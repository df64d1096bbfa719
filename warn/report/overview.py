"""The figures that answer a reader's first two questions: is this an epidemic, and where should teams go."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from warn.base.arrays import Ints
from warn.core.late_reports import FullCount
from warn.forecasting import SILENT_AFTER
from warn.report.figures import Figures
from warn.report.situation import Edition
from warn.rule.areas import LEAST_EXCESS, NO_STATE, RULES, Area
from warn.rule.changes import EPIDEMIC, STATES
from warn.rule.outlook import Outlook
from warn.rule.priorities import PRIORITIES_SHOWN

Direction = Literal["rising", "steady", "falling"]
WITHDRAWN_WITHIN = 12
"""An epidemic that ends was a mistake of the data if none of this many latest periods now shows it."""
CLEAR_CHANGE = 0.1
CLEAR_DEVIATIONS = 2
"""Counts are rising or falling when they change by CLEAR_CHANGE, and by this many standard deviations of chance."""


class EarlyTotal(NamedTuple):
    """The counts that are already in for a period after the origin, where they alone are at an epidemic's level."""

    period: str
    value: float
    usual: float


@dataclass(frozen=True)
class AreaNow:
    """An area in its latest period, which is the origin unless the whole area is late."""

    area: Area
    period: str
    value: float | None
    usual: float | None
    reporting: int
    newcomers: int
    full: FullCount | None
    """What `value` is expected to become, where late reports are still to come."""
    state: str | None
    rests_on_estimate: bool
    """The reported counts alone would give a lower state."""
    previous_state: str | None
    """The state that readers held before this bulletin."""
    since: str
    """The period in which the present state began."""
    direction: Direction | None
    outlook: Outlook | None
    early: EarlyTotal | None
    withdrawn: bool
    """Readers were told of an epidemic that the revised data does not show."""

    @property
    def likely_value(self) -> float:
        return self.full.value if self.full else self.value or 0

    @property
    def is_half_reported(self) -> bool:
        return self.full is not None and self.full.is_half_reported

    @property
    def has_ended(self) -> bool:
        return self.previous_state == EPIDEMIC and self.state != EPIDEMIC

    @property
    def is_below_its_state(self) -> bool:
        """Whether this period's total is too low for the state. One such period does not end a state."""
        return self.rank > 0 and self.likely_value <= RULES[self.rank - 1].stay * (self.usual or 0)

    @property
    def has_late_districts(self) -> bool:
        return bool(self.reporting < self.area.reporting[-SILENT_AFTER:].max())

    @property
    def is_incomplete(self) -> bool:
        return self.is_half_reported or self.has_late_districts

    @property
    def is_easing(self) -> bool:
        """A low total means that the outbreak is easing only if its reports are complete."""
        return self.is_below_its_state and not self.is_incomplete

    @property
    def rank(self) -> int:
        return STATES.index(self.state) if self.state else NO_STATE


class Overview:
    """What one edition's readers follow, in order of importance."""

    def __init__(self, figures: Figures, edition: Edition) -> None:
        self._figures = figures
        situation, followed = figures.situation, edition.locations
        self.locations = [location for location in figures.rows if followed is None or location in followed]
        ranked = (situation.panel.locations[row] for row in figures.priorities.rows)
        self.priorities = [location for location in ranked if followed is None or location in followed]
        self.first_priorities = [place for place in self.priorities[:PRIORITIES_SHOWN] if self.is_worth_a_visit(place)]

        self._before = {change.location: change.before for change in edition.changes if change.is_about_area}
        own = [area for area in situation.areas if area.location in edition.areas]
        self.follows_area = bool(own)
        if not own:
            # Readers of single districts see the smallest area that holds them all, as background.
            rows = {figures.rows[location] for location in self.locations}
            own = [min((area for area in situation.areas if rows <= set(area.rows)), key=lambda area: len(area.rows))]
        others = list(situation.areas[1:]) if followed is None else []
        self.areas = [*self._worst_first(own), *self._worst_first(others)]
        """The readers' own areas come first."""

    def is_worth_a_visit(self, location: str) -> bool:
        """In a quiet period the largest excess is often chance, and nobody should be sent there."""
        figures, row = self._figures, self._figures.rows[location]
        usual = float(np.nan_to_num(figures.priorities.usual[row]))
        # A small chance of a large outbreak gives an excess too, so the middle forecast must also be above usual.
        is_likely = figures.spreads is None or not figures.spreads[row, :, 1].sum() <= usual
        is_clear = is_clear_change(usual, usual + figures.priorities.excess[row])
        return figures.alert_rank(location) > 0 or (is_likely and is_clear)

    def _worst_first(self, areas: list[Area]) -> list[AreaNow]:
        return sorted(map(self._now, areas), key=lambda now: (-now.rank, (now.usual or 0) - now.likely_value))

    def _now(self, area: Area) -> AreaNow:
        figures, column = self._figures, area.latest(len(area.values) - 1)
        value, usual = (None if math.isnan(each[column]) else float(each[column]) for each in (area.values, area.usual))
        states, state = area.states[: column + 1], area.state(column)
        # The present state began with the first period that has a state, after the last one that had another.
        after_other = np.flatnonzero((states != states[-1]) & (states != NO_STATE)).max(initial=-1) + 1
        start = after_other + int((states[after_other:] != NO_STATE).argmax())
        before = self._before.get(area.location, state)
        return AreaNow(
            area=area,
            period=figures.panel.periods[column],
            value=value,
            usual=usual,
            reporting=int(area.reporting[column]),
            newcomers=int(area.newcomers[column]),
            full=figures.reports.completed.full_count(area.rows, column),
            state=state,
            rests_on_estimate=bool(area.states[column] > area.reported_states[column]),
            previous_state=before,
            since=figures.panel.periods[start],
            direction=self.direction(area.rows, column),
            outlook=figures.situation.outlooks.get(area.location),
            early=self._early_total(area) if figures.panel.is_count and state != EPIDEMIC else None,
            withdrawn=before == EPIDEMIC and STATES.index(EPIDEMIC) not in states[-WITHDRAWN_WITHIN:],
        )

    def _early_total(self, area: Area) -> EarlyTotal | None:
        reports = self._figures.reports
        for column in range(len(area.values), min(len(reports.periods), len(area.usual))):
            value, usual = float(np.nansum(reports.values[area.rows, column])), float(area.usual[column])
            if value > RULES[-1].start * usual and value - usual >= LEAST_EXCESS:
                return EarlyTotal(reports.periods[column], value, usual)
        return None

    def direction(self, rows: Ints, column: int) -> Direction | None:
        """Only districts that reported both times are compared, so that a late report is not a fall."""
        panel, completed = self._figures.panel, self._figures.reports.completed
        # One week says little, so weekly counts are compared two weeks at a time.
        span = 2 if panel.calendar.frequency == "weekly" else 1
        if not 2 * span - 1 <= column < len(panel.periods):
            return None
        compared = completed.values[rows, column + 1 - 2 * span : column + 1]
        before, now = compared[:, :span], compared[:, span:]
        both = ~np.isnan(before + now)
        earlier, later = float(before[both].sum()), float(now[both].sum())
        pending = [full for step in range(span) if (full := completed.full_count(rows, column - step))]
        # Half-reported counts can only show a rise, and only one that the low end of their range shows too.
        if is_half_reported := any(full.is_half_reported for full in pending):
            later -= sum(full.value - full.lower for full in pending)
        if later > earlier and is_clear_change(earlier, later):
            return "rising"
        if not both.any() or is_half_reported:
            return None
        return "falling" if is_clear_change(earlier, later) else "steady"


def is_clear_change(before: float, after: float) -> bool:
    return abs(after - before) > max(CLEAR_CHANGE * before, CLEAR_DEVIATIONS * math.sqrt(abs(before + after)))
