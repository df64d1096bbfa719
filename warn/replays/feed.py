"""Giving a job's stored data to a scratch state, one period after another.

The scratch state never holds anything later, so no step of a cycle can look ahead.
"""

import json
from dataclasses import astuple

import numpy as np
from sqlite_utils import Database

from warn.base.arrays import Ints
from warn.core.batch import EVERY
from warn.core.periods import Calendar, number_of, year_of
from warn.intake.blanks import stored_values
from warn.job.settings import Job
from warn.store.database import transaction
from warn.store.doubts import doubts_to_json
from warn.store.observations import Revision, SourceValues, add_revisions, load_values
from warn.store.sources import copy_empty_source, stored_sources, update_source


class Feed:
    """The values are today's, with every revision that was made later."""

    def __init__(self, real: Database, scratch: Database, job: Job, calendar: Calendar) -> None:
        """Former sources are included, because they may hold the job's history."""
        self._scratch = scratch
        sources = stored_sources(real, job.name, job.calendar).values()
        layers = [load_values(real, source) for source in sources if source.revision]
        self._sources = [_SourceFeed(layer, calendar, job.risk.target) for layer in layers]
        for source in sources:
            copy_empty_source(real, scratch, source)

    def advance(self, period: str, now: float) -> None:
        """Store all that was known when this period ended."""
        with transaction(self._scratch):
            for source in self._sources:
                source.advance(self._scratch, period, now)


class _SourceFeed:
    def __init__(self, layer: SourceValues, calendar: Calendar, target: str) -> None:
        self._source, self._calendar = layer.source, calendar
        self._waiting = list(stored_values(layer))
        self._gives_cases = target in layer.values | layer.so_far
        # Only a source of cases adds districts to a job. Any other only describes them, as with their coordinates.
        self._known_rows: Ints = np.arange(0 if self._gives_cases else len(layer.source.districts))
        """The source's districts that are known so far, in the order of the scratch state."""
        self._pulls = 0

    def advance(self, db: Database, period: str, now: float) -> None:
        is_due = [self._is_known(revision, period) for revision in self._waiting]
        due = [revision for revision, known in zip(self._waiting, is_due, strict=True) if known]
        self._waiting = [revision for revision, known in zip(self._waiting, is_due, strict=True) if not known]
        if due:
            add_revisions(db, self._source, self._renumbered(due), now)
        elif self._pulls or self._gives_cases:
            return  # A source that only describes districts goes on once, even with no values, to give their names.
        self._pulls += 1
        # A doubt that names no period is about today's file, and not about the past.
        doubts = [doubt for doubt in self._source.doubts if doubt.periods and max(doubt.periods) <= period]
        update_source(
            db,
            self._source,
            districts=json.dumps([astuple(self._source.districts[row]) for row in self._known_rows]),
            doubts=doubts_to_json(doubts),
            revision=self._pulls,
            last_period=period,
            read_at=now,
        )

    def _is_known(self, revision: Revision, period: str) -> bool:
        """A year's population is known when the year begins. Any other yearly value is known when it ends."""
        if revision.period == EVERY:
            return True
        if self._calendar.labels(revision.period) or revision.variable == "population":
            return revision.period <= period
        year_has_ended = number_of(period) == self._calendar.periods_in(year_of(period))
        return year_of(revision.period) < year_of(period) + year_has_ended

    def _renumbered(self, revisions: list[Revision]) -> list[Revision]:
        """A district joins the scratch state with its first value."""
        rows = np.concatenate([revision.rows for revision in revisions])
        self._known_rows = np.concatenate([self._known_rows, np.setdiff1d(rows, self._known_rows)])
        places = np.zeros(len(self._source.districts), dtype=np.int64)
        places[self._known_rows] = np.arange(len(self._known_rows))
        return [revision._replace(rows=places[revision.rows]) for revision in revisions]
