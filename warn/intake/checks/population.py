"""Checks on populations. One that is too large hides a rise, and one that is too small makes false alerts."""

import numpy as np
import pandas as pd

from warn.base.arrays import Ints, nan_percentile
from warn.base.text import some
from warn.core.doubts import Doubt
from warn.core.panel import carry_forward
from warn.intake.checks.screening import Screening, written

JUMP = 3
"""A population is in doubt if it is this many times larger or smaller than the district's median over two years."""
SMALL_POPULATION = 10_000
"""If the median district is smaller than this, the populations may be in thousands."""
HIGH_YEARLY_RATE = 0.02
"""Few diseases reach this share of the people in every ordinary year."""


def jumps(screening: Screening) -> None:
    """Find populations that are far from the district's others. The smaller figure is used, as it hides no rise."""
    assert screening.population is not None
    given = np.where(screening.population > 0, screening.population, np.nan)
    rows = np.flatnonzero(np.fmax.reduce(given, axis=1) > JUMP * np.fmin.reduce(given, axis=1))
    if not len(rows):
        return
    logged = np.log(given[rows])
    # Each figure is compared with the two years up to it, so later data cannot change how it is read.
    window = min(2 * screening.year + 1, logged.shape[1])
    typical = pd.DataFrame(logged.T).rolling(window, min_periods=1).median().to_numpy(copy=True).T
    typical[:, :window] = typical[:, window - 1, None]
    odd = np.zeros(given.shape, dtype=bool)
    odd[rows] = np.abs(logged - typical) > np.log(JUMP)
    expected = carry_forward(np.where(odd, np.nan, given))
    expected[rows] = np.where(np.isnan(expected[rows]), np.exp(typical).round(), expected[rows])

    def describe(found: Ints, column: int) -> str:
        pairs = (
            f"{screening.given.districts[row].name} ({written(given[row, column])}, "
            f"against {written(expected[row, column])})"
            for row in found
        )
        return (
            f"The population in {screening.given.periods[column]} is far from that in other periods: {some(pairs)}. "
            "The smaller figure is used. Correct the one that is wrong."
        )

    in_doubt = screening.doubt_cells("population", odd, describe, lapses=True)
    screening.population[in_doubt] = np.minimum(given, expected)[in_doubt]


def in_thousands(screening: Screening) -> None:
    """Find small populations that would always have a very high rate. They stay as they are, as that hides no rise."""
    assert screening.population is not None
    people = nan_percentile(np.where(screening.population > 0, screening.population, np.nan).T, 50)
    known = ~np.isnan(screening.values + people[:, None])
    reported = known.any(axis=0)
    if not reported.any() or (typical := np.nanmedian(people)) >= SMALL_POPULATION:
        return
    rates = screening.values.sum(axis=0, where=known)[reported] / (np.nan_to_num(people) @ known)[reported]
    if (rate := np.median(rates) * screening.given.calendar.per_year) >= HIGH_YEARLY_RATE:
        message = (
            f"The median district has {written(typical)} people, so an ordinary year has {written(rate * 1e5)} cases "
            "per 100,000. If populations are in thousands, set population_unit = 1000 under their [[source]]."
        )
        screening.doubt(Doubt("population unit", message, kind="population unit"))
