"""Observed values and their revisions.

A row holds one variable and period for many districts, packed, so that a nation's history loads in a moment.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlite_utils import Database

from warn.base.arrays import Floats
from warn.store.database import insert
from warn.store.sources import StoredSource

ValuesByPeriod = dict[str, dict[str, Floats]]
"""By variable and period, one value for each of a source's districts."""


class Revision(NamedTuple):
    """Values of one variable in one period. `rows` index the source's districts."""

    variable: str
    period: str
    so_far: bool
    rows: NDArray[np.integer]
    values: Floats


class Pull(NamedTuple):
    id: int
    source: int
    at: float


@dataclass(frozen=True)
class SourceValues:
    """A source's present values. It is also called a layer, because the panel lays the sources over each other."""

    source: StoredSource
    values: ValuesByPeriod = field(default_factory=dict)
    so_far: ValuesByPeriod = field(default_factory=dict)
    """Those saved while their period was running. However old they get, no forecast uses them."""
    blanked: set[int] = field(default_factory=set)
    """The districts from which any value was ever withdrawn."""

    def reported(self, variable: str) -> list[str]:
        """The periods that have any value."""
        return [period for period, values in self.values.get(variable, {}).items() if not np.isnan(values).all()]

    def counts_so_far(self, variable: str, running: str | None) -> dict[str, Floats]:
        """The values so far, and those of the running period that are final because they are from its last day."""
        final = self.values.get(variable, {})
        return self.so_far.get(variable, {}) | ({running: final[running]} if running and running in final else {})

    def first_so_far(self, variable: str) -> str | None:
        """The first period after the final values that has only values saved while it was running."""
        last_final = max(self.reported(variable), default="")
        so_far = self.so_far.get(variable, {})
        return min((p for p, values in so_far.items() if p > last_final and not np.isnan(values).all()), default=None)

    def withdrawn_rows(self) -> set[int]:
        """The districts that once had values, and have none now."""
        if not self.blanked:
            return set()
        empty = np.ones(len(self.source.districts), dtype=bool)
        for by_period in (*self.values.values(), *self.so_far.values()):
            for values in by_period.values():
                empty &= np.isnan(values)
        return {row for row in self.blanked if empty[row]}


def history(
    db: Database, sources: Sequence[StoredSource], variable: str | None = None
) -> Iterator[tuple[Pull, Revision]]:
    """Every stored revision, oldest first."""
    rows = db.execute(
        f"""select pulls.id, source, at, variable, period, partial, districts, numbers
            from pulls join observations on pull = pulls.id
            where source in ({", ".join("?" * len(sources))}) and (? is null or variable = ?)
            order by pulls.id""",
        [*(source.id for source in sources), variable, variable],
    )
    for pull, source, at, name, period, so_far, districts, numbers in rows:
        packed = np.frombuffer(districts, "<i4"), np.frombuffer(numbers, "<f8")
        yield Pull(pull, source, at), Revision(name, period, bool(so_far), *packed)


def load_values(db: Database, source: StoredSource) -> SourceValues:
    layer = SourceValues(source)
    for _, revision in history(db, [source]):
        by_period = (layer.so_far if revision.so_far else layer.values).setdefault(revision.variable, {})
        if revision.period not in by_period:
            by_period[revision.period] = np.full(len(source.districts), np.nan)
        by_period[revision.period][revision.rows] = revision.values
        layer.blanked.update(revision.rows[np.isnan(revision.values)].tolist())
    return layer


def add_revisions(db: Database, source: StoredSource, revisions: Sequence[Revision], now: float) -> None:
    pull = insert(db, "pulls", {"source": source.id, "at": now})
    db.conn.executemany(
        "insert into observations values (?, ?, ?, ?, ?, ?)",
        (
            (pull, variable, period, so_far, rows.astype("<i4").tobytes(), values.astype("<f8").tobytes())
            for variable, period, so_far, rows, values in revisions
        ),
    )
