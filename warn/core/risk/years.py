"""A panel's periods as calendar years. Whatever is learned for one year comes from the years before it alone."""

import numpy as np

from warn.base.arrays import Floats, Ints
from warn.core.panel import Panel
from warn.core.periods import number_of, year_of
from warn.core.risk.left_out import NOTHING, LeftOut


class Years:
    """Cuts a panel's periods, and some periods after them, into calendar years."""

    def __init__(self, panel: Panel, ahead: int = 0, left_out: LeftOut = NOTHING) -> None:
        timeline = panel.timeline(ahead)
        self.per_year, self.first = panel.calendar.per_year, year_of(timeline[0])
        self.years: Ints = np.array([year_of(period) - self.first for period in timeline])
        """For each period, its year, counted from 0."""
        self.seasons = panel.seasons(ahead)
        # Week 53 is judged like week 52, and teaches nothing about it.
        self._kept = np.flatnonzero(
            [
                number_of(period) <= self.per_year
                and year_of(period) not in left_out.years
                and period >= left_out.before
                for period in panel.periods
            ]
        )

    def seasons_of(self, year: int) -> Ints:
        return np.extract(self.years == year, self.seasons)

    def table(self, values: Floats) -> Floats:
        """From rows × periods to years × rows × times of year."""
        table = np.full((self.years[-1] + 1, len(values), self.per_year), np.nan)
        table[self.years[self._kept], :, self.seasons[self._kept]] = values[:, self._kept].T
        return table
