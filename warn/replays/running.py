"""Running the real cycle at each past period, in a scratch state."""

import gc
import logging
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from pathlib import Path
from typing import Any

from sqlite_utils import Database

from warn import cycle
from warn.base.problems import Problem
from warn.core.periods import Calendar
from warn.core.risk.scale import NO_CLASS, choose_scheme
from warn.errors import InputError, WarnError
from warn.evaluation.outcomes import Judged, Rise
from warn.evaluation.outlooks import OutlookRecord
from warn.intake.assembly import assemble
from warn.intake.histories import area_history, district_history
from warn.intake.pull import problems_of, pull
from warn.job.settings import Job
from warn.replays.destination import Destination
from warn.replays.feed import Feed
from warn.replays.span import choose_periods
from warn.report.archive.publishing import publish_missing
from warn.report.language import Words, without_title
from warn.store import outbox
from warn.store.database import DATABASE, open_state, scratch_state
from warn.store.forecasts import issued_forecasts, outlook_record, warning_outcomes

CYCLE_TIME = time(6)
"""Each cycle runs at this time on the day after its period."""


class ReplayedJob(Job):
    """A job whose clock stands at a past moment."""

    clock: datetime

    @property
    def is_replay(self) -> bool:
        return True

    def now(self) -> datetime:
        return self.clock


@dataclass(frozen=True)
class ReplayedCycle:
    period: str
    outcome: cycle.Outcome
    subject: str | None
    """Its bulletin's subject, without the job's title. None if no bulletin was called for."""


@dataclass(frozen=True)
class Replay:
    cycles: list[ReplayedCycle]
    warnings: list[Judged]
    """They are judged by the data up to the last period, as on the site."""
    rises: list[Rise]
    """The rises after the first forecast."""
    outlooks: OutlookRecord
    other_scheme: list[str]
    """The origins whose classes were not of today's scheme, because fewer or more districts had a population then."""
    without_state: list[str]
    """The periods in which no epidemic could be called, for lack of reports or of earlier years."""
    front_page: Path
    problems: list[Problem]
    """The problems of reading the sources. Those of each cycle are in its outcome."""


Watcher = Callable[[ReplayedCycle, int, int], None]
"""It is called after each cycle, with the number of cycles done and their total."""


def run_replay(job: Job, state: Path, first: str | None, last: str | None, out: Path, watch: Watcher) -> Replay:
    """Leave the site and the bulletins in `out`. The real `state` is only read, and nothing is sent."""
    destination = Destination(out, job.name)
    destination.check(state)
    with tempfile.TemporaryDirectory(prefix="warn-replay-") as folder, open_state(scratch := Path(folder)) as db:
        with scratch_state(state / DATABASE) as copy:
            cycle.log_problems(job.name, problems := problems_of(pull(copy, job, job.now(), cache=None, quiet=True)))
            panel = assemble(copy, job, job.now().date()).usable_panel()
            periods, feed = choose_periods(panel, first, last), Feed(copy, db, job, panel.calendar)
        cycles = []
        for period in periods:
            past_job = _as_replayed(job, period, panel.calendar)
            feed.advance(period, past_job.now().timestamp())
            cycles.append(_run_cycle(db, past_job, scratch, period, is_last=period == periods[-1]))
            watch(cycles[-1], len(cycles), len(periods))
        _require_a_forecast(cycles)
        history = district_history(assemble(db, past_job, past_job.now().date()).panel, job)
        warnings, rises, _ = warning_outcomes(db, job.name, history)
        areas = area_history(history, job, None)
        outlooks = outlook_record(db, job.name, history, areas)
        scheme = choose_scheme(panel, job.risk)
        other_scheme = sorted({f.origin for f in issued_forecasts(db, job.name) if f.grading["scheme"] != scheme})
        judged = {period for period, state in zip(history.periods, areas.ranks[0], strict=True) if state != NO_CLASS}
        without_state = [period for period in periods if period not in judged]
        site = cycle.archive_folder(past_job, scratch)
        if failures := publish_missing(db, past_job, site):
            raise WarnError(failures[0].message)
        return Replay(cycles, warnings, rises, outlooks, other_scheme, without_state, destination.fill(site), problems)


def _as_replayed(job: Job, period: str, calendar: Calendar) -> ReplayedJob:
    """The job just after a period. It has nobody to send to, and no address on the web."""
    # The data's own calendar can differ from the job's by a week 53. The period must have ended in both.
    day = max(calendar.last_day(period), job.calendar.last_day(period)) + timedelta(1)
    title = Words(job.language, calendar).gettext("REPLAY – %(title)s", title=job.heading)
    changed: dict[str, Any] = {"title": title, "channels": (), "public_url": None, "heartbeat": None}
    return ReplayedJob.model_construct(**dict(job) | changed, clock=datetime.combine(day, CYCLE_TIME, job.zone))


def _run_cycle(db: Database, job: Job, scratch: Path, period: str, *, is_last: bool) -> ReplayedCycle:
    gc.collect(1)  # The last cycle's arrays are held by only a few objects, which Python frees late.
    with _without_logs():
        outcome = cycle.update(job, scratch, fetch=False, site=is_last)
    subject = outbox.bulletins(db, job.name)[-1].subject if outcome.bulletin else None
    return ReplayedCycle(period, outcome, subject and without_title(subject, job.heading))


@contextmanager
def _without_logs() -> Iterator[None]:
    """Every cycle would repeat the same notes and doubts. Its problems are in its outcome."""
    logger = logging.getLogger("warn")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)


def _require_a_forecast(cycles: list[ReplayedCycle]) -> None:
    if any(each.outcome.origin for each in cycles):
        return
    last = next(each for each in reversed(cycles) if each.outcome.problems)
    raise InputError(f"no period could be replayed. At {last.period}: {last.outcome.problems[-1].message}")
