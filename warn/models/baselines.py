"""Carry the last report forward, with the spread of the errors that doing so has made before."""

import numpy as np

from warn.base.arrays import Floats, Ints
from warn.core.panel import last_reported
from warn.core.prediction import LEVELS, Prediction, Task
from warn.models.transform import Transform

OWN_ERRORS = 24
"""A district with fewer past errors than this uses those of the whole area."""
AREA_ERRORS = 8
ASSUMED_SPREAD = 0.35
"""The logistic scale of a one-period change, until the area has enough errors to go by."""


def forecast_baseline(task: Task, follows_season: bool) -> Prediction:
    panel = task.panel
    transform = Transform.suiting(panel.values, power=0)
    levels, length = transform.forward(panel.values), len(panel.periods)
    seasons = panel.seasons(max(task.horizons))
    usual = np.zeros((len(levels), len(seasons)))
    if follows_season:
        usual = _seasonal_means(levels, seasons[:length], panel.calendar.per_year)[:, seasons]
    departures = levels - usual[:, :length]

    last = last_reported(levels)[:, -1]
    columns = length - 1 + np.array(task.horizons)
    centre = departures[np.arange(len(last)), last][:, None] + usual[:, columns]
    # Errors a year or more ahead are much alike, so longer silences share one lead.
    leads = np.minimum(columns - last[:, None], np.array(task.horizons) + panel.calendar.per_year)
    errors = np.full((*leads.shape, len(LEVELS)), np.nan)
    for lead in np.unique(leads[last >= 0]):
        district, step = np.nonzero(leads == lead)
        errors[district, step] = _error_quantiles(departures[:, lead:] - departures[:, :-lead], district, lead)
    return Prediction.from_quantiles(transform.outcomes(centre[..., None] + errors), task)


def _seasonal_means(levels: Floats, seasons: Ints, per_year: int) -> Floats:
    """Districts × seasons. A district has no season until it has two values for half of the year."""
    seen, member = ~np.isnan(levels), (seasons[:, None] == np.arange(per_year)).astype(float)
    totals, counts = np.where(seen, levels, 0) @ member, seen @ member
    overall = totals.sum(axis=1, keepdims=True) / counts.sum(axis=1, keepdims=True).clip(1)
    # A mean of one value fits it exactly, and would make the past errors look like none.
    established = (counts >= 2).mean(axis=1, keepdims=True) >= 0.5
    means: Floats = np.where(established & (counts > 0), totals / counts.clip(1), overall)
    return means


def _error_quantiles(errors: Floats, districts: Ints, lead: int) -> Floats:
    counts = (~np.isnan(errors)).sum(axis=1)
    quantiles = np.empty((len(districts), len(LEVELS)))
    own = counts[districts] >= OWN_ERRORS
    ranks = (counts[districts[own], None] * LEVELS).astype(int)
    quantiles[own] = np.take_along_axis(np.sort(errors[districts[own]], axis=1), ranks, axis=1)
    if counts.sum() < AREA_ERRORS:
        quantiles[~own] = ASSUMED_SPREAD * np.sqrt(lead) * np.log(LEVELS / (1 - LEVELS))
    elif not own.all():
        quantiles[~own] = np.sort(errors, axis=None)[(counts.sum() * LEVELS).astype(int)]
    return quantiles
