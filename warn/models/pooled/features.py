"""The inputs of the two regressions, with what is believed about each before any data is seen."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from warn.base.arrays import Floats, Ints
from warn.core.panel import carry_forward
from warn.models.pooled.peers import Peers, mean_of_others
from warn.models.pooled.seasons import activity, anomalies, seasonal_profile
from warn.models.pooled.series import Grid, fading_mean, filled, lagged, present
from warn.models.transform import Transform

Reason = Literal["usual", "recent", "season", "nearby", "climate"]

LARGEST_MOVE = 1.5
"""The most that a district passes on to others, so that one mistyped count does not raise its peers' forecasts."""
SHOCK_STEPS = 4
"""A rise of more than this many of a district's mean steps is no noise."""
CLIMATE_WEIGHTS = {0.7: 0.5, 3: 1.4}
"""By half-life in months. A longer mean varies less, so it is scaled up to be held no more firmly."""


@dataclass(frozen=True)
class Term:
    values: Grid
    prior: float = 0.0
    """The coefficient that a short history falls back to."""
    reason: Reason = "recent"
    shared: bool = False
    """Much the same in every district, so that more districts are not more evidence."""
    local: bool = False
    """Whether each district may adjust the coefficient."""


def periods_per_month(per_year: int) -> float:
    """The model's memories are set in months. For yearly data they are that many years."""
    return max(per_year / 12, 1)


