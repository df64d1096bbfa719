"""Episodes: the stretches of time in which a place's alert level is above the lowest class.

They are worked out from the data as it stands now, so they also cover the years before the job first ran.
"""

from typing import NamedTuple

import numpy as np

from warn.base.arrays import Bools, Floats, Ints
from warn.core.risk.scale import NO_CLASS
from warn.history import History
from warn.history.levels import alert_levels, one_period_earlier


class Episodes(NamedTuple):
    """Each array has one entry for each episode. They are in the order of their rows, and then oldest first."""

    rows: Ints
    starts: Ints
    """The column of the first report above the lowest class."""
    lasts: Ints
    """The column of the last such report."""
    is_over: Bools
    highest_ranks: Ints
    peaks: Ints
    """The column of the highest value."""
    peak_values: Floats
    totals: Floats


def find_rises(history: History) -> Bools:
    """Places × periods: the reports that are above the alert level before them. A first report is no rise."""
    ranks, levels = _ranks_and_levels(history)
    before = one_period_earlier(levels, NO_CLASS)
    return np.asarray((before != NO_CLASS) & (ranks > before))


def find_episodes(history: History) -> Episodes:
    (ranks, levels), values = _ranks_and_levels(history), history.values
    width = ranks.shape[1]
    # Cells are numbered row by row. An episode starts at a report above the lowest class that follows no alert.
    above = np.flatnonzero(ranks > 0)
    firsts = np.flatnonzero(one_period_earlier(levels, NO_CLASS).ravel()[above] <= 0)
    starts, lasts = above[firsts], above[np.roll(firsts, -1) - 1]
    rows = starts // width
    has_a_later_one = np.diff(rows, append=-1) == 0
    is_over = has_a_later_one | (levels[rows, -1] <= 0)

    # The cells of all episodes are laid end to end, so that no loop runs over a nation's episodes.
    lengths = lasts - starts + 1
    offsets = lengths.cumsum() - lengths
    cells = np.arange(lengths.sum()) + np.repeat(starts - offsets, lengths)
    inside = values.ravel()[cells]
    peak_values = np.fmax.reduceat(inside, offsets)
    at_peak = np.flatnonzero(inside == np.repeat(peak_values, lengths))
    return Episodes(
        rows=rows,
        starts=starts % width,
        lasts=lasts % width,
        is_over=is_over,
        highest_ranks=np.maximum.reduceat(ranks.ravel()[cells], offsets),
        peaks=cells[at_peak[np.searchsorted(at_peak, offsets)]] % width,
        peak_values=peak_values,
        totals=np.add.reduceat(np.nan_to_num(inside), offsets),
    )


def _ranks_and_levels(history: History) -> tuple[Ints, Ints]:
    """An impossible count was announced, but it did not happen."""
    ranks, is_final = history.possible
    return ranks, alert_levels(ranks, is_final, history.calm) if history.panel.impossible else history.levels
