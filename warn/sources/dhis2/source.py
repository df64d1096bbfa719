"""The `dhis2` source: analytics values, a year at a time, and the organisation units' parents and boundaries."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar

from pydantic import Field, model_validator

from warn.base.fingerprints import fingerprint_of
from warn.base.text import some
from warn.core.batch import DATES_CONFIRMED, Batch, Request
from warn.core.districts import District
from warn.core.doubts import Doubt
from warn.core.periods import Calendar, year_of
from warn.errors import InputError, MisdatedError, SourceDownError, WarnError
from warn.net.dhis2_calendar import require_gregorian
from warn.net.http import MEGABYTE, Session
from warn.net.retries import with_retries
from warn.net.settings import Dhis2Server, Minutes, Seconds, Uid
from warn.sources.base import YEARS_OF_HISTORY, Source, Year
from warn.sources.dhis2.api import Dhis2Reader, Values

if TYPE_CHECKING:
    import pandas as pd

_POPULATION = "population"
_LARGEST_REPLY = 200 * MEGABYTE

DataItem = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9]{10}(\.\w+){0,2}$")]
Variable = Annotated[str, Field(pattern=r"^\w+$")]


Detail = TypeVar("Detail")


@dataclass
class _Progress:
    """What one pull has read so far."""

    request: Request
    years: dict[str, Any]
    """For each year of data: the year in which it was last read, and a fingerprint of each variable's values."""
    values: dict[str, Values] = field(default_factory=dict)
    changed: bool = False
    problems: list[WarnError] = field(default_factory=list)
    failed: set[str] = field(default_factory=set)
    """The details of the units that could not be fetched. The next pull asks for them again."""
    impossible: dict[str, dict[tuple[str, str], float]] = field(default_factory=dict)
    """For each variable, the values that were left out, by unit and period."""

    def add_year(self, year: int, this_year: int, found: dict[str, Values]) -> None:
        stored = self.years.get(str(year), {}).get("digests", {})
        fingerprints = {name: fingerprint_of(values) for name, values in found.items() if values}
        problems: list[WarnError] = [
            SourceDownError(f"{name} for {year} came back empty") for name in stored if name not in fingerprints
        ]
        removed = {
            name: cells for name, values in found.items() if (cells := _remove_impossible(name, values, self.request))
        }
        for name, cells in removed.items():
            self.impossible.setdefault(name, {}).update(cells)
        # A year with a fault is read again at every pull, until the fault is fixed.
        read_in = year if problems or removed else this_year
        self.years[str(year)] = {"read_in": read_in, "digests": stored | fingerprints}
        self.problems += problems
        self.changed |= (stored | fingerprints) != stored
        for name in fingerprints:
            self.values.setdefault(name, {}).update(found[name])

    def try_to_fetch(self, detail: str, fetch: Callable[[], Detail]) -> Detail | None:
        """A failure is noted and not raised, so that the values that were read are still stored."""
        try:
            return fetch()
        except WarnError as error:
            self.problems.append(_not_fetched(f"the {detail} were", error))
            self.failed.add(detail)
            return None


