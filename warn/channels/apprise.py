"""Sending a message with Apprise, to Telegram, Teams and the other services that it knows."""

import logging
import re
from importlib.util import find_spec

from warn.base.secrets import Secret
from warn.base.text import plain
from warn.channels.message import MAP, Message
from warn.errors import DeliveryError, InputError
from warn.net.safeguards import library_logs_withheld, quoted, within

_NOT_INSTALLED = "Apprise is not installed; in your clone of warn, run: pip install '.[apprise]'"
NOT_A_URL = "is not an Apprise URL, such as tgram://BOT_TOKEN/CHAT_ID"


def send_with_apprise(message: Message, secret_url: Secret, timeout: float) -> None:
    if not find_spec("apprise"):
        raise DeliveryError(_NOT_INSTALLED)
    with library_logs_withheld() as records:
        try:
            url = secret_url.reveal()
            if within(timeout, lambda: _notify(url, message)):
                return
        except InputError as error:
            raise DeliveryError(str(error)) from None
        except TimeoutError:
            raise DeliveryError(f"no full answer within {timeout:g} seconds") from None
    # Apprise gives its reason only in its log. It never says that a failure is permanent, so every one is retried.
    reasons = " ".join(record.getMessage() for record in records if record.levelno >= logging.WARNING)
    secrets = {part for part in re.split(r"[/:@?&=]", url.partition("://")[2]) if len(part) > 3}
    raise DeliveryError(quoted(reasons, secrets) or "the service did not accept the message")


def _notify(url: str, message: Message) -> bool:
    import apprise
    from apprise.attachment.memory import AttachMemory

    # Apprise's own time limit is turned off, because it uses threads that keep the process from ending.
    asset = apprise.AppriseAsset(async_mode=False, service_timeout=0)
    service = apprise.Apprise.instantiate(url, asset=asset)
    if service is None:
        raise InputError(f"the url {NOT_A_URL}")
    # A service would refuse a bulletin that is too long. Cutting its end is safe, because the worst news comes first.
    if "overflow=" not in url:
        service.overflow_mode = apprise.OverflowMode.TRUNCATE
    picture = message.files.get(MAP) if service.attachment_support else None
    result = apprise.Apprise(service, asset=asset).notify(
        title=plain(message.subject),
        body=message.text,
        body_format=apprise.NotifyFormat.TEXT,
        attach=AttachMemory(content=picture, name=MAP, mimetype="image/png") if picture else None,
    )
    return bool(result)
