"""What a model is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from warn.base.arrays import Bools, Floats, Ints
from warn.core.late_reports import Completed
from warn.core.panel import Panel
from warn.core.risk.scale import Scale
from warn.core.risk.settings import Risk

LEVELS: Floats = (np.arange(200) + 0.5) / 200
"""The quantile levels of every predicted distribution. Evenly spaced, so the quantiles also serve as samples."""


def level_index(level: float) -> int:
    """The place in LEVELS of the quantile at this level."""
    return min(int(level * len(LEVELS)), len(LEVELS) - 1)


def log_odds(levels: Floats) -> Floats:
    """The quantiles of the standard logistic distribution at these levels."""
    return np.asarray(np.log(levels / (1 - levels)))


def interpolation(given: Floats, wanted: Floats) -> Floats:
    """The matrix that turns values at the `given` points into values at the `wanted` ones, along straight lines."""
    return np.array([np.interp(wanted, given, row) for row in np.eye(len(given))])


@dataclass(frozen=True)
class Task:
    panel: Panel
    """It ends at the origin, so a model cannot see past it."""
    scale: Scale
    """It covers the forecast periods too."""
    completed: Completed
    """The panel's target with the late reports that are expected."""
    horizons: tuple[int, ...]
    risk: Risk
    memory: dict[str, Any] = field(default_factory=dict)
    """JSON values that the model keeps from one origin to later ones, such as tuned parameters."""

    @cached_property
    def observed(self) -> Ints:
        """Districts × periods: the observed class, or NO_CLASS."""
        return self.scale.classify(self.panel.values)

    @property
    def columns(self) -> Ints:
        """The place of each forecast period in the timeline."""
        return np.add(self.horizons, len(self.panel.periods) - 1, dtype=np.int64)

    @property
    def cuts(self) -> Floats:
        """Districts × horizons × (classes - 1): the thresholds in the forecast periods."""
        return self.scale.cuts[:, self.columns]


@dataclass(frozen=True)
class Prediction:
    probabilities: Floats
    """Districts × horizons × classes, summing to one. NaN for a district that cannot be forecast."""
    quantiles: Floats | None = None
    """Districts × horizons × LEVELS, in the target's units, from models that give values."""
    contributions: dict[str, Floats] = field(default_factory=dict)
    """Districts × horizons for each of "usual", "recent", "season", "nearby" and "climate", from models that explain
    themselves. They add up to the forecast's centre, on the scale of log(1 + cases)."""
    features: tuple[str, ...] = ()
    """The features that the model selected, if it selects."""
    notes: tuple[str, ...] = ()
    """What the operator should know, such as a covariate left out."""

    @classmethod
    def from_quantiles(cls, quantiles: Floats, task: Task) -> "Prediction":
        cuts = task.cuts
        reached = (quantiles[:, :, None, :] >= cuts[..., None]).mean(axis=-1)
        reached[np.isnan(cuts) | np.isnan(quantiles[..., :1])] = np.nan
        # Adding 0.0 turns -0.0 into 0.0, which would otherwise be printed with its sign.
        return cls(-np.diff(reached, axis=-1, prepend=1.0, append=0.0) + 0.0, quantiles)

    def only(self, districts: Bools) -> "Prediction":
        """The prediction with NaN for every district outside a mask."""
        if districts.all():
            return self
        return self.changed(lambda values: np.where(districts.reshape(-1, *[1] * (values.ndim - 1)), values, np.nan))

    def or_worse(self, other: "Prediction") -> "Prediction":
        """In each cell, every quantile and every chance of reaching a class is the higher one of the two."""
        below = np.fmin(self.probabilities.cumsum(axis=-1), other.probabilities.cumsum(axis=-1))
        ours, theirs = self.quantiles, other.quantiles
        quantiles = ours if ours is None or theirs is None else np.fmax(ours, theirs)
        return replace(self, probabilities=np.diff(below, axis=-1, prepend=0), quantiles=quantiles)

    def changed(self, change: Callable[[Floats], Floats]) -> "Prediction":
        """The prediction with the same change made to each of its arrays, which all start with districts × horizons."""
        return replace(
            self,
            probabilities=change(self.probabilities),
            quantiles=None if self.quantiles is None else change(self.quantiles),
            contributions={name: change(values) for name, values in self.contributions.items()},
        )
