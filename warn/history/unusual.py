"""Whether a district's value is unusual, under any scheme. It orders news and priorities, and stops no alert."""

import numpy as np

from warn.base.arrays import Floats, Ints
from warn.core.risk.methods import UNUSUAL_DEVIATIONS
from warn.core.risk.unusual import LEAST_CASES, WINDOWS, count_limit, unusual_counts
from warn.core.risk.usual import Usual
from warn.history import History

MOST_DISPERSION = 0.1
"""With this, about twice usual is unusual in large counts. Where years differ more, as in dengue, a district at several
times its usual must still not be called seasonal."""


def least_unusual(history: History, usual: Usual, rows: Ints, columns: Ints) -> Floats:
    """For each pair of a row and a column: the least value that is unusual there. NaN where there is no usual."""
    if not usual.is_count:
        return np.where(np.isnan(usual.values), np.nan, usual.limit(UNUSUAL_DEVIATIONS))[rows, columns]
    per_year = history.panel.calendar.per_year
    cells = rows[:, None], (columns[:, None] + np.arange(1 - WINDOWS[per_year][-1], 1)).clip(0)
    dispersion = usual.dispersion[cells].clip(max=MOST_DISPERSION)
    return unusual_counts(history.likely[cells], usual.values[cells], dispersion, UNUSUAL_DEVIATIONS, per_year)[:, -1]


def least_unusual_total(usual: Usual, columns: Ints) -> Floats:
    """For each row: the least count that is unusual in these periods together."""
    dispersion = usual.dispersion[:, columns].max(axis=1).clip(max=MOST_DISPERSION)
    limit = count_limit(usual.values[:, columns].sum(axis=1), dispersion, UNUSUAL_DEVIATIONS)
    return np.asarray(np.maximum(np.floor(limit) + 1, LEAST_CASES))
