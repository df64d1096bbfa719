"""Requests for NASA POWER's daily data. Its monthly data is months late and has other definitions."""

from collections.abc import Sequence

from warn.errors import SourceDownError
from warn.net.http import Session
from warn.net.retries import source_error
from warn.sources.climate.pulling import DailySeries, DaysRequest

_NAMES = {
    "rainfall": "PRECTOTCORR",
    "mean_temperature": "T2M",
    "min_temperature": "T2M_MIN",
    "max_temperature": "T2M_MAX",
    "mean_relative_humidity": "RH2M",
}


def download(session: Session, wanted: DaysRequest, url: str, variables: Sequence[str]) -> DailySeries:
    query = wanted.query | {
        "start": f"{wanted.first:%Y%m%d}",
        "end": f"{wanted.last:%Y%m%d}",
        "parameters": ",".join(_NAMES[variable] for variable in variables),
        "community": "AG",
        "format": "JSON",
    }
    reply = session.request("GET", f"{url}/api/temporal/daily/point", params=query)
    answer = reply.fields
    if not reply.ok:
        raise source_error(reply, answer.get("messages") or answer.get("detail"))
    try:
        given, missing = answer["properties"]["parameter"], answer["header"]["fill_value"]
        return {
            name: {day: None if value == missing else value for day, value in given[_NAMES[name]].items()}
            for name in variables
        }
    except (AttributeError, KeyError, TypeError):
        raise SourceDownError("the reply was cut short, or lacks a variable") from None
