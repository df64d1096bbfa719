"""The alert rule for forecasts. A forecast rise that is announced is a warning. `review.py` states the rule."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from warn.core.risk.scale import NO_CLASS
from warn.forecasting import Forecast
from warn.rule.changes import Change, rank_in


def review_forecast(
    forecast: Forecast, levels: Mapping[str, int], earlier: Sequence[Change]
) -> tuple[list[Change], list[Change], tuple[Change, ...]]:
    """The forecast rises that are news, those that a standing warning covers, and the warnings that now stand."""
    classes = forecast.history.classes
    standing: dict[str, list[Change]] = {}
    for warning in earlier:
        if _still_stands(warning, forecast):
            standing.setdefault(warning.location, []).append(warning)
    news, covered = [], []
    for rise in _forecast_rises(forecast, levels):
        own, rank = standing.setdefault(rise.location, []), rank_in(classes, rise.after)
        if any(rank_in(classes, warning.after) >= rank and warning.period <= rise.period for warning in own):
            covered.append(rise)
        else:
            news.append(rise)
            own.append(rise)
    return news, covered, tuple(warning for own in standing.values() for warning in own)


def _still_stands(warning: Change, forecast: Forecast) -> bool:
    history = forecast.history
    if warning.period < forecast.origin or warning.location not in history.rows:
        return False
    since = history.ranks[history.rows[warning.location], history.column_from(warning.since) :]
    return bool(since.max(initial=NO_CLASS) < rank_in(history.classes, warning.after))


def _forecast_rises(forecast: Forecast, levels: Mapping[str, int]) -> Iterator[Change]:
    """Each district's highest forecast class, where that is above its alert level."""
    history = forecast.history
    level = np.array([levels[location] for location in history.locations])
    # A district that reports ahead already knows the outcome of the first forecast periods.
    ranks = np.where(forecast.task.columns > history.latest_columns[:, None], forecast.ranks, NO_CLASS)
    for row in np.flatnonzero((level != NO_CLASS) & (ranks.max(axis=1) > level)).tolist():
        step, since = int(ranks[row].argmax()), history.periods[history.latest_columns[row]]
        before, after = history.class_name(row, since, int(level[row])), history.classes[ranks[row, step]]
        chance = round(float(forecast.reached[row, step, ranks[row, step]]), 6)
        yield Change("forecast", history.locations[row], forecast.periods[step], before, after, chance, since=since)
