"""The alert level that the data calls for. It rises at once, and steps down only after some calm reports."""

import numpy as np

from warn.base.arrays import Bools, Ints
from warn.core.panel import last_reported
from warn.core.risk.scale import NO_CLASS


def alert_levels(ranks: Ints, is_final: Bools, calm: int) -> Ints:
    """Places × periods: the highest rank among the last `calm` final reports, and any count so far after them.

    A gap changes nothing. A final report that shows no class, being under borrowed thresholds, counts as the lowest.
    """
    final_ranks = ranks.clip(0)
    # `report` holds the column of the last final report, or -1. Each round of the loop moves it one report back.
    report = last_reported(np.where(is_final, 0.0, np.nan))
    levels = np.where(report < 0, NO_CLASS, np.take_along_axis(final_ranks, report, 1))
    report_before = one_period_earlier(report, -1)
    for _ in range(calm - 1):
        report = np.where(report < 0, -1, np.take_along_axis(report_before, report, 1))
        levels = np.maximum(levels, np.where(report < 0, NO_CLASS, np.take_along_axis(final_ranks, report, 1)))
    raised_to = np.full(len(ranks), NO_CLASS)
    for column in np.flatnonzero(np.logical_or.accumulate((~is_final & (ranks > 0)).any(axis=0))):
        raised_to = np.where(is_final[:, column], NO_CLASS, np.maximum(raised_to, ranks[:, column]))
        levels[:, column] = np.maximum(levels[:, column], raised_to)
    return levels


def one_period_earlier(grid: Ints, first: int) -> Ints:
    return np.pad(grid[:, :-1], ((0, 0), (1, 0)), constant_values=first)
