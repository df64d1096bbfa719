"""One cycle: pull, forecast and commit (`update`), then publish and send (`dispatch`).

Numeric libraries are imported only once there is something to forecast.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from sqlite_utils import Database

from warn.base.problems import Problem, exit_code
from warn.base.text import some
from warn.channels.message import PAGE
from warn.delivery import health
from warn.delivery.courier import Courier, problems_by_cause
from warn.delivery.doubts import open_doubts, queue_doubt_notices
from warn.delivery.fingerprints import bulletins_fingerprint, forecast_fingerprint, site_fingerprint
from warn.errors import WarnError
from warn.intake.pull import Pulled, problems_of, pull
from warn.job.settings import Job
from warn.net import http
from warn.report.archive.publishing import publish_missing, publish_site, publishing_lock
from warn.report.archive.summaries import is_current
from warn.rule.changes import Change
from warn.store import outbox
from warn.store.database import DATABASE, failed_writes_explained, lock, open_state, scratch_state
from warn.store.forecasts import stored_fingerprint
from warn.store.runs import claim_name, last_run, record_run

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    origin: str | None = None
    """None when nothing was forecast: nothing had changed, or there was no usable data."""
    changes: tuple[Change, ...] = ()
    bulletin: Path | None = None
    """The page of the bulletin that was issued, if one was."""
    text: str | None = None
    """That bulletin as plain text."""
    recipients: tuple[str, ...] = ()
    problems: tuple[Problem, ...] = ()

    @property
    def exit_code(self) -> int:
        return exit_code(self.problems)


def run_cycle(job: Job, state: Path | str = "state") -> Outcome:
    """Pull, forecast if anything changed, and try every pending delivery. Failures are in the outcome's `problems`."""
    return finish_cycle(job, Path(state), update(job, Path(state)))


def finish_cycle(job: Job, state: Path, outcome: Outcome, stop: threading.Event | None = None) -> Outcome:
    """The second half of a cycle, after `update`."""
    failures = dispatch(job, state, all_pending=True, stop=stop)
    _mention_undeliverable(job, state)
    beat(job, state)
    return replace(outcome, problems=(*outcome.problems, *failures))


def _mention_undeliverable(job: Job, state: Path) -> None:
    """No cycle tries these again, so without this one that finds nothing new would look healthy."""
    with open_state(state) as db:
        refused = outbox.undeliverable(db, job.name)
    if refused:
        recipients = some(dict.fromkeys(delivery.recipient for delivery in refused))
        fix = f"`warn status` gives the cause. Fix it and run `warn resend {job.name}`, or add --dismiss to give up"
        log.warning("%s: the job is unhealthy while a message to %s is undeliverable; %s", job.name, recipients, fix)


def dry_run(job: Job, state: Path) -> Outcome:
    """What a cycle would do, worked out on a copy of the state."""
    with scratch_state(state / DATABASE) as db:
        claim_name(db, job.name, job.file, state)
        return replace(_update(db, job, state, cache=None, site=False), bulletin=None)


@contextmanager
def working_on(job: Job, state: Path) -> Iterator[Database]:
    """Open the database, and keep other processes from changing this job's data."""
    with lock(state, f"update-{job.name}", wait=job.deadline_minutes * 60), open_state(state) as db:
        claim_name(db, job.name, job.file, state)
        yield db


@contextmanager
def sending_for(job: Job, state: Path) -> Iterator[Database]:
    """Open the database, and keep other processes from publishing or queueing this job's messages."""
    with publishing_lock(job, state), open_state(state) as db:
        yield db


def cache_folder(job: Job, state: Path) -> Path:
    return state / "cache" / job.name


def archive_folder(job: Job, state: Path) -> Path:
    return state / "bulletins" / job.name


def update(job: Job, state: Path, *, fetch: bool = True, site: bool = True) -> Outcome:
    """A replay turns off `fetch`, to work on what is stored, and builds the `site` only after its last period."""
    with working_on(job, state) as db:
        outcome = _update(db, job, state, cache_folder(job, state), fetch=fetch, site=site)
        record_run(db, job.name, outcome.problems, time.time())
    return outcome


