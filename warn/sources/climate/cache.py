"""Daily climate for each grid cell, kept between pulls so that nothing is fetched twice.

The cache is a separate SQLite file and is safe to delete, so its SQL is not in `warn.store`.
"""

import hashlib
import io
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import date, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from warn.errors import SourceDownError
from warn.net.retries import ServiceBusyError

if TYPE_CHECKING:
    import pandas as pd

_SCHEMA = """
create table if not exists cells (cell text primary key, first text, last text, read_on text, version text);
create table if not exists days (cell text primary key, parquet blob);
create table if not exists pause (until real, reason text);
"""


class CachedCell(NamedTuple):
    first: date
    """The earliest day that was asked for."""
    last: date
    """The latest day with every variable."""
    read_on: date
    fingerprint: str
    """It changes when a value does. It is stored in the column `version`."""


class ClimateCache:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        database.executescript(_SCHEMA)
        self.cached_cells = {
            cell: CachedCell(
                date.fromisoformat(first), date.fromisoformat(last), date.fromisoformat(read_on), fingerprint
            )
            for cell, first, last, read_on, fingerprint in database.execute("select * from cells")
        }

    def days(self, cell: str) -> "pd.DataFrame":
        import pandas as pd

        [parquet] = self._database.execute("select parquet from days where cell = ?", [cell]).fetchone()
        return pd.read_parquet(io.BytesIO(parquet))

    def add(self, cell: str, days: "pd.DataFrame", first: date, today: date) -> None:
        """Store a reply. Its values replace the old ones, but where it has a gap the old value is kept."""
        if cell in self.cached_cells:
            days, first = days.combine_first(self.days(cell)), min(first, self.cached_cells[cell].first)
        days = days.sort_index().sort_index(axis="columns")
        whole = days.dropna().index
        last = whole[-1].date() if len(whole) else first - timedelta(1)
        fingerprint = hashlib.sha256(days.dropna(how="all").to_numpy().tobytes()).hexdigest()[:16]
        self.cached_cells[cell] = CachedCell(first, last, today, fingerprint)
        with self._database:
            self._database.execute(
                "replace into cells values (?, ?, ?, ?, ?)", [cell, *map(str, self.cached_cells[cell])]
            )
            self._database.execute("replace into days values (?, ?)", [cell, days.to_parquet(compression="zstd")])

    def pause(self, error: ServiceBusyError) -> None:
        with self._database:
            self._database.execute("delete from pause")
            self._database.execute("insert into pause values (?, ?)", [time.time() + error.wait, str(error)])

    def paused(self) -> SourceDownError | None:
        """Give the reason, if the service asked for a pause that has not ended yet."""
        row = self._database.execute("select reason from pause where until > ?", [time.time()]).fetchone()
        return SourceDownError(row[0]) if row else None


@contextmanager
def open_cache(path: Path | None) -> Iterator[ClimateCache]:
    """With no path, the cache is kept in memory only."""
    try:
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path or ":memory:")) as database:
            yield ClimateCache(database)
    except (OSError, sqlite3.Error) as error:
        raise SourceDownError(f"cannot use the cache {path} ({error}); it is safe to delete") from None
