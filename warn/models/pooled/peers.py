"""Which districts move together. Learned from the cases, so that it needs no map."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from warn.base.arrays import Ints
from warn.models.pooled.series import Grid, filled

MOST_CANDIDATES = 400
"""Peers are sought among this many districts, so that the cost grows in step with their number and no faster."""
SHARPNESS = 6


@dataclass(frozen=True)
class Peers:
    candidates: Ints
    weights: Grid
    """Candidates × districts: 1 for a district's closest peer, falling quickly with the correlation."""

    @classmethod
    def alike_in(cls, movements: Grid, size: Grid) -> Self:
        candidates = np.argsort(-size, kind="stable")[:MOST_CANDIDATES]
        unit = filled(movements)
        unit /= np.sqrt((unit * unit).sum(axis=0) + 1e-3)
        likeness = unit[:, candidates].T @ unit
        likeness[np.arange(len(candidates)), candidates] = 0
        likeness /= np.maximum(likeness.max(axis=0), 1e-6)
        # Weights too small to matter are slow to multiply.
        return cls(candidates, np.where(likeness > 0.1, likeness, 0) ** SHARPNESS)

    def total(self, grid: Grid) -> Grid:
        return grid[:, self.candidates] @ self.weights

    def mean(self, grid: Grid, weights: Grid) -> Grid:
        return self.total(grid * weights) / (self.total(weights) + 0.1)


def mean_of_others(grid: Grid, weights: Grid) -> Grid:
    """For each district, the mean over the rest of the area; 0 when there is no other."""
    weighted = grid * weights
    others: Grid = weights.sum(axis=1, keepdims=True) - weights
    mean: Grid = (weighted.sum(axis=1, keepdims=True) - weighted) / (others + 0.1)
    return mean
