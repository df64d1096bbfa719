"""The fingerprints that tell a cycle whether it has anything to do. Imports no numeric library.

Each one includes the one before it: a new forecast may call for bulletins, and both call for a new site.
"""

from datetime import date, datetime

from sqlite_utils import Database

from warn.base.fingerprints import fingerprint_of
from warn.delivery.doubts import open_doubts
from warn.delivery.recipients import recipients_of
from warn.intake.pull import Pulled
from warn.job.settings import Job
from warn.job.templates import templates_fingerprint
from warn.store.marks import marked_alerts
from warn.store.sources import StoredSource, identity_of, stored_sources


def forecast_fingerprint(db: Database, job: Job, today: date) -> str:
    """It covers all that a forecast depends on. It changes with time too, when a stored period finishes."""

    def last_finished(source: StoredSource) -> str:
        last = source.last_period or ""
        return min(last, job.calendar.including([last]).last_finished(today))

    stored, named = stored_sources(db, job.name, job.calendar), list(map(identity_of, job.sources))
    present = [stored[key] for key in named if stored[key].revision]
    data = [(source.id, source.revision, last_finished(source)) for source in present]
    former = [(source.id, source.revision) for key, source in stored.items() if key not in named and source.revision]
    stated = () if job.risk.count is None else (job.risk.count,)
    dismissed = [alert.id for alert in marked_alerts(db, job.name) if alert.is_dismissed]
    settings = (job.plan.fingerprint, job.calendar, job.aliases, job.checked, *job.boundary_changes, *stated)
    return fingerprint_of(data, former, *settings, *dismissed)


def bulletins_fingerprint(db: Database, job: Job, of_forecast: str) -> str:
    """It adds the boundaries, who follows what, and the office's templates."""
    channels = {key: recipient.channel for key, recipient in recipients_of(job).items()}
    routes = [(key, channel.districts, channel.lowest_class, channel.kinds) for key, channel in channels.items()]
    return fingerprint_of(of_forecast, job.boundaries, sorted(routes), templates_fingerprint(job))


def site_fingerprint(db: Database, job: Job, pulled: list[Pulled], now: datetime, of_bulletins: str) -> str:
    """It changes with each period too, so that a site whose data has stopped comes to say that it is overdue."""
    settings = (job.heading, job.language, job.actions, job.map, job.public_url)
    doubts = [(doubt.cause, doubt.locations) for doubt in open_doubts(db, job)]
    failing = [result.source.label for result in pulled if result.problems]
    marks = [alert.marks for alert in marked_alerts(db, job.name)]
    return fingerprint_of(of_bulletins, settings, doubts, marks, failing, job.calendar.last_finished(now.date()))
