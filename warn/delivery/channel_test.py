"""Trying every recipient with a test message, which goes the same way as a bulletin and is as large as one."""

import threading
from collections.abc import Callable, Iterator
from pathlib import Path

from warn.channels.base import Connection
from warn.channels.message import Message
from warn.delivery.attempts import Attempt, attempt
from warn.delivery.lanes import Lanes
from warn.delivery.recipients import Recipient, recipients_of
from warn.job.settings import Job
from warn.report.language import Words
from warn.report.notices import notice
from warn.report.short_form import short_form
from warn.store.outbox import new_delivery_id


def try_channels(job: Job, state: Path, bulletin_for: Callable[[str], Message | None]) -> Iterator[tuple[str, Attempt]]:
    """`bulletin_for` gives the bulletin whose size a reader's test should have. Only locks are kept in `state`."""

    def serve(recipient: Recipient, connection: Connection) -> Attempt:
        channel, words = recipient.channel, Words(recipient.language, job.calendar)
        test = notice(job, recipient.language, "channel.test", [], job.now())
        whole, short = test, short_form(test, words)
        if not channel.operator and (bulletin := bulletin_for(recipient.key)):
            whole, short = channel.as_large_as(whole, bulletin), channel.as_large_as(short, short_form(bulletin, words))
        return attempt(recipient, connection, new_delivery_id(), whole, lambda: short)

    recipients = recipients_of(job)
    with Lanes(serve, state, threading.Event()) as lanes:
        futures = lanes.start(recipients.values())
        yield from ((key, futures[key].result()) for key in recipients)
