"""Finds the header of a grid, below its titles."""

from collections.abc import Collection
from functools import cache
from itertools import pairwise

import pandas as pd

from warn.core.districts import fold
from warn.tables.cells.dates import names_period, spell
from warn.tables.cells.grid import CellGrid, tidy_text
from warn.tables.cells.numbers import looks_numeric
from warn.tables.cells.vocabulary import MONTH, WEEK, YEAR, cached_fold, words_in
from warn.tables.layouts.table import NoTableError, Table
from warn.tables.limits import HEADER_ROWS
from warn.tables.settings import TableSettings

_USUAL_NAMES = ("location", "timeperiod", "diseasecases", "population", *YEAR, *MONTH, *WEEK)


def find_table(grid: CellGrid, settings: TableSettings) -> Table:
    if grid.header is not None:
        return Table(list(map(tidy_text, grid.header)), _without_empty_rows(grid.cells), [], grid)
    tidied = cache(tidy_text)
    rows = [list(map(tidied, row)) for row in grid.cells.head(HEADER_ROWS).to_numpy().tolist()]
    if not any(map(any, rows)):
        raise NoTableError("it is empty; export it again")
    start = _first_header_row(rows, settings)
    header = rows[start]
    if settings.layout == "wide" and start and sum(map(bool, rows[start - 1])) > 1:
        # A heading merged over two rows is written in the upper one.
        header = [
            cell or (upper if _has_words(upper) else "") for cell, upper in zip(header, rows[start - 1], strict=True)
        ]
    skip = start + 1
    measures: list[str] = []
    if skip < len(rows) and _splits(header, rows[skip]):
        header, measures = _across(header, rows[skip]), rows[skip]
        if settings.layout in ("long", "line-list"):
            header, measures = [f"{upper} {lower}".strip() for upper, lower in zip(header, measures, strict=True)], []
        skip += 1
    elif settings.layout == "wide" and start and _divides_periods(rows[start - 1], header):
        measures = _across(rows[start - 1], header)
    while skip < len(rows) and _only_annotates(rows[skip]):
        skip += 1
    return Table(header, _without_empty_rows(grid.cells.iloc[skip:]), rows[:start], grid, tuple(measures))


def _first_header_row(rows: list[list[str]], settings: TableSettings) -> int:
    mapped = [name for key in settings.columns for name in settings.headings(key)]
    names = set(map(fold, (*mapped, *settings.where))) or set(_USUAL_NAMES)
    likeness = [_likeness(row, names) for row in rows]
    start = likeness.index(max(likeness))
    if settings.layout == "wide":
        start = _row_of_periods(rows, start)
    elif settings.layout == "districts":
        start = _row_of_districts(rows, start)
    if settings.layout != "wide" and start and _is_lower_half(rows[start - 1], rows[start]):
        start -= 1
    return start


def _splits(upper: list[str], lower: list[str]) -> bool:
    """Whether `lower` is a second header row.

    It must divide a merged heading of `upper`, and be empty under a heading that is merged over both rows.
    """
    pairs = [(bool(above), bool(cell)) for above, cell in zip(upper, lower, strict=True) if above or cell]
    merged = ((True, True), (False, True)) in pairwise(pairs) and (True, False) in pairs
    return merged and not any(looks_numeric(cell) or names_period(cell) for cell in lower)


def _is_lower_half(upper: list[str], row: list[str]) -> bool:
    """Whether the row that looks like the header is really its second row.

    A title can look like a first row, so more is needed: repeated headings, or empty cells at the start.
    """
    filled = [cell for cell in row if cell]
    return _splits(upper, row) and (len(set(filled)) < len(filled) or (all(upper[:2]) and not any(row[:2])))


def _divides_periods(upper: list[str], header: list[str]) -> bool:
    """Whether the same periods come twice, under headings such as "Cases" and "Deaths" that are not years."""
    periods = [cell for cell in header if "?" not in spell(cell)[0] and cell]
    groups = [above for above, cell in zip(upper, header, strict=True) if above and cell in periods]
    return len(set(periods)) < len(periods) and len(groups) > 1 and not any("Y" in spell(text)[0] for text in groups)


def _across(upper: list[str], lower: list[str]) -> list[str]:
    """Repeat each merged heading over all of its columns."""
    spread: list[str] = []
    for above, cell in zip(upper, lower, strict=True):
        spread.append(above or (spread[-1] if cell and spread else ""))
    return spread


def _without_empty_rows(cells: pd.DataFrame) -> pd.DataFrame:
    empty = cells.index
    for _, column in cells.items():
        left = column if len(empty) == len(cells) else column[empty]
        empty = empty[(left.isna() | (left.str.strip() == "") if left.dtype == "str" else left.isna()).to_numpy()]
        if empty.empty:
            return cells
    return cells.drop(empty)


def _has_words(cell: str) -> bool:
    return any(map(str.isalpha, cell))


def _likeness(row: list[str], names: Collection[str]) -> tuple[int, int, int]:
    """Score a row as a header: by its known names, then its cells with words, then its filled cells.

    Known names count only in a row that could be a header. "Year, 2024" is a title, and "SE" among numbers is a value.
    """
    filled = [cell for cell in row if cell]
    named, wordy = set(map(cached_fold, filled)) & set(names), sum(map(_has_words, filled))
    plausible = (
        2 * wordy > len(filled) > 2 or len(named) == len(filled) or (len(filled) > 2 and fold(filled[0]) in named)
    )
    return len(named) * plausible, wordy, len(filled)


def _only_annotates(row: list[str]) -> bool:
    """Whether a row holds only HXL tags or column numbers."""
    filled = [cell for cell in row if cell]
    numbered = len(filled) > 2 and all(words_in(cell) == [str(i)] for i, cell in enumerate(filled, 1))
    return numbered or all(cell.startswith("#") for cell in filled)


def _row_of_periods(rows: list[list[str]], otherwise: int) -> int:
    is_period = cache(names_period)
    named = [sum(map(is_period, row)) for row in rows]
    if max(named) > 1:
        return named.index(max(named))
    # Look for headings like 2021, 2022 or 1, 2, 3. Counts can also run like that, so stop at the first full row.
    filled = [sum(map(bool, row)) for row in rows]
    for index, row in enumerate(rows):
        numbers = [int(cell) for cell in row if cell.isdecimal() and len(cell) < 9]
        steps = sum(abs(after - before) == 1 for before, after in pairwise(numbers))
        if steps and steps >= 0.8 * (len(numbers) - 1):
            return index
        if filled[index] >= 0.8 * max(filled) and not row[0].endswith(":"):
            break
    return otherwise


def _row_of_districts(rows: list[list[str]], otherwise: int) -> int:
    """The row above the first period that has the most different cells. Titles and rows of units have fewer."""
    for first, row in enumerate(rows):
        if (names_period(row[0]) or spell(row[0])[0] in ("Y", "Yn") or (first and row[0] in ("1", "01"))) and any(
            map(looks_numeric, row[1:])
        ):
            above = [index for index in reversed(range(first)) if not _only_annotates(rows[index])]
            return max(above, key=lambda index: len(set(rows[index][1:]) - {""}), default=otherwise)
    return otherwise
