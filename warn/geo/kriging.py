"""Ordinary kriging with PyKrige's variogram models, evaluated so that time and memory stay small."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
from pykrige import variogram_models
from scipy.linalg import lu_factor, lu_solve
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist, pdist

from warn.base.arrays import Floats, Ints

GLOBAL_LIMIT = 1000
"""Up to this many points, every point informs every cell. Beyond it, only the nearest do."""
NEIGHBOURS = 16
_BOUNDING = 8
_TRIALS = 200
"""The most points that are left out in turn to choose a variogram."""
_CHUNK = 60_000
"""Distances handled at once: few enough to stay in the processor's cache."""
_SAME_PLACE = 1e-10
"""PyKrige's own tolerance."""


@dataclass(frozen=True)
class Variogram:
    """Scaled to a sill of 1, which changes no estimate. The linear model has no sill, and reaches 1 at `reach`."""

    model: str
    """PyKrige's name for it. A pure nugget is any model with a nugget of 1."""
    reach: float
    nugget: float

    @property
    def parameters(self) -> dict[str, float]:
        """As PyKrige names and orders them."""
        if self.model == "linear":
            return {"slope": (1 - self.nugget) / self.reach, "nugget": self.nugget}
        return {"psill": 1 - self.nugget, "range": self.reach, "nugget": self.nugget}

    def __call__(self, distances: Floats) -> Floats:
        semivariance: Floats
        if self.model == "spherical":
            # PyKrige's form of this one would take most of the time of the whole surface.
            share = np.minimum(distances / self.reach, 1)
            semivariance = (1.5 - 0.5 * share * share) * share * (1 - self.nugget) + self.nugget
        else:
            function = getattr(variogram_models, f"{self.model}_variogram_model")
            semivariance = function(list(self.parameters.values()), distances)
        if distances.size and distances.min() <= _SAME_PLACE:
            semivariance[distances <= _SAME_PLACE] = 0
        return semivariance


