"""Trying every recipient with a test message, which goes the same way as a bulletin and is as large as one."""

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from warn.channels.base import Connection
from warn.channels.message import Message
from warn.channels.smaller import SparePart, without
from warn.delivery.attempts import attempt
from warn.delivery.lanes import Lanes
from warn.delivery.recipients import Recipient, recipients_of
from warn.errors import DeliveryError
from warn.job.settings import Job
from warn.report.notices import notice
from warn.store.outbox import new_delivery_id


@dataclass(frozen=True)
class ChannelResult:
    recipient: str
    error: DeliveryError | None
    left_out: tuple[SparePart, ...]
    """What a bulletin would have to go without."""
    size_refusal: DeliveryError | None


def try_channels(job: Job, state: Path, bulletin_for: Callable[[str], Message | None]) -> Iterator[ChannelResult]:
    """`bulletin_for` gives the bulletin whose size a reader's test should have. Only locks are kept in `state`."""

    def serve(recipient: Recipient, connection: Connection) -> ChannelResult:
        channel, refusals = recipient.channel, []
        test = notice(job, recipient.language, "channel.test", [], job.now())
        bulletin = None if channel.operator else bulletin_for(recipient.key)

        def form_without(parts: Sequence[SparePart]) -> Message:
            # A small bulletin can be smaller than the test's own layout, so the test goes without the same parts.
            return channel.as_large_as(without(test, parts), without(bulletin, parts)) if bulletin else test

        def note_refusal(_: object, error: DeliveryError) -> None:
            refusals.append(error)

        tried = attempt(recipient, connection, new_delivery_id(), bulletin or test, form_without, note_refusal)
        return ChannelResult(recipient.key, tried.error, tried.left_out, refusals[0] if refusals else None)

    recipients = recipients_of(job)
    with Lanes(serve, state, threading.Event()) as lanes:
        futures = lanes.start(recipients.values())
        yield from (futures[key].result() for key in recipients)
