"""Holds the cells of a file of any format. For speed, a column is handled through its distinct values."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from warn.base.arrays import Bools

CUT_MARK = "(cut off)"
"""This is added to the text of a cell that may be incomplete."""


@dataclass(frozen=True)
class CellGrid:
    cells: pd.DataFrame
    """Columns are numbered from 0, and rows as a spreadsheet shows them. Cells are text unless `header` is set."""
    header: list[str] | None = None
    """This is set by formats that name their columns, such as Parquet."""
    file: str = ""
    sheet: str = ""
    separator: str = ""
    lengths: "pd.Series[int]" = field(default_factory=lambda: pd.Series(dtype=int))
    """In delimited text, how many cells each row has."""
    ends_in_mid_line: bool = False
    cut: str = ""
    """If the file may be cut short, the sign of that and its fix."""


def grid_of(frame: pd.DataFrame) -> CellGrid:
    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index(drop=any(name in frame for name in frame.index.names))
    cells = frame.set_axis(range(frame.shape[1]), axis=1).set_axis(pd.RangeIndex(1, len(frame) + 1))
    return CellGrid(cells, [cell_text(name) for name in frame.columns])


def cell_text(value: object) -> str:
    """Turn a number or a date into text that will be read back as the same value."""
    if isinstance(value, str):
        return value
    if isinstance(value, float | np.floating | Decimal):
        text = "" if pd.isna(value) else str(value).removesuffix(".0")
        # Without the added zero, 1.234 could be read as 1,234.
        return text + "0" if re.fullmatch(r"-?\d{1,3}\.\d{3}", text) else text
    if isinstance(value, date):
        return value.isoformat()[:10]
    if isinstance(value, pd.Period) and value.freqstr.startswith("Y"):
        return str(value.year)
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def tidy_text(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text.replace("\ufeff", "").replace("\u200b", "")).split())


def labels(column: "pd.Series", tidy: bool = True) -> pd.Categorical:
    """Turn a column into categories of text, where a blank is "". `tidy` also removes extra spaces."""
    if column.dtype == object:
        column = column.map(cell_text, na_action="ignore")
    codes, values = pd.factorize(column)
    texts = [*map(cell_text, values.tolist()), ""]
    return _coded(codes, [tidy_text(text) for text in texts] if tidy else texts)


def relabel(column: pd.Categorical, rename: Callable[[str], str]) -> pd.Categorical:
    return _coded(column.codes, [rename(label) for label in column.categories.tolist()])


def pair(first: pd.Categorical, second: pd.Categorical, join: Callable[[str, str], str]) -> pd.Categorical:
    """Make one label from the two labels of each row."""
    left, right = first.categories.tolist(), second.categories.tolist()
    codes, pairs = pd.factorize(first.codes.astype(np.int64) * len(right) + second.codes)
    return _coded(codes, [join(left[code // len(right)], right[code % len(right)]) for code in pairs.tolist()])


def constant(label: str, count: int) -> pd.Categorical:
    return _coded(np.zeros(count, dtype=np.int8), [label])


def blanked(column: pd.Categorical, rows: Bools) -> pd.Categorical:
    if not rows.any():
        return column
    return _coded(np.where(rows, len(column.categories), column.codes), [*column.categories.tolist(), ""])


def matching(column: pd.Categorical, test: Callable[[str], object]) -> Bools:
    """The rows whose label passes the test."""
    return np.array([bool(test(label)) for label in column.categories.tolist()], dtype=bool).take(column.codes)


def is_blank(column: pd.Categorical) -> Bools:
    return np.asarray(column.categories == "").take(column.codes)


def present(column: pd.Categorical) -> dict[str, int]:
    """The labels in use, with the number of rows of each."""
    counts = np.bincount(column.codes, minlength=len(column.categories)).tolist()
    return {label: count for label, count in zip(column.categories.tolist(), counts, strict=True) if count}


def coded(table: pd.DataFrame, name: str) -> pd.Categorical:
    """A key column of a tidy table, in the form that the functions here take."""
    return pd.Categorical(table[name])


def _coded(codes: NDArray[np.integer], texts: list[str]) -> pd.Categorical:
    merged, categories = pd.factorize(pd.Index(texts, dtype=str))
    return pd.Categorical.from_codes(merged[codes], categories, validate=False)
