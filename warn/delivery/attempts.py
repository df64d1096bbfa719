"""One attempt to send a message to a recipient. It goes on with smaller forms while the message is too large."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from warn.base.problems import Problem
from warn.channels.base import Connection
from warn.channels.message import Message
from warn.channels.smaller import SparePart, next_spare_part
from warn.delivery.recipients import Recipient
from warn.errors import DeliveryError


@dataclass(frozen=True)
class Attempt:
    error: DeliveryError | None
    """None if a form was accepted."""
    left_out: tuple[SparePart, ...]
    """What the last form went without."""


def attempt(
    recipient: Recipient,
    connection: Connection,
    delivery_id: str,
    whole: Message,
    form_without: Callable[[Sequence[SparePart]], Message],
    on_too_large: Callable[[Sequence[SparePart], DeliveryError], None],
    left_out: tuple[SparePart, ...] = (),
) -> Attempt:
    """`on_too_large` is called before each smaller form is sent, with what it goes without and the refusal."""
    while True:
        error = _try_sending(connection, form_without(left_out), recipient.address, delivery_id)
        if not (error and error.too_large):
            return Attempt(error, left_out)
        if (part := next_spare_part(whole, recipient.channel.spare_parts(), left_out)) is None:
            advice = "it was refused even in its smallest form, so check the receiver's limit on size"
            return Attempt(DeliveryError(f"{error}; {advice}", too_large=True), left_out)
        left_out = (*left_out, part)
        on_too_large(left_out, error)


def _try_sending(connection: Connection, message: Message, address: str, delivery_id: str) -> DeliveryError | None:
    """Give any failure as an error with no secret in it. It is temporary, unless the channel says that it is not."""
    try:
        connection.send(message, address, delivery_id)
    except Exception as error:
        known = error if isinstance(error, DeliveryError) else DeliveryError("")
        text = Problem.of("sending", error).message
        return DeliveryError(
            text,
            permanent=known.permanent,
            retry_after=known.retry_after,
            too_large=known.too_large,
            incomplete=known.incomplete,
        )
    return None
