"""The endemic channel: what is usual for a district at a time of year, judged from earlier years alone."""

from statistics import NormalDist

import numpy as np

from warn.base.arrays import Floats
from warn.core.panel import Panel
from warn.core.periods import PER_YEAR, number_of, year_of
from warn.core.risk.settings import Risk

ENOUGH_YEARS = 5
"""With fewer, a period's own spread is not to be trusted, and the district's other periods lend theirs."""
ASSUMED_VARIATION = 0.5
"""The standard deviation between years, as a share of the mean, while there is only one year to go by."""
OUTBREAK_RATIO = 2
NEARBY_WEEKS = 3


def endemic_limits(panel: Panel, risk: Risk, ahead: int, counts: bool) -> Floats:
    """Districts × timeline × (classes - 1): the values that must be exceeded. NaN with no earlier year."""
    timeline = panel.timeline(ahead)
    first_year = year_of(timeline[0])
    years = np.array([year_of(period) - first_year for period in timeline])
    seasons = panel.seasons(ahead)

    # Week 53 is judged by week 52's limits, and adds nothing to them.
    kept = np.flatnonzero(
        [number_of(p) <= panel.calendar.per_year and year_of(p) not in risk.exclude_years for p in panel.periods]
    )
    history = np.full((years[-1] + 1, len(panel.districts), panel.calendar.per_year), np.nan)
    history[years[kept], :, seasons[kept]] = panel.values[:, kept].T

    limits = np.full((len(panel.districts), len(timeline), len(risk.classes) - 1), np.nan)
    for year in range(1, years[-1] + 1):
        earlier = _without_outbreaks(history[:year]) if risk.exclude_outbreaks else history[:year]
        limits[:, years == year] = _limits(earlier, risk, counts)[:, seasons[years == year]]
    return limits


def _limits(earlier: Floats, risk: Risk, counts: bool) -> Floats:
    """From years × districts × seasons to districts × seasons × thresholds."""
    thresholds = risk.thresholds_for("endemic")
    seen = ~np.isnan(earlier)
    years = seen.sum(axis=0)
    mean = earlier.sum(axis=0, where=seen) / np.where(years > 0, years, np.nan)
    squares = ((earlier - mean) ** 2).sum(axis=0, where=seen)

    borrowed = (ENOUGH_YEARS - years).clip(0)
    typical = _typical_variance(mean, squares, (years - 1).clip(0), counts) * (1 + 1 / years.clip(1))
    deviation = np.sqrt((squares + borrowed * typical) / (years - 1 + borrowed))
    multiples = thresholds if risk.method == "sd" else [NormalDist().inv_cdf(level / 100) for level in thresholds]
    limits: Floats = mean[..., None] + deviation[..., None] * np.array(multiples)
    if earlier.shape[2] == PER_YEAR["weekly"]:
        limits = np.where(years[..., None] < ENOUGH_YEARS, _with_nearby_weeks(limits), limits)
    if risk.method == "percentile":
        observed = np.stack([_percentile(earlier, level) for level in thresholds], axis=-1)
        return np.where(years[..., None] >= ENOUGH_YEARS, observed, limits)
    return limits


def _with_nearby_weeks(limits: Floats) -> Floats:
    """From a few years, limits jump from week to week, and a district would rise only because its limit fell."""
    nearby = np.stack([np.roll(limits, step, axis=1) for step in range(-NEARBY_WEEKS, NEARBY_WEEKS + 1)])
    return _percentile(nearby, 50)


def _typical_variance(mean: Floats, squares: Floats, freedom: Floats, counts: bool) -> Floats:
    """The variance between years that the district's periods suggest as a whole, for a period of each mean."""
    # Amounts vary in proportion to their size; a value that can be negative does not.
    size = np.where((mean < 0).any(axis=1, keepdims=True), 1.0, np.nan_to_num(mean) ** 2)
    evidence = (freedom * size).sum(axis=1, keepdims=True)
    relative = np.full(evidence.shape, ASSUMED_VARIATION**2)
    np.divide(squares.sum(axis=1, keepdims=True), evidence, out=relative, where=evidence > 0)
    variance: Floats = np.maximum(relative * size, mean if counts else 0.0)
    return variance


def _percentile(earlier: Floats, level: float) -> Floats:
    """Over the years that have a value. numpy.nanpercentile gives the same, but loops over cells in Python."""
    ordered = np.sort(earlier, axis=0)
    position = ((~np.isnan(earlier)).sum(axis=0, keepdims=True) - 1).clip(0) * level / 100
    below, above = (np.take_along_axis(ordered, step(position).astype(int), 0) for step in (np.floor, np.ceil))
    between: Floats = (below + (above - below) * (position % 1))[0]
    return between


def _without_outbreaks(earlier: Floats) -> Floats:
    """Blank each district's years that had over twice its median total. A part year is set against the same part."""
    usual = np.where(np.isnan(earlier), np.nan, _percentile(earlier, 50))
    outbreak = np.nansum(earlier, axis=2) > OUTBREAK_RATIO * np.nansum(usual, axis=2)
    return np.where(outbreak[..., None], np.nan, earlier)