class Dhis2Source(Source, Dhis2Server):
    type: Literal["dhis2"] = "dhis2"
    columns: Annotated[dict[Variable, DataItem], Field(min_length=1)]
    level: Annotated[int, Field(ge=1, le=20)]
    parent: Uid | None = None
    absent: Literal["zero", "missing"]
    start: Year | None = None
    reread_years: Annotated[int, Field(ge=1, le=100)] = 1
    boundaries: bool = True
    timeout: Seconds = 120
    minutes: Minutes = 15

    @model_validator(mode="before")
    @classmethod
    def _explain_absent(cls, table: Any) -> Any:
        if isinstance(table, dict) and "absent" not in table:
            raise ValueError(
                "DHIS2 gives no row both for zero cases and for no report, so say which an absent row is: "
                'absent = "zero" or absent = "missing"'
            )
        return table

    @property
    def label(self) -> str:
        return f"DHIS2 at {self.host}"

    @property
    def identity(self) -> str:
        return f"dhis2 {self.host} {fingerprint_of(self.columns, self.level, self.parent)}"

    def fetch(self, request: Request) -> Batch | None:
        calendar = request.calendar
        of_job = (calendar.frequency, calendar.week_start, *request.overruled_names)
        fingerprint = fingerprint_of(self.identity, self.url, self.absent, self.boundaries, *of_job)
        # What earlier pulls remembered holds only while the settings stay the same.
        known = request.memory if request.memory.get("reading") == fingerprint else {}
        progress = _Progress(request, dict(known.get("years", {})))
        with Session(self.timeout, total=self.minutes * 60, max_bytes=_LARGEST_REPLY) as session:
            self._require_gregorian(session)
            reader = Dhis2Reader(self, session, self.level, self.parent, calendar.week_start)
            self._read_years(reader, calendar, calendar.last_finished(request.today), progress)
            details_due = known.get("boundaries_due") or known.get("parents_due") or not known.get(DATES_CONFIRMED)
            if not (progress.changed or (details_due and progress.values)):
                if progress.problems:
                    raise progress.problems[0]
                if known:
                    return None
                raise InputError(
                    f"DHIS2 has no {calendar.frequency} values for these `columns` and `level`; check them, "
                    "`start`, the job's frequency and week_start, and that the analytics tables have been built"
                )
            parents = progress.try_to_fetch("parents", reader.parents) if self.level > 1 else None
            boundaries = progress.try_to_fetch("boundaries", reader.boundaries) if self.boundaries else None
        districts = []
        for unit, name in reader.names.items():
            parent, parent_name = (parents or {}).get(unit, (None, None))
            districts.append(District(unit, name, parent=parent, parent_name=parent_name))
        return Batch(
            self._table(progress.values, list(reader.names), request),
            tuple(districts),
            absent_is_zero=self.absent == "zero",
            memory={
                "reading": fingerprint,
                "years": progress.years,
                DATES_CONFIRMED: True,
                "parents_due": "parents" in progress.failed,
                "boundaries_due": "boundaries" in progress.failed,
            },
            boundaries=boundaries,
            problems=tuple(progress.problems),
            doubts=tuple(_doubt(name, cells, reader.names) for name, cells in progress.impossible.items()),
            unreadable={name: dict.fromkeys(cells, 0.0) for name, cells in progress.impossible.items()},
        )

    def _require_gregorian(self, session: Session) -> None:
        """This small request also finds a server that is down, before any large query waits for it."""
        try:
            with_retries(session, lambda: require_gregorian(self, session, next(iter(self.columns.values()))))
        except MisdatedError as error:
            raise MisdatedError(
                f"{error}. Its values are not used. Export the cases with Gregorian dates, by day or as a line list, "
                'and read them with a `file` or `url` source. A Thai export needs only era = "buddhist"'
            ) from None

    def _read_years(self, reader: Dhis2Reader, calendar: Calendar, last: str, progress: _Progress) -> None:
        """Read the newest year first. If time runs out, the years that the alerts need are then already read."""
        this_year = year_of(last)
        for year in range(this_year, (self.start or this_year - YEARS_OF_HISTORY) - 1, -1):
            before = progress.years.get(str(year))
            if before and before["read_in"] - year > self.reread_years:  # It was read after its reports had settled.
                continue
            periods = calendar.span(calendar.label(year), min(calendar.label(year, calendar.periods_in(year)), last))
            try:
                found = {
                    name: reader.values(item, [str(year)] if name == _POPULATION else periods)
                    for name, item in self.columns.items()
                }
            except WarnError as error:
                if reader.session.time_left <= 0:
                    error = SourceDownError(f"{error}; if the server is only slow, raise `minutes`")
                progress.problems.append(
                    error if year == this_year else _not_fetched(f"{year} and earlier years were", error)
                )
                return
            progress.add_year(year, this_year, found)

    def _table(self, found: dict[str, Values], units: list[str], request: Request) -> "pd.DataFrame":
        """Give every unit a cell in each reported period, so that a value deleted in DHIS2 is removed here too."""
        import pandas as pd

        target, columns, implied = request.target, {}, []
        for name, values in found.items():
            zero = self.absent == "zero" and (name == target or request.is_count(name))
            cells = [given.get(unit, 0 if zero else math.nan) for unit in units for given in values.values()]
            columns[name] = pd.Series(cells, pd.MultiIndex.from_product([units, list(values)]), float)
            if zero and name == target:
                implied = [(unit, period) for period, given in values.items() for unit in units if unit not in given]
        table = pd.DataFrame(columns).rename_axis(["location", "time_period"])
        # Rows that only stand for a zero are left out, and the store fills them in. It can then tell the difference
        # between a few corrections and a reply that lost many rows. Each unit keeps at least one row.
        only_zero = table.drop(columns=target, errors="ignore").isna().all(axis="columns") & table.index.isin(implied)
        return table[~only_zero | only_zero.groupby("location").transform("all")].reset_index()


def _remove_impossible(name: str, values: Values, request: Request) -> dict[tuple[str, str], float]:
    """Replace each impossible value with NaN, and return those. One typing error must not stop the other alerts."""
    removed, is_count = {}, request.is_count(name)
    for period, reported in values.items():
        for unit, value in reported.items():
            if not math.isfinite(value) or (is_count and value < 0) or (name == _POPULATION and value <= 0):
                removed[unit, period], reported[unit] = value, math.nan
    return removed


def _doubt(name: str, cells: dict[tuple[str, str], float], names: dict[str, str]) -> Doubt:
    described = (
        f"{names[unit]} in {period} ({'not a number' if math.isnan(value) else f'{value:g}'})"
        for (unit, period), value in cells.items()
    )
    units, periods = (tuple(sorted(set(keys))) for keys in zip(*cells, strict=True))
    return Doubt(f"{name} impossible", f"left out {name} of {some(described)}; correct this in DHIS2", units, periods)


def _not_fetched(part: str, error: WarnError) -> WarnError:
    return (InputError if isinstance(error, InputError) else SourceDownError)(f"{part} not fetched: {error}")
