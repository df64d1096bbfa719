"""Writing forecast classes to a DHIS2 data element."""

from typing import Any

from warn.channels.http_attempt import delivery_error, delivery_session
from warn.channels.message import Message
from warn.errors import DeliveryError
from warn.net.dhis2 import dhis2_period, login_failure, reason_in
from warn.net.http import Reply, Session
from warn.net.settings import Dhis2Server

_FUTURE_PERIOD = "E7641"


def write_forecasts(
    message: Message, server: Dhis2Server, data_element: str, data_set: str | None, id_scheme: str, timeout: float
) -> None:
    with delivery_session(timeout) as session:
        if message.type == "channel.test":
            _require_success(server.call(session, "GET", f"dataElements/{data_element}", params={"fields": "id"}))
        elif values := _values(message.data, data_element):
            _push(server, session, values, data_set, id_scheme)


def _values(data: dict[str, Any], data_element: str) -> list[dict[str, str]]:
    return [
        {
            "dataElement": data_element,
            "period": dhis2_period(row["time_period"], data["week_start"]),
            "orgUnit": row["location"],
            "value": str(data["classes"].index(row["class"]) + 1),  # From 1: DHIS2 does not store zeros.
            "comment": f"{row['class']}, forecast from data up to {data['origin']}",
        }
        for row in data.get("forecasts", ())
        if row["class"] in data["classes"]
    ]


def _push(
    server: Dhis2Server, session: Session, values: list[dict[str, str]], data_set: str | None, id_scheme: str
) -> None:
    options = {"importStrategy": "CREATE_AND_UPDATE", "orgUnitIdScheme": id_scheme}
    body = {"dataValues": values} | ({"dataSet": data_set} if data_set else {})
    reply = server.call(session, "POST", "dataValueSets", params=options, json=body)
    summary = reply.fields.get("response") or reply.fields  # Older servers do not wrap it in `response`.
    # This is not retried. A retry would send the accepted values again, and could overwrite a newer forecast.
    if conflicts := summary.get("conflicts"):
        reason = f"DHIS2 refused values: {conflicts[0].get('errorCode', '')} {conflicts[0].get('value')}"
        fix = "; open future periods in the data set" if conflicts[0].get("errorCode") == _FUTURE_PERIOD else ""
        raise DeliveryError(reply.explain(reason) + fix, permanent=True)
    _require_success(reply)
    if summary.get("status") not in ("SUCCESS", "OK"):
        raise DeliveryError(reply.explain(summary.get("description")))


def _require_success(reply: Reply) -> None:
    if problem := login_failure(reply):
        raise DeliveryError(problem)
    if not reply.ok or not reply.fields:
        raise delivery_error(reply, reason_in(reply))
