"""Usual: the value that a district or an area has at each time of year, in an ordinary year.

It is learned from earlier calendar years alone, so new data never changes the usual of a past period.
"""

import hashlib
import threading
from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from cachetools import LRUCache, cached

from warn.base.arrays import (
    Bools,
    Floats,
    Ints,
    blocks,
    count_known,
    nan_mean,
    nan_percentile,
    nan_percentiles,
    zero_if_missing,
)
from warn.core.panel import Panel
from warn.core.periods import number_of, year_of
from warn.core.seasons import season_weights

YEARS_USED = 8
LEAST_YEARS = 2
"""One earlier year may have been an epidemic or a quiet year, so it gives no usual that is worth showing."""
SMOOTHING_YEARS = 1 / 32
"""The standard deviation of the smoothing over the time of year: 11 days. More would flatten a short season's peak."""
WIDE_SMOOTHING_YEARS = 1 / 10
"""The same for detail that the years do not agree on."""
FARTHEST_RATIO = 8
"""A past value counts less the further it is from the median for its time of year, and not at all at this ratio."""
TREND_YEARS = 4
"""A trend needs at least this many years."""
TREND_MARGIN = 3
"""Growth is followed up to this many times the growth that three quarters of all pairs of years show. So steady growth
is followed in full, and one or two epidemic years make no trend."""
STEEPEST_TREND = np.log(1.5)
"""Usual grows by at most half in a year."""
FIRST_VARIATION = 0.6
"""How far a year is assumed to lie from a usual that was learned from one year, as a share of that usual."""
LEAST_VARIATION = 0.1
"""Counts are taken to vary by at least this share, so that a few percent more is no outbreak in a large district."""
HANDOVER_YEARS = 1 / 4
"""Each New Year adds a year to learn from. Its effect is brought in over this time, so that usual does not jump."""
LEAST_COVER = 0.1
"""A past total teaches nothing if the districts that reported have less than this share of the area's usual cases."""
_LEAST_SIZE = 0.1
"""Added to each district's weight in its area, so that a district that usually has no cases still counts."""
_LEAST_WEIGHT_SEEN = 0.15
"""Smoothing fills a gap only if the values near it hold more than this share of the weight."""
_CACHE_BYTES = 128_000_000
_MEDIAN_SQUARE = 0.455
"""The median of the square of a standard normal value."""


@dataclass(frozen=True)
class Usual:
    """Each array has a row for each district or area, and a column for each period. NaN means no earlier year."""

    centre: Floats
    spread: Floats
    """One standard deviation of an ordinary year. It is measured on the scale of sqrt(value + offset)."""
    offset: Floats
    years: Floats
    """How many earlier years have a value for this time of year."""

    @cached_property
    def values(self) -> Floats:
        """Usual as readers see it: NaN where there is too little history."""
        return np.where(self.years >= LEAST_YEARS, self.centre, np.nan)

    def limit(self, deviations: float) -> Floats:
        """The value that lies this many standard deviations above usual, or below it for a negative number."""
        root = np.sqrt(self.centre + self.offset) + deviations * self.spread
        return np.asarray(np.maximum(root, 0) ** 2 - self.offset)


class Years:
    """Cuts a panel's periods, and some periods after them, into calendar years."""

    def __init__(self, panel: Panel, ahead: int = 0, excluded: Collection[int] = ()) -> None:
        timeline = panel.timeline(ahead)
        self.per_year = panel.calendar.per_year
        self.years: Ints = np.array([year_of(period) - year_of(timeline[0]) for period in timeline])
        """For each period, its year, counted from 0."""
        self.seasons = panel.seasons(ahead)
        # Week 53 is judged like week 52, and teaches nothing about it.
        self._kept = np.flatnonzero(
            [number_of(p) <= self.per_year and year_of(p) not in excluded for p in panel.periods]
        )

    def seasons_of(self, year: int) -> Ints:
        return np.extract(self.years == year, self.seasons)

    def table(self, values: Floats) -> Floats:
        """From rows × periods to years × rows × times of year."""
        table = np.full((self.years[-1] + 1, len(values), self.per_year), np.nan)
        table[self.years[self._kept], :, self.seasons[self._kept]] = values[:, self._kept].T
        return table


def learn_usual(values: Floats, years: Years, *, counts: bool) -> Usual:
    """Usual for each row of `values`."""
    table = years.table(values)

    def learn(year: int) -> tuple[Floats, Floats]:
        figures = _learn_year(_earlier(table, year), counts, alike=True)
        return figures[:, :, years.seasons_of(year)], figures[:, :, years.seasons_of(year + 1)]

    return Usual(*_year_by_year(years, len(values), learn))


