"""Finding a grid's header below its titles, and its columns by name."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import pandas as pd

from warn.base.arrays import Bools
from warn.base.text import some
from warn.core.districts import fold
from warn.errors import InputError
from warn.tables.cells.dates import part_of_year, spell
from warn.tables.cells.grid import CellGrid, labels, tidy_text, where
from warn.tables.cells.numbers import looks_numeric
from warn.tables.cells.vocabulary import MONTH, WEEK, YEAR, cached_fold, words_in
from warn.tables.limits import HEADER_ROWS
from warn.tables.messages import quote
from warn.tables.settings import RowFilter, TableSettings

_BY_NUMBER = re.compile(r"<column ([1-9]\d*)>")
_USUAL_NAMES = ("location", "timeperiod", "diseasecases", "population", *YEAR, *MONTH, *WEEK)


class NoTableError(InputError):
    """The wanted columns are not here, though they may be on another sheet."""


@dataclass(frozen=True)
class Table:
    header: list[str]
    cells: pd.DataFrame
    above: list[list[str]]
    """The rows above the header."""
    grid: CellGrid
    measures: tuple[str, ...] = ()
    """A second header row, which divides periods or districts into cases and deaths or the like."""

    @cached_property
    def folded(self) -> list[str]:
        return list(map(cached_fold, self.header))

    def text(self, position: int) -> pd.Categorical:
        return labels(self.cells[position])

    def only(self, rows: Bools) -> "Table":
        return self if rows.all() else replace(self, cells=self.cells[rows])

    def find(self, *names: str) -> int | None:
        """The column with the first of these names that there is, whatever its case and spacing."""
        for name in names:
            if (number := _BY_NUMBER.fullmatch(name)) and int(number[1]) <= len(self.header):
                return int(number[1]) - 1
            found = [i for i, folded in enumerate(self.folded) if folded == cached_fold(name)]
            if len(found) > 1:  # "Cases" and "Cases (%)" fold alike.
                found = [i for i in found if loosely(self.header[i]) == loosely(name)] or found
            if len(found) > 1 and not all(self.cells[i].equals(self.cells[found[0]]) for i in found):
                raise InputError(f"{len(found)} columns are called {quote(self.header[found[0]])}; rename all but one")
            if found:
                return found[0]
        return None

    def name_of(self, position: int) -> str:
        """What a job calls this column: its heading, or its number if the heading is empty or used twice."""
        heading = self.header[position]
        return heading if heading and self.header.count(heading) == 1 else f"<column {position + 1}>"

    def require(self, name: str, key: str) -> int:
        position = self.find(name)
        if position is None:
            raise self.lacks(f"there is no column {quote(name)}", f"correct {key}")
        return position

    def lacks(self, problem: str, fix: str) -> NoTableError:
        return NoTableError(f"{problem} among {some(map(quote, filter(None, self.header)), 20) or 'none'}; {fix}")

    def filtered(self, conditions: Mapping[str, RowFilter]) -> "Table":
        table = self
        for name, condition in conditions.items():
            excluding = isinstance(condition, dict)
            values = condition["not"] if isinstance(condition, dict) else condition
            cells, listed = table.text(table.require(name, "where")), set(map(loosely, values))
            table = table.only(where(cells, lambda cell: loosely(cell) in listed) != excluding)  # noqa: B023
            if table.cells.empty:
                held = some((quote(cell) for cell in cells.categories if cell), 10)
                wanted = "anything but " * excluding + some(map(quote, values))
                raise NoTableError(f"no row has {wanted} under {quote(name)}, only {held}; correct where")
        return table

    def check_lengths(self) -> None:
        """Refuse rows whose cells are not under their headings. Call it once notes are left out."""
        if self.grid.lengths.empty or self.cells.empty:
            return
        width, lengths = self.grid.lengths.iloc[len(self.above)], self.grid.lengths[self.cells.index]
        spilled = self.cells[lengths > width].iloc[:, width:]
        for row in spilled.index[spilled.apply(lambda cells: cells.str.strip() != "").any(axis=1)][:1]:
            separator = quote(self.grid.separator)
            raise InputError(
                f"row {row}: it has more cells than the header; put quotes round any that hold {separator}"
            )
        last = self.grid.lengths.index[-1]
        if self.grid.ends_in_mid_line and list(lengths.index[lengths < width]) == [last]:
            raise InputError(f"row {last}: the file ends in the middle of this row; export or copy it again")


def loosely(value: str) -> str:
    """Without case, accents or spacing, but with its signs: <5 is not >5."""
    return "".join(cached_fold(character) for character in value.removesuffix(".0") if character not in " _")


def find_table(grid: CellGrid, settings: TableSettings) -> Table:
    if grid.header is not None:
        return Table(list(map(tidy_text, grid.header)), _without_empty_rows(grid.cells), [], grid)
    rows = [list(map(tidy_text, row)) for row in grid.cells.head(HEADER_ROWS).to_numpy().tolist()]
    if not any(map(any, rows)):
        raise NoTableError("it is empty; export it again")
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


def _splits(upper: list[str], lower: list[str]) -> bool:
    """Whether a row divides the merged headings above it, beside one that stands over both rows."""
    pairs = [(bool(above), bool(cell)) for above, cell in zip(upper, lower, strict=True) if above or cell]
    merged = ((True, True), (False, True)) in pairwise(pairs) and (True, False) in pairs
    return merged and not any(looks_numeric(cell) or names_period(cell) for cell in lower)


def _is_lower_half(upper: list[str], row: list[str]) -> bool:
    """Whether a seeming header is the second row of one. A title can lie like the first, so this asks for more."""
    filled = [cell for cell in row if cell]
    return _splits(upper, row) and (len(set(filled)) < len(filled) or (all(upper[:2]) and not any(row[:2])))


def _divides_periods(upper: list[str], header: list[str]) -> bool:
    """Whether the same periods come twice, under "Cases" and "Deaths" or the like. Under two years they differ."""
    periods = [cell for cell in header if "?" not in spell(cell)[0] and cell]
    groups = [above for above, cell in zip(upper, header, strict=True) if above and cell in periods]
    return len(set(periods)) < len(periods) and len(groups) > 1 and not any("Y" in spell(text)[0] for text in groups)


def _across(upper: list[str], lower: list[str]) -> list[str]:
    """Each merged heading, over all its columns."""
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
    return any(character.isalpha() for character in cell)


def _likeness(row: list[str], names: Collection[str]) -> tuple[int, int, int]:
    """How like a header a row is. "Year" and its value make a title, and SE among numbers is a wind or a state."""
    filled = [cell for cell in row if cell]
    named, wordy = set(map(cached_fold, filled)) & set(names), sum(map(_has_words, filled))
    plausible = (
        2 * wordy > len(filled) > 2 or len(named) == len(filled) or (len(filled) > 2 and fold(filled[0]) in named)
    )
    return len(named) * plausible, wordy, len(filled)


def _only_annotates(row: list[str]) -> bool:
    """A row of HXL tags, or of column numbers."""
    filled = [cell for cell in row if cell]
    numbered = len(filled) > 2 and all(words_in(cell) == [str(i)] for i, cell in enumerate(filled, 1))
    return numbered or all(cell.startswith("#") for cell in filled)


def names_period(cell: str) -> bool:
    """Whether a cell is a period, and could not be a count."""
    if re.fullmatch(r"[+-]?[\d ]*[.,]?\d*", cell[:80]):
        return False
    shape, _ = spell(cell)
    return bool(part_of_year(cell)) or (len(shape) > 1 and "?" not in shape and shape not in ("nn", "W", "m"))


def _row_of_periods(rows: list[list[str]], otherwise: int) -> int:
    named = [sum(map(names_period, row)) for row in rows]
    if max(named) > 1:
        return named.index(max(named))
    # Bare years, or 1, 2, 3. Counts can run like that too, so the search ends at the first full row.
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
    """Of the rows above the first period, the last with the most different cells. Titles and units have fewer."""
    for first, row in enumerate(rows):
        if (names_period(row[0]) or spell(row[0])[0] in ("Y", "Yn") or (first and row[0] in ("1", "01"))) and any(
            map(looks_numeric, row[1:])
        ):
            above = [index for index in reversed(range(first)) if not _only_annotates(rows[index])]
            return max(above, key=lambda index: len(set(rows[index][1:]) - {""}), default=otherwise)
    return otherwise
