"""Combines or refuses rows that have the same district and period."""

import numpy as np
import pandas as pd

from warn.core.batch import EVERY, PARTS
from warn.core.variables import is_count, kind_of
from warn.errors import InputError
from warn.tables.faults import FEW_ROWS, UNREADABLE, Fault, at_least, readable, with_all_bounds
from warn.tables.messages import AmbiguousError, quote
from warn.tables.settings import TableSettings
from warn.tables.tidy import KEYS, WHOLE_AREA, cell_ids, variables_of

_ROUNDING = 0.001
"""Populations that differ by less than this share, or by one person, are the same population."""
_MOST_CONFLICTS = 0.1


def one_row_each(
    table: pd.DataFrame, settings: TableSettings, target: str, faults: list[Fault] | None = None
) -> tuple[pd.DataFrame, list[str]]:
    """Rows that conflict are refused. If there are only a few and `faults` is given, they are added to it instead."""
    cells = cell_ids(table)
    repeated = pd.Index(cells).duplicated()
    if not repeated.any():
        return table, []
    variables = variables_of(table)
    groups = table[variables].groupby(cells, sort=False)
    combine = "sum" if settings.layout == "line-list" else settings.combine
    known = readable(table)
    smallest, largest = (known[variables_of(known)].groupby(cells, sort=False).agg(how) for how in ("min", "max"))
    differing = smallest < largest
    if "population" in differing:
        differing["population"] = (largest - smallest > np.maximum(1, _ROUNDING * largest))["population"]
    if combine is None and target in table and (table[target] == 1).all():
        raise InputError('every row counts one case, and rows repeat; if each is a case, set layout = "line-list"')
    values = groups.last() if combine in (None, "last") else groups.mean()
    for name in variables if combine == "sum" else []:
        # A population that is the same on every row is the district's own. If it differs, each row is a part.
        parts = name == "population" and differing[name].any() and settings.layout != "line-list"
        if parts or kind_of(name, (target, settings.variable or target, *settings.summed)).is_added:
            values[name] = groups[name].sum(min_count=1)
        # With rows by sex and age, the population of each sex may be repeated for every age.
        if parts:
            pairs = pd.DataFrame({"cell": cells, name: table[name].to_numpy()})
            if (pairs.duplicated(keep=False) | np.isinf(values[name].reindex(cells).to_numpy())).all():
                values[name] = pairs.drop_duplicates().groupby("cell", sort=False)[name].sum(min_count=1)
    merged = table.loc[~repeated, KEYS].assign(**{name: values[name].to_numpy() for name in variables})
    if combine is None and (conflicts := int(differing.any(axis=1).sum())):
        fault = _conflict(known, cells, differing)
        if faults is None or conflicts > min(FEW_ROWS, _MOST_CONFLICTS * len(merged)):
            raise fault.error
        faults.append(fault)
        # Either row may be the right one, so a count keeps the larger as its bound and no alert is hidden.
        merged = with_all_bounds(merged)
        for name in differing.columns:
            merged.loc[differing[name].to_numpy(), name] = UNREADABLE
            if at_least(name) in merged:
                merged[at_least(name)] = np.fmax(merged[at_least(name)], largest[name].to_numpy())
    if settings.layout == "line-list":
        return merged, []
    return merged, [f"{repeated.sum():,} repeated rows were " + (f"combined ({combine})." if combine else "read once.")]


def with_number_of_parts(sums: pd.DataFrame, rows: pd.DataFrame, target: str) -> pd.DataFrame:
    """Note how many of the rows gave each sum of the target, so that a sum with missing parts can be noticed later."""
    if target not in rows or not is_count(target):
        return sums
    parts = rows[target].groupby(cell_ids(rows), sort=False).count().to_numpy(float)
    return sums.assign(**{PARTS: np.where(np.isfinite(sums[target]), parts, np.nan)})


def _conflict(table: pd.DataFrame, cells: np.ndarray, differing: pd.DataFrame) -> Fault:
    name = differing.columns[differing.any()][0]
    rows = table[cells == differing.index[differing[name]][0]].dropna(subset=name).drop_duplicates(name)
    place, period = rows.iloc[0][KEYS]
    if place in (EVERY, WHOLE_AREA) or period == EVERY:
        fix = f"map columns.{'time_period' if period == EVERY else 'location'}, if a column tells them apart"
    else:
        fix = (
            'delete one, or choose rows with where. Set combine = "sum" only if they are parts of one district, '
            'or combine = "last" if they are revisions'
        )
    where = f"rows {rows.index[0]} and {rows.index[1]}" if rows.index[0] != rows.index[1] else f"row {rows.index[0]}"
    whose = " in ".join(quote(key) for key in (place, period) if key not in (EVERY, WHOLE_AREA)) or "the table"
    values = " and ".join(f"{value:.10g}" for value in rows[name].iloc[:2])
    error = AmbiguousError(f"{where}: {whose} has two values for {name}, {values}; {fix}", question="", choices={})
    return Fault("two values", error).about(table[np.isin(cells, differing.index[differing.any(axis=1)])])
