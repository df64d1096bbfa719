"""Arithmetic on grids of periods × districts. Single precision halves the time and memory of the whole model."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Grid = NDArray[np.floating[Any]]


def filled(grid: Grid) -> Grid:
    return np.where(np.isnan(grid), np.float32(0), grid)


def present(grid: Grid) -> Grid:
    return (~np.isnan(grid)).astype(np.float32)


def lagged(grid: Grid) -> Grid:
    return np.concatenate([grid[:1], grid[:-1]])


def fading_mean(grid: Grid, half_life: float, start: float = 0.0, start_weight: float = 1e-6) -> Grid:
    """The exponentially weighted mean up to each period. It holds still through gaps, and is `start` until a value."""
    keep = 0.5 ** (1 / half_life)
    seen = present(grid)
    fade = 1 - (1 - keep) * seen
    sums = np.stack([filled(grid), seen], axis=1)
    previous = np.array([[start * start_weight], [start_weight]], dtype=np.float32)
    for row, kept in zip(sums, fade, strict=True):
        row += kept * previous
        previous = row
    mean: Grid = sums[:, 0] / sums[:, 1]
    return mean


def centred_mean(grid: Grid, width: int) -> Grid:
    """The mean of the `width` periods around each one. At either end the window stops moving, and keeps its width."""
    first = (np.arange(len(grid)) - width // 2).clip(0, max(len(grid) - width, 0))
    last = (first + width).clip(max=len(grid))
    total, count = (np.pad(part.cumsum(axis=0), ((1, 0), (0, 0))) for part in (filled(grid), present(grid)))
    mean: Grid = (total[last] - total[first]) / np.maximum(count[last] - count[first], 1)
    return mean
