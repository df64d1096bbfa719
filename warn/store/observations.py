"""Observed values and their revisions.

A row holds one variable and period for many districts, packed, so that a nation's history loads in a moment.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlite_utils import Database

from warn.panel import Floats
from warn.store.database import insert
from warn.store.sources import StoredSource


class Revision(NamedTuple):
    """Values of one variable in one period. `rows` index the source's districts."""

    variable: str
    period: str
    rows: NDArray[np.integer]
    values: Floats


class Pull(NamedTuple):
    id: int
    source: int
    at: float
    complete_before: date


@dataclass(frozen=True)
class Layer:
    """A source's present values: for each variable and period, one value per district."""

    source: StoredSource
    values: dict[str, dict[str, Floats]]


def history(
    db: Database, sources: Sequence[StoredSource], variable: str | None = None
) -> Iterator[tuple[Pull, Revision]]:
    """Every stored revision, oldest first."""
    rows = db.execute(
        f"""select pulls.id, source, at, complete_before, variable, period, districts, numbers
            from pulls join observations on pull = pulls.id
            where source in ({", ".join("?" * len(sources))}) and (? is null or variable = ?)
            order by pulls.id, observations.rowid""",
        [*(source.id for source in sources), variable, variable],
    )
    for pull, source, at, complete_before, name, period, districts, numbers in rows:
        yield (
            Pull(pull, source, at, date.fromisoformat(complete_before)),
            Revision(name, period, np.frombuffer(districts, "<i4"), np.frombuffer(numbers, "<f8")),
        )


def load_layer(db: Database, source: StoredSource) -> Layer:
    values: dict[str, dict[str, Floats]] = {}
    for _, revision in history(db, [source]):
        by_period = values.setdefault(revision.variable, {})
        if revision.period not in by_period:
            by_period[revision.period] = np.full(len(source.districts), np.nan)
        by_period[revision.period][revision.rows] = revision.values
    return Layer(source, values)


def add_revisions(
    db: Database, source: StoredSource, revisions: Sequence[Revision], now: float, complete_before: date
) -> None:
    pull = insert(db, "pulls", {"source": source.id, "at": now, "complete_before": str(complete_before)})
    db.conn.executemany(
        "insert into observations values (?, ?, ?, ?, ?)",
        (
            (pull, variable, period, rows.astype("<i4").tobytes(), values.astype("<f8").tobytes())
            for variable, period, rows, values in revisions
        ),
    )
