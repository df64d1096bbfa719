"""Whether the forecasts that a job issued were worse than a simple rule. Readers are then told to take care."""

from collections.abc import Mapping, Sequence

import numpy as np

from warn.base.arrays import Floats
from warn.core.risk.scale import NO_CLASS
from warn.evaluation.scores import rps_of
from warn.history import History

ORIGINS, FEWEST_ORIGINS = 12, 6
MOST_DISTRICTS = 500
"""More would take time, and would not change the verdict."""
STANDARD_ERRORS = 2


def is_no_better(issued: Mapping[str, Mapping[str, Sequence[float]]], horizon: int, history: History) -> bool:
    """`issued` has the class probabilities at one horizon, by origin and then by location."""
    (ranks, is_final), gains = history.possible, []
    for origin, by_location in issued.items():
        column = history.columns.get(origin, history.end) + horizon
        rows = [history.rows[each] for each in by_location if each in history.rows]
        if column >= history.end:
            continue
        judged = [row for row in rows if is_final[row, column] and ranks[row, column] != NO_CLASS]
        if judged:
            happened = ranks[judged, column]
            model = np.array([by_location[history.locations[row]] for row in judged])
            baseline = _baseline(history, rows, column - horizon, horizon)[np.isin(rows, judged)]
            gains.append((rps_of(baseline, happened) - rps_of(model, happened)).mean())
    if len(gains) < FEWEST_ORIGINS:
        return False
    return bool(np.mean(gains) < -STANDARD_ERRORS * np.std(gains) / np.sqrt(len(gains)))


def _baseline(history: History, rows: list[int], origin: int, horizon: int) -> Floats:
    """How often each class has followed a district's present class and last year's, up to the origin."""
    per_year, kinds = history.panel.calendar.per_year, len(history.classes) + 1
    # No class is counted as a class of its own, which also stands for the time before the data.
    start = max(per_year, horizon)
    ranks = np.pad(history.possible[0][rows, : origin + 1] + 1, ((0, 0), (start, horizon)))
    columns = np.arange(start, ranks.shape[1])
    cases = ranks[:, columns - horizon] * kinds + ranks[:, columns - per_year]
    counts = np.bincount((cases * kinds + ranks[:, columns]).ravel(), minlength=kinds**3).reshape(-1, kinds)
    followed = counts[cases[:, -1], 1:] + 1 / kinds
    return np.asarray(followed / followed.sum(axis=1, keepdims=True))
