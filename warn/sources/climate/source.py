"""What the climate sources share: one daily series for each grid cell, backfilled over as many pulls as it takes."""

import time
from abc import abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, Field

from warn.base.fingerprints import fingerprint_of
from warn.core.batch import Batch, Request
from warn.core.periods import Calendar, year_of
from warn.errors import InputError, SourceDownError, WarnError
from warn.net.http import MEGABYTE, Session
from warn.net.retries import ServiceBusyError, with_retries
from warn.net.settings import BaseUrl, Minutes, Seconds
from warn.sources.base import YEARS_OF_HISTORY, Source, Year

if TYPE_CHECKING:
    import pandas as pd

    from warn.sources.climate.cache import ClimateCache, Held

Variable = Literal["rainfall", "mean_temperature", "min_temperature", "max_temperature", "mean_relative_humidity"]
Series = dict[str, Mapping[str, Any]]
"""By variable, then by day, as a service gave them. None is missing."""

_TRAILING = timedelta(92)  # both services replace their provisional days within about three months
_REREAD_AFTER = timedelta(7)
_SAMPLE_PERIODS = 3
_CELLS_AT_ONCE = 100  # bounds the memory that daily rows take
_LARGEST_REPLY = 20 * MEGABYTE


@dataclass(frozen=True)
class Ask:
    """One request: a cell's days, both ends included."""

    cell: str
    first: date
    last: date

    @property
    def query(self) -> dict[str, str]:
        return dict(zip(("longitude", "latitude"), self.cell.split(), strict=True))


class ClimateSource(Source):
    url: BaseUrl
    variables: Annotated[tuple[Variable, ...], Field(min_length=1), AfterValidator(lambda v: tuple(sorted(set(v))))] = (
        "mean_relative_humidity",
        "mean_temperature",
        "rainfall",
    )
    start: Year | None = None
    calls_per_minute: Annotated[float, Field(gt=0)]
    timeout: Seconds = 60
    minutes: Minutes = 3

    needs_districts: ClassVar[bool] = True
    earliest: ClassVar[date]
    grid: ClassVar[tuple[float, float]]
    """A cell's width and height in degrees. Districts in one cell share a series."""

    @abstractmethod
    def download(self, session: Session, ask: Ask, timezone: str) -> Series:
        """Raises InputError or SourceDownError."""

    def cost(self, ask: Ask) -> float:
        """How many calls the service counts for a request."""
        return 1

    def fetch(self, request: Request) -> Batch | None:
        from warn.sources.climate.cache import open_cache

        calendar = request.calendar
        series = fingerprint_of(self.type, self.variables, request.timezone)
        reading = fingerprint_of(series, calendar.frequency, calendar.week_start)
        known = request.memory if request.memory.get("reading") == reading else {}
        stored: dict[str, list[str | None]] = known.get("districts", {})
        first, last = self._span(request)
        with open_cache(request.cache and request.cache / f"climate-{series}.sqlite") as cache:
            cells = {location: str(cell) for location, (cell, _) in stored.items()}
            due = _due(cells.values(), cache.held, first, last, request.today)
            if stored and not due and _versions(cells, cache.held) == stored:
                return None
            cells = self._cells(request)
            due = _due(cells.values(), cache.held, first, last, request.today)
            problem = self._fill(cache, due if request.cache else due[:1], request)
            versions = _versions(cells, cache.held)
            changed = {
                location: cell
                for location, cell in cells.items()
                if cell in cache.held and versions[location] != stored.get(location)
            }
            if not changed:
                if problem:
                    raise problem
                return None
            table = _rolled_up(cache, changed, calendar)
        return Batch(
            table,
            memory={"reading": reading, "districts": versions},
            notes=() if request.cache else (f"a sample only: the last {_SAMPLE_PERIODS} periods at one place",),
            problems=(problem,) if problem else (),
        )

    def _span(self, request: Request) -> tuple[date, date]:
        """Finished periods only."""
        calendar = request.calendar
        last = calendar.last_finished(request.today)
        year = self.start or (
            year_of(request.first_period) if request.first_period else year_of(last) - YEARS_OF_HISTORY
        )
        first = min(calendar.label(year), last) if request.cache else calendar.shift(last, 1 - _SAMPLE_PERIODS)
        return max(calendar.first_day(first), self.earliest), calendar.last_day(last)

    def _cells(self, request: Request) -> dict[str, str]:
        centres = request.centres()
        if not centres:
            raise InputError("no district has a place; give the job [boundaries], or latitude and longitude columns")
        return {
            location: " ".join(f"{round(x / step) * step:g}" for x, step in zip(centre, self.grid, strict=True))
            for location, centre in centres.items()
        }

    def _fill(self, cache: "ClimateCache", due: list[Ask], request: Request) -> WarnError | None:
        """Fetch what time and quota allow. Returns why the rest must wait, if any must."""
        waiting = len(due)
        problem: WarnError | None = cache.paused() if due else None
        if due and not problem:
            pace = _Pace(self.calls_per_minute)
            with Session(self.timeout, total=self.minutes * 60, max_bytes=_LARGEST_REPLY) as session:
                try:
                    for ask in due:
                        pace.spend(self.cost(ask), session.time_left)
                        days = _as_days(
                            with_retries(session, partial(self.download, session, ask, request.timezone)), ask
                        )
                        if days.notna().any(axis=None):
                            cache.add(ask.cell, days, ask.first, request.today)
                            waiting -= 1
                        else:
                            problem = SourceDownError(f"no values came for longitude and latitude {ask.cell}")
                except WarnError as error:
                    problem = error
                    if isinstance(error, ServiceBusyError):
                        cache.pause(error)
        if isinstance(problem, SourceDownError):
            return SourceDownError(f"{problem}; {waiting} of {len(due)} places are left for later pulls")
        return problem


