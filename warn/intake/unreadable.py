"""Keeps bad cells and lost rows from changing stored values. Arrays have a row for each period of the batch."""

from dataclasses import dataclass

import numpy as np

from warn.base.arrays import Bools, Floats
from warn.core.batch import EVERY, Batch
from warn.store.observations import Revision, SourceValues


@dataclass(frozen=True)
class Unreadable:
    batch: Batch
    layer: SourceValues
    periods: list[str]
    places: dict[str, int]
    """The column of each of the batch's locations."""

    def hold(self, variable: str, given: Floats, stored: Floats, implied: Bools) -> list[Revision]:
        """Change `given` to the stored value wherever a cell is bad or a row is lost, and clear `implied` there.

        `implied` marks the values that are zero only for lack of a row. Returns the new counts so far.
        """
        row_of = {period: row for row, period in enumerate(self.periods)}
        bounds = np.full(given.shape, np.nan)
        for (place, period), bound in self.batch.unreadable.get(variable, {}).items():
            if period in row_of and place in self.places:
                bounds[row_of[period], self.places[place]] = bound
        unknown = ~np.isnan(bounds)
        lower = np.isnan(given) | ((given < stored) & (implied | self.batch.adds_rows))
        for place, period in self.batch.lost_rows:
            if (place == EVERY or place in self.places) and (period == EVERY or period in row_of):
                scope = row_of.get(period, slice(None)), self.places.get(place, slice(None))
                unknown[scope] |= lower[scope] | (implied[scope] & (place == EVERY))
        given[unknown] = np.where(bounds > stored.clip(0), bounds, stored)[unknown]
        implied[unknown] = False
        return self._counts_so_far(variable, np.where(np.isnan(stored), bounds, np.nan))

    def _counts_so_far(self, variable: str, bounds: Floats) -> list[Revision]:
        """Store the readable parts of bad cells as counts so far. They can raise an alert but never lower a class."""
        revisions = []
        for row in np.flatnonzero((bounds > 0).any(axis=1)):
            before = np.nan_to_num(self.layer.so_far.get(variable, {}).get(self.periods[row], np.empty(0)))
            higher = np.flatnonzero(bounds[row] > np.pad(before, (0, bounds.shape[1] - len(before))))
            if len(higher):
                revisions.append(Revision(variable, self.periods[row], True, higher, bounds[row, higher]))
        return revisions
