"""Filters: each scores every feature's relevance to the class, higher being more relevant."""

import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import entr
from sklearn.feature_selection import f_classif

from warn.base.arrays import Bools, Floats, Ints
from warn.methods.bayes import contingency

Filter = Callable[[Floats, Ints, Bools], Floats]
"""Takes the rows, their classes as 0, 1, 2…, and which columns are categorical."""

QUANTILE_BINS = 10
RELIEF_SAMPLES = 250
RELIEF_CELLS = 1_000_000
"""The most distances held at once."""


def f_test(X: Floats, labels: Ints, categorical: Bools) -> Floats:
    """The analysis-of-variance F of SelectKBest. Codes have no order, so their column scores as its best code."""
    with warnings.catch_warnings(action="ignore"):  # A constant column warns, and scores NaN.
        scores: Floats = np.nan_to_num(f_classif(X, labels)[0])
        for column in np.flatnonzero(categorical):
            scores[column] = np.nan_to_num(f_classif(X[:, [column]] == np.unique(X[:, column]), labels)[0]).max()
    return scores


def _by_table(score: Callable[[Floats], float]) -> Filter:
    """A filter from a score of the values × classes table. Numeric columns are cut into equally filled bins."""

    def scores(X: Floats, labels: Ints, categorical: Bools) -> Floats:
        bins = int(np.clip(np.sqrt(len(X) / 5), 2, QUANTILE_BINS))
        result = []
        for column, has_codes in zip(X.T, categorical, strict=True):
            ordered = np.sort(column)
            edges = np.unique(ordered if has_codes else ordered[(np.arange(1, bins) * (len(X) - 1)) // bins])
            # Values equal to an edge get a bin of their own, so that a column of mostly one value is still split.
            codes = np.searchsorted(edges, column) + np.searchsorted(edges, column, side="right")
            result.append(score(contingency(codes, labels)))
        return np.array(result)

    return scores


def _entropy(counts: Floats) -> float:
    return float(entr(counts / counts.sum()).sum() / np.log(2))


def _chi_square(table: Floats) -> float:
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    return float(((table - expected)[expected > 0] ** 2 / expected[expected > 0]).sum())


def _information_gain(table: Floats) -> float:
    return _entropy(table.sum(axis=1)) + _entropy(table.sum(axis=0)) - _entropy(table)


def _gain_ratio(table: Floats) -> float:
    return _information_gain(table) / (_entropy(table.sum(axis=1)) or np.inf)


def _symmetrical_uncertainty(table: Floats) -> float:
    return 2 * _information_gain(table) / (_entropy(table.sum(axis=1)) + _entropy(table.sum(axis=0)) or np.inf)


def relieff(X: Floats, labels: Ints, categorical: Bools, neighbours: int = 10, samples: int | None = None) -> Floats:
    """How much more each feature differs from a row's nearest rows of other classes than from those of its own.

    It is averaged over `samples` evenly spaced rows, or all. Other classes count in proportion to their size.
    """
    numbers = X[:, ~categorical] / np.where((spans := np.ptp(X[:, ~categorical], axis=0)) > 0, spans, 1)
    codes = X[:, categorical]
    probes = np.linspace(0, len(X) - 1, min(samples or len(X), len(X))).astype(int)
    shares = np.bincount(labels) / len(labels)
    scores = np.zeros(X.shape[1])
    for label in np.flatnonzero(shares):
        members = np.flatnonzero(labels == label)
        for chunk in np.array_split(probes, 1 + len(probes) * len(members) // RELIEF_CELLS):
            distances = cdist(numbers[chunk], numbers[members], "cityblock")
            if categorical.any():
                distances += cdist(codes[chunk], codes[members], "hamming") * codes.shape[1]
            own = labels[chunk] == label
            distances[own, np.searchsorted(members, chunk[own])] = np.inf
            count = min(neighbours, len(members))
            nearest = members[np.argpartition(distances, count - 1, axis=1)[:, :count]]
            # In a small class the row itself is among the nearest: it adds no difference, and is not counted.
            counted = np.maximum((nearest != chunk[:, None]).sum(axis=1), 1)
            weights = np.where(own, -1, shares[label] / np.where(own, 1, 1 - shares[labels[chunk]])) / counted
            scores[~categorical] += weights @ np.abs(numbers[nearest] - numbers[chunk, None]).sum(axis=1)
            scores[categorical] += weights @ (codes[nearest] != codes[chunk, None]).sum(axis=1)
    return scores / len(probes)


FILTERS: dict[str, Filter] = {
    "f-test": f_test,
    "chi-square": _by_table(_chi_square),
    "relieff": partial(relieff, samples=RELIEF_SAMPLES),
    "information-gain": _by_table(_information_gain),
    "gain-ratio": _by_table(_gain_ratio),
    "symmetrical-uncertainty": _by_table(_symmetrical_uncertainty),
}
