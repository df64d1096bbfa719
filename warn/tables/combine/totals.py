"""Totals that carry a place's name, such as a province's row among its districts, found by adding up."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

_FEWEST_CASES, _FEWEST_PERIODS = 50, 3
_CASES_IN_ONE_PERIOD, _MANY_PARTS = 200, 5
_LEVELS = 3


def named_totals(table: pd.DataFrame, variable: str) -> list[str]:
    """The places that, in every period, equal the sum of those listed next to them or of all the others."""
    values = np.nan_to_num(table[variable].to_numpy()).round()
    codes, places = pd.factorize(table["location"])
    times = table["time_period"].cat.codes.to_numpy()
    # With random weights for the periods, one number stands for a place's whole series, and sums carry over.
    weights = np.random.default_rng(0).integers(1, 2**22, times.max() + 1)
    prints, cases, active = (
        np.bincount(codes, amounts).astype(float) for amounts in (values * weights[times], values, values > 0)
    )
    remaining, totals = np.flatnonzero(cases > 0), []
    for _ in range(_LEVELS):
        found = [
            remaining[index]
            for index, parts in _sums(prints[remaining]).items()
            if _beyond_chance(remaining[index], remaining[parts], prints, cases, active)
        ]
        totals += found
        remaining = np.setdiff1d(remaining, found).astype(int)
    return [str(places[code]) for code in totals]


def _sums(prints: NDArray[np.float64]) -> dict[int, NDArray[np.intp]]:
    """Each position whose number is the sum of a run just after it, just before it, or of all the others."""
    running = np.concatenate([[0], np.cumsum(prints)])
    ends = {total: index for index, total in enumerate(running.tolist())}
    sums = {}
    for index, own in enumerate(prints.tolist()):
        if (end := ends.get(running[index + 1] + own, 0)) > index + 2:
            sums[index] = np.arange(index + 1, end)
        elif (start := ends.get(running[index] - own, index)) < index - 1:
            sums[index] = np.arange(start, index)
        elif 2 * own == running[-1] and len(prints) > 2:
            sums[index] = np.delete(np.arange(len(prints)), index)
    return sums


def _beyond_chance(
    total: int, parts: NDArray[np.intp], prints: NDArray[np.float64], cases: NDArray[np.float64], active: np.ndarray
) -> bool:
    if active[total] < _FEWEST_PERIODS:
        everyone = len(parts) == np.count_nonzero(cases) - 1
        return bool(everyone and len(parts) >= _MANY_PARTS and cases[total] >= _CASES_IN_ONE_PERIOD)
    # Series that are multiples of one another, as apportioned figures are, add up by accident.
    return bool(cases[total] >= _FEWEST_CASES and np.ptp(prints[parts] / cases[parts]) > 1e-6)
