"""What the site needs from the store, besides the briefing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlite_utils import Database

from warn.core.marks import Alert
from warn.intake.arrivals import Arrivals, find_arrivals
from warn.report.briefing import Briefing
from warn.rule.changes import CHANGE_KINDS, Change
from warn.store import outbox
from warn.store.forecasts import Issued, issued_forecasts, recorded_changes
from warn.store.marks import marked_alerts
from warn.store.outbox import StoredBulletin


@dataclass(frozen=True)
class Stored:
    forecasts: Sequence[Issued]
    """Oldest first, at the job's present frequency."""
    bulletins: Mapping[int, StoredBulletin]
    """By forecast, the bulletin for all districts. The newest is last."""
    since: str
    """The first origin in the lists of what was said: a year back, or the start of a replay."""
    announcements: Sequence[Change]
    """From `since` on, all that was announced but warnings and the falls of districts."""
    marked: Sequence[Alert]
    """Every alert that has a mark, oldest first."""
    arrivals: Arrivals
    """When the counts of the last year were first stored."""


def read_stored(db: Database, briefing: Briefing) -> Stored:
    job, panel = briefing.job, briefing.situation.districts.panel
    forecasts = [each for each in issued_forecasts(db, job.name) if panel.calendar.labels(each.origin)][::-1]
    since = max(briefing.first_origin, briefing.record_since)
    announced = recorded_changes(
        db, job.name, [kind for kind in CHANGE_KINDS if kind not in ("forecast", "fall")], since
    )
    return Stored(
        forecasts=forecasts,
        bulletins={bulletin.forecast: bulletin for bulletin in outbox.bulletins(db, job.name) if bulletin.listed},
        since=since,
        announcements=[change for change in announced if panel.calendar.labels(change.origin)],
        marked=marked_alerts(db, job.name),
        arrivals=find_arrivals(db, job, panel, briefing.last_year),
    )
