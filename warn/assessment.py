"""From stored data to a forecast and what it changes. Reads the state, and writes nothing."""

import logging
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from sqlite_utils import Database

from warn.assembly import assemble
from warn.changes import Change
from warn.errors import InputError, WarnError
from warn.escalation import Ledger, Review, review
from warn.forecasting import Forecast, forecast_at
from warn.job import Job
from warn.models import MODELS
from warn.panel import Panel
from warn.risk import Risk
from warn.risk.scale import NO_CLASS, Scale, build_scale
from warn.store.forecasts import latest_forecast, load_handover
from warn.store.runs import Problem

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Assessment:
    panel: Panel
    """All finished periods, which may run past the origin."""
    scale: Scale
    forecast: Forecast
    review: Review
    grading: dict[str, Any]
    memory: dict[str, Any]
    is_first: bool
    problems: list[Problem]


def assess(db: Database, job: Job, today: date) -> Assessment:
    ledger, memory = load_handover(db, job.name)
    last, finished = latest_forecast(db, job.name), job.calendar.last_finished(today)
    if last and (len(last.origin) != len(finished) or last.grading["target"] != job.risk.target):
        ledger = last = None  # another frequency or target: nothing that was said before compares
    if ledger and job.calendar.including([ledger.newest]).last_day(ledger.newest) >= today:
        # Going on would read finished periods as withdrawn, and send false corrections.
        raise WarnError(f"the clock says {today}, but {ledger.newest} had already finished; set the clock right")
    assembly = assemble(db, job, today)
    panel, origin = assembly.panel, assembly.panel.origin()
    # What a model tuned under other settings, or at a later origin, does not carry over.
    if not last or last.origin > origin or memory["plan"] != job.plan.fingerprint:
        memory = {"plan": job.plan.fingerprint, "model": {}, "record": {}}

    problems: list[Problem] = []
    forecast = _forecast(job, panel, origin, memory["model"], problems, may_fall_back=ledger is not None)
    scale = build_scale(panel, job.risk)
    grading = job.risk.model_dump(mode="json", exclude={"probability"})
    grading |= {"scheme": scale.scheme, "thresholds": list(scale.thresholds)}
    new_thresholds = last is not None and last.grading != grading
    reviewed = review(forecast, panel, scale, ledger, new_thresholds=new_thresholds)
    if last and new_thresholds:
        reviewed = _labelled(reviewed, _under_old_thresholds(forecast, panel, ledger, last.grading))
    for note in (*assembly.notes, *forecast.scale.notes, *forecast.prediction.notes):
        log.info("%s: %s", job.name, note)
    return Assessment(panel, scale, forecast, reviewed, grading, memory, ledger is None, problems)


def _forecast(
    job: Job, panel: Panel, origin: str, memory: dict[str, Any], problems: list[Problem], *, may_fall_back: bool
) -> Forecast:
    """Once a job is running, a model's failure must not silence its alerts: a simpler model stands in."""
    stand_ins = [MODELS[name](name=name) for name in ("pooled", "persistence") if name != job.model.name]
    *earlier, final = [job.model, *stand_ins] if may_fall_back else [job.model]
    for model in earlier:
        try:
            return forecast_at(panel, origin, replace(job.plan, model=model), memory if model is job.model else None)
        except Exception as error:
            problem = Problem.of(f"the {model.name} model", error)
            problems.append(replace(problem, message=f"{problem.message}; a simpler model made this forecast"))
    forecast = forecast_at(panel, origin, replace(job.plan, model=final), None if earlier else memory)
    if (forecast.classes == NO_CLASS).all() and not may_fall_back:
        reasons = "; ".join((*forecast.scale.notes, *forecast.prediction.notes))
        raise InputError(f"no district could be forecast from {origin}" + (f": {reasons}" if reasons else ""))
    return forecast


def _under_old_thresholds(
    forecast: Forecast, panel: Panel, ledger: Ledger | None, grading: dict[str, Any]
) -> tuple[Change, ...]:
    """What the data alone would have changed."""
    risk = Risk.model_validate({**grading, "probability": forecast.plan.risk.probability})
    try:
        before = forecast_at(panel, forecast.origin, replace(forecast.plan, risk=risk), dict(forecast.task.memory))
        return review(before, panel, build_scale(panel, risk), ledger).changes
    except InputError:  # the old scheme no longer applies to this data
        return ()


def _labelled(reviewed: Review, anyway: tuple[Change, ...]) -> Review:
    expected = {(change.kind, change.location, change.after) for change in anyway}
    labelled = {
        change: replace(change, new_thresholds=(change.kind, change.location, change.after) not in expected)
        for change in reviewed.changes
    }
    return replace(
        reviewed,
        changes=tuple(labelled.values()),
        situation=tuple(labelled.get(change, change) for change in reviewed.situation),
    )