def dispatch(
    job: Job,
    state: Path,
    *,
    all_pending: bool = False,
    notices: bool = True,
    stop: threading.Event | None = None,
    on_start: Callable[[], None] = lambda: None,
) -> list[Problem]:
    """Send what is due, or all that is pending, and tell of any trouble. `on_start` is called as sending begins."""
    stop = stop or threading.Event()
    with sending_for(job, state) as db:
        problems = publish_missing(db, job, archive_folder(job, state))
    report(job.name, problems)
    with open_state(state) as db, Courier(db, job, state, stop) as courier:
        if all_pending:
            courier.start_all_pending()
        else:
            courier.start_due()
        on_start()
        while True:  # Notices do not wait for a slow recipient, and each recipient's result may call for a new one.
            if notices:
                _queue_notices(job, state)
            courier.start_new_notices()
            if not courier.is_busy:
                return problems
            failures = courier.wait_for_some()
            report(job.name, problems_by_cause(failures))
            problems += [failure.problem for failure in failures]


def _queue_notices(job: Job, state: Path) -> None:
    with sending_for(job, state) as db:
        health.queue_notices(db, job, job.now())
        queue_doubt_notices(db, job, job.now())


def beat(job: Job, state: Path) -> None:
    """Tell the outside monitor that all is well. When it is not, the missing beat raises the alarm there."""
    if job.heartbeat is None:
        return
    with open_state(state) as db:
        if last_run(db, job.name).problems or outbox.open_deliveries(db, job.name):
            return
    try:
        http.ping(job.heartbeat.reveal())
    except WarnError as error:
        log.warning("%s: the heartbeat failed: %s", job.name, error)


def report(job: str, problems: list[Problem]) -> None:
    for problem in problems:
        log.error("%s: %s", job, problem.message)


def _update(db: Database, job: Job, state: Path, cache: Path | None, *, fetch: bool = True, site: bool) -> Outcome:
    now, said_before = job.now(), {doubt.message for doubt in open_doubts(db, job)}
    pulled = pull(db, job, now, cache) if fetch else []
    try:
        with failed_writes_explained():
            outcome = _forecast_if_due(db, job, state, pulled, now, site)
    except Exception as error:
        if not isinstance(error, WarnError):
            log.exception("%s: the forecast failed", job.name)
        outcome = Outcome(problems=(Problem.of("the forecast", error, stops_warnings=True),))
    for doubt in open_doubts(db, job):
        if doubt.message not in said_before:
            log.warning("%s: doubt: %s", job.name, doubt.explained(job.name))
    problems = [*problems_of(pulled), *outcome.problems]
    report(job.name, problems)
    return replace(outcome, problems=tuple(problems))


def _forecast_if_due(db: Database, job: Job, state: Path, pulled: list[Pulled], now: datetime, site: bool) -> Outcome:
    basis = forecast_fingerprint(db, job, now.date())
    fingerprint = bulletins_fingerprint(db, job, basis)
    folder = archive_folder(job, state)
    site_is_due = site and not is_current(folder, site_fingerprint(db, job, pulled, now, fingerprint))
    if fingerprint == stored_fingerprint(db, job.name) and not site_is_due:
        log.info("%s: nothing new", job.name)
        return Outcome()

    from warn.delivery import issuing
    from warn.delivery.assessment import assess

    assessment = assess(db, job, now.date())
    origin, changes = assessment.forecast.origin, assessment.review.changes
    issue = issuing.issue(db, job, assessment, pulled, now, basis=basis, fingerprint=fingerprint)
    log.info("%s: forecast from %s; escalations: %d", job.name, origin, sum(c.is_escalation for c in changes))
    problems = issue.problems
    if site:
        problems += publish_site(db, issue.figures, state, folder, site_fingerprint(db, job, pulled, now, fingerprint))
    outcome = Outcome(origin, changes, problems=tuple(problems))
    if not issue.bulletins:
        return outcome
    draft, message = issue.bulletins[0]
    return replace(
        outcome,
        bulletin=folder / draft.edition.name / PAGE,
        text=message.text,
        recipients=tuple(key for draft, _ in issue.bulletins for key in draft.recipients),
    )
