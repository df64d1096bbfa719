"""A tidy table is what one file says, before it is joined with others and rolled up to the job's periods."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from warn.base.arrays import Bools, Floats
from warn.core.districts import District
from warn.tables.cells.dates import TimeUnit, unit_of
from warn.tables.cells.grid import coded, is_blank, matching, present
from warn.tables.faults import Fault, with_bounds

KEYS = ["location", "time_period"]
WHOLE_AREA = "Whole area"
"""This is the district of cases whose table names no place."""
FEWEST_CASES, FEWEST_PERIODS = 50, 3
"""With fewer cases or periods than these, one series may be the sum of others by chance."""
_NEAR, _MOST_PERIODS = 0.1, 0.8


@dataclass(frozen=True)
class TidyTable:
    table: pd.DataFrame
    """It has the keys as categories, then a float column for each variable. Its index is the row in the file."""
    notes: list[str] = field(default_factory=list)
    districts: dict[str, District] = field(default_factory=dict)
    name: str = ""
    saved_on: date | None = None
    faults: list[Fault] = field(default_factory=list)
    lost: frozenset[tuple[str, str]] = frozenset()
    """The district and period, either of which may be EVERY, of rows that were left out for a fault."""
    totals: list[str] = field(default_factory=list)
    """The places that were left out because they are sums of others."""

    @property
    def unit(self) -> TimeUnit:
        return unit_of(self.table["time_period"].iloc[0])


def periods_in(table: pd.DataFrame) -> list[str]:
    return list(present(coded(table, "time_period")))


def places_in(table: pd.DataFrame) -> list[str]:
    return list(present(coded(table, "location")))


def in_periods(table: pd.DataFrame, test: Callable[[str], object]) -> Bools:
    """The rows whose period is known, and passes the test."""
    return matching(coded(table, "time_period"), lambda label: label and test(label))


def variables_of(table: pd.DataFrame) -> list[str]:
    return [name for name in table.columns if name not in KEYS]


def cell_ids(table: pd.DataFrame) -> NDArray[np.int64]:
    """A number for each pair of district and period."""
    places, times = table["location"].cat, table["time_period"].cat
    return places.codes.to_numpy(np.int64) * len(times.categories) + times.codes.to_numpy(np.int64)


def lacks_key(table: pd.DataFrame) -> Bools:
    """The rows whose district or period could not be read. A layout gives them an empty key."""
    return is_blank(coded(table, "location")) | is_blank(coded(table, "time_period"))


def comparable(table: pd.DataFrame, variable: str) -> Floats:
    """The values in which to look for totals. A period with a fault is all zero, because its sums cannot agree."""
    values, times = table[variable].to_numpy(), table["time_period"].cat.codes.to_numpy()
    faulty = np.isinf(values) | lacks_key(table)
    return np.where(np.isnan(values) | (faulty.any() and np.isin(times, times[faulty])), 0, values)


def with_values(rows: pd.DataFrame, cells: NDArray[np.int64], values: pd.DataFrame) -> pd.DataFrame:
    """One row for each district and period. `values` has a row for each of the `cells`, in order of first use."""
    return rows.loc[~pd.Index(cells).duplicated(), KEYS].assign(
        **{name: values[name].to_numpy() for name in values.columns}
    )


def nearly_equal(whole: ArrayLike, parts: ArrayLike) -> bool:
    """Whether two series are within a tenth of each other, both overall and in most of their periods with cases."""
    first, second = np.asarray(whole), np.asarray(parts)
    larger = np.maximum(first, second)
    close = np.abs(first - second) <= _NEAR * larger
    overall = abs(first.sum() - second.sum()) <= _NEAR * larger.sum()
    return bool(overall and close[larger > 0].sum() >= _MOST_PERIODS * np.count_nonzero(larger))


def stack(tables: list[pd.DataFrame]) -> pd.DataFrame:
    if len(tables) == 1:
        return tables[0]
    stacked = pd.concat([table.drop(columns=KEYS) for table in tables])
    keys = {key: pd.api.types.union_categoricals([table[key] for table in tables]) for key in KEYS}
    return with_bounds(stacked.assign(**keys)[[*KEYS, *stacked.columns]])
