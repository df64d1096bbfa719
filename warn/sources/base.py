"""The source protocol."""

from abc import abstractmethod
from typing import Annotated, ClassVar

from pydantic import Field

from warn.base.settings import Settings
from warn.core.batch import Batch, Request
from warn.core.periods import FIRST_YEAR, LAST_YEAR
from warn.core.variables import Cumulative

Year = Annotated[int, Field(ge=FIRST_YEAR, le=LAST_YEAR)]
YEARS_OF_HISTORY = 10
"""How far back a source fetches when the job does not say."""


class Source(Settings):
    """A [[source]] table that can fetch. Import numeric libraries only once there is something new to read."""

    type: str
    cumulative: Cumulative = None
    population_unit: Annotated[float, Field(gt=0, le=1e6)] | None = None
    """How many people a population of 1 stands for."""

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
