"""Job files: what they hold, and finding and loading them."""

import difflib
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field, PlainValidator, ValidationError, ValidationInfo, field_validator
from pydantic_core import ErrorDetails

from warn.channels import CHANNELS
from warn.channels.base import Channel
from warn.errors import InputError
from warn.geo import Boundaries, MapSettings
from warn.models import MODELS
from warn.periods import Calendar, Frequency, WeekStart
from warn.plan import Model, Plan
from warn.risk import Risk
from warn.secrets import Secret
from warn.settings import JobPath, Language, Settings, one_of
from warn.sources import SOURCES
from warn.sources.base import Source

AnySource = Annotated[Source, PlainValidator(lambda table, info: one_of(SOURCES, "type", table, info))]
AnyChannel = Annotated[Channel, PlainValidator(lambda table, info: one_of(CHANNELS, "type", table, info))]
AnyModel = Annotated[Model, PlainValidator(lambda table, info: one_of(MODELS, "name", table, info, "pooled"))]
Horizon = Annotated[int, Field(ge=1, le=52, strict=True)]


class Job(Settings):
    name: str
    """The file's name without .toml. The job's state is kept under it."""
    title: str = ""
    schedule: str = "0 6 * * *"
    timezone: str = "UTC"
    frequency: Frequency = "monthly"
    week_start: WeekStart = "monday"
    horizons: Annotated[tuple[Horizon, ...], Field(min_length=1), AfterValidator(lambda h: tuple(sorted(set(h))))] = (
        1,
        2,
        3,
    )
    language: Language = "en"
    templates: JobPath | None = None
    public_url: str | None = None
    heartbeat: Secret | None = None
    sources: Annotated[tuple[AnySource, ...], Field(alias="source", min_length=1)]
    aliases: dict[str, str] = Field(default_factory=dict)
    """Other spellings of districts: either side may be the data's."""
    boundaries: Boundaries | None = None
    map: MapSettings = Field(default_factory=MapSettings)
    risk: Risk = Field(default_factory=Risk)
    actions: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """The office's recommended actions for each class."""
    model: AnyModel = Field(default={}, validate_default=True)
    channels: Annotated[tuple[AnyChannel, ...], Field(alias="channel")] = ()

    @property
    def heading(self) -> str:
        return self.title or self.name

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    @property
    def calendar(self) -> Calendar:
        return Calendar(self.frequency, self.week_start)

    @property
    def plan(self) -> Plan:
        return Plan(self.model, self.risk, self.horizons)


def load_job(path: Path) -> Job:
    table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    try:
        return Job.model_validate({**table, "name": path.stem}, context={"folder": path.absolute().parent})
    except ValidationError as error:
        raise InputError(str(error)) from None
