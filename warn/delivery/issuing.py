"""From an assessment to bulletins, committed with their deliveries in one transaction."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime

import pandas as pd
from sqlite_utils import Database

from warn.base.problems import Problem, exit_code
from warn.channels.message import Message
from warn.delivery.addressing import Draft, address, interests_of
from warn.delivery.assessment import Assessment
from warn.delivery.doubts import open_doubts
from warn.delivery.giving_up import pass_on_messages
from warn.delivery.health import OVERDUE_AFTER, periods_behind
from warn.delivery.recipients import follow_renames, readers_among, recipients_of
from warn.delivery.rehearsal import TEMPLATES, Composing, rehearsal_editions
from warn.errors import InputError
from warn.evaluation.record import TrackRecord, record_start, track_record
from warn.geo.locate import Geography
from warn.intake.pull import Pulled
from warn.job.settings import Job
from warn.job.templates import templates_fingerprint
from warn.models.settings import MODELS
from warn.report.figures import Figures
from warn.report.situation import Edition, Situation, StaleSource
from warn.rule.changes import Change
from warn.store import forecasts, outbox
from warn.store.database import transaction


@dataclass(frozen=True)
class Issue:
    """What was issued for one assessment."""

    figures: Figures
    bulletins: list[tuple[Draft, Message]]
    """Empty when no bulletin was due."""
    problems: list[Problem]


def issue(
    db: Database, job: Job, assessment: Assessment, pulled: list[Pulled], now: datetime, *, basis: str, fingerprint: str
) -> Issue:
    """Compose the bulletins that are due, and commit them with the forecast."""
    last, review, at = forecasts.latest_forecast(db, job.name), assessment.review, now.timestamp()
    unchanged = last and (last.basis, last.model) == (basis, assessment.forecast.plan.model.name) and not review.changes
    recipients = recipients_of(job)
    readers = readers_among(recipients)
    interests, problems = interests_of(job, readers, assessment.panel)
    follow_renames(db, job, interests)
    known = outbox.readers(db, job.name)
    drafts = address(job, assessment, readers, interests, known, is_news=not unchanged)

    before, templates = _last_composing(db, job), templates_fingerprint(job)
    rehearsed = rehearsal_editions(job, assessment, readers, interests) if before.needs_rehearsal(templates) else []
    situation, found = situation_of(db, job, assessment, pulled, now)
    figures = Figures(situation)
    bulletins, failures = _compose(figures, drafts, rehearsed) if drafts or rehearsed else ([], [])
    composing = before.followed_by(templates, failures)
    problems = [*assessment.problems, *problems, *found, *composing.problems]

    with transaction(db):
        if last and unchanged:
            forecast = last.id
        else:
            forecast = forecasts.add_forecast(
                db, job.name, assessment.forecast, basis=basis, grading=assessment.grading, now=at
            )
            forecasts.add_changes(db, forecast, review.changes, _namer(assessment))
        forecasts.set_outlooks(db, forecast, assessment.areas, assessment.outlooks)
        memory = {**assessment.memory, "composing": composing.as_json()}
        # With no fingerprint the next cycle forecasts again, so a problem is reported until it is fixed.
        forecasts.save_handover(db, job.name, None if problems else fingerprint, review.ledger, memory)
        pass_on_messages(db, job, recipients, interests, forecast, now)
        for draft, message in bulletins:
            about = {"edition": draft.edition.name, "listed": draft.listed, "overdue": situation.overdue}
            outbox.add_message(db, job.name, message, draft.recipients, at, forecast=forecast, **about)
        languages = {key: recipient.language for key, recipient in recipients.items()}
        outbox.set_recipients(db, job.name, languages, {key: found.scope for key, found in interests.items()})
    return Issue(figures, bulletins, problems)


def preview(db: Database, job: Job, assessment: Assessment, pulled: list[Pulled], now: datetime) -> Issue:
    """The present situation, as a new recipient of everything would get it."""
    draft = Draft(Edition("preview", "welcome", assessment.review.for_newcomers, job.language))
    situation, problems = situation_of(db, job, assessment, pulled, now)
    figures = Figures(situation)
    bulletins, failures = _compose(figures, [draft])
    return Issue(figures, bulletins, [*assessment.problems, *problems, *failures])


def situation_of(
    db: Database, job: Job, assessment: Assessment, pulled: list[Pulled], now: datetime
) -> tuple[Situation, list[Problem]]:
    """All that a bulletin may speak of. A track record that fails is left out, and becomes a problem.

    The track record adds to `assessment.memory`, so call this before that is saved.
    """
    record, problems = None, []
    try:
        record = _track_record(db, job, assessment)
    except Exception as error:
        problems.append(Problem.of("the track record", error))
    behind = periods_behind(assessment.panel.calendar, assessment.forecast.origin, now.date())
    situation = Situation(
        job=job,
        issued_at=now,
        forecast=assessment.forecast,
        reports=assessment.reports,
        areas=assessment.areas,
        outlooks=assessment.outlooks,
        ledger=assessment.review.ledger,
        geography=assessment.geography,
        periods_behind=behind,
        overdue=behind > OVERDUE_AFTER,
        standing=assessment.review.standing,
        track_record=record,
        stale_sources=tuple(_stale(result, job) for result in pulled if result.problems),
        doubts=tuple(open_doubts(db, job)),
    )
    return situation, problems


def _namer(assessment: Assessment) -> Callable[[Change], str]:
    geography = assessment.geography or Geography()
    districts = {district.location: geography.name_of(district) for district in assessment.panel.districts}
    areas = {area.location: area.name for area in assessment.areas}
    return lambda change: (areas if change.is_about_area else districts)[change.location]


def _compose(
    figures: Figures, drafts: list[Draft], rehearsed: Sequence[Edition] = ()
) -> tuple[list[tuple[Draft, Message]], list[Problem]]:
    """If an extra part such as the map fails, the bulletin goes without it and the failure becomes a problem."""
    from warn.report.compose import compose
    from warn.report.notices import notice_template_errors

    messages, errors = compose(figures, [*(draft.edition for draft in drafts), *rehearsed])
    errors += notice_template_errors(figures.situation.job, figures.situation.issued_at)
    problems = [Problem.of(TEMPLATES if isinstance(error, InputError) else "the bulletin", error) for error in errors]
    return list(zip(drafts, messages[: len(drafts)], strict=True)), list(dict.fromkeys(problems))


def _last_composing(db: Database, job: Job) -> Composing:
    if stored := forecasts.load_memory(db, job.name).get("composing"):
        return Composing.from_json(stored)
    return Composing(None)


def _stale(result: Pulled, job: Job) -> StaleSource:
    last_read = datetime.fromtimestamp(result.last_read, job.zone) if result.last_read else None
    return StaleSource(
        result.source.label, "bad data" if exit_code(result.problems) == InputError.exit_code else "down", last_read
    )


def _track_record(db: Database, job: Job, assessment: Assessment) -> TrackRecord | None:
    panel, forecast = assessment.panel, assessment.forecast
    start = record_start(panel, forecast.origin)
    tables = [
        forecasts.forecast_table(db, issued)
        for issued in forecasts.last_per_origin(forecasts.issued_forecasts(db, job.name))
        if start <= issued.origin < forecast.origin and issued.grading == assessment.grading
    ]
    issued = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
    baseline = MODELS["seasonal"](name="seasonal")
    return track_record(panel, forecast.origin, forecast.plan, issued, baseline, assessment.memory["record"])
