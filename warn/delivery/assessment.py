"""Making a forecast from the stored data, and finding what has changed. It stores only the doubts that it finds."""

import logging
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from sqlite_utils import Database

from warn.base.problems import Problem
from warn.core.panel import Panel
from warn.core.risk.scale import NO_CLASS, grading_of, with_grading
from warn.errors import InputError, WarnError
from warn.forecasting import Forecast, forecast_at
from warn.geo.locate import Geography
from warn.intake.assembly import assemble
from warn.intake.geography import find_geography
from warn.job.settings import Job
from warn.models.settings import MODELS, Ensemble
from warn.plan import Model, Plan
from warn.rule.areas import Area, find_areas, keep_told_states, states_at
from warn.rule.changes import Change
from warn.rule.inheritance import applied_changes, inherit
from warn.rule.ledger import Ledger
from warn.rule.outlook import Outlook, find_outlooks, outlook_horizons
from warn.rule.reports import Reports
from warn.rule.review import Review, review
from warn.store.doubts import save_panel_doubts
from warn.store.forecasts import latest_forecast, load_handover

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Assessment:
    reports: Reports
    forecast: Forecast
    areas: list[Area]
    """Their figures end at the origin."""
    outlooks: dict[str, Outlook]
    review: Review
    geography: Geography | None
    """None when the boundaries could not be used."""
    grading: dict[str, Any]
    """The settings that define the classes."""
    memory: dict[str, Any]
    """JSON values for the next cycle, such as what the model has tuned."""
    last_origin: str | None
    """The origin of the cycle before this one. None on a first run."""
    problems: list[Problem]

    @property
    def panel(self) -> Panel:
        """All finished periods, which may run past the origin."""
        return self.reports.panel


def assess(db: Database, job: Job, today: date) -> Assessment:
    ledger, memory = load_handover(db, job.name)
    last = latest_forecast(db, job.name)
    if last and (not job.calendar.labels(last.origin) or last.grading["target"] != job.risk.target):
        ledger = last = None  # With another frequency or target, nothing that was said before can be compared.
    if ledger and job.calendar.last_day(ledger.newest) >= today:
        # With this clock, finished periods would seem to be withdrawn, and false corrections would be sent.
        raise WarnError(f"the clock says {today}, but {ledger.newest} had already finished; set the clock right")

    problems: list[Problem] = []
    announced = {location for location, told in ledger.districts.items() if told.moves} if ledger else set()
    assembly = assemble(db, job, today, announced)
    problems += assembly.problems
    # The doubts are saved first, because they may explain why the forecast then fails.
    save_panel_doubts(db, job.name, assembly.doubts)
    geography = _locate(db, job, assembly.usable_panel(), problems)
    # While the boundaries cannot be read, channels that follow an area must still get its alerts.
    parents = geography.parents if geography else memory.get("parents", {})
    panel, origin = assembly.panel.with_parents(parents), assembly.panel.origin()
    applied = memory.get("boundary_changes", {})
    # The model starts again if it was tuned with other settings, or at a later origin.
    if not last or last.origin > origin or memory["plan"] != job.plan.fingerprint:
        memory = {"plan": job.plan.fingerprint, "model": {}, "record": {}}
    memory |= {"parents": parents, "boundary_changes": applied_changes(panel)}

    with_outlook = _forecast(job, panel, origin, memory["model"], problems, may_fall_back=ledger is not None)
    forecast, reports = with_outlook.at(job.horizons), Reports(panel, job.risk)
    areas = find_areas(forecast.panel, job.risk, job.heading, ahead=max(outlook_horizons(panel, job.horizons)))
    areas = keep_told_states(areas, ledger.states if ledger else {})
    states, grading = states_at(areas, forecast.origin_column), grading_of(job.risk, reports.scale)
    ledger = ledger and inherit(ledger, reports, applied)
    if last and ledger and last.grading != grading:
        reviewed = _review_with_new_thresholds(forecast, reports, states, ledger, last.grading)
    else:
        reviewed = review(forecast, reports, states, ledger)
    for note in (*assembly.notes, *forecast.scale.notes, *forecast.prediction.notes):
        log.info("%s: %s", job.name, note)
    last_origin = ledger.origin if ledger else None
    outlooks = _outlooks(job, with_outlook, reports, areas, problems)
    return Assessment(reports, forecast, areas, outlooks, reviewed, geography, grading, memory, last_origin, problems)


