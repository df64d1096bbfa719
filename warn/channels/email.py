"""The `email` channel's settings. The mail itself is in `smtp`, which is imported only to send."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from warn.base.secrets import Secret
from warn.base.settings import ONE_OR_MORE
from warn.channels.base import Channel
from warn.channels.message import Message
from warn.net.settings import Seconds

_MAILBOX = r"(?a:[\w!#$%&'*+/=^`{|}~.-]+@[\w-]+(?:\.[\w-]+)*)"
_ADDRESS = re.compile(rf"(?P<bare>{_MAILBOX})|(?P<name>[^<>@]*)<(?P<mailbox>{_MAILBOX})>")
_USUAL_PORTS = {"starttls": 587, "tls": 465, "none": 25}
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")


def split_address(address: str) -> tuple[str, str]:
    """The name, which may be empty, and the mailbox."""
    match = _ADDRESS.fullmatch(address.strip())
    if not match or not address.isprintable():
        raise ValueError(f"{address!r} is not one address; write it like epi@example.org or Name <epi@example.org>")
    return (match["name"] or "").strip(' "'), match["bare"] or match["mailbox"]


def _check_address(address: str) -> str:
    split_address(address)
    return address


Address = Annotated[str, AfterValidator(_check_address)]


class EmailChannel(Channel):
    type: Literal["email"] = "email"
    host: Annotated[str, Field(pattern=r"^[\w.:-]+$")]
    port: Annotated[int, Field(ge=1, le=65535)] | None = None
    security: Literal["starttls", "tls", "none"] = "starttls"
    username: str | None = None
    password: Secret | None = None
    sender: Annotated[Address, Field(alias="from")]
    to: Annotated[tuple[Address, ...], ONE_OR_MORE, Field(min_length=1)]
    timeout: Seconds = 60

    @model_validator(mode="after")
    def _can_log_in(self) -> Self:
        if (self.username is None) != (self.password is None):
            raise ValueError("username and password go together")
        if self.password and self.security == "none" and self.host not in _THIS_MACHINE:
            raise ValueError('with security = "none" the password would cross the network as it is; use "starttls"')
        return self

    @property
    def server(self) -> tuple[str, int]:
        return self.host, self.port or _USUAL_PORTS[self.security]

    def recipients(self) -> list[str]:
        mailboxes = [split_address(address)[1] for address in self.to]
        return list({mailbox.casefold(): mailbox for mailbox in mailboxes}.values())

    def send(self, message: Message, recipient: str, delivery_id: str) -> None:
        from warn.channels.smtp import compose, submit

        name, sender = split_address(self.sender)
        mail = compose(message, name, sender, recipient, delivery_id)
        login = (self.username, self.password) if self.username is not None and self.password else None
        submit(mail, sender, recipient, self.server, self.security, login, self.timeout)
