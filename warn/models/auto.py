"""How `auto` chooses its models, and joins their forecasts."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from warn.base.arrays import Bools, Floats
from warn.core.prediction import LEVELS, Prediction, Task
from warn.errors import InputError
from warn.evaluation.cells import Truth
from warn.evaluation.rolling import choose_origins
from warn.evaluation.tournament import SPACING, Candidate, run_tournament
from warn.evaluation.workers import Workers
from warn.plan import Model

ORIGINS = 8
"""The candidates are compared at this many past origins."""


def forecast_with_winners(task: Task, default_model: Model, challengers: Sequence[Model]) -> Prediction:
    without_climate = [Candidate.of(default_model, climate=False)] if task.panel.covariates else []
    entrants = [Candidate.of(default_model), *without_climate, *map(Candidate.of, challengers)]
    candidates = {each.name: each for each in entrants}
    choice = _remembered_choice(task, candidates, default_model.name)
    memories = task.memory.get("memories", {})
    task.memory["memories"] = {name: memories.get(name, {}) for name in (default_model.name, *choice)}

    def predict(name: str) -> Prediction:
        candidate = candidates[name]
        return candidate.model.predict(
            replace(task, panel=candidate.sees(task.panel), memory=task.memory["memories"][name])
        )

    prediction = predict(default_model.name)
    for name in dict.fromkeys(name for name in choice if name != default_model.name):
        won = np.array([winner == name for winner in choice])
        try:
            prediction = _with_winner(prediction, predict(name), won, task)
            note = f"auto uses {name} at horizon {', '.join(map(str, np.array(task.horizons)[won]))}"
        except InputError as error:
            note = f"auto chose {name}, but uses {default_model.name}: {error}"
        prediction = replace(prediction, notes=(*prediction.notes, note))
    return prediction


def _remembered_choice(task: Task, candidates: dict[str, Candidate], default_model: str) -> list[str]:
    """Give each horizon's winner. It is chosen again after a year, or when candidates, horizons or classes change."""
    origin, calendar = task.panel.periods[-1], task.panel.calendar
    # The choice holds only while these stay the same.
    terms = repr((list(candidates), task.horizons, task.risk))
    kept: dict[str, Any] = task.memory.get("choice", {})
    if kept.get("terms") != terms or not calendar.shift(origin, -calendar.per_year) < kept["origin"] <= origin:
        kept = task.memory["choice"] = {
            "terms": terms,
            "origin": origin,
            "winners": _winners(task, candidates, default_model),
        }
    return list(kept["winners"])


def _winners(task: Task, candidates: dict[str, Candidate], default_model: str) -> list[str]:
    panel = task.panel
    try:
        origins = choose_origins(panel, task.horizons, every=SPACING[panel.calendar.per_year])[-ORIGINS:]
    except InputError:
        return [default_model] * len(task.horizons)
    tournament = run_tournament(Truth(panel, task.risk), origins, task.horizons, list(candidates.values()), Workers())
    return [result.choice(default_model) for result in tournament.results.values()]


def _with_winner(base: Prediction, winner: Prediction, won: Bools, task: Task) -> Prediction:
    """Replace the base forecast with the winner's at the horizons that it won, wherever the winner has a forecast."""
    taken = (won & ~np.isnan(winner.probabilities[..., 0]))[..., None]
    quantiles = base.quantiles
    if quantiles is not None:
        winning = (
            _reweighted(base, quantiles, winner.probabilities, task) if winner.quantiles is None else winner.quantiles
        )
        quantiles = np.where(taken, winning, quantiles)
    # One model's reasons do not explain another's forecast.
    contributions = {
        name: np.where(taken[..., 0], winner.contributions[name], values)
        for name, values in base.contributions.items()
        if name in winner.contributions
    }
    probabilities = np.where(taken, winner.probabilities, base.probabilities)
    notes = tuple(dict.fromkeys((*base.notes, *winner.notes)))
    return Prediction(probabilities, quantiles, contributions, winner.features, notes)


def _reweighted(base: Prediction, quantiles: Floats, probabilities: Floats, task: Task) -> Floats:
    """Give quantiles to a classifier, which has only probabilities.

    Each class gets the classifier's probability. Within a class, the values are spread as in the base forecast.
    """
    ranks = (probabilities.cumsum(axis=-1)[..., None, :-1] < LEVELS[:, None]).sum(axis=-1)

    def span(shares: Floats) -> tuple[Floats, Floats]:
        starts = shares.cumsum(axis=-1) - shares
        return np.take_along_axis(starts, ranks, axis=-1), np.take_along_axis(shares, ranks, axis=-1)

    (start, width), (base_start, base_width) = span(probabilities), span(base.probabilities)
    levels = base_start + base_width * (LEVELS - start) / np.maximum(width, 1e-12)
    picked = (np.nan_to_num(levels) * len(LEVELS)).astype(int).clip(0, len(LEVELS) - 1)
    # Where the default model gave a class no chance, its values are moved to that class's edge.
    counts = task.panel.is_count
    cuts = np.ceil(task.cuts) if counts else task.cuts
    below = cuts - 1 if counts else np.nextafter(cuts, -np.inf)
    edge = np.full((*cuts.shape[:-1], 1), np.inf)
    least = np.take_along_axis(np.concatenate([-edge, cuts], axis=-1), ranks, axis=-1)
    most = np.take_along_axis(np.concatenate([below, edge], axis=-1), ranks, axis=-1)
    return np.take_along_axis(quantiles, picked, axis=-1).clip(least, most)
