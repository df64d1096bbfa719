"""Support vector regression, plain and tuned by NEDE."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import config_context
from sklearn.compose import TransformedTargetRegressor
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, minmax_scale
from sklearn.svm import SVR

from warn.base.arrays import Floats
from warn.methods.base import Regressor, holdout_start
from warn.methods.nede import minimise

ErrorMeasure = Callable[[Floats, Floats], float]

EXPONENTS = {"C": (0, 10), "gamma": (-8, 0), "epsilon": (-8, 0)}
"""The paper's ranges, as powers of two."""
BOUNDS: Floats = np.array(list(EXPONENTS.values()), dtype=float)
SEARCH_ROWS = 200
"""The search fits each candidate to at most this many rows, and scores it on at most this many."""


def mape(observed: Floats, predicted: Floats) -> float:
    """Give the mean absolute percentage error. One is added to each divisor, so that a count may be zero."""
    return float(100 * np.mean(np.abs(predicted - observed) / (np.abs(observed) + 1)))


def mape_of_logs(observed: Floats, predicted: Floats) -> float:
    """Give the same error for a model of log(1 + count). Subtracting a district's mean from both changes nothing."""
    return float(100 * np.mean(np.abs(np.expm1(predicted - observed))))


def scaled_svr(**parameters: float) -> Any:
    """Give a radial-basis SVR that scales its features and target to 0-1, as the paper's ranges assume."""
    return TransformedTargetRegressor(make_pipeline(MinMaxScaler(), SVR(**parameters)), transformer=MinMaxScaler())


def holdout_fitness(X: Floats, y: Floats, error: ErrorMeasure) -> Callable[[Floats], float]:
    """Give a function of the three exponents. It fits an SVR to the earlier rows, and gives its error on the last."""
    start = holdout_start(len(X))
    earlier, later = (
        np.random.default_rng(0).permutation(part)[:SEARCH_ROWS] for part in np.split(np.arange(len(X)), [start])
    )
    lowest, span = y.min(), np.ptp(y) or 1
    scaled, targets = minmax_scale(X), (y[earlier] - lowest) / span
    # Thousands of candidates share these rows, so distances and checks are done once.
    within, across = (euclidean_distances(scaled[part], scaled[earlier], squared=True) for part in (earlier, later))

    def fitness(exponents: Floats) -> float:
        cost, gamma, epsilon = 2**exponents
        with config_context(assume_finite=True, skip_parameter_validation=True):
            svr = SVR(kernel="precomputed", C=cost, epsilon=epsilon).fit(np.exp(-gamma * within), targets)
        predicted = np.exp(-gamma * across[:, svr.support_]) @ svr.dual_coef_[0] + svr.intercept_
        return error(y[later], lowest + span * predicted)

    return fitness


class NedeSVR(Regressor):
    """An SVR whose C, gamma and epsilon give the least `error` on the last rows."""

    def __init__(
        self, error: ErrorMeasure = mape, population: int = 20, generations: int = 100, random_state: int | None = 0
    ) -> None:
        self.error = error
        self.population = population
        self.generations = generations
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, targets = self._training_rows(X, y, y_numeric=True, ensure_min_samples=2)
        fitness = holdout_fitness(rows, targets, self.error)
        best = minimise(fitness, BOUNDS, self.population, self.generations, self.random_state)
        self.best_params_ = dict(zip(EXPONENTS, (2**best.point).tolist(), strict=True))
        self.estimator_ = scaled_svr(**self.best_params_).fit(rows, targets)
        return self

    def predict(self, X: ArrayLike) -> Floats:
        rows = self._new_rows(X)
        predicted: Floats = self.estimator_.predict(rows)
        return predicted
