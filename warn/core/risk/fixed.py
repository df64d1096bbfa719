"""Thresholds that the job fixes: values of the target, or rates in the population."""

import numpy as np

from warn.base.arrays import Floats, blocks
from warn.core.panel import Panel, fill_gaps
from warn.errors import InputError


def value_cuts(panel: Panel, thresholds: tuple[float, ...], ahead: int) -> Floats:
    return np.tile(_least_values(np.array(thresholds)), (len(panel.districts), len(panel.periods) + ahead, 1))


def incidence_cuts(panel: Panel, thresholds: tuple[float, ...], ahead: int, window: int) -> Floats:
    """The cases that give each yearly rate in `window` periods together."""
    if panel.population is None or not (panel.population > 0).any():
        raise InputError(
            f"the incidence scheme needs a population, and the data up to {panel.periods[-1]} has none. Add a "
            'population column, or set risk.scheme to "endemic" (thresholds from earlier years) or "value"'
        )
    known = np.pad(np.where(panel.population > 0, panel.population, np.nan), ((0, 0), (0, ahead)), mode="edge")
    population, per_year, rates = fill_gaps(known), panel.calendar.per_year / window, np.array(thresholds)
    if not panel.is_count:
        return _least_values(population[..., None] * rates / (1e5 * per_year))
    # Each class lies together in memory, because arithmetic along a short last axis is slow.
    cuts = np.empty((len(rates), *population.shape))
    for rows in blocks(*population.shape):
        for cut, rate, least in zip(cuts, rates, _least_values(rates), strict=True):
            # The nearest count is tested as a reader would compute its rate, so that rounding cannot move a boundary.
            nearest = (population[rows] * rate / (1e5 * per_year)).round()
            cut[rows] = nearest + (nearest / population[rows] * 1e5 * per_year < least)
    return np.moveaxis(cuts, 0, -1)


def _least_values(limits: Floats) -> Floats:
    """The least value in each higher class.

    The first limit belongs to the class above it, and later ones to the class below: low < 55 <= medium <= 100.
    """
    return np.concatenate([limits[..., :1], np.nextafter(limits[..., 1:], np.inf)], axis=-1)
