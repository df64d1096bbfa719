"""Fitting one lead: which outcomes count for how much, and how firmly each coefficient is held."""

from typing import get_args

import numpy as np

from warn.base.arrays import Floats, Ints
from warn.core.panel import Panel
from warn.models.pooled.features import Features, Reason, Term, periods_per_month
from warn.models.pooled.regression import Design, Outcomes, Slopes, fit, local_adjustments, spread_from
from warn.models.pooled.series import Grid
from warn.models.transform import Transform

REASONS: tuple[Reason, ...] = get_args(Reason)
LONGEST_GAP = 2
"""Forecasts are made from the origin and, for late districts, from this many periods before it."""
HALF_LIFE_MONTHS = 32
WARM_UP_MONTHS = 4
"""An outcome counts half when its district had only this much history to forecast it from."""
MONTHS_USED = 240
MOST_OUTCOMES = 60_000
"""Some thirty coefficients need no more than this many, however large the country."""
LOCAL_PENALTY = 60
MOST_WIDENING = 0.7
SHOCK_KEPT = 0.8
FAR_BELOW = -1e3


class Training:
    def __init__(self, panel: Panel, values: Floats, transform: Transform, longest_lead: int) -> None:
        per_year = panel.calendar.per_year
        first_report = int((~np.isnan(values)).any(axis=0).argmax())
        start = max(len(panel.periods) - int(MONTHS_USED * periods_per_month(per_year)), first_report)
        values = np.ascontiguousarray(values[:, start:].T)
        covariates = [grid[:, start:].T for _, grid in sorted(panel.covariates.items()) if np.isfinite(grid).any()]
        self.features = Features(values, covariates, panel.seasons(longest_lead)[start:], per_year, transform)
        self.lower = np.nan_to_num(transform.reaching(values), neginf=FAR_BELOW).astype(np.float32)
        self.upper = np.nan_to_num(transform.exceeding(values)).astype(np.float32)
        self.floor = max(float(transform.exceeding(np.array(transform.least))), FAR_BELOW)

    def forecast(self, lead: int) -> tuple[Grid, Grid]:
        """From each of the last few periods: the centre as reasons × periods × districts, and the spread."""
        centre_terms, spread_terms = self.features.centre_terms(lead), self.features.spread_terms(lead)
        outcomes = self._outcomes(lead)
        beta, gamma = _fit_pooled(centre_terms, spread_terms, outcomes)
        spread = spread_from(_weighted_sum(spread_terms, gamma))

        slopes = Slopes.at(_weighted_sum(centre_terms, beta)[:-lead], spread[:-lead], outcomes)
        local = [index for index, term in enumerate(centre_terms) if term.local]
        inputs = np.stack([centre_terms[index].values[:-lead] for index in local])
        coefficients = np.repeat(beta[:, None], spread.shape[1], axis=1)
        coefficients[local] += local_adjustments(inputs, slopes, LOCAL_PENALTY)

        latest = slice(-1 - LONGEST_GAP, None)
        parts = np.zeros((len(REASONS), *spread[latest].shape), dtype=np.float32)
        parts[REASONS.index("usual")] = self.features.usual[latest]
        for term, coefficient in zip(centre_terms, coefficients, strict=True):
            parts[REASONS.index(term.reason)] += coefficient * term.values[latest]
        # A calm history teaches that jumps are noise, and says nothing of a first outbreak: most of a shock stays.
        shock = self.features.shock[latest] * SHOCK_KEPT ** max(lead / self.features.month, 1) ** 0.5
        least = self.features.usual[latest] + self.features.season_at(lead)[latest] + shock
        lift = (least - parts.sum(axis=0)).clip(0, shock)
        parts[REASONS.index("recent")] += lift
        return parts, np.hypot(spread[latest] * self._caution(lead), lift / 3)

    def _outcomes(self, lead: int) -> Outcomes:
        """What followed each period, against the usual level then. Recent outcomes weigh more; missing ones nothing."""
        seen, usual, month = self.features.seen, self.features.usual[:-lead], self.features.month
        age = np.arange(len(usual), dtype=np.float32)[::-1, None] / month
        experience = seen[:-lead].cumsum(axis=0) / month
        weight = seen[:-lead] * seen[lead:] * 0.5 ** (age / HALF_LIFE_MONTHS)
        weight *= experience / (experience + WARM_UP_MONTHS)
        return Outcomes(self.lower[lead:] - usual, self.upper[lead:] - usual, self.floor - usual, weight)

    def _caution(self, lead: int) -> Grid:
        """Past errors understate those to come, the more so the fewer times the lead fits into a district's history."""
        caution: Grid = 1 + MOST_WIDENING * lead / (self.features.seen.sum(axis=0) + lead)
        return caution


def _fit_pooled(centre_terms: list[Term], spread_terms: list[Term], outcomes: Outcomes) -> tuple[Grid, Grid]:
    rows = np.flatnonzero(outcomes.weight)
    if len(rows) > MOST_OUTCOMES:
        rows = np.sort(np.random.default_rng(0).choice(rows, MOST_OUTCOMES, replace=False))
    # Districts rise and fall together, so a hundred of them are far from a hundred times the evidence of one.
    districts = min(int(outcomes.weight.any(axis=0).sum()), 100)
    return fit(
        _design(centre_terms, rows, [80 + districts * (8 if term.shared else 2) for term in centre_terms]),
        _design(spread_terms, rows, [3] + [20] * (len(spread_terms) - 1)),
        outcomes.take(rows),
    )


def _design(terms: list[Term], rows: Ints, penalty: list[int]) -> Design:
    return Design(
        np.stack([term.values.take(rows) for term in terms]),
        np.array([term.prior for term in terms], dtype=np.float32),
        np.array(penalty, dtype=np.float32),
    )


def _weighted_sum(terms: list[Term], coefficients: Grid) -> Grid:
    total = np.zeros_like(terms[0].values)
    for term, coefficient in zip(terms, coefficients, strict=True):
        total += coefficient * term.values
    return total
