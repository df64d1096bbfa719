"""Choosing lags by cross-correlation."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.feature_selection import r_regression

from warn.methods.base import Selector


class LagSelector(Selector):
    """Keeps, for each variable, the `lags` columns whose correlation with the target is largest in size.

    `variables` names the variable behind each column. By default, all columns are lags of one variable.
    """

    def __init__(self, variables: Sequence[str] | None = None, lags: int = 2) -> None:
        self.variables = variables
        self.lags = lags

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, targets = self._training_rows(X, y, y_numeric=True)
        with np.errstate(invalid="ignore"):  # A constant column has no correlation, and scores 0.
            self.correlations_ = r_regression(rows, targets)
        variables = np.zeros(rows.shape[1]) if self.variables is None else np.array(self.variables)
        strongest = np.argsort(-np.abs(self.correlations_), kind="stable")
        self.support_ = np.zeros(rows.shape[1], dtype=bool)
        for variable in np.unique(variables):
            self.support_[strongest[variables[strongest] == variable][: self.lags]] = True
        return self
