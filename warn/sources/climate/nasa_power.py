"""The `nasa-power` source. It reads days: the monthly endpoint is months late, and defines its variables otherwise."""

from datetime import date
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from warn.errors import SourceDownError
from warn.net.http import Session
from warn.net.retries import source_error
from warn.net.settings import BaseUrl
from warn.sources.climate.source import Ask, ClimateSource, Series

_NAMES = {
    "rainfall": "PRECTOTCORR",
    "mean_temperature": "T2M",
    "min_temperature": "T2M_MIN",
    "max_temperature": "T2M_MAX",
    "mean_relative_humidity": "RH2M",
}


class NasaPowerSource(ClimateSource):
    type: Literal["nasa-power"] = "nasa-power"
    url: BaseUrl = "https://power.larc.nasa.gov"
    calls_per_minute: Annotated[float, Field(gt=0)] = 60

    credit: ClassVar[tuple[str, str]] = (
        "Climate data from the POWER project, NASA Langley Research Center (Daily API)",
        "https://power.larc.nasa.gov/",
    )
    earliest: ClassVar[date] = date(1981, 1, 1)
    grid: ClassVar[tuple[float, float]] = (0.625, 0.5)

    @property
    def label(self) -> str:
        return "NASA POWER"

    def download(self, session: Session, ask: Ask, timezone: str) -> Series:
        query = ask.query | {
            "start": f"{ask.first:%Y%m%d}",
            "end": f"{ask.last:%Y%m%d}",
            "parameters": ",".join(_NAMES[variable] for variable in self.variables),
            "community": "AG",
            "format": "JSON",
        }
        reply = session.request("GET", f"{self.url}/api/temporal/daily/point", params=query)
        answer = reply.fields
        if not reply.ok:
            raise source_error(reply, answer.get("messages") or answer.get("detail"))
        try:
            given, missing = answer["properties"]["parameter"], answer["header"]["fill_value"]
            return {
                name: {day: None if value == missing else value for day, value in given[_NAMES[name]].items()}
                for name in self.variables
            }
        except (AttributeError, KeyError, TypeError):
            raise SourceDownError("the reply was cut short, or lacks a variable") from None
