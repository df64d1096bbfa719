"""Priorities: the districts with the most cases above usual to come, whether or not they have changed class."""

from typing import NamedTuple

import numpy as np

from warn.base.arrays import Floats, Ints
from warn.core.panel import SILENT_AFTER, carry_forward
from warn.forecasting import Forecast

PRIORITIES_SHOWN = 5
LEAST_DEVIATIONS = 0.5
"""An excess of fewer standard deviations of chance than this is too small to list."""


class Priorities(NamedTuple):
    rows: Ints
    """The districts that have an excess, worst first."""
    expected: Floats
    """Each district's mean forecast, over all horizons together. NaN for a district with no recent report."""
    usual: Floats
    """Each district's usual total for those periods. NaN where there is too little history."""
    excess: Floats
    """Each district's expected total less its usual one. With no usual, it is all that is expected."""


def rank_priorities(forecast: Forecast, usual: Floats) -> Priorities:
    """`usual` is districts × horizons. A rate or a measurement has no cases, and so no priorities."""
    by_horizon, usual_totals = _expected(forecast), usual.sum(axis=1)
    expected = np.where(np.isnan(by_horizon).all(axis=1), np.nan, np.nansum(by_horizon, axis=1))
    excess = np.nan_to_num(expected) - np.nan_to_num(usual_totals)
    noticeable = np.maximum(LEAST_DEVIATIONS * np.sqrt(np.nan_to_num(usual_totals).clip(0)), 1)
    rows = np.flatnonzero((excess >= noticeable) & forecast.panel.is_count)
    return Priorities(rows[np.argsort(-excess[rows], kind="stable")], expected, usual_totals, excess)


def _expected(forecast: Forecast) -> Floats:
    """The model's means, or what has been reported after the origin. Means are used because medians do not add up."""
    quantiles, columns = forecast.prediction.quantiles, forecast.task.columns
    modelled = None if quantiles is None else quantiles.mean(axis=-1)
    # Where the model gives no values, the last report is taken to go on, with its late cases.
    last = carry_forward(forecast.task.completed.values[:, -SILENT_AFTER:])[:, -1:]
    expected = np.tile(last, len(columns)) if modelled is None else np.where(np.isnan(modelled), last, modelled)
    return np.hstack([forecast.history.with_known(expected[:, [step]], column) for step, column in enumerate(columns)])
