"""From an assessment to bulletins, committed with their deliveries in one transaction."""

import secrets
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

import pandas as pd
from sqlite_utils import Database

from warn.assessment import Assessment
from warn.bulletin.situation import Edition, Situation, StaleSource
from warn.changes import Change
from warn.evaluation.record import TrackRecord, record_start, track_record
from warn.geo.geography import Geography
from warn.health import OVERDUE_AFTER, periods_behind
from warn.job import Job
from warn.message import Message
from warn.models import MODELS
from warn.pull import Pulled, find_geography
from warn.routing import Interest, Reason, followed, recipients_of
from warn.settings import Language
from warn.store import forecasts, outbox
from warn.store.database import transaction
from warn.store.runs import Problem, exit_code


@dataclass
class Draft:
    edition: Edition
    recipients: list[str] = field(default_factory=list)
    listed: bool = False
    """The whole bulletin in the job's language, which the archive's index shows."""


@dataclass(frozen=True)
class Issue:
    assessment: Assessment
    bulletins: list[tuple[Draft, Message]]
    overdue: bool
    problems: list[Problem]


def prepare(
    db: Database, job: Job, assessment: Assessment, pulled: list[Pulled], now: datetime, *, is_news: bool
) -> Issue:
    """Write the bulletins that are called for. `is_news` is whether the forecast differs from the last one stored."""
    problems = list(assessment.problems)
    return _compose(db, job, assessment, _drafts(db, job, assessment, is_news, problems), pulled, now, problems)


def preview(db: Database, job: Job, assessment: Assessment, pulled: list[Pulled], now: datetime) -> Issue:
    """The present situation, as a new recipient of everything would get it."""
    draft = Draft(Edition("preview", "welcome", _for_newcomers(assessment), job.language))
    return _compose(db, job, assessment, [draft], pulled, now, list(assessment.problems))


def commit(db: Database, job: Job, issue: Issue, now: datetime, *, basis: str, fingerprint: str, is_news: bool) -> None:
    assessment, at = issue.assessment, now.timestamp()
    last = forecasts.latest_forecast(db, job.name)
    with transaction(db):
        if is_news or last is None:
            forecast = forecasts.add_forecast(
                db, job.name, assessment.forecast, basis=basis, grading=assessment.grading, now=at
            )
            names = {district.location: district.name for district in assessment.panel.districts}
            forecasts.add_changes(db, forecast, assessment.review.changes, names)
        else:
            forecast = last.id
        # With no fingerprint the next cycle forecasts again, so a problem is reported until it is mended.
        settled = None if issue.problems else fingerprint
        forecasts.save_handover(db, job.name, settled, assessment.review.ledger, assessment.memory)
        for draft, message in issue.bulletins:
            about = {
                "forecast": forecast,
                "edition": draft.edition.name,
                "listed": draft.listed,
                "overdue": issue.overdue,
            }
            outbox.add_message(db, job.name, message, draft.recipients, at, **about)


def _drafts(db: Database, job: Job, assessment: Assessment, is_news: bool, problems: list[Problem]) -> list[Draft]:
    """One draft for each distinct bulletin, with all who get it."""
    origin, classes, changes = assessment.forecast.origin, assessment.scale.classes, assessment.review.changes
    drafts: dict[Edition, Draft] = {}

    def draft_for(interest: Interest, reason: Reason, language: Language, templates: Path | None = None) -> Draft:
        selected = interest.select(_for_newcomers(assessment) if reason == "welcome" else changes)
        edition = Edition("", reason, selected, language, interest.locations, templates)
        return drafts.setdefault(edition, Draft(replace(edition, name=f"{origin}_{secrets.token_hex(4)}")))

    everything = Interest(classes)
    if reason := everything.reason(changes, is_new=assessment.is_first, digest_due=False):
        draft_for(everything, reason, job.language).listed = True
    last_sent = {} if assessment.is_first else outbox.last_bulletins(db, job.name)
    for key, recipient in recipients_of(job.channels).items():
        channel = recipient.channel
        if channel.operator:
            continue
        locations = None
        if channel.districts is not None:
            locations, unknown = followed(channel.districts, assessment.panel.districts, job.aliases)
            if unknown:
                message = (
                    f"the districts of {key} include {', '.join(map(repr, unknown))}, which the data does not have"
                )
                problems.append(Problem("channel districts", message, 2))
            if not locations:
                continue
        interest = Interest.of(channel, classes, locations)
        new_period = key in last_sent and origin > last_sent[key][0]
        digest_due = (channel.digest and new_period) or (is_news and not channel.for_people)
        if reason := interest.reason(changes, is_new=key not in last_sent, digest_due=digest_due):
            draft = draft_for(interest, reason, channel.language or job.language, channel.templates)
            draft.recipients.append(key)
            draft.listed |= reason == "digest" and interest == everything and not any(d.listed for d in drafts.values())
    return list(drafts.values())


def _for_newcomers(assessment: Assessment) -> tuple[Change, ...]:
    return tuple(dict.fromkeys((*assessment.review.changes, *assessment.review.situation)))


def _compose(
    db: Database,
    job: Job,
    assessment: Assessment,
    drafts: list[Draft],
    pulled: list[Pulled],
    now: datetime,
    problems: list[Problem],
) -> Issue:
    """Nothing that only adds to a bulletin may stop it: each such failure becomes a problem."""
    behind = periods_behind(assessment.panel.calendar, assessment.forecast.origin, now.date())
    geography, map_problem = Geography(), None
    try:
        geography = find_geography(db, job, assessment.panel)
    except Exception as error:
        problems.append(Problem.of("the boundaries", error))
        map_problem = problems[-1].message
    if not drafts:
        return Issue(assessment, [], behind > OVERDUE_AFTER, problems)

    from warn.bulletin.compose import compose

    record = None
    try:
        record = _track_record(db, job, assessment)
    except Exception as error:
        problems.append(Problem.of("the track record", error))
    situation = Situation(
        job=job,
        issued_at=now,
        forecast=assessment.forecast,
        panel=assessment.panel,
        scale=assessment.scale,
        geography=geography,
        periods_behind=behind,
        overdue=behind > OVERDUE_AFTER,
        standing=assessment.review.standing,
        track_record=record,
        stale_sources=tuple(_stale(result, job) for result in pulled if result.problems),
        map_problem=map_problem,
    )
    messages, failures = compose(situation, [draft.edition for draft in drafts])
    problems += [Problem.of("the bulletin", failure) for failure in failures]
    return Issue(assessment, list(zip(drafts, messages, strict=True)), situation.overdue, problems)


def _stale(result: Pulled, job: Job) -> StaleSource:
    last_read = datetime.fromtimestamp(result.last_read, job.zone) if result.last_read else None
    return StaleSource(result.source.label, "bad data" if exit_code(result.problems) == 2 else "down", last_read)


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
