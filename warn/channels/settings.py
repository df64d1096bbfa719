"""The [[channel]] tables: every channel that a job can name."""

import re
from typing import Annotated, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from warn.base.secrets import Secret
from warn.base.settings import ONE_OR_MORE
from warn.channels import apprise, dhis2, slack, webhook
from warn.channels.base import Channel
from warn.channels.http_attempt import recipient_at
from warn.channels.message import Message
from warn.errors import InputError
from warn.net.settings import BaseUrl, Dhis2Server, Headers, Seconds, SecretUrl, Uid

_MAILBOX = r"(?a:[\w!#$%&'*+/=^`{|}~.-]+@[\w-]+(?:\.[\w-]+)*)"
_ADDRESS = re.compile(rf"(?P<bare>{_MAILBOX})|(?P<name>[^<>@]*)<(?P<mailbox>{_MAILBOX})>")
_USUAL_PORTS = {"starttls": 587, "tls": 465, "none": 25}
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")


def split_address(address: str) -> tuple[str, str]:
    """Give the name, which may be empty, and the mailbox."""
    match = _ADDRESS.fullmatch(address.strip())
    if not match or not address.isprintable():
        raise ValueError(f"{address!r} is not one address; write it like epi@example.org or Name <epi@example.org>")
    return (match["name"] or "").strip(' "'), match["bare"] or match["mailbox"]


def _check_address(address: str) -> str:
    split_address(address)
    return address


MailAddress = Annotated[str, AfterValidator(_check_address)]


class EmailChannel(Channel):
    type: Literal["email"] = "email"
    host: Annotated[str, Field(pattern=r"^[\w.:-]+$")]
    port: Annotated[int, Field(ge=1, le=65535)] | None = None
    security: Literal["starttls", "tls", "none"] = "starttls"
    username: str | None = None
    password: Secret | None = None
    sender: Annotated[MailAddress, Field(alias="from")]
    to: Annotated[tuple[MailAddress, ...], ONE_OR_MORE, Field(min_length=1)]
    timeout: Seconds = 60

    @model_validator(mode="after")
    def _can_log_in(self) -> Self:
        if (self.username is None) != (self.password is None):
            raise ValueError("give both username and password, or neither")
        if self.password and self.security == "none" and self.host not in _THIS_MACHINE:
            raise ValueError('with security = "none" the password would cross the network unencrypted; use "starttls"')
        return self

    @property
    def server(self) -> tuple[str, int]:
        return self.host, self.port or _USUAL_PORTS[self.security]

    def recipients(self) -> list[str]:
        mailboxes = [split_address(address)[1] for address in self.to]
        return list({mailbox.casefold(): mailbox for mailbox in mailboxes}.values())

    def send(self, message: Message, recipient: str, delivery_id: str) -> None:
        from warn.channels.email import build_mail, submit_mail

        name, sender = split_address(self.sender)
        mail = build_mail(message, name, sender, recipient, delivery_id)
        login = (self.username, self.password) if self.username is not None and self.password else None
        submit_mail(mail, sender, recipient, self.server, self.security, login, self.timeout)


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
