"""Oversampling rare classes during the fit, and correcting the probabilities afterwards."""

from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np
from imblearn.over_sampling import SMOTE, SMOTENC, RandomOverSampler
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone
from sklearn.utils.metaestimators import available_if

from warn.base.arrays import Floats, Ints
from warn.methods.base import Classifier

SMOTE_NEIGHBOURS = 5


class Resampled(Classifier):
    """A classifier trained on classes made equally large, by SMOTE or by repeating rows at random."""

    def __init__(
        self,
        estimator: Any,
        method: Literal["smote", "random", "none"] = "smote",
        categorical: Sequence[int] = (),
        random_state: int | None = 0,
    ) -> None:
        self.estimator = estimator
        self.method = method
        self.categorical = categorical
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, labels = self._labelled_rows(X, y)
        sizes = np.bincount(labels)
        if self.method != "none" and len(sizes) > 1:
            rows, labels = self._sampler(sizes, rows.shape[1]).fit_resample(rows, labels)
        self.real_shares_ = sizes / np.bincount(labels)
        self.estimator_ = clone(self.estimator).fit(rows, labels)
        return self

    def _sampler(self, sizes: Ints, width: int) -> Any:
        neighbours = min(SMOTE_NEIGHBOURS, int(sizes.min()) - 1)
        # SMOTE interpolates, which needs two rows of a class and a numeric column.
        if self.method == "random" or not neighbours or len(self.categorical) == width:
            return RandomOverSampler(random_state=self.random_state)
        if len(self.categorical):
            return SMOTENC(list(self.categorical), k_neighbors=neighbours, random_state=self.random_state)
        return SMOTE(k_neighbors=neighbours, random_state=self.random_state)

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: ArrayLike) -> Floats:
        """Correct the probabilities by Bayes' rule, from the resampled shares of the classes to the real ones."""
        rows = self._new_rows(X)
        weighted: Floats = self.estimator_.predict_proba(rows) * self.real_shares_
        weighted /= weighted.sum(axis=1, keepdims=True)
        return weighted

    @available_if(lambda self: not hasattr(self.estimator, "predict_proba"))  # type: ignore[untyped-decorator]
    def decision_function(self, X: ArrayLike) -> Floats:
        """Give the scores of a classifier that has no probabilities. Calibrate them on rows that are not resampled."""
        rows = self._new_rows(X)
        scores: Floats = self.estimator_.decision_function(rows)
        return scores

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        if hasattr(self, "predict_proba"):
            return super().predict(X)
        rows = self._new_rows(X)
        labels: Ints = self.estimator_.predict(rows)
        return self.classes_[labels]
