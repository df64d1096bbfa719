"""Time-based feature expansion."""

from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from warn.base.arrays import Floats
from warn.methods.base import AcceptsGaps, Transformer


def lag_windows(rows: Floats, window: int) -> Floats:
    """Give periods × columns × lags, with lag 0 first. It is a read-only view, so a long window costs no memory."""
    padded = np.pad(rows, ((window - 1, 0), (0, 0)), constant_values=np.nan)
    return sliding_window_view(padded, window, axis=0)[..., ::-1]


class TimeExpansion(AcceptsGaps, Transformer):
    """Adds the earlier periods to each row: all columns at t, then all at t - 1, and so on for `window` periods.

    Each row is a period. Periods before the first row are NaN.
    """

    def __init__(self, window: int = 3) -> None:
        self.window = window

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        self._periods(X)
        return self

    def transform(self, X: ArrayLike) -> Floats:
        rows = self._new_rows(X, ensure_all_finite="allow-nan")
        return lag_windows(rows, self.window).swapaxes(1, 2).reshape(len(rows), -1).copy()
