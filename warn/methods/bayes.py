"""Naive Bayes over numeric and categorical features, plain and with equal-width discretisation."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils.validation import validate_data

from warn.base.arrays import Floats, Ints
from warn.methods.base import Classifier, Transformer, column_mask, holdout_brier


def contingency(codes: Ints, labels: Ints) -> Floats:
    """Count the rows that have each code and class, as codes × classes."""
    shape = (codes.max() + 1, labels.max() + 1)
    return np.bincount(codes * shape[1] + labels, minlength=shape[0] * shape[1]).reshape(shape).astype(float)


class NaiveBayes(Classifier):
    """Fits a normal distribution to each numeric feature in each class, and counts the `categorical` columns' codes.

    scikit-learn's classes cannot mix the two kinds of column, and CategoricalNB fails on a code that it has not seen.
    """

    def __init__(self, categorical: Sequence[int] = ()) -> None:
        self.categorical = categorical

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, labels = self._labelled_rows(X, y)
        sizes = np.bincount(labels)
        self.log_priors_ = np.log(sizes / len(labels))

        self.numeric_ = ~column_mask(self.categorical, rows.shape[1]) & (np.ptp(rows, axis=0) > 0)
        numbers = rows[:, self.numeric_]
        groups = [numbers[labels == label] for label in range(len(sizes))]
        self.means_ = np.array([group.mean(axis=0) for group in groups])
        # A class with one row, or with equal rows, has no variance. So each gets one row with the overall variance.
        overall = numbers.var(axis=0)
        self.variances_ = np.array([(len(group) * group.var(axis=0) + overall) / (len(group) + 1) for group in groups])

        self.tables_ = []
        for column in self.categorical:
            categories, codes = np.unique(rows[:, column], return_inverse=True)
            self.tables_.append((categories, np.log((contingency(codes, labels) + 1) / (sizes + len(categories)))))
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        rows = self._new_rows(X)
        distances = (rows[:, None, self.numeric_] - self.means_) ** 2 / self.variances_
        evidence = self.log_priors_ - 0.5 * (distances + np.log(self.variances_)).sum(axis=-1)
        for column, (categories, log_likelihoods) in zip(self.categorical, self.tables_, strict=True):
            codes = np.searchsorted(categories, rows[:, column]).clip(max=len(categories) - 1)
            # A category that was not in the training rows counts for no class.
            evidence += log_likelihoods[codes] * (categories[codes] == rows[:, column])[:, None]
        probabilities: Floats = softmax(evidence, axis=1)
        return probabilities


class EqualWidthBins(Transformer):
    """Replaces each numeric value by the number of its interval. The first and last intervals are open-ended."""

    def __init__(self, bins: int = 8, categorical: Sequence[int] = ()) -> None:
        self.bins = bins
        self.categorical = categorical

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        rows = validate_data(self, X, dtype=np.float64)
        self.boundaries_ = np.linspace(rows.min(axis=0), rows.max(axis=0), self.bins + 1)[1:-1].T
        return self

    def transform(self, X: ArrayLike) -> Floats:
        rows = self._new_rows(X)
        intervals = (rows[..., None] >= self.boundaries_).sum(axis=-1)
        return np.where(column_mask(self.categorical, rows.shape[1]), rows, intervals)


class BinnedBayes(Classifier):
    """Naive Bayes on equal-width intervals. It tries each number in `bins`, and uses the best on the last rows."""

    def __init__(self, bins: Sequence[int] = (4, 6, 8, 10), categorical: Sequence[int] = ()) -> None:
        self.bins = bins
        self.categorical = categorical

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, labels = self._labelled_rows(X, y)

        def pipeline(bins: int) -> Pipeline:
            return make_pipeline(EqualWidthBins(bins, self.categorical), NaiveBayes(range(rows.shape[1])))

        self.bins_ = min(self.bins, key=lambda bins: holdout_brier(pipeline(bins), rows, labels))
        self.pipeline_ = pipeline(self.bins_).fit(rows, labels)
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        rows = self._new_rows(X)
        probabilities: Floats = self.pipeline_.predict_proba(rows)
        return probabilities
