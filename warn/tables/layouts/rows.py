"""Reads the district of each row, and finds the rows that hold no data."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from warn.base.arrays import Bools, Ints
from warn.base.text import some
from warn.core.districts import fold
from warn.tables.cells.grid import CUT_MARK, blanked, is_blank, labels, matching, present, relabel, tidy_text
from warn.tables.cells.numbers import looks_numeric
from warn.tables.cells.vocabulary import is_total, may_be_place_or_total
from warn.tables.faults import Fault, note_lost_rows
from warn.tables.layouts.table import Table
from warn.tables.messages import AmbiguousError, quote
from warn.tables.settings import TableSettings

_NO_DISTRICT = "it has values but no district; name the district, or delete the row"
_INDENT = re.compile(r"^(?:[\s.\-–—_>·•*…]+\s|\.{3,})")
_MANY_PARTS = 10
_SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]|#N/A|#{3,}")


def key_text(table: Table, position: int) -> pd.Categorical:
    """A key column. It is filled down if it names each group of rows only once, as merged cells do."""
    return _filled(table.text(position))


def _filled(cells: pd.Categorical) -> pd.Categorical:
    rows = _naming_rows(cells)
    return cells if rows is None else cells[rows]


def fill_down(table: Table, positions: Iterable[int]) -> Table:
    cells = table.cells.copy(deep=False)
    for position in positions:
        if (rows := _naming_rows(table.text(position))) is not None:
            cells[position] = cells[position].array[rows]
    return replace(table, cells=cells)


def _naming_rows(cells: pd.Categorical) -> Ints | None:
    """For each row, the row that names its group. None if the column is not written that way."""
    blank = is_blank(cells)
    named = cells.codes[~blank]
    if 2 * blank.sum() < len(blank) or not len(named) or (np.diff(named) == 0).any():
        return None
    return np.maximum.accumulate(np.where(blank, 0, np.arange(len(blank))))


def read_places(table: Table, position: int, counts: list[int], fill: bool) -> tuple[pd.Categorical, Bools]:
    """Return each row's district, and which rows are subtotals above an indented group.

    `counts` are the columns whose sums can prove that.
    """
    raw = labels(table.cells[position], tidy=False)
    places = relabel(raw, lambda cell: _without_guard(tidy_text(cell)))
    places = _filled(places) if fill else places
    indents = [len(match[0]) if (match := _INDENT.match(cell)) and cell.strip() else 0 for cell in raw.categories]
    depth = np.array(indents)[raw.codes]
    heads = np.isin(raw.codes, raw.codes[:-1][depth[1:] > depth[:-1]])
    parts = (depth > 0) & ~heads
    if heads.any() and parts.sum() > 1:
        whole = _rough_sum(table, parts, counts) * len(np.unique(depth[heads]))
        # If most of the table is indented, the sums need not agree. One corrected cell must not make subtotals
        # districts.
        evident = len(np.unique(raw.codes[parts])) >= _MANY_PARTS and parts.mean() > 0.6 and len(set(indents)) <= 3
        if evident or (whole and whole == _rough_sum(table, heads, counts)):
            return relabel(places, lambda place: _INDENT.sub("", place)), heads
    return places, np.zeros(len(depth), dtype=bool)


def _rough_sum(table: Table, rows: Bools, positions: list[int]) -> int:
    cells = present(labels(pd.Series(table.cells.loc[rows, positions].to_numpy().ravel())))
    return sum(int(re.sub(r"[.,]0$|[^0-9]", "", cell)[:18] or 0) * count for cell, count in cells.items())


def _without_guard(cell: str) -> str:
    """Remove what programs add to a code: the ' or ="" that keeps its zeros, or the .0 of a float."""
    code = re.fullmatch(r"""'(\d+)|="(\d+)"|(\d{2,})\.0""", cell)
    return next(filter(None, code.groups())) if code else cell


def names_total(place: str, settings: TableSettings) -> bool:
    """Whether the name alone shows that a place is a total."""
    return is_total(place) and not may_be_place_or_total(place) and not settings.keeps(place)


