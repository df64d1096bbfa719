"""What the site needs from the store, besides the situation that a bulletin speaks of."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlite_utils import Database

from warn.intake.arrivals import Arrivals, find_arrivals
from warn.report.situation import Situation
from warn.rule.outcomes import LookBack
from warn.store import outbox
from warn.store.forecasts import Announcement, Issued, announcements, issued_forecasts, look_back_on
from warn.store.outbox import StoredBulletin

LEAST_PERIODS = 5
"""The site looks back over one year, but over at least this many periods."""


@dataclass(frozen=True)
class Hindsight:
    """What the job has said in the past, and how it turned out."""

    first_origin: str
    forecasts: Sequence[Issued]
    """Oldest first, at the job's present frequency."""
    bulletins: Mapping[int, StoredBulletin]
    """By forecast, the bulletin for all districts. The newest is last."""
    since: str
    """The first origin in the lists of what was said: a year back, or the start of a replay."""
    announcements: Sequence[Announcement]
    """Those from `since` on."""
    past: LookBack
    last_year: Sequence[str]
    """The periods up to the origin that the page on reporting covers."""
    arrivals: Arrivals
    """When the counts of those periods were first stored."""


def read_hindsight(db: Database, situation: Situation) -> Hindsight:
    job, reports, calendar = situation.job, situation.reports, situation.panel.calendar
    forecasts = [each for each in issued_forecasts(db, job.name) if calendar.labels(each.origin)][::-1]
    last_year = situation.forecast.panel.periods[-max(calendar.per_year, LEAST_PERIODS) :]
    first_origin = min(forecast.origin for forecast in forecasts)
    since = first_origin if job.is_replay else max(first_origin, last_year[0])
    return Hindsight(
        first_origin=first_origin,
        forecasts=forecasts,
        bulletins={bulletin.forecast: bulletin for bulletin in outbox.bulletins(db, job.name) if bulletin.listed},
        since=since,
        announcements=announcements(db, job.name, since),
        past=look_back_on(db, job.name, reports, job.risk),
        last_year=last_year,
        arrivals=find_arrivals(db, job, situation.panel, last_year),
    )
