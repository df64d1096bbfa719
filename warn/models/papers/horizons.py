"""Forecasting as far ahead as the history allows."""

from collections.abc import Callable

from warn.base.arrays import Floats
from warn.core.prediction import Task
from warn.errors import TooLittleDataError


def too_little(model: str, horizon: int, needed: str, found: int) -> TooLittleDataError:
    return TooLittleDataError(f"at horizon {horizon}, the {model} model needs {needed}; the data has {found}")


def each_horizon(task: Task, forecast: Callable[[int], Floats], results: Floats, notes: list[str]) -> Floats:
    """Fills districts × horizons × anything. Too little data is an error at the first horizon, and a note later."""
    for step, horizon in enumerate(task.horizons):
        try:
            results[:, step] = forecast(horizon)
        except TooLittleDataError as error:
            if not step:
                raise
            notes.append(f"No forecast: {error}")
    return results
