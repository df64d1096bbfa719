"""The period of each row, from one column or from several."""

import re

import pandas as pd

from warn.base.text import some
from warn.core.batch import Request
from warn.core.periods import FIRST_YEAR, LAST_YEAR
from warn.errors import InputError
from warn.tables.cells.dates import TimeUnit, label_of, part_of_year, read_periods, spell, split_heading
from warn.tables.cells.grid import constant, labels, pair, present, relabel
from warn.tables.layouts.header import Table
from warn.tables.layouts.rows import key_text
from warn.tables.settings import TableSettings

NOT_A_PERIOD = (
    f"is not a period like the others, from {FIRST_YEAR} to {LAST_YEAR}; write it like 2024-03, 2024-W08 or 2024-03-05"
)
BARE_UNITS: dict[str, TimeUnit] = {"week": "weekly", "month": "monthly"}


def read_times(
    table: Table, columns: dict[str, int], settings: TableSettings, request: Request
) -> tuple[pd.Categorical, pd.Categorical]:
    """Each row's label, empty where it cannot be read, and what was written."""
    if settings.layout == "line-list":
        cells = {key: labels(_without_clock(table.cells[position])) for key, position in columns.items()}
    else:
        cells = {key: key_text(table, position) for key, position in columns.items()}
    key = next(key for key in ("time_period", "week", "month", "day", "year") if key in cells)
    counts = {text: count for text, count in present(cells[key]).items() if text}
    parts = {text: part for text in counts if (part := part_of_year(text, BARE_UNITS.get(key)))}
    if 2 * sum(counts[text] for text in parts) <= sum(counts.values()):
        return _whole_periods(cells[key], key == "week", settings, request), cells[key]

    def label(year: str, text: str) -> str:
        return label_of(int(year), parts[text][1], parts[text][0]) if year and text in parts else ""

    years = cells["year"] if "year" in cells else constant(str(table_year(table, settings)), len(table.cells))
    times, written = pair(relabel(years, read_year), cells[key], label), pair(years, cells[key], _spaced)
    if key == "month" and "day" in cells:
        days = pair(times, cells["day"], lambda month, day: f"{month}-{day}" if month and day else "")
        return _whole_periods(days, False, settings, request), pair(written, cells["day"], _spaced)
    return times, written


def _whole_periods(cells: pd.Categorical, weeks: bool, settings: TableSettings, request: Request) -> pd.Categorical:
    if weeks:  # Under this heading 202403 is no month.
        cells = relabel(cells, lambda text: f"W {text}" if spell(text)[0] in ("Yn", "nY") else text)
    periods = read_periods(present(cells), request, settings.date_order)
    return relabel(cells, lambda text: periods.get(text, ""))


def _spaced(first: str, second: str) -> str:
    return f"{first} {second}".strip()


def read_year(text: str) -> str:
    shape, numbers = spell(text)
    return label_of(numbers[0], 1, "yearly") if shape == "Y" else ""


def _without_clock(column: "pd.Series") -> "pd.Series":
    """For speed alone: with their times of day, a line list's dates are all distinct."""
    if column.dtype == "str":
        return column.str.replace(r"[T ][0-9]{1,2}:[0-9:.]+( [AP]M)?$", "", regex=True)
    return column.dt.normalize() if pd.api.types.is_datetime64_any_dtype(column) else column


def period_named(name: str, table: Table, settings: TableSettings, request: Request) -> str:
    """The week, month or year in the name of a table's sheet or file, if there is one."""
    text = split_heading(name)[1]
    if part := part_of_year(text):
        return label_of(table_year(table, settings), part[1], part[0])
    shape, _ = spell(text)
    return (
        read_periods({text: 1}, request, None).get(text, "")
        if "5" not in shape and (len(shape) < 3 or "W" in shape)
        else ""
    )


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
    seen = some(sorted(titles | (sheet or file))) or "none"
    raise InputError(f"its months or weeks have no year, and its titles and name mention {seen}; map or set year")
