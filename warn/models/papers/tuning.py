"""Keeping tuned parameters from one origin to the next."""

from collections.abc import Callable
from typing import Any

import numpy as np

from warn.core.prediction import Task
from warn.plan import Model

LEAST_LIFE = 3
"""In periods, so that a yearly job does not tune at every origin."""


def tuned(model: Model, task: Task, search: Callable[[], Any], *purpose: Any) -> Any:
    """The search's result, reused for a year by the same settings and purpose, unless the reports have doubled."""
    origin, calendar = task.panel.periods[-1], task.panel.calendar
    reports = int((~np.isnan(task.panel.values)).sum())
    life = max(calendar.per_year, LEAST_LIFE)
    oldest = calendar.shift(origin, 1 - life)
    kept = task.memory["tuned"] = {
        key: entry
        for key, entry in task.memory.get("tuned", {}).items()
        if oldest <= entry["origin"] <= origin and reports < 2 * entry["reports"]
    }
    key = f"{model.model_dump_json()} {task.panel.target} {purpose}"
    if key not in kept:
        kept[key] = {"origin": origin, "reports": reports, "parameters": search()}
    return kept[key]["parameters"]
