"""What the estimators share. scikit-learn has no type annotations, so its base classes are wrapped once, here."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from warn.base.arrays import Bools, Floats, Ints

HELD_OUT = 0.25
"""The share of the rows, at the end, on which an estimator tests its choices."""


class Estimator(BaseEstimator):  # type: ignore[misc]
    def _training_rows(self, X: ArrayLike, y: ArrayLike, **checks: Any) -> tuple[Floats, NDArray[Any]]:
        checked: tuple[Floats, NDArray[Any]] = validate_data(self, X, y, dtype=np.float64, **checks)
        return checked

    def _labelled_rows(self, X: ArrayLike, y: ArrayLike) -> tuple[Floats, Ints]:
        """Give the rows, and the index of each one's class in `classes_`."""
        rows, y = self._training_rows(X, y)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        return rows, labels

    def _new_rows(self, X: ArrayLike, **checks: Any) -> Floats:
        check_is_fitted(self)
        rows: Floats = validate_data(self, X, dtype=np.float64, reset=False, **checks)
        return rows


class Classifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    def predict(self, X: ArrayLike) -> NDArray[Any]:
        likeliest: Ints = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]


class Regressor(RegressorMixin, Estimator):  # type: ignore[misc]
    pass


class Transformer(TransformerMixin, Estimator):  # type: ignore[misc]
    pass


class Selector(SelectorMixin, Estimator):  # type: ignore[misc]
    support_: Bools

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


class AcceptsGaps(Estimator):
    """A base for estimators whose rows are periods. NaN stands for a missing report."""

    def _periods(self, X: ArrayLike) -> Floats:
        rows: Floats = validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan")
        return rows

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def column_mask(columns: Sequence[int], width: int) -> Bools:
    mask = np.zeros(width, dtype=bool)
    mask[list(columns)] = True
    return mask


def holdout_start(rows: int) -> int:
    """Give the index of the first row that is held out to test a choice."""
    return rows - max(round(rows * HELD_OUT), 1)


def holdout_brier(classifier: Any, X: Floats, labels: Ints) -> float:
    """Fit the classifier to the earlier rows, and give its Brier score on the last rows."""
    start = holdout_start(len(X))
    if not start:
        return 0.0
    classifier.fit(X[:start], labels[:start])
    errors = -np.eye(labels.max() + 1)[labels[start:]]
    errors[:, classifier.classes_] += classifier.predict_proba(X[start:])
    return float((errors**2).sum(axis=1).mean())
