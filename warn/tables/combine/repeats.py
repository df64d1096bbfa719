"""Combines or refuses rows that have the same district and period."""

import numpy as np
import pandas as pd

from warn.core.batch import EVERY
from warn.core.variables import kind_of
from warn.errors import InputError
from warn.tables.messages import quote
from warn.tables.settings import TableSettings
from warn.tables.tidy import KEYS, WHOLE_AREA, cell_ids, variables_of

_ROUNDING = 0.001
"""Populations that differ by less than this share, or by one person, are the same population."""


def one_row_each(table: pd.DataFrame, settings: TableSettings, target: str) -> tuple[pd.DataFrame, list[str]]:
    cells = cell_ids(table)
    repeated = pd.Index(cells).duplicated()
    if not repeated.any():
        return table, []
    variables = variables_of(table)
    groups = table[variables].groupby(cells, sort=False)
    combine = "sum" if settings.layout == "line-list" else settings.combine
    differing = groups.min() < groups.max()
    if "population" in differing:
        smallest, largest = groups["population"].min(), groups["population"].max()
        differing["population"] = largest - smallest > np.maximum(1, _ROUNDING * largest)
    if combine is None:
        _refuse_conflicts(table, cells, differing, target)
    values = groups.last() if combine in (None, "last") else groups.mean()
    for name in variables if combine == "sum" else []:
        # A population that is the same on every row is the district's own. If it differs, each row is a part.
        parts = name == "population" and differing[name].any() and settings.layout != "line-list"
        if parts or kind_of(name, (target, settings.variable or target, *settings.summed)).is_added:
            values[name] = groups[name].sum(min_count=1)
        # With rows by sex and age, the population of each sex may be repeated for every age.
        if (
            parts
            and (pairs := pd.DataFrame({"cell": cells, name: table[name].to_numpy()})).duplicated(keep=False).all()
        ):
            values[name] = pairs.drop_duplicates().groupby("cell", sort=False)[name].sum(min_count=1)
    merged = table.loc[~repeated, KEYS].assign(**{name: values[name].to_numpy() for name in variables})
    if settings.layout == "line-list":
        return merged, []
    return merged, [f"{repeated.sum():,} repeated rows were " + (f"combined ({combine})." if combine else "read once.")]


def _refuse_conflicts(table: pd.DataFrame, cells: np.ndarray, differing: pd.DataFrame, target: str) -> None:
    if target in table and (table[target] == 1).all():
        raise InputError('every row counts one case, and rows repeat; if each is a case, set layout = "line-list"')
    for name in differing.columns[differing.any()][:1]:
        rows = table[cells == differing.index[differing[name]][0]].dropna(subset=name).drop_duplicates(name)
        place, period = rows.iloc[0][KEYS]
        if place in (EVERY, WHOLE_AREA) or period == EVERY:
            key = "time_period" if period == EVERY else "location"
            fix = f"map columns.{key}, if a column tells them apart"
        else:
            fix = (
                'delete one, or choose rows with where. Set combine = "sum" only if they are parts of one district, '
                'or combine = "last" if they are revisions'
            )
        where = (
            f"rows {rows.index[0]} and {rows.index[1]}" if rows.index[0] != rows.index[1] else f"row {rows.index[0]}"
        )
        whose = " in ".join(quote(key) for key in (place, period) if key not in (EVERY, WHOLE_AREA)) or "the table"
        values = " and ".join(f"{value:.10g}" for value in rows[name].iloc[:2])
        raise InputError(f"{where}: {whose} has two values for {name}, {values}; {fix}")
