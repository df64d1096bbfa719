"""Ending deliveries that were not sent: they go to a successor, or the operator hears who will not get which alert."""

import logging
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime

from sqlite_utils import Database

from warn.base.problems import Problem
from warn.base.text import grouped, some
from warn.delivery.recipients import Recipient, people_and_operators, successor
from warn.delivery.routing import Interest
from warn.job.settings import Job
from warn.store import outbox
from warn.store.forecasts import is_superseded
from warn.store.outbox import Delivery

log = logging.getLogger(__name__)


def pass_on_messages(
    db: Database, job: Job, recipients: Collection[str], interests: Mapping[str, Interest], forecast: int, now: datetime
) -> None:
    """Deal with the waiting messages of recipients who have left the job. Call it before their scopes are forgotten."""
    known, lost = outbox.readers(db, job.name), []
    newcomers = {key: interest for key, interest in interests.items() if key not in known}
    for delivery in (*outbox.open_deliveries(db, job.name), *outbox.waiting_deliveries(db, job.name)):
        if delivery.recipient in recipients:
            continue
        before = known.get(delivery.recipient)
        fitting = [key for key, interest in newcomers.items() if before and interest.includes(before.scope)]
        heir = successor(delivery.recipient, recipients, fitting) if delivery.forecast else None
        if heir is None:
            lost.append(delivery)
            continue
        outbox.update_delivery(db, delivery, status="cancelled")
        if heir in newcomers and delivery.forecast == forecast and not _has_past_news(db, delivery):
            outcome = f"the first bulletin for {heir} takes the place of"
        else:
            outcome = f"{heir} gets"
            if not outbox.is_sent_or_pending(db, job.name, delivery.message, heir):
                outbox.add_delivery(db, job.name, delivery.message, heir)
        log.info("%s: %s has left the job, so %s %s", job.name, delivery.recipient, outcome, _named(job, delivery))
    give_up(db, job, lost, "no longer in the job", now)


def give_up(db: Database, job: Job, deliveries: Sequence[Delivery], why: str, now: datetime) -> None:
    """Cancel the deliveries, and queue a notice of the bulletins among them. Call it inside a transaction."""
    for delivery in deliveries:
        outbox.update_delivery(db, delivery, status="cancelled")
        log.warning("%s: %s", job.name, _loss([delivery.recipient], _named(job, delivery), why))
    # Only bulletins count. A notice about a lost notice could be refused in its turn, and so on without end.
    missed_by = grouped((_named(job, delivery), delivery.recipient) for delivery in deliveries if delivery.forecast)
    if not missed_by:
        return

    from warn.report.notices import notice

    problems = [Problem(bulletin, _loss(keys, bulletin, why), kind="given up") for bulletin, keys in missed_by.items()]
    for operator in people_and_operators(job)[1]:
        message = notice(job, operator.language, "service.problem", problems, now)
        outbox.add_message(db, job.name, message, [operator.key], now.timestamp())


def close_superseded(db: Database, job: Job, recipient: Recipient) -> None:
    """A system is never sent an old forecast, which would overwrite newer classes. A person still gets an old alert."""
    for delivery in outbox.open_deliveries(db, job.name, recipient.key):
        if is_obsolete(db, job, recipient, delivery):
            outbox.update_delivery(db, delivery, status="cancelled")
            log.info("%s: %s", job.name, obsolete_note(job, delivery))


def is_obsolete(db: Database, job: Job, recipient: Recipient, delivery: Delivery) -> bool:
    return not recipient.channel.for_people and is_superseded(db, job.name, delivery.forecast)


def obsolete_note(job: Job, delivery: Delivery) -> str:
    return f"a newer forecast replaces {_named(job, delivery)}, so it is not sent to {delivery.recipient}"


def _loss(recipients: Sequence[str], message: str, why: str) -> str:
    return f"{some(recipients, 20)} ({why}) will not get {message}"


def _named(job: Job, delivery: Delivery) -> str:
    return f'"{delivery.subject}", issued {datetime.fromtimestamp(delivery.issued_at, job.zone):%Y-%m-%d %H:%M}'


def _has_past_news(db: Database, delivery: Delivery) -> bool:
    """Whether a bulletin has news that a first bulletin from the same forecast would not repeat."""
    data = outbox.load_message(db, delivery.message).data
    return bool(data["corrections"]) or any(rise["time_period"] < data["origin"] for rise in data["escalations"])
