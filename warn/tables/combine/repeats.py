"""Combines or refuses rows that have the same district and period."""

import numpy as np
import pandas as pd

from warn.base.arrays import Floats, Ints
from warn.core.batch import EVERY, PARTS
from warn.core.variables import is_count, kind_of
from warn.errors import InputError
from warn.tables.faults import FEW_ROWS, Fault, at_least, made_unreadable, readable
from warn.tables.messages import AmbiguousError, quote
from warn.tables.settings import TableSettings
from warn.tables.tidy import KEYS, WHOLE_AREA, cell_ids, variables_of, with_values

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
    if settings.layout == "line-list":
        return with_values(table, cells, table[variables_of(table)].groupby(cells, sort=False).sum(min_count=1)), []
    if settings.combine is None:
        merged = _agreed(table, cells, target, faults)
        return merged, [f"{repeated.sum():,} repeated rows were read once."]
    groups = table[variables_of(table)].groupby(cells, sort=False)
    values = groups.last() if settings.combine == "last" else groups.mean()
    for name in values.columns if settings.combine == "sum" else ():
        if kind_of(name, (target, settings.variable or target, *settings.summed)).is_added:
            values[name] = groups[name].sum(min_count=1)
        # A population that is the same on every row is the district's own. If it differs, each row is a part.
        elif name == "population" and _differs(table[[name]], cells)[name].any():
            values[name] = _sum_of_populations(table[name].to_numpy(), cells)
    return with_values(table, cells, values), [f"{repeated.sum():,} repeated rows were combined ({settings.combine})."]


def with_number_of_parts(sums: pd.DataFrame, rows: pd.DataFrame, target: str) -> pd.DataFrame:
    """Note how many of the rows gave each sum of the target, so that a sum with missing parts can be noticed later."""
    if target not in rows or not is_count(target):
        return sums
    parts = rows[target].groupby(cell_ids(rows), sort=False).count().to_numpy(float)
    return sums.assign(**{PARTS: np.where(np.isfinite(sums[target]), parts, np.nan)})


def _differs(values: pd.DataFrame, cells: Ints) -> pd.DataFrame:
    """For each district and period, whether its rows give each variable more than one readable value."""
    groups = readable(values).groupby(cells, sort=False)
    smallest, largest = groups.min(), groups.max()
    differs = smallest < largest
    if "population" in differs:
        differs["population"] = (largest - smallest > np.maximum(1, _ROUNDING * largest))["population"]
    return differs


def _sum_of_populations(people: Floats, cells: Ints) -> "pd.Series[float]":
    rows = pd.DataFrame({"cell": cells, "people": people})
    # With rows by sex and age, the population of each sex may be repeated for every age.
    if (rows.duplicated(keep=False) | np.isin(cells, cells[np.isinf(people)])).all():
        rows = rows.drop_duplicates()
    return rows.groupby("cell", sort=False)["people"].sum(min_count=1)


def _agreed(table: pd.DataFrame, cells: Ints, target: str, faults: list[Fault] | None) -> pd.DataFrame:
    """Read rows once that should be the same, because the job does not say how to combine them."""
    if target in table and (table[target] == 1).all():
        raise InputError('every row counts one case, and rows repeat; if each is a case, set layout = "line-list"')
    values = table[variables_of(table)]
    merged, differing = with_values(table, cells, values.groupby(cells, sort=False).last()), _differs(values, cells)
    if not (conflicts := int(differing.any(axis=1).sum())):
        return merged
    fault = _conflict(readable(table), cells, differing)
    if faults is None or conflicts > min(FEW_ROWS, _MOST_CONFLICTS * len(merged)):
        raise fault.error
    faults.append(fault)
    # Either row may be the right one, so a count keeps the larger as its bound and no alert is hidden.
    for name, largest in readable(values).groupby(cells, sort=False).max().items():
        merged = made_unreadable(merged, str(name), differing[name].to_numpy())
        if (bound := at_least(str(name))) in merged:
            merged[bound] = np.fmax(merged[bound], largest.to_numpy())
    return merged


def _conflict(table: pd.DataFrame, cells: Ints, differing: pd.DataFrame) -> Fault:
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
