"""Regression with logistic errors, for outcomes that are known only to lie between two bounds.

A count of 7 means a level between those of 6.5 and 7.5, and a count of 0 any level below that of 0.5. So a district
can be far below zero, and be forecast to stay at zero, without its zeros narrowing the range of the others.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from warn.base.arrays import Ints
from warn.models.pooled.series import Grid

STEPS = 4
LOG_SPREAD_RANGE = (-5, 4)


def logistic(x: Grid) -> Grid:
    share: Grid = 0.5 + 0.5 * np.tanh(0.5 * x)
    return share


def spread_from(logarithm: Grid) -> Grid:
    spread: Grid = np.exp(logarithm.clip(*LOG_SPREAD_RANGE))
    return spread


@dataclass(frozen=True)
class Outcomes:
    lower: Grid
    upper: Grid
    floor: Grid
    """The level below which all outcomes look alike."""
    weight: Grid

    def take(self, cells: Ints) -> "Outcomes":
        return Outcomes(*(grid.take(cells) for grid in (self.lower, self.upper, self.floor, self.weight)))


@dataclass(frozen=True)
class Slopes:
    """For each outcome, the likelihood's slope and expected curvature, in the centre and in the log of the spread."""

    centre: Grid
    centre_curvature: Grid
    spread: Grid
    spread_curvature: Grid

    @classmethod
    def at(cls, centre: Grid, spread: Grid, outcomes: Outcomes) -> Self:
        low = ((outcomes.lower - centre) / spread).clip(-30, 12)
        high = ((outcomes.upper - centre) / spread).clip(-12, 30)
        below, through = logistic(low), logistic(high)
        width = (high - low).clip(1e-3, 40)
        hidden = logistic((outcomes.floor - centre) / spread)
        return cls(
            outcomes.weight * (below + through - 1) / spread,
            outcomes.weight * (1.03 - hidden * hidden * hidden) / (3 * spread * spread),
            # Capped, so that one mistyped value cannot widen every range.
            outcomes.weight * (low * below + high * (through - 1) - width / np.expm1(width)).clip(-2, 6),
            outcomes.weight * (1.43 * np.sqrt(1 - hidden) + 0.1),
        )


@dataclass(frozen=True)
class Design:
    inputs: Grid
    """Terms × outcomes."""
    prior: Grid
    penalty: Grid
    """How firmly each coefficient is held to its prior."""

    def improve(self, coefficients: Grid, slope: Grid, curvature: Grid) -> Grid:
        """One step of Fisher scoring."""
        rooted = self.inputs * np.sqrt(curvature)
        information = (rooted @ rooted.T).astype(np.float64) + np.diag(self.penalty)
        step = np.linalg.solve(information, self.inputs @ slope - self.penalty * (coefficients - self.prior))
        return coefficients + step.astype(np.float32)


def fit(centre: Design, spread: Design, outcomes: Outcomes) -> tuple[Grid, Grid]:
    """The coefficients of the centre and of the log of the spread. With no outcomes, the priors."""
    # Least squares first: from far off, the bounded slopes of the logistic would take many steps.
    target = np.maximum(outcomes.lower, outcomes.floor) / 2 + outcomes.upper / 2
    beta = centre.improve(centre.prior, outcomes.weight * (target - centre.prior @ centre.inputs), outcomes.weight)
    gamma = spread.prior
    for _ in range(STEPS):
        slopes = Slopes.at(beta @ centre.inputs, spread_from(gamma @ spread.inputs), outcomes)
        beta = centre.improve(beta, slopes.centre, slopes.centre_curvature)
        gamma = spread.improve(gamma, slopes.spread, slopes.spread_curvature)
    return beta, gamma


def local_adjustments(inputs: Grid, slopes: Slopes, penalty: float) -> Grid:
    """From terms × periods × districts, each district's own change to those coefficients: terms × districts."""
    by_district = np.ascontiguousarray(inputs.transpose(2, 0, 1))
    information = (by_district * slopes.centre_curvature.T[:, None]) @ by_district.transpose(0, 2, 1)
    steps = np.linalg.solve(information + penalty * np.eye(len(inputs)), by_district @ slopes.centre.T[..., None])
    return steps[..., 0].T.astype(np.float32)
