"""Reads the period of each row, from one column or from several."""

import re
from dataclasses import replace

import pandas as pd

from warn.base.text import some
from warn.core.batch import Request
from warn.core.periods import FIRST_YEAR, LAST_YEAR
from warn.errors import InputError
from warn.tables.cells.dates import TimeUnit, full_year, label_of, part_of_year, read_periods, spell, split_heading
from warn.tables.cells.grid import cell_text, constant, labels, pair, present, relabel
from warn.tables.cells.vocabulary import MONTH, WEEK, words_in
from warn.tables.layouts.rows import key_text
from warn.tables.layouts.table import Table
from warn.tables.messages import AmbiguousError, quote
from warn.tables.settings import FILE_NAME, SHORT_YEAR, TableSettings

NOT_A_PERIOD = (
    f"is not a period like the others, from {FIRST_YEAR} to {LAST_YEAR}; write it like 2024-03, 2024-W08 or 2024-03-05"
)
BARE_UNITS: dict[str, TimeUnit] = {"week": "weekly", "month": "monthly"}
_BUDDHIST_YEAR = re.compile(r"(?<!\d)2[56]\d\d(?=(\d\d){0,2}(?!\d))")
_BUDDHIST_OFFSET = 543


def read_times(
    table: Table, columns: dict[str, int], settings: TableSettings, request: Request
) -> tuple[pd.Categorical, pd.Categorical]:
    """Return each row's period, which is "" if it cannot be read, and the text that was written for it."""
    if settings.layout == "line-list":
        cells = {key: labels(_without_clock(table.cells[position])) for key, position in columns.items()}
    else:
        cells = {key: key_text(table, position) for key, position in columns.items()}
    key = next(key for key in ("time_period", "week", "month", "day", "year") if key in cells)
    counts = {text: count for text, count in present(cells[key]).items() if text}
    bare = BARE_UNITS.get(key) or (unit_named(table, columns[key]) if key == "time_period" else None)
    parts = {text: part for text in counts if (part := part_of_year(text, bare))}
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


def unit_named(table: Table, position: int) -> TimeUnit | None:
    """The unit that a column's heading names. If the heading is empty, the cell above it is used."""
    words = set(words_in(table.header[position] or (table.above[-1][position] if table.above else "")))
    weeks, months = words & set(WEEK), words & set(MONTH)
    return None if bool(weeks) == bool(months) else "weekly" if weeks else "monthly"


def in_common_era(table: Table, columns: dict[str, int], settings: TableSettings) -> Table:
    """The table with Buddhist years converted, in its periods, titles and names."""
    wide = settings.layout == "wide"
    positions = [at for key, at in columns.items() if key in ("year", "time_period", "week", "month")]
    if settings.layout == "districts" and not positions:
        positions = [0]
    if settings.era is None:
        written = [[cell_text(cell) for cell in table.cells[at].head(9).tolist()] for at in positions]
        for texts in (*written, table.header if wide else []):
            if 2 * sum(bool(_BUDDHIST_YEAR.search(text)) for text in texts) > len(texts):
                raise _buddhist_years()
        return table

    def convert(text: str) -> str:
        return _BUDDHIST_YEAR.sub(lambda year: str(int(year[0]) - _BUDDHIST_OFFSET), text)

    cells = table.cells.copy(deep=False)
    for position in positions:
        cells[position] = pd.Series(relabel(table.text(position), convert), cells.index).astype(str)
    return replace(
        table,
        header=list(map(convert, table.header)) if wide else table.header,
        cells=cells,
        above=[list(map(convert, row)) for row in table.above],
        grid=replace(table.grid, file=convert(table.grid.file), sheet=convert(table.grid.sheet)),
    )


def _buddhist_years() -> AmbiguousError:
    return AmbiguousError(
        'its years look like those of the Buddhist calendar, where 2567 is 2024; if they are, set era = "buddhist"',
        "Are the years Buddhist, so that 2567 is 2024?",
        {"Yes": {"era": "buddhist"}},
    )


