"""The `dhis2` source: analytics values, a year at a time, and the organisation units' boundaries."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field, model_validator

from warn.dhis2 import Dhis2Server, Uid
from warn.districts import District
from warn.errors import InputError, SourceDownError, WarnError
from warn.http import MEGABYTE, Session
from warn.network import Seconds
from warn.periods import Calendar, year_of
from warn.sources.base import Batch, Request, Source
from warn.sources.dhis2_api import Dhis2Reader, Values
from warn.sources.fetching import YEARS_OF_HISTORY, Minutes, Year, digest

if TYPE_CHECKING:
    import pandas as pd

_CASES, _POPULATION = "disease_cases", "population"
_LARGEST_REPLY = 200 * MEGABYTE

DataItem = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9]{10}(\.\w+){0,2}$")]
Variable = Annotated[str, Field(pattern=r"^\w+$")]


@dataclass
class _Progress:
    years: dict[str, Any]
    """For each year that was read: the year in which it was, and a digest of each variable that had values."""
    changed: dict[str, Values] = field(default_factory=dict)
    problems: list[WarnError] = field(default_factory=list)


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
    minutes: Minutes = 5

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
        return f"dhis2 {self.host} {digest(self.columns, self.level, self.parent)}"

    def fetch(self, request: Request) -> Batch | None:
        calendar = request.calendar
        reading = digest(self.identity, self.url, self.absent, self.boundaries, calendar.frequency, calendar.week_start)
        known = request.memory if request.memory.get("reading") == reading else {}
        progress = _Progress(dict(known.get("years", {})))
        boundaries, boundaries_due = None, False
        with Session(self.timeout, total=self.minutes * 60, max_bytes=_LARGEST_REPLY) as session:
            reader = Dhis2Reader(self, session, self.level, self.parent, calendar.week_start)
            self._read_years(reader, calendar, calendar.last_finished(request.today), progress)
            if not progress.changed:
                if progress.problems:
                    raise progress.problems[0]
                if not known:
                    raise InputError(
                        f"DHIS2 has no {calendar.frequency} values for these `columns` and `level`; check them, "
                        "`start`, the job's frequency and week_start, and that the analytics tables have been built"
                    )
                if not known["boundaries_due"]:
                    return None
            try:
                boundaries = reader.boundaries() if self.boundaries else None
            except WarnError as error:
                progress.problems.append(_about("the boundaries were", error))
                boundaries_due = True
        return Batch(
            self._table(progress.changed, list(reader.names)),
            tuple(District(unit, name) for unit, name in reader.names.items()),
            memory={"reading": reading, "years": progress.years, "boundaries_due": boundaries_due},
            boundaries=boundaries,
            problems=tuple(progress.problems),
        )

    def _read_years(self, reader: Dhis2Reader, calendar: Calendar, last: str, progress: _Progress) -> None:
        """The newest first, so that what is kept when time runs out is what the alerts need."""
        this_year = year_of(last)
        for year in range(this_year, (self.start or this_year - YEARS_OF_HISTORY) - 1, -1):
            before = progress.years.get(str(year))
            if before and before["read_in"] - year > self.reread_years:
                continue
            periods = calendar.span(calendar.label(year), min(calendar.label(year, calendar.periods_in(year)), last))
            try:
                found = {
                    name: reader.values(item, [str(year)] if name == _POPULATION else periods)
                    for name, item in self.columns.items()
                }
            except WarnError as error:
                progress.problems.append(
                    error if year == this_year else _about(f"{year} and earlier years were", error)
                )
                return
            stored = before["digests"] if before else {}
            digests = {name: digest(values) for name, values in found.items() if values}
            if lost := stored.keys() - digests.keys():
                progress.problems.append(
                    SourceDownError(f"{min(lost)} for {year} came back empty; the stored values stay")
                )
                continue
            faults = [fault for name, values in found.items() for fault in _blank_faults(name, values, reader.names)]
            if faults:
                more = f" and {len(faults) - 1} more" if faults[1:] else ""
                progress.problems.append(InputError(f"left out {faults[0]}{more}; correct this in DHIS2"))
            # A year with a fault is read, and reported, until it is mended.
            progress.years[str(year)] = {"read_in": year if faults else this_year, "digests": digests}
            if digests != stored:
                for name in digests:
                    progress.changed.setdefault(name, {}).update(found[name])

    def _table(self, changed: dict[str, Values], units: list[str]) -> "pd.DataFrame":
        """Every unit has a row in each reported period, so a value that was corrected away is overwritten too."""
        import pandas as pd

        from warn.tables.vocabulary import is_count

        if not changed:
            return pd.DataFrame({"location": [], "time_period": []}, dtype=str)
        columns = {}
        for name, values in changed.items():
            absent = 0.0 if self.absent == "zero" and is_count(name) else math.nan
            cells = [reported.get(unit, absent) for reported in values.values() for unit in units]
            columns[name] = pd.Series(cells, pd.MultiIndex.from_product([list(values), units]))
        return pd.DataFrame(columns).swaplevel().rename_axis(["location", "time_period"]).reset_index()


def _blank_faults(name: str, values: Values, names: dict[str, str]) -> Iterator[str]:
    """One clerk's slip must not hold back every other district's alert, so only the impossible value is left out."""
    for period, reported in values.items():
        for unit, value in reported.items():
            if not math.isfinite(value) or (name == _CASES and value < 0) or (name == _POPULATION and value <= 0):
                reported[unit] = math.nan
                yield f"{name} of {names[unit]} in {period} ({'not a number' if math.isnan(value) else f'{value:g}'})"


def _about(part: str, error: WarnError) -> WarnError:
    return (InputError if isinstance(error, InputError) else SourceDownError)(f"{part} not fetched: {error}")
