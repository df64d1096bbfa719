"""CSV and its relatives, as a grid."""

import csv
import io
from collections import Counter
from itertools import islice, zip_longest

import pandas as pd
import pyarrow as pa
import pyarrow.csv
from bs4 import UnicodeDammit

from warn.errors import InputError
from warn.tables.cells.grid import CellGrid
from warn.tables.limits import check_shape

_SAMPLE_BYTES, _SAMPLE_ROWS = 2**21, 300


def read_delimited(content: bytes) -> CellGrid:
    encoding = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).original_encoding or "utf-8"
    sample = content[:_SAMPLE_BYTES].decode(encoding, "ignore")
    if "\0" in sample:
        raise InputError("it holds binary data, not a table; save it as CSV UTF-8, Excel or Parquet")
    if sample.lstrip("\ufeff \t\r\n")[:1] in ("<", "{"):
        raise InputError("it holds a web page, XML or JSON, not a table; save it as CSV or as an Excel workbook")
    try:
        separator, width = _separator(sample)
        check_shape(content.count(b"\n") or content.count(b"\r"), width)
        cells, lengths = _parse(content, encoding, separator, width)
    except UnicodeError:
        raise InputError("its text is damaged or cut short; save it again as CSV UTF-8") from None
    except (csv.Error, pa.ArrowInvalid):
        raise InputError("it cannot be split into rows; look for a quotation mark that is never closed") from None
    if b'"' in content:
        _check_quotes(cells, separator, width)
    open_ended = not content[-4:].rstrip(b"\0").endswith((b"\n", b"\r"))
    return CellGrid(cells, separator=separator, lengths=lengths, ends_in_mid_line=open_ended)


def _separator(sample: str) -> tuple[str, int]:
    """The separator that splits the most rows alike into the most cells, and that number of cells."""
    scores = {(",", 1): 0.5}
    for separator in ",;\t|":
        rows = csv.reader(islice(io.StringIO(sample, newline=""), _SAMPLE_ROWS), delimiter=separator)
        try:
            widths = Counter(map(len, rows))
        except csv.Error:
            continue
        for width, count in widths.items():
            # Commas also turn up in names and numbers.
            scores[separator, width] = count * (width - 1) * (1 if separator == "," else 2)
    return max(scores, key=scores.__getitem__)


def _parse(content: bytes, encoding: str, separator: str, width: int) -> tuple[pd.DataFrame, "pd.Series[int]"]:
    ragged: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        ragged[row.number] = row.text
        return "skip"

    names = [str(position) for position in range(width)]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(content),
        # Arrow numbers the rows that it sets aside only when it reads on one thread.
        pyarrow.csv.ReadOptions(column_names=names, encoding=encoding, use_threads=False, block_size=2**22),
        pyarrow.csv.ParseOptions(
            delimiter=separator, ignore_empty_lines=False, newlines_in_values=True, invalid_row_handler=set_aside
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
    )
    numbers = pd.RangeIndex(1, len(table) + len(ragged) + 1)
    cells = table.to_pandas().set_axis(range(width), axis=1).set_axis(numbers.difference(list(ragged)))
    lengths = pd.Series(width, numbers, dtype="int32")
    if ragged:
        rows = [next(csv.reader([text.lstrip("\ufeff")], delimiter=separator), []) for text in ragged.values()]
        lengths[list(ragged)] = pd.array([len(row) for row in rows], dtype="int32")
        check_shape(len(numbers), int(lengths.max()))
        padded = pd.DataFrame(dict(enumerate(zip_longest(*rows, fillvalue=""))), list(ragged), dtype=str)
        cells = pd.concat([cells, padded]).sort_index().fillna("")
    return cells, lengths


def _check_quotes(cells: pd.DataFrame, separator: str, width: int) -> None:
    """A stray quotation mark turns the rows after it into one cell."""
    for _, column in cells.items():
        for row, text in column[column.str.contains("\n", regex=False)].items():
            if text.count(separator) >= max(text.strip().count("\n") * (width - 1), 1) and "\n" in text.strip():
                raise InputError(f"row {row}: a quotation mark is not closed, and hides the rows after it; remove it")
