"""The [[channel]] tables: every channel that a job can name."""

import re
from contextlib import closing
from dataclasses import replace
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, field_validator, model_validator

from warn.base.secrets import Secret
from warn.base.settings import ONE_OR_MORE
from warn.channels import apprise, dhis2, slack, webhook
from warn.channels.base import Channel, Connection, SharedServer
from warn.channels.email.account import MailAccount, MailAddress, split_address
from warn.channels.filler import FILLER, blank_picture, filler_text
from warn.channels.http_attempt import recipient_at
from warn.channels.message import MAP, Message
from warn.errors import InputError
from warn.net.settings import BaseUrl, Dhis2Server, Headers, Seconds, SecretUrl, Uid

_MAIL_CONNECTIONS = 3
"""Microsoft 365 allows no more at one time."""


class EmailChannel(Channel, MailAccount):
    type: Literal["email"] = "email"
    to: Annotated[tuple[MailAddress, ...], ONE_OR_MORE, Field(min_length=1)]

    def recipients(self) -> list[str]:
        mailboxes = [split_address(address)[1] for address in self.to]
        return list({mailbox.casefold(): mailbox for mailbox in mailboxes}.values())

    def send(self, message: Message, recipient: str, delivery_id: str) -> None:
        with closing(self.connect()) as connection:
            connection.send(message, recipient, delivery_id)

    def connect(self) -> Connection:
        from warn.channels.email.smtp import MailConnection

        return MailConnection(self)

    def shared_server(self) -> SharedServer:
        account = tuple(getattr(self, key) for key in MailAccount.model_fields)
        return SharedServer(self.server, _MAIL_CONNECTIONS, account)

    def as_large_as(self, test: Message, bulletin: Message) -> Message:
        from warn.channels.email.mime import FILE_BYTES_PER_MAIL_BYTE, build_mail

        def size(message: Message) -> int:
            return len(build_mail(message, self.sender, self.recipients()[0], "msg_" + "0" * 32))

        if (missing := size(bulletin) - size(test)) <= 0:
            return test
        return replace(test, files={FILLER: filler_text(int(missing * FILE_BYTES_PER_MAIL_BYTE))})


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
                webhook.signing_key(secret.reveal())
            except InputError as error:
                raise ValueError(str(error)) from None
        return secret

    def recipients(self) -> list[str]:
        return [recipient_at(self.url)]

    def send(self, message: Message, recipient: str, delivery_id: str) -> None:
        webhook.post_webhook(message, delivery_id, self.url, self.secret, self.headers, self.leave_out, self.timeout)

    def as_large_as(self, test: Message, bulletin: Message) -> Message:
        missing = len(webhook.request_body(bulletin, self.leave_out)) - len(webhook.request_body(test, self.leave_out))
        return replace(test, data={**test.data, "filler": "x" * missing}) if missing > 0 else test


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
        if self.url:
            slack.post_to_webhook(message, self.url, self.timeout)
        elif self.token:
            slack.post_as_bot(message, recipient, self.api_url, self.token, self.timeout)

    def as_large_as(self, test: Message, bulletin: Message) -> Message:
        """The blocks are always within Slack's limits, so only a bot's uploads need a test of their size."""
        largest = max(len(bulletin.files.get(name, b"")) for name in slack.UPLOADS)
        return replace(test, files={FILLER: filler_text(largest)}) if largest else test


class AppriseChannel(Channel):
    type: Literal["apprise"] = "apprise"
    url: Secret
    timeout: Seconds = 60

    @field_validator("url")
    @classmethod
    def _has_a_scheme(cls, url: Secret) -> Secret:
        if url.text is not None and not re.match(r"\w+://", url.reveal()):
            raise ValueError(apprise.NOT_A_URL)
        return url

    def recipients(self) -> list[str]:
        return [recipient_at(self.url)]

    def advice(self, public_url: str | None) -> str | None:
        return "Apprise leaves the map out, without an error, for a service that takes no files, such as Teams."

    def send(self, message: Message, recipient: str, delivery_id: str) -> None:
        apprise.send_with_apprise(message, self.url, self.timeout)

    def as_large_as(self, test: Message, bulletin: Message) -> Message:
        """The text is always cut to the service's limit, so only the map needs a test of its size."""
        return replace(test, files={MAP: blank_picture(bulletin.files[MAP])}) if MAP in bulletin.files else test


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
        dhis2.write_forecasts(message, self, self.data_element, self.data_set, self.id_scheme, self.timeout)


CHANNELS: dict[str, type[Channel]] = {
    "email": EmailChannel,
    "webhook": WebhookChannel,
    "slack": SlackChannel,
    "apprise": AppriseChannel,
    "dhis2": Dhis2Channel,
}
