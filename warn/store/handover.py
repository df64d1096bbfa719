"""What one cycle hands to the next."""

import json
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from sqlite_utils import Database

from warn.store.forecasts import Issued, latest_forecast

if TYPE_CHECKING:
    from warn.core.periods import Calendar
    from warn.rule.ledger import Ledger


@dataclass(frozen=True)
class Handover:
    ledger: "Ledger | None" = None
    forecast: Issued | None = None
    """The last one. It is None, like the ledger, on a first run."""
    memory: dict[str, Any] = field(default_factory=dict)
    """JSON values, such as what the model has tuned. A cycle changes them in place."""


def load_handover(db: Database, job: str, calendar: "Calendar", target: str) -> Handover:
    """With another frequency or target, nothing that was said before can be compared, so the job starts again."""
    from warn.rule.ledger import Ledger

    row = db.execute("select ledger, memory from jobs where name = ? and ledger not null", [job]).fetchone()
    last = latest_forecast(db, job)
    if not row or not last or not calendar.labels(last.origin) or last.grading["target"] != target:
        return Handover()
    return Handover(Ledger.from_json(json.loads(row[0])), last, json.loads(row[1]))


def save_handover(db: Database, job: str, fingerprint: str | None, ledger: "Ledger", memory: dict[str, Any]) -> None:
    row = {
        "name": job,
        "fingerprint": fingerprint,
        "ledger": json.dumps(ledger.as_json()),
        "memory": json.dumps(memory),
    }
    db.table("jobs").upsert(row, pk="name")


def stored_fingerprint(db: Database, job: str) -> str | None:
    row = db.execute("select fingerprint from jobs where name = ?", [job]).fetchone()
    return row[0] if row else None
