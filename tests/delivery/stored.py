"""Jobs with simulated bulletins already in their outbox, so that delivery is tested with no forecast."""

import random
import time
from dataclasses import replace

import warn
from tests.channels.messages import BULLETIN
from warn.channels.message import MAP, TABLE
from warn.delivery.recipients import readers_among, recipients_of
from warn.store import outbox
from warn.store.database import insert, open_state, transaction

LARGE = replace(
    BULLETIN,
    text="Đà Nẵng moved up to high.\n" + "More about the districts.\n" * 2000,
    html=BULLETIN.html.replace("<p>", "<p>" + "More about the districts.\n" * 2000),
    files={MAP: random.Random(1).randbytes(150_000), "chart-1.png": b"chart", TABLE: b"DN,2024-04,high\r\n" * 20_000},
    data={
        **BULLETIN.data,
        "escalations": [
            {**BULLETIN.data["escalations"][0], "location": f"D{n}", "name": f"Place {n}", "value": n}
            for n in range(50)
        ],
        "corrections": [],
        "priorities": [{"location": f"D{n}", "value": n} for n in range(1000)],
        "forecasts": BULLETIN.data["forecasts"] * 4000,
    },
)


def mail(server, to=1, **keys):
    addresses = [f"reader{number}@example.org" for number in range(to)] if isinstance(to, int) else to
    usual = {"host": "127.0.0.1", "port": server.port, "security": "none", "from": "warn@example.org"}
    return {"type": "email", **usual, "to": addresses, **keys}


def hook(server, **keys):
    return {"type": "webhook", "url": server.url, **keys}


def job_with(*channels, name="job", **keys):
    return warn.make_job(name, source=[{"type": "file", "path": "cases.csv"}], channel=list(channels), **keys)


def store(job, state, message=BULLETIN):
    now, origin = time.time(), job.calendar.last_finished(job.now().date())
    with open_state(state) as db, transaction(db):
        row = {"job": job.name, "origin": origin, "issued_at": now, "basis": "", "model": "none", "grading": "{}"}
        forecast = insert(db, "forecasts", row)
        about = {"forecast": forecast, "edition": f"{origin}_{forecast}", "listed": True, "overdue": False}
        outbox.add_message(db, job.name, message, readers_among(recipients_of(job)), now, **about)
