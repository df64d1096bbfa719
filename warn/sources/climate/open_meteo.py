"""The `open-meteo` source: ERA5 reanalysis from Open-Meteo's historical archive."""

import time
from datetime import date
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, model_validator

from warn.base.secrets import Secret
from warn.errors import SourceDownError
from warn.net.http import Session
from warn.net.retries import ServiceBusyError, source_error
from warn.net.settings import BaseUrl
from warn.sources.climate.source import Ask, ClimateSource, Series

_NAMES = {
    "rainfall": "precipitation_sum",
    "mean_temperature": "temperature_2m_mean",
    "min_temperature": "temperature_2m_min",
    "max_temperature": "temperature_2m_max",
    "mean_relative_humidity": "relative_humidity_2m_mean",
}
_MODEL = "era5_seamless"  # the default changes model in 2017, which would read as a change of climate
_QUOTA_SECONDS = {"Minutely": 60, "Hourly": 3600, "Daily": 86400}


class OpenMeteoSource(ClimateSource):
    type: Literal["open-meteo"] = "open-meteo"
    url: BaseUrl = "https://archive-api.open-meteo.com"
    api_key: Secret | None = None
    calls_per_minute: Annotated[float, Field(gt=0)] = 600

    credit: ClassVar[tuple[str, str]] = ("Weather data by Open-Meteo.com (ERA5, CC BY 4.0)", "https://open-meteo.com/")
    earliest: ClassVar[date] = date(1940, 1, 1)
    grid: ClassVar[tuple[float, float]] = (0.1, 0.1)

    @model_validator(mode="before")
    @classmethod
    def _a_key_goes_to_the_paid_host(cls, table: Any) -> Any:
        paid = isinstance(table, dict) and table.get("api_key")
        return {"url": "https://customer-archive-api.open-meteo.com", **table} if paid else table

    @property
    def label(self) -> str:
        return "Open-Meteo"

    def cost(self, ask: Ask) -> float:
        return max(1, len(self.variables) / 10 * ((ask.last - ask.first).days + 1) / 14)

    def download(self, session: Session, ask: Ask, timezone: str) -> Series:
        query = ask.query | {
            "start_date": str(ask.first),
            "end_date": str(ask.last),
            "daily": ",".join(_NAMES[variable] for variable in self.variables),
            "timezone": timezone,
            "models": _MODEL,
        }
        headers = {"X-Api-Key": self.api_key.reveal()} if self.api_key else {}
        reply = session.request("GET", f"{self.url}/v1/archive", params=query, headers=headers)
        answer = reply.fields
        if not reply.ok:
            reason = str(answer.get("reason", ""))
            for name, seconds in _QUOTA_SECONDS.items():
                if reply.status == 429 and name in reason:  # there is no Retry-After: quotas clear on the UTC clock
                    raise ServiceBusyError(reply.explain(reason), seconds - time.time() % seconds + 1)
            raise source_error(reply, reason)
        try:
            daily = answer["daily"]
            return {name: dict(zip(daily["time"], daily[_NAMES[name]], strict=True)) for name in self.variables}
        except (KeyError, TypeError, ValueError):  # a failure in mid-stream still has status 200
            raise SourceDownError("the reply was cut short, or lacks a variable") from None
