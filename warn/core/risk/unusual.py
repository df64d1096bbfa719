"""Unusual: how rarely an ordinary year would give this many cases, in the latest period or the last few together.

Counts are taken to be negative binomial. Rarity is given in standard deviations: the tail beyond a limit is as small as
that of a normal distribution, so 2.6 is 1 period in 200, and 3.3 is 1 in 2,000.
"""

from functools import lru_cache

import numpy as np

from warn.base.arrays import Floats, Ints, running_sum, zero_if_missing

WINDOWS = {52: (1, 2, 4), 12: (1, 2), 1: (1,)}
"""By periods in a year: how many of the latest periods are judged together."""
LEAST_CASES = 2
"""One case is never unusual. A disease for which it is an emergency needs thresholds of its own."""
_MEANS, _DISPERSIONS = np.geomspace(1e-3, 1e7, 121), np.geomspace(1e-3, 10, 33)


def unusual_counts(
    values: Floats, centre: Floats, dispersion: Floats, deviations: float, per_year: int, least: int = LEAST_CASES
) -> Floats:
    """Rows × periods: the least count that is unusual, alone or with the `values` just before it.

    `values` may have fewer columns than `centre`. A window is judged only if it has all its values. So a period that
    is still to come is judged alone, and one case of a rare disease gives no warning of a second.
    """

    def least_in(window: int) -> Floats:
        limit = count_limit(running_sum(centre, window), dispersion, deviations)
        return np.asarray(np.maximum(np.floor(limit) + 1, least))

    cuts = least_in(1)
    values = np.pad(values, ((0, 0), (0, centre.shape[1] - values.shape[1])), constant_values=np.nan)
    # A count that was unusual by itself is taken as usual here. Otherwise an alarm would go on after its outbreak.
    counted = np.where(values >= cuts, np.floor(centre), values)
    for window in WINDOWS[per_year][1:]:
        cuts = np.fmin(cuts, np.ceil(least_in(window) - (running_sum(counted, window) - counted)))
    return np.asarray(np.maximum(cuts, np.floor(centre) + 1))


def count_limit(centre: Floats, dispersion: Floats, deviations: float) -> Floats:
    """The value that a count must exceed to be this rare. It is not whole, so that it moves smoothly."""
    row, down = _place(centre, _MEANS)
    column, across = _place(dispersion, _DISPERSIONS)
    table, cell = _limits(deviations).ravel(), row * len(_DISPERSIONS) + column
    upper, lower = (table[at] + across * (table[at + 1] - table[at]) for at in (cell, cell + len(_DISPERSIONS)))
    return np.asarray((upper + down * (lower - upper)) * (centre + 1))


def _place(values: Floats, grid: Floats) -> tuple[Ints, Floats]:
    """The step of a geometric grid in which each value lies, and how far along that step."""
    position = np.log(zero_if_missing(values).clip(grid[0], grid[-1] * 0.999) / grid[0]) / np.log(grid[1] / grid[0])
    step = position.astype(np.int64)
    return step, position - step


@lru_cache(32)
def _limits(deviations: float) -> Floats:
    """Means × dispersions: the limit over (mean + 1). A quantile for each cell of a nation would be too slow.

    They are found by halving, because importing SciPy for its quantiles would add a tenth to a backtest's time.
    """
    mean, size = np.broadcast_arrays(_MEANS[:, None], 1 / _DISPERSIONS)
    low, high = np.full(mean.shape, 0.5), (mean + 1) * 1e4
    for _ in range(24):
        middle = np.sqrt(low * high)
        is_rare = _deviations_of(middle, mean, size) > deviations
        low, high = np.where(is_rare, low, middle), np.where(is_rare, middle, high)
    return np.asarray(np.where(low > 0.5, low, 0) / (mean + 1))


def _deviations_of(count: Floats, mean: Floats, size: Floats) -> Floats:
    """The saddlepoint approximation to the tail (Barndorff-Nielsen's r*), in which half of a count's own chance lies.

    With all of that chance in the tail, the limits of a rare disease would be far stricter than asked.
    """
    to_count, to_size = np.log(count / mean), np.log((count + size) / (mean + size))
    root = np.sqrt(np.abs(2 * (count * to_count - (count + size) * to_size))).clip(1e-3)
    score = np.abs(2 * np.sinh((to_count - to_size) / 2) * np.sqrt(count * (1 + count / size))).clip(1e-3)
    return np.asarray(np.sign(count - mean) * (root + np.log(score / root) / root))
