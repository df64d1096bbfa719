"""Everything that a bulletin may speak of."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from warn.base.settings import Language
from warn.core.panel import Panel
from warn.core.risk.scale import Scale
from warn.evaluation.record import TrackRecord
from warn.forecasting import Forecast
from warn.geo.locate import Geography
from warn.job.settings import Job
from warn.rule.changes import Change, Reason


@dataclass(frozen=True)
class StaleSource:
    label: str
    cause: Literal["down", "bad data"]
    last_read: datetime | None


@dataclass(frozen=True)
class Situation:
    job: Job
    issued_at: datetime
    """In the job's time zone."""
    forecast: Forecast
    panel: Panel
    """All finished periods. It can run past the origin, for districts that report ahead of the others."""
    scale: Scale
    """The thresholds for `panel`."""
    geography: Geography
    periods_behind: int = 0
    """Periods that have finished since the origin."""
    overdue: bool = False
    standing: tuple[Change, ...] = ()
    """Warnings from earlier bulletins that still stand."""
    track_record: TrackRecord | None = None
    stale_sources: tuple[StaleSource, ...] = ()
    boundaries_failed: bool = False


@dataclass(frozen=True)
class Edition:
    """One version of a bulletin, for the recipients who share a language and a filter."""

    name: str
    """Its folder in the job's archive: safe in a path and a URL."""
    reason: Reason
    changes: tuple[Change, ...]
    language: Language = "en"
    locations: frozenset[str] | None = None
    """The districts that these readers follow; None for all."""
    templates: Path | None = None
    """The channel's own templates, which come before the job's."""
