"""The steps that several of the papers' models share: the loop over horizons, ranges and tuning."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from warn.base.arrays import Floats, from_signed_log, nan_mean
from warn.core.prediction import LEVELS, Prediction, Task
from warn.errors import TooLittleDataError

LEAST_ERRORS = 5
"""A regression needs this many past errors to give a range."""
ERRORS_PER_BAND = 100
MOST_BANDS = 6
LEAST_TUNING_PERIODS = 3
"""Tuned parameters are kept for at least this many periods, so that a yearly job does not tune at every origin."""


def row_means(values: Floats) -> Floats:
    """Give each district's mean, as districts × 1. Unlike np.nanmean, it does not warn of a district with no value."""
    return nan_mean(values, axis=1)[:, None]


def too_little(model: str, horizon: int, needed: str, found: int) -> TooLittleDataError:
    return TooLittleDataError(f"at horizon {horizon}, the {model} model needs {needed}; the data has {found}")


def each_horizon(task: Task, forecast: Callable[[int], Floats], results: Floats, notes: list[str]) -> Floats:
    """Fill `results`, whose first two axes are districts × horizons, with each horizon's forecast.

    Too little data is an error at the first horizon. At a later horizon it only adds a note.
    """
    for step, horizon in enumerate(task.horizons):
        try:
            results[:, step] = forecast(horizon)
        except TooLittleDataError as error:
            if not step:
                raise
            notes.append(f"No forecast: {error}")
    return results


def log_quantiles(centres: Floats, past_forecasts: Floats, past_outcomes: Floats) -> Floats:
    """Turn each district's single number into quantiles, as districts × LEVELS. All values are on the log scale.

    Past forecasts are sorted by size into bands, and each new forecast takes the errors of its own band.
    """
    known = ~np.isnan(past_forecasts + past_outcomes)
    forecasts, errors = past_forecasts[known], (past_outcomes - past_forecasts)[known]
    bands = np.array_split(forecasts.argsort(), np.clip(len(errors) // ERRORS_PER_BAND, 1, MOST_BANDS))
    band = np.searchsorted([forecasts[members[-1]] for members in bands[:-1]], centres)
    # The Weibull method gives wider quantiles than the default, which matters when there are few errors.
    spreads = np.array([np.quantile(errors[members], LEVELS, method="weibull") for members in bands])
    quantiles: Floats = centres[:, None] + spreads[band]
    return quantiles


def empty_quantiles(task: Task) -> Floats:
    return np.full((len(task.panel.districts), len(task.horizons), len(LEVELS)), np.nan)


def prediction_from(logs: Floats, task: Task, notes: list[str], features: tuple[str, ...] = ()) -> Prediction:
    quantiles = from_signed_log(logs)
    if not (task.panel.values < 0).any():
        quantiles = quantiles.clip(0)
    prediction = Prediction.from_quantiles(quantiles.round() if task.panel.is_count else quantiles, task)
    return replace(prediction, features=features, notes=tuple(notes))


def tuned(model_json: str, task: Task, search: Callable[[], Any], *purpose: Any) -> Any:
    """Give the result of a slow `search`, and keep it in the task's memory for later origins.

    It is searched again after a year, when the number of reports doubles, or when the settings or `purpose` change.
    """
    origin, calendar = task.panel.periods[-1], task.panel.calendar
    reports = int((~np.isnan(task.panel.values)).sum())
    periods_kept = max(calendar.per_year, LEAST_TUNING_PERIODS)
    oldest = calendar.shift(origin, 1 - periods_kept)
    kept = task.memory["tuned"] = {
        key: entry
        for key, entry in task.memory.get("tuned", {}).items()
        if oldest <= entry["origin"] <= origin and reports < 2 * entry["reports"]
    }
    key = f"{model_json} {task.panel.target} {purpose}"
    if key not in kept:
        kept[key] = {"origin": origin, "reports": reports, "parameters": search()}
    return kept[key]["parameters"]