def _due(cells: Iterable[str], held: Mapping[str, "Held"], first: date, last: date, today: date) -> list[Ask]:
    """Most useful first: the newest period, then history, then a look for revisions; the longest unread of each."""
    ranked = []
    for cell in set(cells):
        has = held.get(cell)
        if not has or has.first > first:
            ranked.append((1, date.min, cell, first))
        elif has.read_on < today and (has.last < last or has.read_on + _REREAD_AFTER <= today):
            since = max(first, min(has.last, last) - _TRAILING)
            ranked.append((0 if has.last < last else 2, has.read_on, cell, since))
    return [Ask(cell, since, last) for _, _, cell, since in sorted(ranked)]


def _versions(cells: Mapping[str, str], held: Mapping[str, "Held"]) -> dict[str, list[str | None]]:
    return {location: [cell, held[cell].version if cell in held else None] for location, cell in cells.items()}


class _Pace:
    """Keeps within a quota for each minute of the clock, which is how Open-Meteo counts."""

    def __init__(self, calls_per_minute: float) -> None:
        self._allowed = calls_per_minute
        self._minute = self._spent = 0.0

    def spend(self, calls: float, time_left: float) -> None:
        minute, second = divmod(time.time(), 60)
        if minute == self._minute and self._spent + calls > self._allowed:
            if 60 - second >= time_left:
                raise SourceDownError("ran out of time")
            time.sleep(60 - second)
            minute += 1
        self._spent = calls + (self._spent if minute == self._minute else 0)
        self._minute = minute


def _as_days(series: Series, ask: Ask) -> "pd.DataFrame":
    import pandas as pd

    try:
        days = pd.DataFrame(series, dtype=float)
        days.index = pd.to_datetime(days.index, format="ISO8601")
        return days.sort_index().loc[pd.Timestamp(ask.first) : pd.Timestamp(ask.last)]
    except (TypeError, ValueError):
        raise SourceDownError("the reply does not hold a number for each day") from None


def _rolled_up(cache: "ClimateCache", cells: Mapping[str, str], calendar: Calendar) -> "pd.DataFrame":
    import pandas as pd

    from warn.tables.combine.rollup import roll_up

    distinct = sorted(set(cells.values()))
    parts = []
    for start in range(0, len(distinct), _CELLS_AT_ONCE):
        daily = {cell: cache.days(cell) for cell in distinct[start : start + _CELLS_AT_ONCE]}
        parts.append(roll_up(pd.concat(daily, names=["location", "day"]).reset_index(), calendar))
    by_cell = (
        pd.concat(parts).set_index(["location", "time_period"]).dropna(how="all").rename_axis(["cell", "time_period"])
    )
    districts = pd.DataFrame({"location": list(cells), "cell": list(cells.values())})
    return districts.merge(by_cell.reset_index(), on="cell").drop(columns="cell")
