"""The scale on which values are modelled."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from warn.base.arrays import Floats
from warn.core.risk.scale import are_counts
from warn.models.pooled.series import Grid

TYPICAL_AMOUNT = 20
"""Rates and amounts are rescaled to about this size, so that their units do not matter."""
MEASUREMENT_LEVEL = 6
"""Measurements are centred this many standard deviations above zero, clear of all that applies to few cases."""
MEASUREMENT_PERIODS = 8
"""Fewer periods than this can stay far from zero by chance, and would then be given far too narrow a range."""


@dataclass(frozen=True)
class Transform:
    """A Box-Cox power of 1 + value for counts and amounts; a straight line for measurements such as temperature."""

    power: float
    """0 is the logarithm, and 1 the straight line."""
    counts: bool
    zero: float = 0.0
    unit: float = 1.0
    least: float = 0.0

    @classmethod
    def suiting(cls, values: Floats, power: float) -> Self:
        if are_counts(values):
            return cls(power, counts=True)
        seen = values[~np.isnan(values)]
        if seen.min() >= 0:
            typical, periods = float(np.median(seen[seen > 0])), (~np.isnan(values)).any(axis=0).sum()
            if seen.min() < typical / 2 or periods < MEASUREMENT_PERIODS:
                return cls(power, counts=False, unit=typical / TYPICAL_AMOUNT)
        unit = float(seen.std() + 1e-3 * np.abs(seen).mean())
        return cls(1, False, float(seen.mean()) - MEASUREMENT_LEVEL * unit, unit, 0 if seen.min() >= 0 else -np.inf)

    def forward(self, values: Floats) -> Floats:
        scaled = (values - self.zero) / self.unit
        if self.power == 1:
            return scaled
        logged: Floats = np.log1p(np.maximum(scaled, 0))
        return np.expm1(self.power * logged) / self.power if self.power else logged

    def back(self, levels: Floats) -> Floats:
        if self.power != 1:
            levels = np.maximum(levels, 0)
            levels = np.expm1(np.log1p(self.power * levels) / self.power if self.power else levels)
        return np.maximum(levels * self.unit + self.zero, self.least)

    def outcomes(self, levels: Floats) -> Floats:
        """The values that would be reported."""
        values = self.back(levels)
        return values.round() if self.counts else values

    def reaching(self, values: Floats) -> Floats:
        """The least level that is reported as this value or more. Every level reaches the least value there is."""
        return np.where(values <= self.least, -np.inf, self.forward(np.ceil(values) - 0.5 if self.counts else values))

    def exceeding(self, values: Floats) -> Floats:
        """The least level that is reported as more than this value."""
        return self.forward(values + 0.5 if self.counts else values)

    def stretch(self, levels: Grid) -> Grid:
        """How far a given relative change moves the level here, against how far it does near zero."""
        stretch: Grid = 1 + (self.power if self.power < 1 else 0) * np.maximum(levels, 0)
        return stretch