class Features:
    """Every grid is periods × districts, and row t serves the forecast that is made at t."""

    def __init__(
        self, values: Floats, covariates: list[Floats], seasons: Ints, per_year: int, transform: Transform
    ) -> None:
        self.transform = transform
        self.month = month = periods_per_month(per_year)
        levels = transform.forward(values).astype(np.float32)
        self.seen = present(levels)
        self.profile = seasonal_profile(levels, seasons, per_year)
        self.active = activity(fading_mean(levels, 9 * month))
        self.season = self.profile[: len(levels)] * self.active
        self.year_unseen = (1 - np.arange(1, len(levels) + 1, dtype=np.float32)[:, None] / per_year).clip(0)

        adjusted = levels - self.season
        self.now = filled(carry_forward(adjusted.T.astype(np.float64)).T.astype(np.float32))
        self.short = fading_mean(adjusted, 2 * month**0.5)
        self.medium = fading_mean(adjusted, 6 * month)
        self.usual = fading_mean(adjusted, 24 * month)
        self.latest = np.maximum(self.now + self.season, 0)
        self.jump = self.now - self.short
        self.size = np.tanh((self.latest + self.short) / 4 - 1)

        # Larger districts say more about the area, because chance moves them less.
        self.voice = self.seen * (np.maximum(self.medium, 0) + 0.3) / 2
        self.area_excess = np.tanh(mean_of_others(self.now - self.usual, self.voice))
        self._nearby = self._nearby_terms()
        self._climate = self._climate_terms(covariates, seasons[: len(levels)])
        steps = self._steps(adjusted)
        self._unrest = self._unrest_terms(adjusted, steps)
        ordinary = SHOCK_STEPS * lagged(fading_mean(steps, 18 * month, 0.6, 1)) * transform.stretch(lagged(self.short))
        self.shock = np.maximum(self.now - lagged(self.medium) - ordinary, 0) * (lagged(self.seen.cumsum(axis=0)) > 0)
        """How far the latest value lies above anything that the district's usual movement explains."""

    def _nearby_terms(self) -> list[Term]:
        stretch = self.transform.stretch(self.usual)
        own_jump = self.jump.clip(-LARGEST_MOVE * stretch, LARGEST_MOVE * stretch)
        trend = (self.short - self.medium).clip(-LARGEST_MOVE * stretch / 2, LARGEST_MOVE * stretch / 2)
        peers = Peers.alike_in(own_jump * self.seen, self.voice.sum(axis=0))
        jump = peers.mean(own_jump, self.voice)
        # Averaged as cases rather than as levels, so that one peer's outbreak stands out.
        cases = peers.mean(np.expm1((self.medium + trend + own_jump).clip(0, 20)), self.voice)
        return [
            Term(jump, 0.2, "nearby", local=True),
            Term(jump * self.size, 0.0, "nearby"),
            Term(peers.mean(trend, self.voice), 0.0, "nearby"),
            Term(np.log1p(cases) - np.log1p(fading_mean(cases, 2)), 0.05, "nearby"),
            Term(mean_of_others(own_jump, self.voice), 0.0, "nearby", shared=True),
            Term(mean_of_others(trend, self.voice), 0.0, "nearby", shared=True),
        ]

    def _climate_terms(self, covariates: list[Floats], seasons: Ints) -> list[Term]:
        """The more covariates there are, the less each is trusted."""
        share = max(len(covariates), 1) ** -0.5
        return [
            Term(fading_mean(anomaly, months * self.month) * (weight * share), 0.0, "climate", shared=True)
            for anomaly in (anomalies(grid.astype(np.float32), seasons) for grid in covariates)
            for months, weight in CLIMATE_WEIGHTS.items()
        ]

    def _steps(self, adjusted: Grid) -> Grid:
        step: Grid = np.abs(adjusted - lagged(self.now)) / self.transform.stretch(self.short)
        step[lagged(self.seen.cumsum(axis=0)) == 0] = step[0] = np.nan
        return step

    def _unrest_terms(self, adjusted: Grid, step: Grid) -> list[Term]:
        """How much the district has been moving, lately and in the long run."""
        stretch = self.transform.stretch(self.short)
        lately, always = (np.log(fading_mean(step, n * self.month, 0.6, 1) + 0.15) + 0.4 for n in (3, 18))
        swing = np.sqrt(fading_mean(((adjusted - self.usual) / stretch) ** 2, 24 * self.month, 0.5, 1))
        return [
            Term(lately, 0.2),
            Term(always, 0.35),
            Term(np.log(swing + 0.15), 0.15),
            Term(mean_of_others(lately, self.voice), 0.1),
            Term(np.abs(self.jump) / stretch, 0.1),
            Term(self.active - 0.8),
        ]

    def season_at(self, lead: int) -> Grid:
        return self.profile[lead : lead + len(self.season)] * self.active

    def centre_terms(self, lead: int) -> list[Term]:
        """What moves the forecast away from the usual level. With the priors alone, an anomaly fades away."""
        coming = self.season_at(lead)
        fading = (lead / self.month) ** 0.5
        return [
            Term(np.ones_like(coming), 0.0, "usual", shared=True),
            Term(self.active - 0.8, 0.0, "usual"),
            Term(coming, 0.95, "season", local=True),
            Term(self.season, 0.0, "season", local=True),
            Term((coming - self.season) * self.area_excess, 0.0, "season"),
            Term(self.jump, 0.5 ** max(fading, 1), local=True),
            Term(self.jump * self.size, 0.2),
            # Until the season is known, a move may be the season's, and is likelier to last.
            Term(self.jump * self.year_unseen, 0.7 / self.month),
            Term(lagged(self.now) - self.short),
            Term(self.short - self.medium, 0.8**fading, local=True),
            Term(self.medium - self.usual, 0.8**fading, local=True),
            Term((self.latest < 0.01).astype(np.float32), -0.2),
            Term(np.exp(-self.latest / 2), -0.2),
            *self._nearby,
            *self._climate,
        ]

    def spread_terms(self, lead: int) -> list[Term]:
        """What the logarithm of the spread depends on."""
        coming = self.season_at(lead)
        centre = np.maximum(self.short + self.jump / 2 + coming, 0)
        return [
            Term(np.ones_like(centre), 0.3 * math.log(lead / self.month**0.5) - 1),
            Term(np.log(self.transform.stretch(centre)), 1.0),
            Term(np.exp(-centre / 2) - 0.2),
            Term(np.log1p(centre) - 1.4, -0.2),
            Term(coming - self.season),
            *self._unrest,
        ]
