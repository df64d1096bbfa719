"""The random parts from which simulated epidemics are built. Every array is districts × weeks."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from warn.base.arrays import Floats
from warn.models.network.inputs import YEAR_LENGTHS

DISTRICTS = 32
WEEKS = 1280
YEAR = YEAR_LENGTHS[52]
_POINTS = 208
"""A seasonal curve is a table with this many points."""


class Chance(np.random.Generator):
    """NumPy's random generator, with a few more kinds of draw."""

    def __init__(self, *seed: int) -> None:
        super().__init__(np.random.PCG64(seed))

    def happens(self, probability: float) -> bool:
        return self.random() < probability

    def log_uniform(self, low: float, high: float) -> float:
        """A number whose logarithm is evenly spread, so that each doubling is as likely as any other."""
        return float(np.exp(self.uniform(np.log(low), np.log(high))))

    def varied(self, deviation: float, rows: int = DISTRICTS) -> Floats:
        """A factor near 1 for each district."""
        return self.lognormal(0, deviation, (rows, 1))


@dataclass(frozen=True)
class Country:
    """Districts of different sizes on a square map. Near ones tend to move together."""

    chance: Chance
    sizes: Floats
    nearness: Floats
    """Districts × districts."""
    delays: Floats
    """In weeks: how much later than the middle of the country a wave reaches each district."""
    pause: Floats
    """For each week, from 0 to 1: how far people keep apart, as in a pandemic. Most countries have no such time."""

    @classmethod
    def drawn(cls, chance: Chance) -> "Country":
        places, sizes = chance.random((DISTRICTS, 2)), chance.varied(chance.log_uniform(0.35, 2.3))
        nearness = np.exp(-((places[:, None] - places) ** 2).sum(axis=-1) / chance.log_uniform(0.08, 0.5) ** 2)
        delays = (places[:, :1] - 0.5) * chance.log_uniform(0.5, 16) - np.log(sizes) * chance.log_uniform(0.05, 2)
        since = np.arange(WEEKS) - chance.uniform(0, WEEKS)
        pause = np.minimum(since / 5, (chance.uniform(40, 130) - since) / chance.log_uniform(8, 50)).clip(0, 1)
        return cls(chance, sizes, nearness, delays, pause * chance.happens(0.4))

    def swings(self, weeks: float, cycle: float = np.inf) -> Floats:
        """Smooth noise with a standard deviation near 1. It lasts about `weeks`, and may come back after a `cycle`."""
        chance, frequencies = self.chance, fft.rfftfreq(WEEKS)
        strength = (1 + (2 * np.pi * weeks * (frequencies - 1 / cycle)) ** 2) ** -chance.uniform(0.5, 1.3)
        noise = chance.standard_normal((DISTRICTS + 1, 2 * len(frequencies))).view(complex)
        shared, regional, local = np.sqrt(chance.dirichlet((1.6, 0.8, 1.0) if weeks > 6 else (0.7, 0.6, 1.5)))
        nearby = self.nearness / np.linalg.norm(self.nearness, axis=1, keepdims=True)
        mixed = (regional * nearby + local * np.eye(DISTRICTS)) @ noise[1:].view(float)
        waves = mixed.view(complex) + shared * chance.varied(0.3) * noise[0]
        waves *= strength * np.exp(-2j * np.pi * frequencies * self.delays.round())
        swings: Floats = fft.irfft(waves, WEEKS)
        return swings / float(swings.std())

    def season(self, steady: bool = False) -> Floats:
        """A yearly pattern with a standard deviation near 1. Unless it is `steady`, it comes early in some years."""
        chance = self.chance
        curves = _seasonal_curves(chance, DISTRICTS + 2)
        # A long country can have another season in each part, and each district has a little that is its own.
        other = self.nearness[:, :1] ** 0.5 * chance.happens(0.25)
        own = (0.3 * self.nearness / self.nearness.sum(axis=1, keepdims=True) ** 0.5 + np.eye(DISTRICTS)) @ curves[2:]
        table = (1 - other) * curves[0] + other * curves[1] + chance.log_uniform(0.05, 0.6) * own
        table /= table.std()
        weeks = np.arange(WEEKS) + np.zeros((DISTRICTS, 1))
        if not steady:
            weeks += chance.log_uniform(0.5, 6) * self.swings(chance.log_uniform(20, 60)) - self.delays
        return np.take_along_axis(table, (weeks / YEAR * _POINTS).astype(int) % _POINTS, axis=1)

    def school_terms(self) -> Floats:
        """Children meet less in the holidays: one long one, and a few short ones. Its standard deviation is 1."""
        chance, weeks, in_school = self.chance, np.arange(WEEKS), np.ones(WEEKS)
        for length in (chance.uniform(5, 12), *chance.uniform(1, 3, chance.integers(1, 5))):
            in_school[(weeks - chance.uniform(0, YEAR)) % YEAR < length] = 0
        terms: Floats = np.tile((in_school - in_school.mean()) / in_school.std(), (DISTRICTS, 1))
        return terms


def _seasonal_curves(chance: Chance, count: int) -> Floats:
    """Each is the sum of a few waves, made sharper at the top or at the bottom."""
    sizes = chance.rayleigh(0.7, (count, 13)) * np.arange(13.0).clip(1) ** -chance.uniform(1.3, 3.5)
    sizes[:, :2] = 0, 1 if chance.happens(0.92) else 0.2
    curves = fft.irfft(sizes * np.exp(2j * np.pi * chance.random(sizes.shape)), _POINTS) * _POINTS / 2
    sharpness = chance.normal(0.05, 0.45)
    sharpened = np.expm1(sharpness * curves) / sharpness
    scaled: Floats = (sharpened - sharpened.mean(axis=1, keepdims=True)) / sharpened.std(axis=1, keepdims=True)
    return scaled