def _whole_periods(cells: pd.Categorical, weeks: bool, settings: TableSettings, request: Request) -> pd.Categorical:
    if weeks:  # In a column of weeks, 202403 is not a month.
        cells = relabel(cells, lambda text: f"W {text}" if spell(text)[0] in ("Yn", "nY") else text)
    periods = read_periods(present(cells), request, settings.date_order)
    return relabel(cells, lambda text: periods.get(text, ""))


def _spaced(first: str, second: str) -> str:
    return f"{first} {second}".strip()


def read_year(text: str) -> str:
    shape, numbers = spell(text)
    return label_of(numbers[0], 1, "yearly") if shape == "Y" else ""


def _without_clock(column: "pd.Series") -> "pd.Series":
    """Remove the times of day. With them every date in a line list is distinct, which makes reading slow."""
    if column.dtype == "str":
        return column.str.replace(r"[T ][0-9]{1,2}:[0-9:.]+( [AP]M)?$", "", regex=True)
    return column.dt.normalize() if pd.api.types.is_datetime64_any_dtype(column) else column


def period_named(name: str, table: Table, settings: TableSettings, request: Request) -> str:
    """The week, month or year in the name of a table's sheet or file, if there is one."""
    text = split_heading(name)[1]
    if part := part_of_year(text):
        return label_of(table_year(table, settings), part[1], part[0])
    shape, numbers = spell(text)
    if shape in ("Yn", "nY"):
        # 2025_01 is taken for a month, unless the job or a title says that it is a week.
        week = label_of(max(numbers), min(numbers), "weekly")
        titles = {split_heading(cell)[1]: 1 for row in table.above for cell in row if "W" in spell(cell)[0]}
        if settings.columns.get("week") == FILE_NAME or week in read_periods(titles, request, "day-first").values():
            return week
    return (
        read_periods({text: 1}, request, None).get(text, "")
        if "5" not in shape and (len(shape) < 3 or "W" in shape)
        else ""
    )


def table_year(table: Table, settings: TableSettings) -> int:
    """The year for months or weeks that are written without one. The titles and the names must agree on it."""
    if isinstance(settings.year, int):
        return settings.year
    if settings.year:
        pattern = re.escape(settings.year).replace(re.escape(SHORT_YEAR), r"(\d\d)(?!\d)", 1)
        if not (digits := re.search(pattern, table.grid.file, re.IGNORECASE)):
            raise InputError(f"its name does not fit year = {quote(settings.year)}; rename the file, or correct year")
        return full_year(int(digits[1]))
    texts = (" ".join(" ".join(row) for row in table.above), table.grid.sheet, table.grid.file)
    mentions = [{int(year) for year in re.findall(r"(?<!\d)\d{4}(?!\d)", text)} for text in texts]
    titles, sheet, file = ({year for year in years if FIRST_YEAR <= year <= LAST_YEAR} for years in mentions)
    # The sheet's name comes before the file's, which often names all of a workbook's years or only the last.
    found = [years for years in (titles, sheet or file) if years]
    if found and len(agreed := set.intersection(*found)) == 1:
        return agreed.pop()
    if not found and not settings.era and _BUDDHIST_YEAR.search(" ".join(texts)):
        raise _buddhist_years()
    seen = sorted(titles | (sheet or file))
    choices: dict[str, dict[str, object]] = {str(year): {"year": year} for year in seen}
    fix = "map columns.year, put the year in the file's name or, if the source is only this file, set year"
    for short in list(re.finditer(r"([^\W\d]+[ -]?)(\d\d)(?!\d)", table.grid.file))[:1]:
        choices[f"{full_year(int(short[2]))}, as in its name"] = {"year": short[1] + SHORT_YEAR}
        fix += f'. If {short[2]} in its name is the year, set year = "{short[1]}{SHORT_YEAR}"'
    raise AmbiguousError(
        f"its months or weeks have no year, and its titles and name mention {some(seen) or 'none'}; {fix}",
        f"Which year is {table.grid.file} about?",
        choices,
    )
