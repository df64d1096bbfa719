"""A grid whose header is known, and how its columns and rows are found by name."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from warn.base.arrays import Bools
from warn.base.text import some
from warn.errors import InputError
from warn.tables.cells.grid import CellGrid, labels, matching
from warn.tables.cells.vocabulary import cached_fold
from warn.tables.faults import Fault
from warn.tables.messages import quote
from warn.tables.settings import RowFilter

_BY_NUMBER = re.compile(r"<column ([1-9]\d*)>")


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
    faults: list[Fault] = field(default_factory=list)
    """The bad cells and rows that were found so far. Tables that are made from this one share the list."""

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
            if len(found) > 1:  # "Cases" and "Cases (%)" are the same once folded.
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
            table = table.only(matching(cells, lambda cell: loosely(cell) in listed) != excluding)  # noqa: B023
            if table.cells.empty:
                held = some((quote(cell) for cell in cells.categories if cell), 10)
                wanted = "anything but " * excluding + some(map(quote, values))
                raise NoTableError(f"no row has {wanted} under {quote(name)}, only {held}; correct where")
        return table

    def overlong_rows(self) -> Bools:
        """The rows with text beyond the last heading. Their cells may not be under their headings."""
        found = np.zeros(len(self.cells), dtype=bool)
        if not self.grid.lengths.empty:
            for _, cells in self.cells.iloc[:, self.grid.lengths.iloc[len(self.above)] :].items():
                found |= (cells.str.strip() != "").to_numpy()
        return found


def loosely(value: str) -> str:
    """Remove case, accents and spacing. Signs stay, because <5 is not >5."""
    return "".join(cached_fold(character) for character in value.removesuffix(".0") if character not in " _")
