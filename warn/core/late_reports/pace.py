"""Whether a period's reports are coming in faster or more slowly than usual, judging by the whole job's total.

At a pace of 1 the usual share of a count is known, near 0 nearly all, and at 2 the square of the usual share. So the
same cases are not counted twice when a backlog is cleared, or when reporting gets faster.
"""

import numpy as np

from warn.base.arrays import Floats
from warn.core.late_reports.delays import Delay

PACES = np.maximum(np.arange(21) / 10, 0.02)
"""The fastest leaves a little to come, so that a guess at the pace never makes a count final."""
USUAL_PACE = 1.0 * (PACES == 1)
"""The chance of each pace, before any count is seen."""
CHANCE_OF_CHANGE = 0.03
"""The chance that a period has another pace than the one before it."""
NEW_PACE = 0.7 / len(PACES) + 0.3 * (PACES < 0.1)
"""The chance of each pace after a change. Often a change brings everything in."""
LEAST_SHARE = 0.01
LEAST_GROWTH_VARIANCE = 0.002
DEGREES_OF_FREEDOM = 4
"""Errors follow a t distribution. Its heavy tails leave room for a real outbreak, which no pace explains."""


def weigh_paces(chances: Floats, delay: Delay, levels: Floats, level_variance: float) -> Floats:
    """The chance of each pace, from those of the period before, the size of the counts, and how they have grown.

    `levels` are the full counts that the earlier periods imply, with 0 for a district that has not reported.
    `level_variance` is that of the logarithm of their total.
    """
    shares = _whole_shares(delay, levels)
    expected = shares * levels.sum()
    variance = level_variance + 1 / (expected + 1) + delay.unsteadiness * (1 - shares) / shares
    chances = (1 - CHANCE_OF_CHANGE) * chances + CHANCE_OF_CHANGE * NEW_PACE
    chances *= _likelihood(np.nansum(delay.counts), expected, variance) * _growth_likelihood(delay, levels)
    return np.asarray(chances / chances.sum())


def at_likely_pace(chances: Floats, delay: Delay, levels: Floats) -> Delay:
    """The delay with the shares of the middle pace. They are less steady if other paces are likely too."""
    fast, middle, slow = chances.cumsum().searchsorted([0.15, 0.5, 0.85])
    whole = _whole_shares(delay, levels)
    mean = (whole[fast] + whole[slow]) / 2
    doubt = ((whole[fast] - whole[slow]) / 2) ** 2 / max(mean * (1 - mean), 1e-9)
    return delay._replace(shares=_shares(delay)[middle], unsteadiness=delay.unsteadiness + doubt)


def _growth_likelihood(delay: Delay, levels: Floats) -> Floats | float:
    """How well each pace explains what was added to a period since the last export. That needs no guess at a level."""
    if (before := delay.before) is None:
        return 1
    paired = ~np.isnan(before.counts + delay.counts)
    then, now = before.counts[paired].sum(), delay.counts[paired].sum()
    earlier, later = _whole_shares(before, levels * paired), _whole_shares(delay, levels * paired)
    # The period may have had its pace all along, or the usual one until this export.
    parts = (np.stack([earlier, np.full(len(PACES), earlier @ USUAL_PACE)]) / later).clip(LEAST_SHARE, 1)
    variance = (1 - parts) * (1 / (now * parts + 1) + before.unsteadiness / parts) + LEAST_GROWTH_VARIANCE
    return np.asarray(_likelihood(then, now * parts, variance).sum(axis=0))


def _shares(delay: Delay) -> Floats:
    """Paces × districts: the share of each count that is known."""
    return np.asarray(delay.shares.clip(LEAST_SHARE) ** PACES[:, None])


def _whole_shares(delay: Delay, levels: Floats) -> Floats:
    """The share of the whole job's count that is known at each pace."""
    return np.asarray(_shares(delay) @ levels / max(levels.sum(), 1e-9)).clip(LEAST_SHARE, 1)


def _likelihood(count: float, expected: Floats, variance: Floats) -> Floats:
    """`variance` is that of the count's logarithm."""
    misses = np.log((count + 0.5) / (expected + 0.5)) ** 2 / variance
    return np.asarray((1 + misses / DEGREES_OF_FREEDOM) ** (-(DEGREES_OF_FREEDOM + 1) / 2) / np.sqrt(variance))
