"""Alerts, and the marks that the office gives them. Marks are only ever added."""

from collections.abc import Iterable
from dataclasses import asdict

from sqlite_utils import Database

from warn.core.marks import Alert, Mark
from warn.store.database import insert


def open_alerts(db: Database, job: str) -> list[Alert]:
    return _alerts(db, job, "is_open")


def marked_alerts(db: Database, job: str) -> list[Alert]:
    return _alerts(db, job, "id in (select alert from marks)")


def latest_alerts(db: Database, job: str) -> list[Alert]:
    """The last alert of each kind for each place, whether it is open or not."""
    return _alerts(db, job, "id in (select max(id) from alerts where job = :job group by kind, location)")


def save_alerts(db: Database, job: str, alerts: Iterable[Alert]) -> None:
    db.conn.executemany(
        """insert into alerts values (:id, :job, :kind, :location, :name, :first, :last, :opened_at, :is_open)
           on conflict (id) do update set location = :location, last = :last, is_open = :is_open""",
        (vars(alert) | {"job": job} for alert in alerts),
    )


def add_mark(db: Database, alert: Alert, mark: Mark) -> None:
    insert(db, "marks", {"alert": alert.id, **asdict(mark)})


def _alerts(db: Database, job: str, condition: str) -> list[Alert]:
    """Oldest first."""
    marks: dict[int, list[Mark]] = {}
    query = "select alert, status, note, author, marked_at from marks join alerts on alert = alerts.id where job = ?"
    for alert, *mark in db.execute(f"{query} order by marks.id", [job]):
        marks.setdefault(alert, []).append(Mark(*mark))
    rows = db.execute(
        f"""select kind, location, name, first, last, opened_at, is_open, id from alerts
            where job = :job and {condition} order by id""",
        {"job": job},
    )
    return [
        Alert(kind, location, name, first, last, opened_at, bool(is_open), tuple(marks.get(id, ())), id)
        for kind, location, name, first, last, opened_at, is_open, id in rows
    ]
