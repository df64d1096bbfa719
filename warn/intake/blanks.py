"""Blanks that withdraw stored values, when a pull finds that they no longer belong. Their history stays."""

import json
from collections.abc import Iterator
from datetime import datetime

import numpy as np
from sqlite_utils import Database

from warn.core.batch import DATES_CONFIRMED, Batch
from warn.job.settings import Job
from warn.store.database import transaction
from warn.store.observations import Revision, SourceValues, add_revisions, load_values
from warn.store.sources import StoredSource, identity_of, stored_sources, update_source


def withdraw_misdated(db: Database, job: Job, refused: StoredSource, now: datetime) -> None:
    """Withdraw the values that were stored before anyone checked this source's calendar.

    Earlier forms of the same source are included, or their values would be used in its place.
    """
    others = set(map(identity_of, job.sources)) - {refused.identity}
    for source in stored_sources(db, job.name, job.calendar).values():
        if source.label != refused.label or source.identity in others or source.memory.get(DATES_CONFIRMED):
            continue
        if blanks := [as_blanks(values) for values in stored_values(load_values(db, source))]:
            with transaction(db):
                add_revisions(db, source, blanks, now.timestamp())
                update_source(db, source, revision=source.revision + 1, memory=json.dumps({}), doubts=json.dumps([]))


def blanks_for_replaced(layer: SourceValues, batch: Batch) -> Iterator[Revision]:
    """Give blanks for the stored periods that the batch lacks, in each district whose series it replaces."""
    rows = {district.location: row for row, district in enumerate(layer.source.districts)}
    replaced = [rows[location] for location in batch.replaced if location in rows]
    if not replaced:
        return
    row_of_each = batch.table["location"].map(rows).to_numpy(float)
    given = batch.table.groupby("time_period").indices
    for values in stored_values(layer):
        left_over = np.setdiff1d(np.intersect1d(values.rows, replaced), row_of_each[given.get(values.period, [])])
        if len(left_over):
            yield as_blanks(values._replace(rows=left_over))


def stored_values(layer: SourceValues) -> Iterator[Revision]:
    """All of a source's values, final and so far, one variable and period at a time."""
    for so_far, by_variable in ((False, layer.values), (True, layer.so_far)):
        for variable, by_period in by_variable.items():
            for period, values in by_period.items():
                if len(rows := np.flatnonzero(~np.isnan(values))):
                    yield Revision(variable, period, so_far, rows, values[rows])


def as_blanks(revision: Revision) -> Revision:
    return revision._replace(values=np.full(len(revision.rows), np.nan))