def _locate(db: Database, job: Job, panel: Panel, problems: list[Problem]) -> Geography | None:
    try:
        return find_geography(db, job, panel)
    except Exception as error:  # A bulletin with no map is better than none.
        problems.append(Problem.of("the boundaries", error))
        return None


def _forecast(
    job: Job, panel: Panel, origin: str, memory: dict[str, Any], problems: list[Problem], *, may_fall_back: bool
) -> Forecast:
    """If the model fails in a job that has run before, a simpler model is used, so that the alerts go on."""
    simpler = [MODELS[name](name=name) for name in ("ensemble", "pooled", "persistence") if name != job.model.name]
    *earlier, final = [job.model, *simpler] if may_fall_back else [job.model]
    for model in earlier:
        try:
            return forecast_at(panel, origin, _plan(job, panel, model), memory if model is job.model else None)
        except Exception as error:
            problem = Problem.of(f"the {model.name} model", error)
            problems.append(replace(problem, message=f"{problem.message}; a simpler model made this forecast"))
    forecast = forecast_at(panel, origin, _plan(job, panel, final), None if earlier else memory)
    if (forecast.ranks == NO_CLASS).all() and not may_fall_back:
        reasons = "; ".join((*forecast.scale.notes, *forecast.prediction.notes))
        raise InputError(f"no district could be forecast from {origin}" + (f": {reasons}" if reasons else ""))
    return forecast


def _plan(job: Job, panel: Panel, model: Model) -> Plan:
    """A model that can give the outlook forecasts its horizons too, so that it is fitted only once."""
    return Plan(model, job.risk, outlook_horizons(panel, job.horizons) if model.gives_outlook else job.horizons)


def _outlooks(
    job: Job, forecast: Forecast, reports: Reports, areas: list[Area], problems: list[Problem]
) -> dict[str, Outlook]:
    if not forecast.panel.is_count:
        return {}
    try:
        if not forecast.plan.model.gives_outlook:
            forecast = forecast_at(reports.panel, forecast.origin, _plan(job, reports.panel, Ensemble()))
        return find_outlooks(forecast, job.horizons, reports, areas)
    except Exception as error:  # A bulletin with no outlook is better than none.
        problems.append(Problem.of("the outlook", error))
        return {}


def _review_with_new_thresholds(
    forecast: Forecast, reports: Reports, states: dict[str, str], ledger: Ledger, old_grading: dict[str, Any]
) -> Review:
    """Marks each change that the data would not have caused under the old thresholds."""
    classes = reports.scale.classes
    # An old class is matched to the new class of the same name. If there is none, it is matched by position.
    ranks = {
        name: classes.index(name) if name in classes else min(rank, len(classes) - 1)
        for rank, name in enumerate(old_grading["classes"])
    }
    reviewed = review(forecast, reports, states, ledger.renumbered(list(ranks.values())), new_thresholds=True)
    from_data_alone = {
        (change.kind, change.location, change.after and classes[ranks[change.after]])
        for change in _under_old_thresholds(forecast, reports.panel, ledger, old_grading)
    }
    marked = {
        change: replace(change, new_thresholds=(change.kind, change.location, change.after) not in from_data_alone)
        for change in reviewed.changes
        if not change.is_about_area
    }
    return replace(
        reviewed,
        changes=tuple(marked.get(change, change) for change in reviewed.changes),
        present=tuple(marked.get(change, change) for change in reviewed.present),
    )


def _under_old_thresholds(
    forecast: Forecast, panel: Panel, ledger: Ledger, grading: dict[str, Any]
) -> tuple[Change, ...]:
    """The changes that the same data would have caused if the thresholds had stayed."""
    risk = with_grading(forecast.plan.risk, grading)
    try:
        before = forecast_at(panel, forecast.origin, replace(forecast.plan, risk=risk), dict(forecast.task.memory))
        return review(before, Reports(panel, risk), {}, ledger).changes
    except InputError:  # The old scheme no longer applies to this data.
        return ()