def learn_area_usual(values: Floats, members: Bools, counted: Sequence[Bools], years: Years) -> list[Usual]:
    """Usual for the total count of each area. `members` is areas × districts.

    There is one result for each array in `counted`, which is districts × periods and says which districts to cover.
    A sum of the districts' own usuals would be too low, because even in an ordinary year some district has an outbreak.
    """
    table = years.table(values)
    totals = members.astype(float) @ zero_if_missing(table)

    def learn(year: int) -> tuple[Floats, Floats]:
        earlier = _earlier(table, year)
        sizes = _smoothed(nan_percentile(earlier, 50)) + _LEAST_SIZE
        whole = members @ zero_if_missing(sizes)
        whole[whole == 0] = np.nan
        # Each past total is scaled up for the districts that did not report then.
        cover = members @ (~np.isnan(earlier) * zero_if_missing(sizes)) / whole
        figures = _learn_year(
            _earlier(totals, year) / np.where(cover >= LEAST_COVER, cover, np.nan), counts=True, alike=False
        )
        # A district with no history counts as much as the median district.
        sizes = zero_if_missing(np.where(np.isnan(sizes), nan_percentile(sizes, 50), sizes))

        def scaled_to(other_year: int) -> Floats:
            seasons = years.seasons_of(other_year)
            covered = [members @ (each[:, years.years == other_year] * sizes[:, seasons]) for each in counted]
            share = np.vstack([each / whole[:, seasons] for each in covered])
            centre, spread, offset, count = np.tile(figures[:, :, seasons], (1, len(counted), 1))
            return np.stack([centre * share, spread * np.sqrt(share), offset, count])

        return scaled_to(year), scaled_to(year + 1)

    learned = _year_by_year(years, len(counted) * len(members), learn)
    return [Usual(*part) for part in np.split(learned, len(counted), axis=1)]


def _earlier(table: Floats, year: int) -> Floats:
    return table[max(year - YEARS_USED, 0) : year]


def _year_by_year(years: Years, rows: int, learn: Callable[[int], tuple[Floats, Floats]]) -> Floats:
    """The four arrays of `Usual`, stacked. At the start of each year, the old figures pass gradually into the new.

    `learn(year)` learns from the years before that one, and gives the arrays for that year and for the next.
    """
    learned = np.full((4, rows, len(years.years)), np.nan)
    old = None
    for year in range(1, years.years[-1] + 1):
        columns = np.flatnonzero(years.years == year)
        new, carried = learn(year)
        if old is not None:
            still_old = (1 - (years.seasons_of(year) + 1) / (HANDOVER_YEARS * years.per_year)).clip(0)
            # The last array counts the years. A figure from too few was never shown, so there is no jump to smooth.
            new[:3] += np.where(old[3] >= LEAST_YEARS, still_old, 0) * zero_if_missing(old[:3] - new[:3])
        learned[:, :, columns], old = new, carried
    return learned


def _content_of(earlier: Floats, counts: bool, alike: bool) -> Hashable:
    return hashlib.sha256(np.ascontiguousarray(earlier).data).digest(), earlier.shape, counts, alike


# A backtest and a replay ask for the same years again at every origin.
@cached(LRUCache(_CACHE_BYTES, getsizeof=lambda figures: figures.nbytes), _content_of, threading.Lock())
def _learn_year(earlier: Floats, counts: bool, alike: bool) -> Floats:
    """From years × rows × times of year to the four arrays of `Usual` for the next year, each rows × times of year.

    Rows that are `alike`, as districts are, learn their growth from each other.
    """
    offset = _offset(earlier, counts)
    logged = np.log(_smoothed(earlier) + offset)

    # The trend brings every earlier year to the size that it would have this year.
    growth = _trend(logged, alike) * np.arange(len(earlier), 0, -1)[:, None, None]
    figures = np.empty((4, *earlier.shape[1:]))
    for rows in blocks(earlier.shape[1], earlier[:, :1].size):
        figures[:, rows] = _learn_rows(
            earlier[:, rows], logged[:, rows] + growth[:, rows], growth[:, rows], offset[rows], counts
        )
    return figures


