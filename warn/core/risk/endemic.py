"""The endemic scheme: limits for each district and time of year, learned from earlier years alone."""

from collections.abc import Callable, Sequence
from statistics import NormalDist

import numpy as np

from warn.base.arrays import Floats, blocks, nan_percentile
from warn.core.panel import Panel
from warn.core.periods import PER_YEAR
from warn.core.risk.left_out import LeftOut
from warn.core.risk.unusual import LEAST_CASES, unusual_counts
from warn.core.risk.usual import learn_usual
from warn.core.risk.years import Years

ENOUGH_YEARS = 5
"""With fewer years, one period's own spread is unreliable, so the district's other periods help to estimate it."""
ASSUMED_VARIATION = 0.5
"""The standard deviation between years, as a share of the mean, while there is only one year to learn from."""
OUTBREAK_RATIO = 2
"""`exclude_outbreaks` leaves out a year with more than this many times the district's median total."""
NEARBY_WEEKS = 3
"""With few years, a week's limit is the median of those up to this many weeks away."""


SeasonLimits = Callable[[Floats, Sequence[float], bool], Floats]
"""From years × districts × seasons, the thresholds, and whether these are counts, to districts × seasons × limits."""


def just_above(limits: Floats, counts: bool) -> Floats:
    """A limit must be exceeded, so that a district that never varies is in the lowest class."""
    margin = 1e-9 * np.maximum(np.abs(limits), 1)
    cuts: Floats = np.floor(limits + margin) + 1 if counts else limits + margin
    return cuts


def robust_limits(panel: Panel, deviations: Sequence[float], ahead: int, left_out: LeftOut) -> Floats:
    usual = learn_usual(panel.values, Years(panel, ahead, left_out), counts=panel.is_count)
    if not panel.is_count:
        return np.stack([usual.limit(each) for each in deviations], axis=-1)
    cuts, per_year = np.empty((*usual.centre.shape, len(deviations))), panel.calendar.per_year
    for rows in blocks(*usual.centre.shape):
        values, centre, dispersion = panel.values[rows], usual.centre[rows], usual.dispersion[rows]
        for step, each in enumerate(deviations):
            # Each higher class needs one more case at least, so that two cases do not go straight to the top.
            cuts[rows, :, step] = unusual_counts(values, centre, dispersion, each, per_year, LEAST_CASES + step)
    # A count that is rare enough for one class is in all those below it.
    return np.minimum.accumulate(cuts[..., ::-1], axis=-1)[..., ::-1] - 1


def year_by_year(
    learn: SeasonLimits,
    panel: Panel,
    thresholds: Sequence[float],
    ahead: int,
    left_out: LeftOut,
    exclude_outbreaks: bool,
) -> Floats:
    """Districts × timeline × limits. Each year's are learned from the years before it, so the first has NaN."""
    years = Years(panel, ahead, left_out)
    history = years.table(panel.values)
    limits = np.full((len(panel.districts), len(years.years), len(thresholds)), np.nan)
    for year in range(1, len(history)):
        earlier = _without_outbreaks(history[:year]) if exclude_outbreaks else history[:year]
        limits[:, years.years == year] = learn(earlier, thresholds, panel.is_count)[:, years.seasons_of(year)]
    return limits


def percentile_limits(earlier: Floats, percents: Sequence[float], counts: bool) -> Floats:
    """With too few years for a percentile, that of a normal distribution stands in for it."""
    normal = deviation_limits(earlier, [NormalDist().inv_cdf(level / 100) for level in percents], counts)
    observed = np.stack([nan_percentile(earlier, level) for level in percents], axis=-1)
    return np.where((~np.isnan(earlier)).sum(axis=0)[..., None] >= ENOUGH_YEARS, observed, normal)


def deviation_limits(earlier: Floats, multiples: Sequence[float], counts: bool) -> Floats:
    seen = ~np.isnan(earlier)
    years = seen.sum(axis=0)
    mean = earlier.sum(axis=0, where=seen) / np.where(years > 0, years, np.nan)
    squares = ((earlier - mean) ** 2).sum(axis=0, where=seen)

    borrowed = (ENOUGH_YEARS - years).clip(0)
    typical = _typical_variance(mean, squares, (years - 1).clip(0), counts) * (1 + 1 / years.clip(1))
    deviation = np.sqrt((squares + borrowed * typical) / (years - 1 + borrowed))
    limits: Floats = mean[..., None] + deviation[..., None] * np.array(multiples)
    if earlier.shape[2] == PER_YEAR["weekly"]:
        limits = np.where(years[..., None] < ENOUGH_YEARS, _with_nearby_weeks(limits), limits)
    return limits


def _with_nearby_weeks(limits: Floats) -> Floats:
    """From a few years, limits jump from week to week, and a district would rise only because its limit fell."""
    nearby = np.stack([np.roll(limits, step, axis=1) for step in range(-NEARBY_WEEKS, NEARBY_WEEKS + 1)])
    return nan_percentile(nearby, 50)


def _typical_variance(mean: Floats, squares: Floats, freedom: Floats, counts: bool) -> Floats:
    """The variance between years that the district's periods suggest as a whole, for a period of each mean."""
    # Amounts vary in proportion to their size; a value that can be negative does not.
    size = np.where((mean < 0).any(axis=1, keepdims=True), 1.0, np.nan_to_num(mean) ** 2)
    evidence = (freedom * size).sum(axis=1, keepdims=True)
    relative = np.full(evidence.shape, ASSUMED_VARIATION**2)
    np.divide(squares.sum(axis=1, keepdims=True), evidence, out=relative, where=evidence > 0)
    variance: Floats = np.maximum(relative * size, mean if counts else 0.0)
    return variance


def _without_outbreaks(earlier: Floats) -> Floats:
    """Blank the years in which a district had over twice its median total, over the periods that it reported."""
    usual = np.where(np.isnan(earlier), np.nan, nan_percentile(earlier, 50))
    outbreak = np.nansum(earlier, axis=2) > OUTBREAK_RATIO * np.nansum(usual, axis=2)
    return np.where(outbreak[..., None], np.nan, earlier)
