"""Each successor's part of the old districts' history."""

import numpy as np

from warn.base.arrays import Floats
from warn.core.boundary_changes.succession import Basis
from warn.core.risk.usual import learn_usual
from warn.core.risk.years import Years

LEAST_PERIODS = 3
"""Shares are learned from a year of ordinary periods, or from this many in a yearly job. Then they stay fixed."""
ORDINARY_DEVIATIONS = 2
"""A period is not ordinary if the successors' total is more standard deviations above usual than this."""
CHANCE_DEVIATIONS = 3
"""A successor's count within this many standard deviations of its typical share can be chance."""
_GOLDEN_RATIO = (5**0.5 - 1) / 2


def ordinary_cases(cases: Floats, history: Floats, years: Years) -> Floats:
    """The successors' cases in their first ordinary periods. `history` is the old districts' total up to them."""
    total = np.concatenate([history, cases.sum(axis=0)])
    padded = np.pad(total, (0, len(years.years) - len(total)), constant_values=np.nan)
    limit = learn_usual(padded[None], years, counts=True).limit(ORDINARY_DEVIATIONS)[0, : len(total)]
    ordinary = ~np.isnan(total) & ~(total > limit)
    return cases[:, ordinary[len(history) :]][:, : periods_needed(years)]


def periods_needed(years: Years) -> int:
    return max(years.per_year, LEAST_PERIODS)


def choose_shares(people: Floats | None, cases: Floats, needed: int) -> tuple[Floats, Basis]:
    """Share by cases if there are enough periods of them, or no populations. Otherwise share by population."""
    prior = np.full(len(cases), 1 / len(cases)) if people is None else people / people.sum()
    if cases.any() and (cases.shape[1] >= needed or people is None):
        return _shares_of_cases(cases[:, cases.any(axis=0)], prior), "cases"
    return prior, "equal" if people is None else "population"


def _shares_of_cases(cases: Floats, prior: Floats) -> Floats:
    """Periods with odd shares are left out, because an outbreak in a small successor hardly shows in the total."""
    # One assumed case for each successor keeps every share above zero.
    assumed = prior * len(prior)
    padded = cases + assumed[:, None]
    typical = np.median(padded / padded.sum(axis=0), axis=1)
    expected = (typical / typical.sum())[:, None] * cases.sum(axis=0)
    distance = (np.abs(cases - expected) / np.sqrt(expected)).max(axis=0)
    totals: Floats = cases[:, distance <= max(np.median(distance), CHANCE_DEVIATIONS)].sum(axis=1) + assumed
    return np.asarray(totals / totals.sum())


def share_out(totals: Floats, shares: Floats, first: int) -> Floats:
    """Successors × periods. Whole totals give whole parts, which add up to them. `first` is the change's column."""
    edges = np.concatenate([[0], shares.cumsum()[:-1], [1]])[:, None] * totals
    # The rounding point moves from period to period, so that a small successor gets its part of the single cases.
    # It depends on the period alone, so a revision of one period changes no other.
    rounding = (np.arange(len(totals)) - first) * _GOLDEN_RATIO % 1
    return np.asarray(np.diff(np.where(totals == np.floor(totals), np.floor(edges + rounding), edges), axis=0))
