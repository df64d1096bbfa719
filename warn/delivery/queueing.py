"""Putting a cycle's bulletins in the outbox."""

import json
from collections.abc import Mapping, Sequence
from datetime import datetime

from sqlite_utils import Database

from warn.channels.message import Message
from warn.delivery.addressing import Draft
from warn.delivery.giving_up import pass_on_messages
from warn.delivery.recipients import Recipient
from warn.delivery.routing import Interest
from warn.job.settings import Job
from warn.store import approvals, outbox


def queue_bulletins(
    db: Database,
    job: Job,
    bulletins: Sequence[tuple[Draft, Message]],
    recipients: Mapping[str, Recipient],
    interests: Mapping[str, Interest],
    *,
    forecast: int,
    is_news: bool,
    overdue: bool,
    now: datetime,
) -> None:
    """Call it in the transaction that stores the forecast, so that no escalation is stored without its deliveries."""
    if is_news:
        approvals.set_replaced(db, job.name, recipients)
    pass_on_messages(db, job, recipients, interests, forecast, now)
    for draft, message in bulletins:
        about = {"edition": draft.edition.name, "listed": draft.listed, "overdue": overdue}
        if draft.waits:
            about |= {"approval": "waiting", "changes": json.dumps(list(map(vars, draft.edition.changes)))}
        outbox.add_message(db, job.name, message, draft.recipients, now.timestamp(), forecast=forecast, **about)
    approvals.settle(db, job.name)
    languages = {key: recipient.language for key, recipient in recipients.items()}
    outbox.set_recipients(db, job.name, languages, {key: found.scope for key, found in interests.items()})
