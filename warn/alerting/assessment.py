"""From stored data to a forecast and what it changes. Reads the state, and writes nothing."""

import logging
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from sqlite_utils import Database

from warn.base.problems import Problem
from warn.core.panel import Panel
from warn.core.risk.scale import NO_CLASS, Scale, build_scale
from warn.core.risk.settings import Risk
from warn.errors import InputError, WarnError
from warn.forecasting import Forecast, forecast_at
from warn.intake.assembly import assemble
from warn.job.settings import Job
from warn.models.settings import MODELS
from warn.rule.changes import Change, ChangeKind
from warn.rule.review import Ledger, Review, review
from warn.store.forecasts import latest_forecast, load_handover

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
    last = latest_forecast(db, job.name)
    if last and (not job.calendar.labels(last.origin) or last.grading["target"] != job.risk.target):
        ledger = last = None  # another frequency or target: nothing that was said before compares
    if ledger and job.calendar.last_day(ledger.newest) >= today:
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
    if last and ledger and last.grading != grading:
        places = _places(last.grading["classes"], scale.classes)
        reviewed = review(forecast, panel, scale, ledger.renumbered(list(places.values())), new_thresholds=True)
        anyway = _under_old_thresholds(forecast, panel, ledger, last.grading)
        reviewed = _labelled(
            reviewed, {(c.kind, c.location, c.after and scale.classes[places[c.after]]) for c in anyway}
        )
    else:
        reviewed = review(forecast, panel, scale, ledger)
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


def _places(old: list[str], new: tuple[str, ...]) -> dict[str, int]:
    """Each old class's rank among the new ones: by its name where that is kept, else by its position."""
    return {name: new.index(name) if name in new else min(rank, len(new) - 1) for rank, name in enumerate(old)}


def _labelled(reviewed: Review, expected: set[tuple[ChangeKind, str, str | None]]) -> Review:
    labelled = {
        change: replace(change, new_thresholds=(change.kind, change.location, change.after) not in expected)
        for change in reviewed.changes
    }
    return replace(
        reviewed,
        changes=tuple(labelled.values()),
        situation=tuple(labelled.get(change, change) for change in reviewed.situation),
    )
