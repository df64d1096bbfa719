"""What makes an area "raised" or "epidemic". Arrays are areas × periods.

An area is raised when its total is unusual for the time of year, or a record. It is at epidemic level when the total is
unusual and large too: near the peak of an ordinary year, or above it.
"""

import numpy as np

from warn.base.arrays import Floats, Ints, running_sum, zero_if_missing
from warn.core.risk.methods import UNUSUAL_DEVIATIONS
from warn.core.risk.scale import NO_CLASS
from warn.core.risk.settings import EpidemicLine
from warn.core.risk.unusual import LEAST_CASES, WINDOWS, unusual_counts
from warn.core.risk.usual import Usual

MOST_DISPERSION = 0.028
"""With this, 1.5 times usual is unusual in large counts. An area's own years often differ more, but that is because
they hold epidemics, which must not come to look ordinary."""
EPIDEMIC_MULTIPLE = 1.75
"""An epidemic is at least this many times usual, in the latest period and in the longest window."""
PEAK_SHARE = 0.75
EARLY_SEASON_MARGIN = 1.25
"""An ordinary season that is up to six weeks early or late is no epidemic. So an epidemic must pass usual for any time
that near, by this margin."""
LEAST_EXCESS = 20
"""In a rare disease, fewer extra cases than this in the longest window are a cluster."""
STAY = 0.6
"""A state lasts while the total has this share of the excess that starts it, so that it does not flicker."""


def state_cuts(
    totals: Floats, usual: Usual, record: Floats, line: EpidemicLine, people: Floats, per_year: int
) -> Floats:
    """Areas × periods × 2: the least total that is raised, and the least that is at epidemic level."""
    dispersion = usual.dispersion.clip(max=MOST_DISPERSION)
    unusual = unusual_counts(totals, usual.values, dispersion, UNUSUAL_DEVIATIONS, per_year)
    raised = np.minimum(unusual, np.maximum(record + 1, LEAST_CASES))
    epidemic = np.maximum(unusual, line.multiple * usual.values if line.multiple else _large(totals, usual, per_year))
    if line.cases:
        epidemic = np.full(raised.shape, line.cases)
    elif line.rate:  # An area with no population keeps the default line.
        epidemic = np.where(np.isnan(people), epidemic, line.rate * people / 1e5 / per_year)
    return np.stack([np.ceil(np.fmin(raised, epidemic)), np.ceil(epidemic)], axis=-1)


def _large(totals: Floats, usual: Usual, per_year: int) -> Floats:
    window, centre = WINDOWS[per_year][-1], usual.values
    counted = zero_if_missing(np.where(np.isnan(totals), centre, totals))
    expected, before = running_sum(zero_if_missing(centre), window), running_sum(counted, window) - counted
    for_the_window = np.maximum(EPIDEMIC_MULTIPLE * expected, expected + LEAST_EXCESS) - before
    large = [EPIDEMIC_MULTIPLE * centre, for_the_window, PEAK_SHARE * usual.peak, EARLY_SEASON_MARGIN * usual.nearby]
    return np.asarray(np.max(large, axis=0))


def staying_cuts(cuts: Floats, usual: Usual, line: EpidemicLine) -> Floats:
    """Like `state_cuts`, but the least totals that keep each state going. An office's own line is kept to exactly."""
    centre = usual.values[..., None]
    return cuts if line.is_set else np.ceil(centre + STAY * (cuts - centre))


def find_states(totals: Floats, highest: Floats, cuts: Floats, staying: Floats, per_year: int) -> Ints:
    """`highest` is the most that each total may become with late reports. They may be the very outbreak."""
    starts = (totals[..., None] >= cuts).sum(axis=-1)
    stays = (np.fmax(totals, highest)[..., None] >= staying).sum(axis=-1)
    if per_year > 12:  # One quiet week does not end an epidemic.
        stays[:, 1:][stays[:, :-1] == cuts.shape[-1]] = cuts.shape[-1]
    stays[np.isnan(totals)] = cuts.shape[-1]
    states = starts.copy()
    for column in range(1, states.shape[1]):
        states[:, column] = np.maximum(starts[:, column], np.minimum(states[:, column - 1], stays[:, column]))
    return np.where(np.isnan(totals + cuts[..., 0]), NO_CLASS, states)
