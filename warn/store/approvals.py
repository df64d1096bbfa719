"""The bulletins that wait for approval, and the requests for it that operators were sent.

A message's `approval` is null if it needs none. Otherwise it is "waiting", and then "approved" or "replaced". Until it
is approved, its deliveries have the status "waiting", which no courier takes.
"""

import json
from collections.abc import Collection
from dataclasses import dataclass

from sqlite_utils import Database

from warn.rule.changes import Change

_WITH_READERS = "select message from deliveries where status = 'waiting' and job = :job"


@dataclass(frozen=True)
class Waiting:
    message: int
    edition: str
    subject: str
    issued_at: float
    listed: bool
    is_welcome: bool
    changes: tuple[Change, ...]
    recipients: tuple[str, ...]
    """There are none for an edition that only the site would show."""


def any_waits(db: Database, job: str) -> bool:
    return db.execute(_WITH_READERS, {"job": job}).fetchone() is not None


def waiting_bulletins(db: Database, job: str) -> list[Waiting]:
    """Oldest first."""
    rows = db.execute(
        """select id, edition, subject, issued_at, listed, json_extract(content, '$.data.reason'), changes,
                  (select json_group_array(recipient) from deliveries
                   where (status, job, message) = ('waiting', messages.job, messages.id))
           from messages where job = ? and approval = 'waiting' order by id""",
        [job],
    )
    return [
        Waiting(
            message,
            edition,
            subject,
            issued_at,
            bool(listed),
            reason == "welcome",
            tuple(Change(**fields) for fields in json.loads(changes)),
            tuple(json.loads(recipients)),
        )
        for message, edition, subject, issued_at, listed, reason, changes, recipients in rows
    ]


def approval_of(db: Database, job: str, edition: str) -> str | None:
    """None if the job has no such bulletin, and empty if it never needed approval."""
    row = db.execute("select approval from messages where job = ? and edition = ?", [job, edition]).fetchone()
    return row and (row[0] or "")


def set_approved(db: Database, message: int) -> None:
    db.execute("update messages set approval = 'approved' where id = ?", [message])
    db.execute("update deliveries set status = 'pending' where message = ? and status = 'waiting'", [message])


def set_replaced(db: Database, job: str, recipients: Collection[str]) -> None:
    """Newer bulletins carry the news of all that wait for these recipients, and for the site."""
    db.execute(
        """update deliveries set status = 'cancelled'
           where status = 'waiting' and job = ? and recipient in (select value from json_each(?))""",
        [job, json.dumps(list(recipients))],
    )
    _end_waiting(db, job, "'replaced'")


def settle(db: Database, job: str) -> None:
    """When no reader's bulletin waits, the site's is released too. A request that was answered is not sent."""
    if not any_waits(db, job):
        _end_waiting(db, job, "case when listed then 'approved' else 'replaced' end")
    db.execute(
        """update deliveries set status = 'cancelled' where status = 'pending' and job = ? and exists (
               select 1 from messages as request join messages as bulletin on request.about = bulletin.id
               where request.id = message and bulletin.approval != 'waiting')""",
        [job],
    )


def last_request(db: Database, job: str, bulletin: int, operator: str) -> tuple[int, str, float] | None:
    """The message that asked an operator to approve a bulletin, with the status and the time of its last delivery."""
    row = db.execute(
        """select message, status, tried_at from deliveries join messages on message = messages.id
           where deliveries.job = ? and recipient = ? and about = ? order by deliveries.rowid desc""",
        [job, operator, bulletin],
    ).fetchone()
    return row and (row[0], row[1], row[2])


def _end_waiting(db: Database, job: str, approval: str) -> None:
    db.execute(
        f"""update messages set approval = {approval}
            where job = :job and approval = 'waiting' and id not in ({_WITH_READERS})""",
        {"job": job},
    )
