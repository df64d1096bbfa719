"""Fetching each source and storing what is new. One source's failure changes nothing of its own, and stops no other."""

import json
import logging
from dataclasses import astuple, dataclass, field, replace
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from sqlite_utils import Database

from warn.base.problems import Problem
from warn.core.batch import Batch, Request
from warn.errors import InputError, WarnError
from warn.intake.geography import find_geography
from warn.job.settings import Job
from warn.sources.base import Source
from warn.store.database import scratch_state, transaction
from warn.store.sources import StoredSource, add_source, first_period, update_source

if TYPE_CHECKING:
    from warn.core.panel import Panel
    from warn.geo.locate import Geography
    from warn.store.observations import SourceValues

log = logging.getLogger(__name__)

_DATED_AHEAD = "dated_ahead"
"""In a source's memory: its file was dated after the day on which it was read, so the clock may have been behind."""
_CUT_SHORT = "cut_short"
"""In a source's memory: rows were lost, so its counts so far may be those of a finished period."""


@dataclass
class Pulled:
    """What came of one source."""

    source: Source
    last_read: float | None
    """When it was last read without a problem, before this pull."""
    changed: int = 0
    """Values added or revised."""
    notes: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    def failed(self, error: Exception) -> None:
        # Sources that need the districts give climate, and forecasts go on without it.
        problem = Problem.of(self.source.label, error, stops_warnings=not self.source.needs_districts)
        named = problem.topic in problem.message
        self.problems.append(problem if named else replace(problem, message=f"{problem.topic}: {problem.message}"))


def pull(db: Database, job: Job, now: datetime, cache: Path | None) -> list[Pulled]:
    results = []
    for source in sorted(job.sources, key=lambda source: source.needs_districts):
        stored = add_source(db, job.name, job.calendar, source)
        result = Pulled(source, stored.read_at)
        try:
            if batch := source.fetch(_request(db, job, source, stored, now.date(), cache)):
                _store(db, job, stored, batch, now, result)
        except Exception as error:
            if not isinstance(error, WarnError):
                log.exception("%s: reading %s failed", job.name, source.label)
            result.failed(error)
        if not result.problems:
            update_source(db, stored, read_at=now.timestamp())
        if result.changed:
            log.info("%s: %s new or revised values from %s", job.name, f"{result.changed:,}", source.label)
        results.append(result)
    return results


def problems_of(pulled: list[Pulled]) -> list[Problem]:
    return [problem for result in pulled for problem in result.problems]


@dataclass(frozen=True)
class TrialPull:
    pulled: list[Pulled]
    panel: "Panel | None"
    """None when there is no usable case data; `problems` then says why."""
    geography: "Geography | None"
    notes: tuple[str, ...]
    problems: list[Problem]
    """Those of the sources included."""


def trial_pull(job: Job, now: datetime) -> TrialPull:
    """Read every source afresh, and keep nothing."""
    from warn.intake.assembly import assemble

    with scratch_state() as db:
        pulled = pull(db, job, now, cache=None)
        problems, assembly, geography = problems_of(pulled), None, None
        try:
            assembly = assemble(db, job, now.date())
            problems += assembly.problems
            geography = find_geography(db, job, assembly.panel)
            assembly = replace(assembly, panel=assembly.panel.with_parents(geography.parents))
        except InputError as error:
            problems.append(Problem.of("boundaries" if assembly else "data", error))
    return TrialPull(
        pulled, assembly.panel if assembly else None, geography, assembly.notes if assembly else (), problems
    )


def _request(db: Database, job: Job, source: Source, stored: StoredSource, today: date, cache: Path | None) -> Request:
    def centres() -> dict[str, tuple[float, float]]:
        from warn.intake.assembly import assemble

        return find_geography(db, job, assemble(db, job, today).panel).centres

    return Request(
        job.calendar,
        today,
        job.timezone,
        job.risk.target,
        stored.memory,
        cache and cache / stored.identity,
        centres,
        first_period(db, job.name, job.calendar, job.risk.target) if source.needs_districts else None,
    )


def _store(db: Database, job: Job, stored: StoredSource, batch: Batch, now: datetime, result: Pulled) -> None:
    from warn.intake.revising import revise
    from warn.store.observations import add_revisions, load_values

    known = load_values(db, stored)
    last_complete = _last_complete(job, known, batch, now.date())
    revised = revise(known, batch, job.risk.target, last_complete)
    dated_ahead = batch.saved_on is not None and batch.saved_on > now.date()
    districts = json.dumps([astuple(district) for district in revised.districts])
    complete = [found.period for found in revised.revisions if found.period <= last_complete]
    with transaction(db):
        if revised.revisions:
            add_revisions(db, stored, revised.revisions, now.timestamp())
        update_source(
            db,
            stored,
            districts=districts,
            memory=json.dumps(batch.memory | {_DATED_AHEAD: dated_ahead, _CUT_SHORT: bool(batch.lost_rows)}),
            revision=stored.revision + bool(revised.revisions or districts != stored.districts_json),
            last_period=max([*complete, stored.last_period or ""]),
            **({"boundaries": batch.boundaries} if batch.boundaries else {}),
        )
    for doubt in revised.doubts:
        log.warning("%s: %s", job.name, doubt)
    result.changed = sum(len(revision.rows) for revision in revised.revisions)
    result.notes += batch.notes
    for error in batch.problems:
        result.failed(error)


def _last_complete(job: Job, known: "SourceValues", batch: Batch, today: date) -> str:
    """The last period whose values in the batch are final. Later ones are counts so far."""
    from warn.intake.revising import revise

    calendar, target = job.calendar.including(batch.table["time_period"].unique()), job.risk.target
    # Data saved on a period's last day counts as final, or an office that closes its books then would lag a period.
    by_date = calendar.last_finished(min(batch.saved_on or today, today) + timedelta(1))
    waiting = known.first_unfinished(target)
    misread = known.source.memory.get(_DATED_AHEAD) or known.source.memory.get(_CUT_SHORT)
    if not waiting or not calendar.labels(waiting) or waiting > by_date or misread:
        return by_date
    # A copy has a new date but the same content, and must not make a count so far look final.
    before_waiting = calendar.shift(waiting, -1)
    return by_date if revise(known, batch, target, before_waiting).revisions else before_waiting