class Kriging:
    """Interpolates several columns of values, known at the same points, with one variogram."""

    def __init__(self, points: Floats, values: Floats, variogram: Variogram | None = None) -> None:
        """`points` are in kilometres, and `values` are points × columns with none missing."""
        # Points within a metre of each other would make the equations singular, so they share their mean.
        _, first, place = np.unique(points.round(3), axis=0, return_index=True, return_inverse=True)
        self.points = points[first]
        self.values = np.column_stack([np.bincount(place, column) / np.bincount(place) for column in values.T])
        self._tree = KDTree(self.points)
        # The typical distance from a point to its nearest neighbour.
        self._spacing = float(np.median(self._tree.query(self.points, k=[2])[0])) if len(self.points) > 1 else 1.0
        self.variogram = variogram or self._best_variogram()

    def estimate(self, cells: Floats) -> Floats:
        """Cells × columns."""
        if len(self.points) > GLOBAL_LIMIT:
            return np.concatenate([self._weighted(near, weights) for near, weights, _ in self._locally(cells)])
        # The dual form solves once for the values, instead of once for each cell.
        system = _bordered(self.variogram(cdist(self.points, self.points)))
        dual = lu_solve(lu_factor(system.T, overwrite_a=True), np.pad(self.values, ((0, 1), (0, 0))))
        weights = dual[:-1].astype(np.float32)

        def evaluate(chunk: Floats) -> Floats:
            # Single precision is three times as fast here, and moves an estimate by a ten-thousandth at most.
            distances = np.sqrt(cdist(chunk, self.points, "sqeuclidean").astype(np.float32))
            return np.asarray(self.variogram(distances) @ weights + dual[-1])

        return np.concatenate([evaluate(chunk) for chunk in _chunks(cells, len(self.points))])

    def risk_surface(self, cells: Floats) -> Floats:
        """The estimate of values that are never negative, kept from misleading a reader in two ways.

        Kriging drifts to the overall mean at the edges, which would tint a border far from any risk. And it is exact
        only at the very point, so a large nugget would smooth away a lone district at high risk.
        """
        distances, near = self._tree.query(cells, k=range(1, min(_BOUNDING, len(self.points)) + 1))
        values = self.values[near.T]
        peaks = values * np.exp(-((distances.T / (0.45 * self._spacing)) ** 2))[..., None]
        return np.asarray(
            np.maximum(self.estimate(cells).clip(values.min(axis=0), values.max(axis=0)), peaks.max(axis=0))
        )

    def variance(self, cells: Floats) -> Floats:
        """The kriging variance from the nearest points, in the variogram's units."""
        return np.concatenate([variance for _, _, variance in self._locally(cells)])

    def relative_variance(self, cells: Floats) -> Floats:
        """The kriging variance, against that of knowing nothing of where the points are."""
        apart = self.variogram(pdist(self.points[self._sample()]))
        return self.variance(cells) / (np.median(apart) if len(apart) else np.inf)

    def _sample(self) -> Ints:
        return np.linspace(0, len(self.points) - 1, min(len(self.points), _TRIALS)).astype(np.int64)

    def _locally(self, cells: Floats) -> Iterator[tuple[Ints, Floats, Floats]]:
        count = min(NEIGHBOURS, len(self.points))
        for chunk in _chunks(cells, count**2):
            distances, near = self._tree.query(chunk, k=range(1, count + 1))
            yield near, *_solve(self.variogram, self._between(near), distances)

    def _between(self, near: Ints) -> Floats:
        x, y = self.points.T[:, near]
        between: Floats = np.sqrt((x[:, :, None] - x[:, None]) ** 2 + (y[:, :, None] - y[:, None]) ** 2)
        return between

    def _weighted(self, near: Ints, weights: Floats) -> Floats:
        weighted: Floats = np.einsum("cn,cnv->cv", weights, self.values[near])
        return weighted

    def _best_variogram(self) -> Variogram:
        """The one that best predicts each point from its neighbours, with the point itself left out."""
        if len(self.points) == 1:
            return Variogram("linear", 1.0, 0.0)
        left_out = self._sample()
        count = min(NEIGHBOURS, len(self.points) - 1)
        distances, near = self._tree.query(self.points[left_out], k=range(2, count + 2))
        between = self._between(near)

        def error(variogram: Variogram) -> float:
            estimates = self._weighted(near, _solve(variogram, between, distances)[0])
            # Rounded, so that the first candidate stands when the values cannot tell them apart.
            return round(float(np.mean((estimates - self.values[left_out]) ** 2)), 12)

        return min(candidates(self._spacing), key=error)


def candidates(spacing: float) -> Iterator[Variogram]:
    """The variograms to choose from, for points that are typically this far from their nearest neighbour."""
    nuggets = (0.02, 0.2, 0.5)
    for model, steps, nugget in product(("exponential", "spherical", "gaussian"), (6, 3, 15), nuggets):
        yield Variogram(model, steps * spacing, nugget)
    for nugget in (*nuggets, 1.0):
        yield Variogram("linear", 10 * spacing, nugget)


def _bordered(semivariances: Floats) -> Floats:
    """With the row and column that make the weights sum to one."""
    size = semivariances.shape[-1] + 1
    system = np.ones((*semivariances.shape[:-2], size, size))
    system[..., :-1, :-1] = semivariances
    system[..., -1, -1] = 0
    return system


def _solve(variogram: Variogram, between: Floats, distances: Floats) -> tuple[Floats, Floats]:
    """Each cell's weights for its own neighbours, and its kriging variance."""
    wanted = np.pad(variogram(distances), ((0, 0), (0, 1)), constant_values=1)
    solution = np.asarray(np.linalg.solve(_bordered(variogram(between)), wanted[..., None]))[..., 0]
    return solution[:, :-1], (solution * wanted).sum(axis=1)


def _chunks(cells: Floats, distances_each: int) -> Iterator[Floats]:
    size = max(_CHUNK // distances_each, 1)
    return (cells[start : start + size] for start in range(0, len(cells), size))
