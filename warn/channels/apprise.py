"""The `apprise` channel: Telegram, Teams and the other services that Apprise knows."""

import logging
import re
from importlib.util import find_spec
from typing import Literal

from pydantic import field_validator

from warn.base.secrets import Secret
from warn.base.text import plain
from warn.channels.base import Channel
from warn.channels.http_attempt import recipient_at
from warn.channels.message import MAP, Message
from warn.errors import DeliveryError, InputError
from warn.net.safeguards import library_logs_withheld, quoted, within
from warn.net.settings import Seconds

_NOT_INSTALLED = "Apprise is not installed; run: pip install 'warn-ews[apprise]'"
_NOT_A_URL = "is not an Apprise URL, such as tgram://BOT_TOKEN/CHAT_ID"


class AppriseChannel(Channel):
    type: Literal["apprise"] = "apprise"
    url: Secret
    timeout: Seconds = 60

    @field_validator("url")
    @classmethod
    def _has_a_scheme(cls, url: Secret) -> Secret:
        if url.text is not None and not re.match(r"\w+://", url.reveal()):
            raise ValueError(_NOT_A_URL)
        return url

    def recipients(self) -> list[str]:
        return [recipient_at(self.url)]

    def advice(self, public_url: str | None) -> str | None:
        return "Apprise leaves the map out, without an error, for a service that takes no files, such as Teams."

    def send(self, message: Message, recipient: str, delivery_id: str) -> None:
        if not find_spec("apprise"):
            raise DeliveryError(_NOT_INSTALLED)
        with library_logs_withheld() as records:
            try:
                url = self.url.reveal()
                if within(self.timeout, lambda: _notify(url, message)):
                    return
            except InputError as error:
                raise DeliveryError(str(error)) from None
            except TimeoutError:
                raise DeliveryError(f"no full answer within {self.timeout:g} seconds") from None
        # Apprise says why only in its log, and never whether a failure will last.
        reasons = " ".join(record.getMessage() for record in records if record.levelno >= logging.WARNING)
        secrets = {part for part in re.split(r"[/:@?&=]", url.partition("://")[2]) if len(part) > 3}
        raise DeliveryError(quoted(reasons, secrets) or "the service did not take the message")


def _notify(url: str, message: Message) -> bool:
    import apprise
    from apprise.attachment.memory import AttachMemory

    # With a time limit of its own, Apprise would use threads that keep the process from ending.
    asset = apprise.AppriseAsset(async_mode=False, service_timeout=0)
    service = apprise.Apprise.instantiate(url, asset=asset)
    if service is None:
        raise InputError(f"the url {_NOT_A_URL}")
    if "overflow=" not in url:  # a service would refuse a long bulletin whole; its worst news comes first
        service.overflow_mode = apprise.OverflowMode.TRUNCATE
    picture = message.files.get(MAP) if service.attachment_support else None
    result = apprise.Apprise(service, asset=asset).notify(
        title=plain(message.subject),
        body=message.text,
        body_format=apprise.NotifyFormat.TEXT,
        attach=AttachMemory(content=picture, name=MAP, mimetype="image/png") if picture else None,
    )
    return bool(result)
