"""What the time of year does, to cases and to climate."""

import numpy as np

from warn.base.arrays import Ints
from warn.models.pooled.peers import Peers
from warn.models.pooled.series import Grid, centred_mean, filled, present

HALF_LIFE_YEARS = 5
PEER_YEARS = 3
"""A district's peers count for as much as this many years of its own."""
AREA_YEARS = 0.3
BLUR = {12: 0.35, 52: 3.0}
"""By periods in a year: the standard deviation, in periods, of the smoothing across the seasons."""


def activity(level: Grid) -> Grid:
    """From 0 to 1: how much of a seasonal swing can show. A district with no cases has no season."""
    level = np.maximum(level, 0)
    return level / (level + 0.7)


def seasonal_profile(levels: Grid, seasons: Ints, per_year: int) -> Grid:
    """The seasonal swing of a fully active district, for each of `seasons`, which may run past the levels.

    Each year's profile comes from the other years, so that in training it knows as little of the outcome as it will
    in a forecast.
    """
    if per_year == 1:
        return np.zeros((len(seasons), levels.shape[1]), dtype=np.float32)
    years = np.cumsum(np.diff(seasons, prepend=0) < 0)
    apart = np.abs(np.subtract.outer(*[np.arange(years[-1] + 1)] * 2))
    year_weights = np.where(apart > 0, 0.5 ** (apart / HALF_LIFE_YEARS), 0).astype(np.float32)
    blur = _blur(per_year)

    def over_other_years(grid: Grid) -> Grid:
        table = np.zeros((len(apart), per_year, grid.shape[1]), dtype=np.float32)
        table[years[: len(grid)], seasons[: len(grid)]] = grid
        summed: Grid = np.tensordot(year_weights, blur @ table, axes=1)[years, seasons]
        return summed

    annual = centred_mean(levels, per_year)
    swing, active = filled(levels - annual), activity(annual) * present(levels)
    evidence, weight = over_other_years(swing * active), over_other_years(active * active)
    area = evidence.sum(axis=1, keepdims=True) / (weight.sum(axis=1, keepdims=True) + AREA_YEARS)
    peers = Peers.alike_in(swing, active.sum(axis=0))
    count = peers.weights.sum(axis=0) + 1e-6
    shared = (peers.total(evidence) / count + AREA_YEARS * area) / (peers.total(weight) / count + AREA_YEARS)
    profile: Grid = (evidence + PEER_YEARS * shared) / (weight + PEER_YEARS)
    return profile


def _blur(per_year: int) -> Grid:
    apart = np.abs(np.subtract.outer(*[np.arange(per_year)] * 2))
    distance = np.minimum(apart, per_year - apart) / BLUR[per_year]
    weights = np.where(distance < 4, np.exp(-(distance**2) / 2), 0)
    blur: Grid = (weights / weights[0].sum()).astype(np.float32)
    return blur


def anomalies(grid: Grid, seasons: Ints) -> Grid:
    """Departures from each district's mean for the time of year, in standard deviations. Missing counts as usual."""
    member = (seasons == np.arange(seasons.max() + 1)[:, None]).astype(np.float32)
    seen = present(grid)
    departure = filled(grid - (member @ filled(grid) / np.maximum(member @ seen, 1))[seasons])
    deviation = np.sqrt((departure**2).sum(axis=0) / np.maximum(seen.sum(axis=0), 1))
    # The margin keeps the rounding error of a constant from passing for a signal.
    margin = 1e-4 * np.abs(filled(grid)).max(axis=0) + 1e-20
    scaled: Grid = (departure / (deviation + margin)).clip(-3, 3)
    return scaled
