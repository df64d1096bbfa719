"""From a regression's single number to a distribution, through the errors that it made forward in time."""

import numpy as np

from warn.base.arrays import Floats
from warn.core.prediction import LEVELS, Prediction, Task
from warn.models.papers.windows import from_log

LEAST_ERRORS = 5
ERRORS_PER_BAND = 100
MOST_BANDS = 6


def log_quantiles(centres: Floats, past_forecasts: Floats, past_outcomes: Floats) -> Floats:
    """Districts × LEVELS, all on the log scale. Each forecast takes the errors of past forecasts of about its size."""
    known = ~np.isnan(past_forecasts + past_outcomes)
    forecasts, errors = past_forecasts[known], (past_outcomes - past_forecasts)[known]
    bands = np.array_split(forecasts.argsort(), np.clip(len(errors) // ERRORS_PER_BAND, 1, MOST_BANDS))
    band = np.searchsorted([forecasts[members[-1]] for members in bands[:-1]], centres)
    # Weibull's positions leave room beyond the largest error seen, which matters when there are few.
    spreads = np.array([np.quantile(errors[members], LEVELS, method="weibull") for members in bands])
    quantiles: Floats = centres[:, None] + spreads[band]
    return quantiles


def empty_quantiles(task: Task) -> Floats:
    return np.full((len(task.panel.districts), len(task.horizons), len(LEVELS)), np.nan)


def prediction_from(logs: Floats, task: Task, notes: list[str], features: tuple[str, ...] = ()) -> Prediction:
    quantiles = from_log(logs)
    if not (task.panel.values < 0).any():
        quantiles = quantiles.clip(0)
    prediction = Prediction.from_quantiles(quantiles.round() if task.panel.counts_cases else quantiles, task)
    return Prediction(prediction.probabilities, prediction.quantiles, features=features, notes=tuple(notes))
