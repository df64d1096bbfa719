"""The cases still to come, from the level that earlier periods imply and from the part that is already known.

It is a Kalman filter on each district's level. The less of a period is known, the less its count moves the level.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from warn.base.arrays import Floats
from warn.core.late_reports.delays import Delay
from warn.core.late_reports.pace import USUAL_PACE, at_likely_pace, weigh_paces

WARM_UP = 8
"""The filter starts this many periods before the first incomplete one."""
STEPS_SEEN = 52
"""How much a level usually changes in one period is learned from this many complete periods."""
LEAST_STEP_VARIANCE, MOST_STEP_VARIANCE = 0.02, 1.0
TREND_KEPT = 0.4
"""The share of the whole area's recent growth that is expected to go on."""
TREND_MEMORY = 0.7
"""The weight of the trend so far, against the newest period's growth."""
STEADYING_CASES = 5
"""These are added to both totals before one is divided by the other, so that a few cases do not look like growth."""
LEAST_LEVEL = 0.1
SURPRISE_DEVIATIONS = 3
"""A count further than this above what was expected shows that the level has jumped."""
MOST_GROWTH = 4
"""An estimate is at most this many times the count or the level, as a high count may just have come in early."""
WIDENING = 1.2
"""The filter takes the shares and the trend as known. Its deviations are widened for their errors."""
LEAST_REST = 0.25
"""At least this part of the cases that usually come later is still expected, however many are in."""


class Remainder(NamedTuple):
    """What is left to report of one period, in each district.

    A district with no report has 0 cases, none to come, and a share of 1.
    """

    reported: Floats
    shares: Floats
    """How much of the full count is usually known by now."""
    to_come: Floats
    deviations: Floats
    """The standard deviation of `to_come`."""


def still_to_come(values: Floats, delays: Mapping[int, Delay]) -> dict[int, Remainder]:
    """For each column of `delays` in which a district that has reported has cases to come."""
    first = min(delays)
    whole = values[:, max(first - STEPS_SEEN, 0) : first]
    step_variance, total_step_variance = _step_variance(whole), _step_variance(np.nansum(whole, axis=0)[None])
    level, variance = np.full(len(values), np.nan), np.zeros(len(values))
    trend, paces, remainders = 0.0, USUAL_PACE, {}
    for column in range(max(first - WARM_UP, 0), max(delays) + 1):
        reported = values[:, column]
        usual = delay = delays.get(column) or Delay(reported, np.ones(len(values)), 0)
        seen, is_new = ~np.isnan(reported), np.isnan(level)
        # A district with no earlier report has no level, so its first count stands in for one.
        before = np.where(is_new, delay.counts / delay.shares.clip(1 / MOST_GROWTH), level).clip(LEAST_LEVEL)
        expected = before * np.exp(TREND_KEPT * trend)
        variance = np.where(is_new, expected**2, variance) + step_variance * expected * (expected + 1)
        if column in delays and seen.any():
            levels = np.where(seen, expected, 0)
            paces = weigh_paces(paces, delay, levels, total_step_variance + variance[seen].sum() / levels.sum() ** 2)
            delay = at_likely_pace(paces, delay, levels)
        level, variance, full, error = _update(expected, variance, delay)
        level, variance = np.where(seen, level, expected), np.where(seen, variance, expected**2)
        growth = np.log((level[seen].sum() + STEADYING_CASES) / (before[seen].sum() + STEADYING_CASES))
        trend = TREND_MEMORY * trend + (1 - TREND_MEMORY) * growth

        if (is_open := seen & (delay.shares < 1)).any():
            least = LEAST_REST * (1 - delay.shares) * np.minimum(level, full) * (reported == delay.counts)
            to_come = np.where(is_open, np.maximum(full - reported, least), 0)
            deviations = np.where(to_come > 0, WIDENING * np.sqrt(error), 0)
            if to_come.any():
                shares = np.where(to_come > 0, usual.shares, 1)
                remainders[column] = Remainder(np.nan_to_num(reported), shares, to_come, deviations)
    return remainders


def _update(level: Floats, variance: Floats, delay: Delay) -> tuple[Floats, Floats, Floats, Floats]:
    """The level and its variance once a count is seen, then the period's full count and its variance."""
    counts, shares, unsteadiness, _ = delay

    def noise(size: Floats) -> Floats:
        """The variance of the known part of a full count of this size."""
        return shares * (1 - shares) * (size + unsteadiness * size**2)

    surprise = counts - shares * level
    surprise_variance = shares**2 * (variance + level) + noise(level) + (1 - shares) * surprise.clip(0)
    # A count that is far too high for chance makes the level less certain, so that the level can follow it.
    jump = (surprise.clip(0) ** 2 - SURPRISE_DEVIATIONS**2 * surprise_variance).clip(0) / shares.clip(0.01) ** 2
    variance = variance + jump
    # The full count varies by chance around the level.
    full_variance, known_variance = variance + level, noise(level + np.sqrt(jump)) + 1e-9
    count_variance = shares**2 * full_variance + known_variance
    most = MOST_GROWTH * np.maximum(counts, level)
    return (
        (level + shares * variance / count_variance * surprise).clip(LEAST_LEVEL, most),
        variance - (shares * variance) ** 2 / count_variance,
        np.minimum(level + shares * full_variance / count_variance * surprise, most),
        full_variance * known_variance / count_variance,
    )


def _step_variance(values: Floats) -> float:
    """How much a level changes from one period to the next, as a share of itself, beyond chance."""
    before, after = values[:, :-1], values[:, 1:]
    paired = before + after > 0
    sums, steps = (before + after)[paired], (after - before)[paired]
    if not len(sums):
        return MOST_STEP_VARIANCE
    weights = (sums / (sums + 4 * STEADYING_CASES)) ** 2
    variance = np.average(4 * (steps**2 - sums) / sums**2, weights=weights)
    return float(np.clip(variance, LEAST_STEP_VARIANCE, MOST_STEP_VARIANCE))