def total_rows(*keys: pd.Categorical) -> Bools:
    return np.asarray(np.any([matching(key, is_total) for key in keys], axis=0))


def after_last(rows: Bools) -> Bools:
    return ~np.logical_or.accumulate(rows[::-1])[::-1]


def has_numbers(table: Table, rows: Bools, positions: list[int]) -> Bools:
    """Which of these rows have a number in any of these columns."""
    found = np.zeros(len(rows), dtype=bool)
    if rows.any():
        cells = table.cells.loc[rows, positions].to_numpy().ravel()
        found[rows] = matching(labels(pd.Series(cells)), looks_numeric).reshape(rows.sum(), -1).any(axis=1)
    return found


def repeats_header(table: Table, cells: pd.Categorical, position: int) -> Bools:
    return matching(cells, lambda cell: cell and fold(cell) == table.folded[position])


def _is_spoiled(cell: str) -> bool:
    """Whether a cell holds a spreadsheet's error, or is cut off, and so cannot be the name of a place."""
    return cell.endswith(CUT_MARK) or bool(_SPREADSHEET_ERROR.fullmatch(cell))


def fault_in(table: Table, rows: Bools, problem: str, written: pd.Categorical | None = None) -> Fault:
    cell = "" if written is None else quote(written[int(rows.argmax())]) + " "
    return Fault.in_rows(re.split("[;,]", problem)[0].removeprefix("it "), table.cells.index[rows], cell + problem)


def refuse(table: Table, rows: Bools, problem: str, written: pd.Categorical | None = None) -> None:
    """Raise an error for these rows, if there are any."""
    if rows.any():
        raise fault_in(table, rows, problem, written).error


def lose(table: Table, rows: Bools, problem: str, written: pd.Categorical | None = None) -> Bools:
    """Note that these rows cannot be placed, and return them. If there are many, the table is refused."""
    if rows.any():
        note_lost_rows(table.faults, fault_in(table, rows, problem, written), rows)
    return rows


def lose_overlong(table: Table) -> Bools:
    fix = f"put quotes around any that hold {quote(table.grid.separator)}"
    return lose(table, table.overlong_rows(), f"it has more cells than the header; {fix}")


def lose_unnamed(table: Table, places: pd.Categorical, mapped: int | None, moved: Bools) -> pd.Categorical:
    """Note the rows whose district cannot be read, and blank it. It is also blanked in rows whose cells `moved`.

    `mapped` is the column of districts, if the job names it. Only then can `where` leave such rows out.
    """
    if (unnamed := is_blank(places) & ~moved).any():
        fault = fault_in(table, unnamed, _NO_DISTRICT)
        if mapped is not None:
            fault = replace(fault, error=_with_offer_to_leave_out(fault, table.name_of(mapped)))
        note_lost_rows(table.faults, fault, unnamed)
    return blanked(places, moved | lose_spoiled(table, places, moved))


def _with_offer_to_leave_out(fault: Fault, heading: str) -> AmbiguousError:
    return AmbiguousError(
        f"{fault.error}. If all {len(fault.rows):,} such rows are totals or cases of unknown place, "
        f'set where = {{ "{heading}" = {{ not = [""] }} }}',
        f"{len(fault.rows):,} rows have nothing under {heading}. Are they totals, or cases of unknown place?",
        {"Yes, leave them out": {f"where.{heading}": {"not": [""]}}},
    )


def lose_spoiled(table: Table, names: pd.Categorical, moved: Bools) -> Bools:
    return lose(table, matching(names, _is_spoiled) & ~moved, "is not the name of a place; correct it", names)


def left_out(table: Table, rows: Bools, what: str, places: pd.Categorical | None = None) -> list[str]:
    if not rows.any():
        return []
    names = "" if places is None else some(filter(None, present(places[rows])))
    return [f"Left out {what}{f' ({names})' if names else ''}: row {some(table.cells.index[rows])}."]
