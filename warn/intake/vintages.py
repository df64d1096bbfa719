"""How the newest periods stood after each pull. Models learn from this how late reports are."""

from collections.abc import Iterable, Mapping
from itertools import groupby

import numpy as np

from warn.base.arrays import Floats, Ints
from warn.core.panel import VINTAGE_DEPTH, Panel, Vintage, origin_column
from warn.store.observations import Pull, Revision

_VINTAGES_KEPT = 120


def replay_vintages(
    panel: Panel, revisions: Iterable[tuple[Pull, Revision]], rows: Mapping[int, Ints]
) -> tuple[Vintage, ...]:
    """Replay the pulls, noting how the newest periods stood after each."""
    columns = {period: column for column, period in enumerate(panel.periods)}
    known = np.full(panel.values.shape, np.nan, order="F")
    vintages = []
    finished = ((pull, found) for pull, found in revisions if not found.partial and found.period in columns)
    for pull, group in groupby(finished, key=lambda pair: pair[0]):
        for _, revision in group:
            placed = rows[pull.source][revision.rows]
            known[placed[placed >= 0], columns[revision.period]] = revision.values[placed >= 0]
        vintages.append(_vintage(known))
    vintages[-1:] = [_vintage(panel.values)]
    return tuple(vintage for vintage in vintages[-_VINTAGES_KEPT:] if vintage)


def _vintage(values: Floats) -> Vintage | None:
    newest = origin_column(values)
    if newest is None:
        return None
    columns = newest - np.arange(VINTAGE_DEPTH)
    return Vintage(newest, np.where(columns >= 0, values[:, columns.clip(0)], np.nan))
