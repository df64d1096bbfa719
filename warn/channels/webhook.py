"""The `webhook` channel, which follows Standard Webhooks."""

import base64
import hmac
import json
import time
from typing import Any, Literal

from pydantic import Field, field_validator

from warn.base.secrets import Secret
from warn.channels.base import Channel
from warn.channels.http_attempt import delivery_error, delivery_session, recipient_at
from warn.channels.message import MAP, Message
from warn.errors import InputError
from warn.net.settings import Headers, Seconds, SecretUrl

_KEY_PREFIX = "whsec_"


class WebhookChannel(Channel):
    type: Literal["webhook"] = "webhook"
    url: SecretUrl
    secret: Secret | None = None
    headers: Headers = Field(default_factory=dict)
    leave_out: tuple[Literal["html", "map_png_base64", "forecasts"], ...] = ()
    timeout: Seconds = 30

    @field_validator("secret")
    @classmethod
    def _is_a_key(cls, secret: Secret | None) -> Secret | None:
        if secret and secret.text is not None:
            try:
                _signing_key(secret.reveal())
            except InputError as error:
                raise ValueError(str(error)) from None
        return secret

    def recipients(self) -> list[str]:
        return [recipient_at(self.url)]

    def send(self, message: Message, recipient: str, delivery_id: str) -> None:
        body = json.dumps({"type": message.type, "timestamp": message.timestamp, "data": self._data(message)}).encode()
        with delivery_session(self.timeout) as session:
            now = int(time.time())
            headers = {name: value.reveal() for name, value in self.headers.items()}
            headers |= {"content-type": "application/json", "webhook-id": delivery_id, "webhook-timestamp": str(now)}
            if self.secret:
                headers["webhook-signature"] = signature(self.secret.reveal(), delivery_id, now, body)
            reply = session.request("POST", self.url.reveal(), headers=headers, content=body)
        if not reply.ok:
            raise delivery_error(reply)

    def _data(self, message: Message) -> dict[str, Any]:
        pictures = {name: base64.b64encode(content).decode() for name, content in message.files.items()}
        html = message.html
        for name, picture in pictures.items():  # cid: means something only inside an email
            html = html.replace(f'src="cid:{name}"', f'src="data:image/png;base64,{picture}"')
        data = {
            **message.data,
            "subject": message.subject,
            "text": message.text,
            "html": html,
            "map_png_base64": pictures.get(MAP),
        }
        return {key: value for key, value in data.items() if key not in self.leave_out}


def signature(secret: str, delivery_id: str, timestamp: int, body: bytes) -> str:
    digest = hmac.digest(_signing_key(secret), f"{delivery_id}.{timestamp}.".encode() + body, "sha256")
    return f"v1,{base64.b64encode(digest).decode()}"


def _signing_key(secret: str) -> bytes:
    """The decoded bytes, as the standard's libraries read a secret: the prefix and the padding are optional."""
    encoded = secret.removeprefix(_KEY_PREFIX).rstrip("=")
    try:
        key = base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
    except ValueError:
        key = b""
    if not key:
        raise InputError(f"the secret must be base64; make one with: echo {_KEY_PREFIX}$(openssl rand -base64 32)")
    return key
