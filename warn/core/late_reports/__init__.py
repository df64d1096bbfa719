"""Late reports: what the newest counts are expected to become. `History` asks here, for everyone else.

`delays` learns the share of a count that is usually known at each age, `pace` judges whether it holds this time, and
`levels` works out the rest from that share.
"""

import math
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from warn.base.arrays import Floats, Ints
from warn.core.late_reports.delays import SO_FAR_BELOW, learn_delays
from warn.core.late_reports.levels import Remainder, still_to_come
from warn.core.panel import Panel

SHARED_ERROR = 0.5
"""The correlation of two districts' errors. A holiday or a turn of the epidemic moves them together."""
DEVIATIONS_TO_80 = 1.2816
"""80% of a normal distribution lies within this many standard deviations of its mean."""


class FullCount(NamedTuple):
    """What a count, or a total of counts, is expected to become, with an 80% range."""

    value: float
    lower: float
    upper: float
    share: float
    """How much of it is usually known by now."""

    @property
    def is_far_off(self) -> bool:
        """Whether so much is missing that the reported count is only a count so far."""
        return self.share < SO_FAR_BELOW


@dataclass(frozen=True)
class Completed:
    """A panel's target with the cases that are still to be reported."""

    values: Floats
    """Districts × periods, with the newest values raised to what they are expected to become."""
    remainders: Mapping[int, Remainder] = field(default_factory=dict)
    """By column, oldest first, for the periods in which some district has cases to come."""
    unsure_from: int = sys.maxsize
    """From this column on, the job does not know how late reports are. Such a count can bring no good news."""

    def until(self, end: int) -> "Completed":
        """Without the columns from `end` on."""
        remainders = {at: each for at, each in self.remainders.items() if at < end}
        return Completed(self.values[:, :end], remainders, self.unsure_from)

    @property
    def deviation(self) -> Floats:
        """For each district, the standard deviation of the logarithm of its newest value's estimate."""
        deviation = np.zeros(len(self.values))
        for column, (reported, _, to_come, deviations) in self.remainders.items():
            logged = np.sqrt(np.log1p((deviations / (1 + reported + to_come)) ** 2))
            deviation = np.where(np.isnan(self.values[:, column]), deviation, logged)
        return deviation

    def notes(self, periods: Sequence[str]) -> tuple[str, ...]:
        """For the operator, newest first."""
        return tuple(
            f"Judging by earlier revisions, about {known:.0%} of the cases of {periods[column]} have been "
            "reported so far. The forecast allows for the rest."
            for column, (reported, _, to_come, _) in reversed(list(self.remainders.items()))
            if (known := reported.sum() / (reported + to_come).sum()) < SO_FAR_BELOW
        )

    def full_count(self, rows: Sequence[int] | Ints, column: int) -> FullCount | None:
        """For the total of those of these districts that have reported. None if no more is expected."""
        if column not in self.remainders:
            return None
        reported, shares, to_come, deviations = (each[rows] for each in self.remainders[column])
        if not (rest := float(to_come.sum())):
            return None
        known, sizes = float(reported.sum()), reported + to_come
        variance = SHARED_ERROR * deviations.sum() ** 2 + (1 - SHARED_ERROR) * (deviations**2).sum()
        lower, upper = _range(rest, variance)
        value, share = round(known + rest), float(shares @ sizes / sizes.sum())
        return FullCount(value, min(round(known + lower), value), max(round(known + upper), value), share)


def complete(panel: Panel) -> Completed:
    if not (panel.is_count and panel.vintages):
        return Completed(panel.values)
    delays, unsure_from = learn_delays(panel)
    if not delays:
        return Completed(panel.values, unsure_from=unsure_from)
    values, remainders = panel.values.copy(), still_to_come(panel.values, delays)
    for column, remainder in remainders.items():
        values[:, column] += remainder.to_come.round()
    return Completed(values, remainders, unsure_from)


def _range(mean: float, variance: float) -> tuple[float, float]:
    """The 10th and 90th percentiles of a gamma distribution, whose cube root is nearly normal."""
    # This is the Wilson-Hilferty approximation. It is poor for a very wide distribution, so the width is limited.
    root_variance = min(variance / mean**2, 4) / 9
    reach = DEVIATIONS_TO_80 * math.sqrt(root_variance)
    lower, upper = (mean * max(1 - root_variance + side * reach, 0) ** 3 for side in (-1, 1))
    return lower, upper
