"""The district and the period of each row, and which rows hold no data."""

import re

import numpy as np
import pandas as pd

from warn.districts import fold
from warn.errors import InputError
from warn.periods import FIRST_YEAR, LAST_YEAR
from warn.sources.base import Request
from warn.tables.faults import quote, some
from warn.tables.grid import Mask, constant, labels, pair, present, relabel, where
from warn.tables.header import Table
from warn.tables.numbers import looks_numeric
from warn.tables.settings import TableSettings
from warn.tables.spellings import Unit, label_of, part_of_year, read_periods, spell
from warn.tables.vocabulary import is_total

_LEADER = re.compile(r"^[\s.\-–—_>·•*…]*")


def key_text(table: Table, position: int) -> pd.Categorical:
    """A key column, filled down if it names each group only once, as merged cells and pivot tables do."""
    cells = table.text(position)
    blank = where(cells, lambda cell: not cell)
    named = cells.codes[~blank]
    if 2 * blank.sum() < len(blank) or not len(named) or (np.diff(named) == 0).any():
        return cells
    return cells[np.maximum.accumulate(np.where(blank, 0, np.arange(len(blank))))]


def read_places(table: Table, position: int, fill: bool) -> tuple[pd.Categorical, Mask]:
    """Each row's district without its indent, and the rows that head indented ones and so are subtotals."""
    raw = labels(table.cells[position], tidy=False)
    leaders = [len(match[0]) if (match := _LEADER.match(cell)) and cell.strip() else 0 for cell in raw.categories]
    depth = np.array([length if length > 1 else 0 for length in leaders])[raw.codes]
    dotted = any(cell.startswith("..") for cell in raw.categories)
    outlined = (4 if dotted else 2) * np.count_nonzero(depth) >= len(depth) and len(set(leaders)) <= 4
    heads = np.isin(raw.codes, raw.codes[:-1][depth[1:] > depth[:-1]]) & outlined
    return relabel(key_text(table, position) if fill else table.text(position), _place), heads


def _place(cell: str) -> str:
    # Spreadsheets guard a code's zeros with ' or ="", and programs print it as a float.
    if code := re.fullmatch(r"""'(\d+)|="(.*)"|(\d{2,})\.0""", cell):
        return next(filter(None, code.groups()), "")
    return _LEADER.sub("", cell)


def read_times(
    table: Table, columns: dict[str, int], settings: TableSettings, request: Request
) -> tuple[pd.Categorical, pd.Categorical]:
    """Each row's label, empty where it cannot be read, and what was written."""
    fill = settings.layout != "line-list"
    cells = {key: key_text(table, at) if fill else table.text(at) for key, at in columns.items()}
    key = next(key for key in ("time_period", "week", "month", "day", "year") if key in cells)
    bare: Unit | None = "weekly" if key == "week" else "monthly" if key == "month" else None
    written = cells[key]
    counts = present(written)
    parts = {text: part_of_year(text, bare) for text in counts} if len(counts) < 1000 else {}
    if key == "year" or 2 * sum(counts[text] for text in parts if parts[text]) <= sum(counts.values()) - counts.get(
        "", 0
    ):
        with_word = relabel(
            written, lambda text: f"W {text}" if key == "week" and spell(text)[0] in ("Yn", "nY") else text
        )
        periods = read_periods(present(with_word), request, settings.date_order)
        return relabel(with_word, lambda text: periods.get(text, "")), written

    def label(year: str, text: str) -> str:
        (shape, numbers), part = spell(year), parts.get(text)
        return label_of(numbers[0], part[1], part[0]) if part and shape == "Y" else ""

    years = cells["year"] if "year" in cells else constant(str(table_year(table, settings)), len(written))
    times, written = pair(years, written, label), pair(years, written, lambda *texts: " ".join(texts).strip())
    if key == "month" and "day" in cells:
        days = pair(times, cells["day"], lambda month, day: f"{month}-{day}" if month else "")
        read = read_periods(present(days), request, None)
        return relabel(days, lambda text: read.get(text, "")), pair(written, cells["day"], "{} {}".format)
    return times, written


def table_year(table: Table, settings: TableSettings) -> int:
    """The year of months or weeks that are written without one: the one that the titles and the names agree on."""
    if settings.year:
        return settings.year
    texts = (" ".join(" ".join(row) for row in table.above), table.grid.sheet, table.grid.file)
    mentions = [{int(year) for year in re.findall(r"(?<!\d)\d{4}(?!\d)", text)} for text in texts]
    titles, sheet, file = ({year for year in years if FIRST_YEAR <= year <= LAST_YEAR} for years in mentions)
    # A workbook with a sheet for each year is often named after all of them, or the last.
    found = [years for years in (titles, sheet or file) if years]
    if found and len(agreed := set.intersection(*found)) == 1:
        return agreed.pop()
    seen = (
        f"its titles and name mention {some(sorted(set.union(*found)))}" if found else "its titles and name have none"
    )
    raise InputError(f"its months or weeks have no year, and {seen}; map columns.year, or set year")


def total_rows(*keys: pd.Categorical) -> Mask:
    return np.asarray(np.any([where(key, is_total) for key in keys], axis=0))


def after_last(rows: Mask) -> Mask:
    return ~np.logical_or.accumulate(rows[::-1])[::-1]


def has_numbers(table: Table, rows: Mask, positions: list[int]) -> Mask:
    """Which of these rows have a number in any of these columns."""
    found = np.zeros(len(rows), dtype=bool)
    if rows.any():
        cells = table.cells.loc[rows, positions].to_numpy().ravel()
        found[rows] = where(labels(pd.Series(cells)), looks_numeric).reshape(rows.sum(), -1).any(axis=1)
    return found


def repeats_header(table: Table, cells: pd.Categorical, position: int) -> Mask:
    return where(cells, lambda cell: cell and fold(cell) == table.folded[position])


def refuse(table: Table, rows: Mask, problem: str, written: pd.Categorical | None = None) -> None:
    """Raise for the first of these rows, if there is one."""
    if rows.any():
        first = int(rows.argmax())
        cell = "" if written is None else quote(written[first]) + " "
        others = f" ({rows.sum() - 1:,} more rows are like it)" if rows.sum() > 1 else ""
        raise InputError(f"row {table.cells.index[first]}: {cell}{problem}{others}")


def left_out(table: Table, rows: Mask, what: str) -> list[str]:
    return [f"Left out {what}: row {some(table.cells.index[rows])}."] if rows.any() else []