def _learn_rows(earlier: Floats, logged: Floats, growth: Floats, offset: Floats, counts: bool) -> Floats:
    """The rest of `_learn_year`, in which each row stands alone. `logged` has the growth added."""
    years = count_known(logged)
    centre = np.exp(_without_noise(_robust_mean(logged), logged))

    # On the scale of square roots, chance adds a variance of 1/4 to a count. The rest grows with the count.
    chance = 0.25 if counts else 0.0
    fitted = centre / np.exp(growth)
    # Usual is fitted to these same years, so a new year lies further from it than they do.
    squares = (np.sqrt(earlier + offset) - np.sqrt(fitted)) ** 2 * (years + 1) / (years - 1).clip(1)
    relative = np.where(years > 1, (squares / _MEDIAN_SQUARE - chance) / fitted, np.nan)
    measured = nan_percentile(np.moveaxis(relative, 2, 1).reshape(-1, len(centre)), 50).clip(0)[:, None]
    # The fewer years there are, the more the assumed variation counts. With one year, it is all that there is.
    assumed = (FIRST_VARIATION / 2) ** 2
    variation = measured + (assumed - measured).clip(0) / years.clip(1) ** 2
    variation = np.where(years > 1, variation if counts else measured, assumed)

    lowest = np.where(_is_signed(earlier), -np.inf, 0)
    spread = np.sqrt(chance + np.maximum(variation, (LEAST_VARIATION / 2) ** 2 if counts else 0) * centre)
    return np.stack(np.broadcast_arrays(np.maximum(centre - offset, lowest), spread, offset, years))


def _robust_mean(logged: Floats) -> Floats:
    """The mean over the years with Tukey's weights, which leave out epidemics and years of poor reporting."""
    median = nan_percentile(logged, 50)
    distance = zero_if_missing(logged - median)
    weights = (1 - (distance / np.log(FARTHEST_RATIO)) ** 2).clip(0) ** 2 * ~np.isnan(logged)
    mean: Floats = median + (weights * distance).sum(axis=0) / (weights.sum(axis=0) + 1e-9)
    return mean


def _without_noise(mean: Floats, logged: Floats) -> Floats:
    """The mean curve keeps its fine detail only as far as the years agree on it. So a sharp yearly peak stays sharp."""
    smooth = _smoothed(mean, WIDE_SMOOTHING_YEARS)
    detail = _smoothed(mean) - smooth
    disagreement = (logged - _smoothed(logged, WIDE_SMOOTHING_YEARS) - detail) ** 2
    noise = nan_mean(nan_mean(disagreement) / (count_known(logged) - 1).clip(1), axis=1)
    kept = zero_if_missing(1 - noise / (nan_mean(detail**2, axis=1) + 1e-12)).clip(0, 1)
    return np.asarray(smooth + kept[:, None] * detail)


def _offset(earlier: Floats, counts: bool) -> Floats:
    """What is added to each row so that it has a logarithm. A row with negative values is moved far above zero."""
    if counts:
        return np.ones((earlier.shape[1], 1))
    size = zero_if_missing(np.abs(earlier)).max(axis=(0, 2))[:, None]
    return np.asarray(np.maximum(size * np.where(_is_signed(earlier), 3, 0.01), 1e-12))


def _is_signed(earlier: Floats) -> Bools:
    return np.reshape((earlier < 0).any(axis=(0, 2)), (-1, 1))


def _trend(logged: Floats, alike: bool) -> Floats:
    """Each row's steady growth from one year to the next, as a logarithm."""
    if len(logged) < TREND_YEARS:
        return np.zeros((logged.shape[1], 1))
    sizes = nan_mean(logged - nan_mean(logged), axis=2)
    first, second = np.triu_indices(len(sizes), 1)
    slopes = (sizes[second] - sizes[first]) / (second - first)[:, None]
    # One district is often too noisy to show a growth that all of them share, as when reporting improves.
    shared = zero_if_missing(_steady(nan_mean(slopes, axis=1)[:, None])).clip(0) if alike else 0.0
    growth = np.where(count_known(sizes) >= TREND_YEARS, shared + _steady(slopes - shared), 0)
    # A fall is not carried on: the years after an epidemic would then make the next ordinary year look like another.
    return growth.clip(0, STEEPEST_TREND)[:, None]


def _steady(slopes: Floats) -> Floats:
    """From the slope between each pair of years to the slope that most pairs agree on."""
    lower, median, upper = nan_percentiles(slopes, (25, 50, 75))
    return median.clip(TREND_MARGIN * upper.clip(max=0), TREND_MARGIN * lower.clip(0))


def _smoothed(values: Floats, width: float = SMOOTHING_YEARS) -> Floats:
    """Averaged with the nearby times of year, along the last axis. A short gap is filled; a long gap stays."""
    weights, seen = _nearby(values.shape[-1], width), ~np.isnan(values)
    total = seen.astype(float) @ weights
    mean: Floats = np.where(seen, values, 0) @ weights / np.where(total > _LEAST_WEIGHT_SEEN, total, np.nan)
    return mean


@cache
def _nearby(per_year: int, width: float) -> Floats:
    """Like `season_smoothing`, but in double precision, because thresholds are made from it."""
    weights = season_weights(per_year, per_year * width, reach=3)
    normalised: Floats = weights / weights.sum(axis=0)
    return normalised
