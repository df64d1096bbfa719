"""Withdrawing the stored values that the operator names. A blank is stored after each one, so its history stays."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np
from sqlite_utils import Database

from warn.base.arrays import Bools
from warn.core.batch import EVERY
from warn.core.district_index import DistrictIndex
from warn.errors import InputError
from warn.intake.blanks import as_blanks, stored_values
from warn.intake.pull import READ_AGAIN, problems_of, pull
from warn.job.settings import Job
from warn.sources.base import Source
from warn.store.database import scratch_state, transaction
from warn.store.observations import Revision, SourceValues, add_revisions, load_values
from warn.store.sources import StoredSource, identity_of, stored_sources, update_source


@dataclass(frozen=True)
class Selection:
    """Which stored values to withdraw. A part that is left empty does not narrow the choice."""

    districts: Sequence[str] = ()
    first: str | None = None
    last: str | None = None
    variable: str | None = None

    def covers(self, variable: str, period: str) -> bool:
        if self.variable not in (None, variable):
            return False
        # A year's population also serves that year's other periods, so a choice of months or weeks leaves it alone.
        ends = [end for end in (self.first, self.last) if end]
        is_same_frequency = all(len(end) == len(period) for end in ends)
        return is_same_frequency and (self.first or period) <= period <= (self.last or period)


@dataclass
class Withdrawal:
    blanks: list[tuple[SourceValues, list[Revision]]] = field(default_factory=list)
    still_given: dict[str, int] = field(default_factory=dict)
    """For each source, how many of the chosen values it still gives. They stay, as the next pull would restore them."""


def plan_withdrawal(db: Database, job: Job, selection: Selection, now: datetime) -> Withdrawal:
    """Former sources are included, or their values would take the place of the withdrawn ones.

    Climate services are left alone, because they would only give the same values again.
    """
    named = {identity_of(source): source for source in job.sources}
    stored = stored_sources(db, job.name, job.calendar)
    sources = [source for key, source in stored.items() if not (key in named and named[key].needs_districts)]
    chosen, withdrawal = _chosen_rows(sources, job, selection.districts), Withdrawal()
    for source in sources:
        layer = load_values(db, source)
        wrong = list(_selected(layer, selection, chosen[source.id]))
        if wrong and source.identity in named:
            selected = sum(len(each.rows) for each in wrong)
            wrong = list(_no_longer_given(wrong, source, _read_afresh(job, named[source.identity], now)))
            if staying := selected - sum(len(each.rows) for each in wrong):
                withdrawal.still_given[source.label] = staying
        if wrong:
            withdrawal.blanks.append((layer, list(map(as_blanks, wrong))))
    return withdrawal


def store_withdrawal(db: Database, withdrawal: Withdrawal, now: datetime) -> None:
    """Each source is read again at the next pull, so that its doubts about these values end."""
    with transaction(db):
        for layer, blanks in withdrawal.blanks:
            source = layer.source
            add_revisions(db, source, blanks, now.timestamp())
            memory = source.memory | {READ_AGAIN: True}
            update_source(db, source, revision=source.revision + 1, memory=json.dumps(memory))


def _chosen_rows(sources: list[StoredSource], job: Job, names: Sequence[str]) -> dict[int, Bools]:
    chosen, found = {}, set()
    for source in sources:
        index = DistrictIndex(source.districts, job.aliases)
        called = {name: {name} if name in index.by_location else index.called(name) for name in names}
        for name, locations in called.items():
            if len(locations) > 1:
                raise InputError(f"{name!r} fits several districts; name one of {', '.join(sorted(locations))}")
            if locations:
                found.add(name)
        wanted = set().union(*called.values()) - {EVERY}
        chosen[source.id] = np.array([not names or d.location in wanted for d in source.districts], dtype=bool)
    if unknown := [name for name in names if name not in found]:
        raise InputError(f"no stored district is called {unknown[0]!r}; see `warn export {job.name} observations`")
    return chosen


def _selected(layer: SourceValues, selection: Selection, districts: Bools) -> Iterator[Revision]:
    for each in stored_values(layer):
        if selection.covers(each.variable, each.period) and (chosen := districts[each.rows]).any():
            yield each._replace(rows=each.rows[chosen], values=each.values[chosen])


def _read_afresh(job: Job, source: Source, now: datetime) -> SourceValues:
    with scratch_state() as db:
        only = job.model_copy(update={"sources": (source,)})
        for problem in problems_of(pull(db, only, now, cache=None, quiet=True)):
            raise InputError(f"{problem.message}. Nothing was withdrawn, as the source may still have these values")
        return load_values(db, stored_sources(db, job.name, job.calendar)[identity_of(source)])


def _no_longer_given(stored: list[Revision], source: StoredSource, fresh: SourceValues) -> Iterator[Revision]:
    index = DistrictIndex(fresh.source.districts)
    found = (index.by_location.get(district.location, index.by_spelling(district)) for district in source.districts)
    places = np.array([-1 if row is None else row for row in found])
    for each in stored:
        gone = np.ones(len(each.rows), dtype=bool)
        for values in (fresh.values, fresh.so_far):
            if (given := values.get(each.variable, {}).get(each.period)) is not None:
                gone &= (places[each.rows] < 0) | (given[places[each.rows]] != each.values)
        if gone.any():
            yield each._replace(rows=each.rows[gone], values=each.values[gone])
