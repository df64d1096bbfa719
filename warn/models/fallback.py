"""Forecasting in a live job, where a model that fails must not stop the alerts."""

from dataclasses import replace
from typing import Any

import numpy as np

from warn.base.problems import Problem
from warn.core.risk.scale import NO_CLASS
from warn.errors import InputError
from warn.forecasting import Forecast, forecast_from
from warn.history import History
from warn.history.districts import DistrictHistory
from warn.models.settings import MODELS, Ensemble
from warn.plan import Model, Plan
from warn.situations.outlook import Outlook, find_outlooks, outlook_horizons


def forecast_or_fall_back(
    history: DistrictHistory, plan: Plan, memory: dict[str, Any], problems: list[Problem], *, has_run: bool
) -> Forecast:
    """If the model fails in a job that has run before, a simpler one is used. A new job fails, and says why."""
    simpler = [MODELS[name](name=name) for name in ("ensemble", "pooled", "persistence") if name != plan.model.name]
    *earlier, final = [plan.model, *simpler] if has_run else [plan.model]
    for model in earlier:
        try:
            return forecast_from(history, with_model(plan, model, history), memory if model is plan.model else None)
        except Exception as error:
            problem = Problem.of(f"the {model.name} model", error)
            problems.append(replace(problem, message=f"{problem.message}; a simpler model made this forecast"))
    forecast = forecast_from(history, with_model(plan, final, history), None if earlier else memory)
    if not has_run and not _gives_a_class(forecast.at(plan.horizons)):
        reasons = "; ".join((*forecast.scale.notes, *forecast.prediction.notes))
        raise InputError(f"no district could be forecast from {forecast.origin}" + (f": {reasons}" if reasons else ""))
    return forecast


def outlooks_or_none(forecast: Forecast, plan: Plan, areas: History, problems: list[Problem]) -> dict[str, Outlook]:
    """The areas' outlooks. They come from the ensemble if the job's own model cannot give them."""
    history = forecast.history
    if not history.panel.is_count:
        return {}
    try:
        if not forecast.plan.model.gives_outlook:
            forecast = forecast_from(history, with_model(plan, Ensemble(), history))
        return find_outlooks(forecast, plan.horizons, areas)
    except Exception as error:  # A bulletin with no outlook is better than none.
        problems.append(Problem.of("the outlook", error))
        return {}


def _gives_a_class(forecast: Forecast) -> bool:
    """A class means nothing in a period that has no thresholds. With none at all, counts are still worth a bulletin."""
    if forecast.panel.is_count and np.isnan(forecast.history.cuts[:, forecast.origin_column]).all():
        return True
    return bool(((forecast.ranks != NO_CLASS) & ~np.isnan(forecast.task.cuts[..., 0])).any())


def with_model(plan: Plan, model: Model, history: History) -> Plan:
    """A model that can give the outlook forecasts its horizons too, so that it is fitted only once."""
    return Plan(
        model, plan.risk, outlook_horizons(history.panel, plan.horizons) if model.gives_outlook else plan.horizons
    )
