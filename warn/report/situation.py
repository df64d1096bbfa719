"""Everything that a bulletin may speak of."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Literal

from warn.base.settings import Language
from warn.core.doubts import Doubt
from warn.core.panel import Panel
from warn.core.risk.scale import Scale
from warn.evaluation.record import TrackRecord
from warn.forecasting import Forecast
from warn.geo.locate import Geography
from warn.job.settings import Job
from warn.rule.areas import Area
from warn.rule.changes import EVERYWHERE, Change, Reason
from warn.rule.ledger import Ledger
from warn.rule.outlook import Outlook
from warn.rule.reports import Reports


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
    reports: Reports
    areas: Sequence[Area]
    """Up to the origin, with the whole job first."""
    ledger: Ledger
    """What readers have been told, with this bulletin included."""
    geography: Geography | None
    """None when the boundaries could not be used."""
    periods_behind: int = 0
    """Periods that have finished since the origin."""
    overdue: bool = False
    standing: tuple[Change, ...] = ()
    """Warnings from earlier bulletins that still stand."""
    outlooks: Mapping[str, Outlook] = field(default_factory=dict)
    """By the location of the area."""
    track_record: TrackRecord | None = None
    stale_sources: tuple[StaleSource, ...] = ()
    doubts: tuple[Doubt, ...] = ()

    @property
    def panel(self) -> Panel:
        """All finished periods. It can run past the origin, for districts that report ahead of the others."""
        return self.reports.panel

    @property
    def scale(self) -> Scale:
        return self.reports.scale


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
    areas: tuple[str, ...] = (EVERYWHERE,)
    """The readers' own areas. There are none when they follow single districts."""
    templates: Path | None = None
    """The channel's own templates, which come before the job's."""
