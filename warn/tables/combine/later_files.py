"""Lets a later file revise the values of earlier files."""

import numpy as np
import pandas as pd

from warn.errors import InputError
from warn.tables.cells.grid import coded, matching, present
from warn.tables.settings import TableSettings
from warn.tables.tidy import cell_ids, stack, variables_of, with_values


def latest_values(
    tables: list[pd.DataFrame], names: list[str], settings: TableSettings
) -> tuple[pd.DataFrame, list[str]]:
    """Take each value from the last table that has it. A blank does not replace an earlier value."""
    if len(tables) == 1:
        return tables[0], []
    rows = stack(tables)
    origin = np.repeat(np.arange(len(tables)), [len(table) for table in tables])
    cells = cell_ids(rows)
    adding = settings.layout == "line-list" and settings.combine == "sum"
    if settings.absent_is_zero and not adding:
        current = _not_replaced(rows, cells, origin, names, settings)
        rows, cells = rows[current], cells[current]
    groups = rows[variables_of(rows)].groupby(cells, sort=False)
    merged = with_values(rows, cells, groups.sum(min_count=1) if adding else groups.last())
    revised = 0 if adding else int((groups.min() < groups.max()).to_numpy().sum())
    return merged, [f"Later files revise {revised:,} values."] if revised else []


def _not_replaced(
    rows: pd.DataFrame, cells: np.ndarray, origin: np.ndarray, names: list[str], settings: TableSettings
) -> np.ndarray:
    """Find the rows that no later export replaces, in a source where an absent row means no case.

    A file that repeats most of the earlier rows in its span is a new export of that span, so the rows it lacks are
    gone.
    """
    times = coded(rows, "time_period")
    current = np.ones(len(rows), dtype=bool)
    for index in range(1, len(names)):
        own = origin == index
        labels = present(times[own])
        first, last = min(labels), max(labels)
        earlier = current & (origin < index) & matching(times, lambda label: first <= label <= last)  # noqa: B023
        repeated = np.isin(cells[earlier], cells[own])
        if 2 * repeated.sum() > len(repeated):
            current &= ~earlier
        elif repeated.any() and settings.layout == "line-list":
            raise InputError(
                f"{names[index]} has a few of the districts and days of an earlier file, so it may add cases or "
                'replace them; export the whole period again, or set combine = "sum" if each file has only new cases'
            )
    return current
