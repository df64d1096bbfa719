"""The scale on which the models work. A value on this scale is called "scaled"."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from warn.base.arrays import AnyFloats, Floats

TYPICAL_AMOUNT = 20
"""Rates and amounts are rescaled to about this size, so that their units do not matter."""
MEASUREMENT_CENTRE = 6
"""A measurement's mean is put this many standard deviations above zero, so the terms for few cases do not apply."""
MEASUREMENT_PERIODS = 8
"""A shorter series can stay far from zero by chance. Taken for a measurement, it would get too narrow a range."""
MEASUREMENT_LEAST_SHARE = 0.5
"""A series that falls below this share of its median is an amount, such as rainfall, and not a measurement."""
LEAST_UNIT_SHARE = 1e-3
"""This share of a measurement's size is added to its unit, so that a constant series does not get a unit of zero."""
FAR_ABOVE_RECORD = 20
LEAST_CEILING = 2000
"""`ensemble` and `chronos` stop at this many times any district's largest value, or at LEAST_CEILING if higher."""


@dataclass(frozen=True)
class Transform:
    """Counts and amounts get a Box-Cox power of 1 + value. Measurements, such as temperature, get a straight line."""

    power: float
    """0 is the logarithm, and 1 the straight line."""
    counts: bool
    zero: float = 0.0
    unit: float = 1.0
    """A value is first turned into (value - zero) / unit."""
    least: float = 0.0
    """The lowest value that can be reported."""

    @classmethod
    def suiting(cls, values: Floats, power: float, *, counts: bool) -> Self:
        """Values that are not counts get the transform of an amount or of a measurement, by how they look."""
        if counts or not (seen := values[~np.isnan(values)]).any():  # Zeros alone have no size to scale by.
            return cls(power, counts=True)
        if seen.min() >= 0:
            typical, periods = float(np.median(seen[seen > 0])), (~np.isnan(values)).any(axis=0).sum()
            if seen.min() < typical * MEASUREMENT_LEAST_SHARE or periods < MEASUREMENT_PERIODS:
                return cls(power, counts=False, unit=typical / TYPICAL_AMOUNT)
        unit = float(seen.std() + LEAST_UNIT_SHARE * np.abs(seen).mean())
        return cls(1, False, float(seen.mean()) - MEASUREMENT_CENTRE * unit, unit, 0 if seen.min() >= 0 else -np.inf)

    def forward(self, values: Floats) -> Floats:
        scaled = (values - self.zero) / self.unit
        if self.power == 1:
            return scaled
        logged: Floats = np.log1p(np.maximum(scaled, 0))
        return np.expm1(self.power * logged) / self.power if self.power else logged

    def back(self, scaled: Floats) -> Floats:
        if self.power != 1:
            scaled = np.maximum(scaled, 0)
            scaled = np.expm1(np.log1p(self.power * scaled) / self.power if self.power else scaled)
        return np.maximum(scaled * self.unit + self.zero, self.least)

    def outcomes(self, scaled: Floats) -> Floats:
        """Give the values that would be reported, so counts are whole numbers."""
        values = self.back(scaled)
        return values.round() if self.counts else values

    def ceiling(self, values: Floats) -> Floats:
        """Give the highest scaled value to forecast. A steep rise, carried on for months, would outgrow any country."""
        record = np.nanmax(values) - self.zero
        return self.forward(self.zero + np.maximum(FAR_ABOVE_RECORD * record, LEAST_CEILING * self.unit))

    def reaching(self, values: Floats) -> Floats:
        """Give the lowest scaled value that is reported as this value or more. For zero, that is minus infinity."""
        return np.where(values <= self.least, -np.inf, self.forward(np.ceil(values) - 0.5 if self.counts else values))

    def exceeding(self, values: Floats) -> Floats:
        """Give the lowest scaled value that is reported as more than this value."""
        return self.forward(values + 0.5 if self.counts else values)

    def stretch(self, scaled: AnyFloats) -> AnyFloats:
        """Give how far a relative change, such as 10%, moves this scaled value, compared with one near zero."""
        stretch: AnyFloats = 1 + (self.power if self.power < 1 else 0) * np.maximum(scaled, 0)
        return stretch
