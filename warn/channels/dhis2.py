"""The `dhis2` channel, which writes forecast classes to a data element."""

from typing import Any, ClassVar, Literal

from warn.channels.base import Channel
from warn.channels.http_attempt import delivery_error, delivery_session
from warn.channels.message import Message
from warn.errors import DeliveryError
from warn.net.dhis2 import dhis2_period, login_failure, reason_in
from warn.net.http import Reply, Session
from warn.net.settings import Dhis2Server, Seconds, Uid

_FUTURE_PERIOD = "E7641"


class Dhis2Channel(Channel, Dhis2Server):
    type: Literal["dhis2"] = "dhis2"
    data_element: Uid
    data_set: Uid | None = None
    id_scheme: Literal["uid", "code", "name"] = "uid"
    timeout: Seconds = 120

    for_people: ClassVar[bool] = False

    def recipients(self) -> list[str]:
        return [f"{self.host} ({self.data_element})"]

    def advice(self, public_url: str | None) -> str | None:
        return (
            "The test only read the data element. To take forecasts, its data set must be assigned to the districts "
            "and have more open future periods than the longest horizon."
        )

    def send(self, message: Message, recipient: str, delivery_id: str) -> None:
        with delivery_session(self.timeout) as session:
            if message.type == "channel.test":
                _require_success(
                    self.call(session, "GET", f"dataElements/{self.data_element}", params={"fields": "id"})
                )
            elif values := self._values(message.data):
                self._push(session, values)

    def _values(self, data: dict[str, Any]) -> list[dict[str, str]]:
        return [
            {
                "dataElement": self.data_element,
                "period": dhis2_period(row["time_period"], data["week_start"]),
                "orgUnit": row["location"],
                "value": str(data["classes"].index(row["class"]) + 1),  # from 1, as DHIS2 does not store zeros
                "comment": f"{row['class']}, forecast from data up to {data['origin']}",
            }
            for row in data.get("forecasts", ())
            if row["class"] in data["classes"]
        ]

    def _push(self, session: Session, values: list[dict[str, str]]) -> None:
        options = {"importStrategy": "CREATE_AND_UPDATE", "orgUnitIdScheme": self.id_scheme}
        body = {"dataValues": values} | ({"dataSet": self.data_set} if self.data_set else {})
        reply = self.call(session, "POST", "dataValueSets", params=options, json=body)
        summary = reply.fields.get("response") or reply.fields  # older servers send it bare
        # Refused values are not retried: they would go on overwriting the accepted ones after a newer forecast.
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
