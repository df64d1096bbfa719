"""The sources that a job can name. Each is a `warn.sources.base.Source`."""

from warn.sources.base import Source
from warn.sources.climate.settings import NasaPowerSource, OpenMeteoSource
from warn.sources.dhis2.source import Dhis2Source
from warn.sources.file import FileSource
from warn.sources.url import UrlSource

SOURCES: dict[str, type[Source]] = {
    "file": FileSource,
    "url": UrlSource,
    "dhis2": Dhis2Source,
    "open-meteo": OpenMeteoSource,
    "nasa-power": NasaPowerSource,
}
