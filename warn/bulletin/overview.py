"""The figures that answer a reader's first two questions: is this an epidemic, and where should teams go."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from warn.base.arrays import Ints
from warn.bulletin.figures import Figures
from warn.bulletin.situation import Edition
from warn.rule.areas import NO_STATE, Area
from warn.rule.changes import STATES

Direction = Literal["rising", "steady", "falling"]
CLEAR_CHANGE = 0.1
CLEAR_DEVIATIONS = 2
"""Counts are rising or falling when they change by CLEAR_CHANGE, and by this many standard deviations of chance."""


@dataclass(frozen=True)
class AreaNow:
    """An area at the origin."""

    area: Area
    value: float | None
    usual: float | None
    state: str | None
    previous_state: str | None
    """The state that readers held before this bulletin."""
    since: str
    """The period in which the present state began."""
    direction: Direction | None
    expected: list[float]
    """The mean forecast of its total at each horizon. Empty where there is none."""
    usual_ahead: list[float]
    """Usual for the same periods. Empty where there is none."""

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

        self._before = {change.location: change.before for change in edition.changes if change.is_about_area}
        own = [area for area in situation.areas if area.location in edition.areas]
        self.follows_area = bool(own)
        if not own:
            # Readers of single districts see the smallest area that holds them all, as background.
            rows = {figures.rows[location] for location in self.locations}
            own = [min((area for area in situation.areas if rows <= set(area.rows)), key=lambda area: len(area.rows))]
        parents = situation.areas[1:] if followed is None else []
        self.areas = [*self._worst_first(own), *self._worst_first(list(parents))]
        """The readers' own areas come first."""

    def _worst_first(self, areas: list[Area]) -> list[AreaNow]:
        return sorted(map(self._now, areas), key=lambda now: (-now.rank, (now.usual or 0) - (now.value or 0)))

    def _now(self, area: Area) -> AreaNow:
        figures, origin = self._figures, len(area.values) - 1
        value, usual = (
            None if math.isnan(number) else float(number) for number in (area.values[-1], area.usual[origin])
        )
        other = np.flatnonzero((area.states != area.states[-1]) & (area.states != NO_STATE))
        start = other.max(initial=-1) + 1
        expected, usual_ahead = figures.priorities.expected[area.rows], area.usual[figures.forecast.task.columns]
        has_total = figures.panel.is_count and figures.spreads is not None and not np.isnan(expected).all()
        return AreaNow(
            area,
            value,
            usual,
            area.state(-1),
            self._before.get(area.location, area.state(-1)),
            figures.panel.periods[start + int((area.states[start:] != NO_STATE).argmax())],
            direction(figures, area.rows, origin),
            np.nansum(expected, axis=0).tolist() if has_total else [],
            [] if np.isnan(usual_ahead).any() else usual_ahead.tolist(),
        )


def direction(figures: Figures, rows: Ints, column: int) -> Direction | None:
    """Only districts that reported both times are compared, so that a late report is not a fall."""
    # One week says little, so weekly counts are compared two weeks at a time.
    span = 2 if figures.panel.calendar.frequency == "weekly" else 1
    if not 2 * span - 1 <= column < len(figures.panel.periods):
        return None
    before, now = np.split(figures.panel.values[rows, column + 1 - 2 * span : column + 1], 2, axis=1)
    both = ~np.isnan(before + now)
    if not both.any():
        return None
    earlier, later = before[both].sum(), now[both].sum()
    if abs(later - earlier) <= max(CLEAR_CHANGE * earlier, CLEAR_DEVIATIONS * math.sqrt(abs(earlier + later))):
        return "steady"
    return "rising" if later > earlier else "falling"
