"""The scores of a set of cells, for any number of classes."""

from dataclasses import dataclass

import numpy as np

from warn.base.arrays import Bools, Floats, Ints
from warn.core.risk.scale import NO_CLASS
from warn.evaluation.cells import Cells


def share(part: float, whole: float) -> float | None:
    """Give part / whole. If the whole is zero, the share is unknown, so it is None and not zero."""
    return float(part / whole) if whole else None


@dataclass(frozen=True)
class Rises:
    """A score of single forecasts, and not of the warnings that were sent. A rise is a class above the origin's."""

    happened: int
    warnings: int
    """How many cells forecast a rise."""
    caught: int

    @property
    def false_alarms(self) -> int:
        return self.warnings - self.caught

    @property
    def recall(self) -> float | None:
        return share(self.caught, self.happened)

    @property
    def precision(self) -> float | None:
        return share(self.caught, self.warnings)

    @property
    def f1(self) -> float | None:
        return share(2 * self.caught, self.happened + self.warnings)


def count_rises(cells: Cells, forecast_ranks: Ints) -> Rises:
    known = cells.origin_ranks != NO_CLASS
    rose, warned = known & (cells.observed_ranks > cells.origin_ranks), known & (forecast_ranks > cells.origin_ranks)
    return Rises(int(rose.sum()), int(warned.sum()), int((rose & warned).sum()))


def ranked_probability_scores(cells: Cells) -> Floats:
    return rps_of(cells.probabilities, cells.observed_ranks)


def rps_of(probabilities: Floats, observed_ranks: Ints) -> Floats:
    """For each cell, give the mean squared error of the probabilities of staying below each threshold."""
    below = probabilities.cumsum(axis=-1)[..., :-1]
    return np.asarray(((below - (observed_ranks[..., None] <= np.arange(below.shape[-1]))) ** 2).mean(axis=-1))


def confusion_matrix(cells: Cells) -> Ints:
    """Count the cells, as observed class × forecast class."""
    classes = cells.probabilities.shape[-1]
    pairs = cells.observed_ranks * classes + cells.forecast_ranks
    return np.bincount(pairs, minlength=classes**2).reshape(classes, classes)


@dataclass(frozen=True)
class Scores:
    """A score is None where it does not apply: CRPS without counts, or the recall of rises when none happened."""

    cells: int
    rps: float
    accuracy: float
    macro_f1: float
    precision: float | None
    """This and the next four are means over the classes, each against the rest."""
    recall: float | None
    specificity: float | None
    false_positive_rate: float | None
    false_negative_rate: float | None
    rise_recall: float | None
    rise_precision: float | None
    rise_f1: float | None
    crps: float | None
    coverage_80: float | None
    rmse: float | None
    mape: float | None
    """It is a share, not a percentage, and leaves out the cells whose outcome is zero."""


def score(cells: Cells) -> Scores:
    """Score one or more cells that all have a forecast and an outcome."""
    confusion = confusion_matrix(cells)
    right, observed, forecast, total = np.diag(confusion), confusion.sum(axis=1), confusion.sum(axis=0), confusion.sum()
    # A class that happened but was never forecast has a precision of zero, so a model gains nothing by avoiding it.
    precision = _mean_ratio(right, forecast.clip(1), observed + forecast > 0)
    rises = count_rises(cells, cells.forecast_ranks)
    error, nonzero = cells.median - cells.value, cells.value != 0
    squared_error = _mean(error**2)
    return Scores(
        cells=int(total),
        rps=float(ranked_probability_scores(cells).mean()),
        accuracy=float(right.sum() / total),
        macro_f1=float(np.mean(2 * right / (observed + forecast).clip(1))),
        precision=precision,
        recall=_mean_ratio(right, observed, observed > 0),
        specificity=_mean_ratio(total - observed - forecast + right, total - observed, observed < total),
        false_positive_rate=_mean_ratio(forecast - right, total - observed, observed < total),
        false_negative_rate=_mean_ratio(observed - right, observed, observed > 0),
        rise_recall=rises.recall,
        rise_precision=rises.precision,
        rise_f1=rises.f1,
        crps=_mean(cells.crps),
        coverage_80=None if squared_error is None else _mean(cells.covered),
        rmse=None if squared_error is None else squared_error**0.5,
        mape=_mean(np.abs(error[nonzero] / cells.value[nonzero])),
    )


def _mean(values: Floats) -> float | None:
    return None if not values.size or np.isnan(values).any() else float(values.mean())


def _mean_ratio(part: Ints, whole: Ints, counted: Bools) -> float | None:
    return _mean(part[counted] / whole[counted])
