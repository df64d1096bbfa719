"""The `slack` channel: an incoming webhook, or a bot, which can also upload the map."""

import json
import logging
from collections.abc import Callable, Iterator
from html import escape
from typing import Any, Literal, Self

from pydantic import model_validator

from warn.base.secrets import Secret
from warn.channels.base import Channel
from warn.channels.http_attempt import delivery_error, delivery_session, recipient_at
from warn.channels.message import MAP, TABLE, Message
from warn.errors import DeliveryError, WarnError
from warn.net.http import Reply, Session
from warn.net.safeguards import quoted
from warn.net.settings import BaseUrl, Seconds, SecretUrl

log = logging.getLogger(__name__)

_LONGEST_TEXT, _LONGEST_ALT, _LONGEST_IMAGE_URL = 4000, 1000, 3000
_UPLOAD_TRIES = 2
_CONTENT_REFUSED = ("invalid_blocks", "invalid_blocks_format", "msg_blocks_too_long", "msg_too_long")
_FIXES = {
    "not_in_channel": "invite the bot to the channel",
    "channel_not_found": "check `channel`, and invite the bot to it",
    "missing_scope": "the bot needs the scopes chat:write and files:write",
    "invalid_auth": "check `token`",
}


class _ContentRefusedError(DeliveryError):
    """A plainer form of the message may still be taken."""


class SlackChannel(Channel):
    type: Literal["slack"] = "slack"
    url: SecretUrl | None = None
    token: Secret | None = None
    channel: str | None = None
    api_url: BaseUrl = "https://slack.com/api"
    timeout: Seconds = 60

    @model_validator(mode="after")
    def _is_webhook_or_bot(self) -> Self:
        if (bool(self.url), bool(self.token), bool(self.channel)) not in ((True, False, False), (False, True, True)):
            raise ValueError("give either url, for an incoming webhook, or token and channel, for a bot")
        return self

    def recipients(self) -> list[str]:
        return [recipient_at(self.url) if self.url else str(self.channel)]

    def advice(self, public_url: str | None) -> str | None:
        if self.url and not public_url:
            return (
                "A Slack incoming webhook cannot upload the map, so bulletins come without it. "
                "A bot token is needed for it (`token` and `channel`), or a `public_url` that Slack can reach."
            )
        return None

    def send(self, message: Message, recipient: str, delivery_id: str) -> None:
        with delivery_session(self.timeout) as session:
            if self.url:
                url = self.url.reveal()
                _post_richest(_payloads(message, message.map_url), lambda payload: _post_to_hook(session, url, payload))
            elif self.token:
                _Bot(session, self.api_url, self.token.reveal()).post(message, recipient)


def _payloads(message: Message, map_url: str | None) -> Iterator[dict[str, Any]]:
    """The forms of a message, richest first. Slack refuses a whole message for one picture that it cannot fetch."""
    summary = _as_text(message.subject)
    if map_url and len(map_url) <= _LONGEST_IMAGE_URL:
        yield summary | {
            "blocks": [*message.blocks, {"type": "image", "image_url": map_url, "alt_text": _alt(message)}]
        }
    if message.blocks:
        yield summary | {"blocks": message.blocks}
    yield _as_text(message.text)


def _as_text(text: str) -> dict[str, Any]:
    safe = escape(text, quote=False)  # or a name such as <!channel> would be a mention
    if len(safe) > _LONGEST_TEXT:
        safe = safe[: _LONGEST_TEXT - 2].rsplit(maxsplit=1)[0] + " …"
    return {"text": safe, "mrkdwn": False, "unfurl_links": False}


def _alt(message: Message) -> str:
    return (message.map_alt or message.subject)[:_LONGEST_ALT]


def _post_richest(payloads: Iterator[dict[str, Any]], post: Callable[[dict[str, Any]], Reply]) -> Reply:
    *richer, plainest = payloads
    for payload in richer:
        try:
            return post(payload)
        except _ContentRefusedError as error:
            log.warning("Slack refused the map or the layout (%s); sending the message without it", error)
    return post(plainest)


def _post_to_hook(session: Session, url: str, payload: dict[str, Any]) -> Reply:
    reply = session.request("POST", url, json=payload)
    if reply.status == 400:
        raise _ContentRefusedError(reply.explain(), permanent=True)
    if not reply.ok:
        raise delivery_error(reply)
    return reply


class _Bot:
    def __init__(self, session: Session, api_url: str, token: str) -> None:
        self._session = session
        self._api_url = api_url
        self._headers = {"Authorization": f"Bearer {token}"}

    def post(self, message: Message, channel: str) -> None:
        """The words go first and alone decide success: no fault of the file service may hold or repeat an alert."""
        posted = _post_richest(
            _payloads(message, None),
            lambda payload: self._call("chat.postMessage", json=payload | {"channel": channel}),
        )
        files = {name: message.files[name] for name in (MAP, TABLE) if name in message.files}
        if message.type == "channel.test" and not files:  # so that a missing scope shows before a bulletin needs it
            files = {"test.txt": message.text.encode()}
        for tries_left in reversed(range(_UPLOAD_TRIES if files else 0)):
            try:
                # Uploads need the channel's id, which the reply gives even where the job has its name.
                return self._share(files, _alt(message), posted.fields.get("channel", channel))
            except WarnError as error:
                if tries_left:
                    continue
                problem = f"the text was posted to Slack, but not its files: {error}"
                if message.type == "channel.test":
                    raise DeliveryError(problem) from None
                log.warning("%s", problem)
        return None

    def _share(self, files: dict[str, bytes], map_alt: str, channel_id: str) -> None:
        uploaded = []
        for name, content in files.items():
            form = {"filename": name, "length": len(content)} | ({"alt_txt": map_alt} if name == MAP else {})
            place = self._call("files.getUploadURLExternal", data=form).fields
            reply = self._session.request("POST", str(place.get("upload_url")), content=content)
            if not reply.ok:
                raise delivery_error(reply)
            uploaded.append({"id": place.get("file_id"), "title": name})
        self._call("files.completeUploadExternal", data={"files": json.dumps(uploaded), "channel_id": channel_id})

    def _call(self, method: str, **body: Any) -> Reply:
        reply = self._session.request("POST", f"{self._api_url}/{method}", headers=self._headers, **body)
        answer = reply.fields
        if reply.ok and answer.get("ok") is True:
            return reply
        if not reply.ok or "error" not in answer:
            raise delivery_error(reply, answer.get("error"))
        code = quoted(str(answer["error"]))  # Slack's failures come with status 200
        if code in _CONTENT_REFUSED:
            raise _ContentRefusedError(f"Slack answered {code}", permanent=True)
        fix = f": {_FIXES[code]}" if code in _FIXES else ""
        raise DeliveryError(
            f"Slack answered {code}{fix}", permanent=code == "is_archived", retry_after=reply.retry_after
        )
