"""The source protocol."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from warn.districts import District
from warn.periods import Calendar
from warn.settings import Settings

if TYPE_CHECKING:
    import pandas as pd

EVERY = "*"
"""As a location: every district, like one station's climate. As a period: all time, like a single census."""


@dataclass(frozen=True)
class Request:
    """What a source may know of its job."""

    calendar: Calendar
    today: date
    timezone: str = "UTC"
    target: str = "disease_cases"
    memory: Mapping[str, Any] = field(default_factory=dict)
    """The `memory` of this source's last stored batch; empty on a first pull."""
    cache: Path | None = None
    """A folder for this source's downloads, which may not exist yet. None when nothing may be written."""
    centres: Callable[[], dict[str, tuple[float, float]]] = dict
    """Longitude and latitude of each district that has them. Slow: call only when there is something to fetch."""
    first_period: str | None = None
    """Where the job's case data starts."""


@dataclass(frozen=True)
class Batch:
    """What a source has now. Stored values that it does not mention stay as they are."""

    table: "pd.DataFrame"
    """`location` and `time_period` as text or categories, unique together, then a float column per variable.

    Periods are printed labels of the job's frequency; a year, or EVERY, is spread over its periods. NaN is a blank.
    """
    districts: tuple[District, ...] = ()
    """Names and coordinates, for the locations that have them."""
    absent_is_zero: bool = False
    """Whether a district with no row had no cases, in periods for which some district has one."""
    saved_on: date | None = None
    """When the data was exported, if before today. A period still running on that day is not complete."""
    memory: dict[str, Any] = field(default_factory=dict)
    """JSON values for the next pull, such as an ETag. Stored with the data, so never a secret."""
    boundaries: str | None = None
    """GeoJSON text whose feature ids are locations, for a job with no [boundaries] of its own."""
    notes: tuple[str, ...] = ()
    """What was understood or skipped, for `warn check`."""
    problems: tuple[Exception, ...] = ()
    """An InputError or SourceDownError for each part left out, such as one bad file of a folder."""


class Source(Settings):
    """A [[source]] table that can fetch. Import numeric libraries only once there is something new to read."""

    type: str

    needs_districts: ClassVar[bool] = False
    """Such sources are pulled after the others."""
    credit: ClassVar[tuple[str, str] | None] = None
    """Text and link that bulletins must show."""

    @property
    @abstractmethod
    def label(self) -> str:
        """A short name for messages and bulletins: no secret and no folder."""

    @property
    def identity(self) -> str:
        """Changes when the values would mean something else, and not when a token, a limit or the job's folder does."""
        return self.label

    @abstractmethod
    def fetch(self, request: Request) -> Batch | None:
        """None when nothing changed since `request.memory`. Raises InputError or SourceDownError."""
