"""When each district's count was first stored, which shows how timely its office is."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sqlite_utils import Database

from warn.base.arrays import Floats
from warn.core.district_index import DistrictIndex
from warn.core.districts import District
from warn.core.panel import Panel
from warn.intake.placing import UNMATCHED
from warn.job.settings import Job
from warn.store.observations import history
from warn.store.sources import stored_sources


class Arrivals(NamedTuple):
    first_pull: float
    """When cases were first stored. Nothing is known about how late the periods before it were."""
    times: Floats
    """Districts × the periods that were asked for. NaN where no final count has been stored."""


def find_arrivals(db: Database, job: Job, panel: Panel, periods: Sequence[str]) -> Arrivals:
    sources = list(stored_sources(db, job.name, job.calendar).values())
    known = DistrictIndex(panel.districts, job.aliases)
    rows = {source.id: np.array([_row_of(known, each) for each in source.districts], dtype=int) for source in sources}
    columns = {period: column for column, period in enumerate(periods)}
    first_pull, times = np.inf, np.full((len(panel.districts), len(periods)), np.nan)
    # A replay stores each count just after its period, which says nothing of when it really came.
    for pull, revision in () if job.is_replay else history(db, sources, panel.target):
        first_pull = min(first_pull, pull.at)
        if revision.period in columns and not revision.so_far:
            placed, column = rows[pull.source][revision.rows[~np.isnan(revision.values)]], columns[revision.period]
            placed = placed[placed != UNMATCHED]
            times[placed, column] = np.fmin(times[placed, column], pull.at)
    return Arrivals(first_pull, times)


def _row_of(known: DistrictIndex, district: District) -> int:
    if district.location in known.by_location:
        return known.by_location[district.location]
    return next((row for row in (known.by_spelling(district), known.by_alias(district)) if row is not None), UNMATCHED)
