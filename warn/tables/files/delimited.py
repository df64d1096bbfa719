"""Opens CSV and other delimited text as a grid."""

import codecs
import csv
import io
import re
from collections import Counter
from itertools import islice, zip_longest

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from warn.errors import InputError
from warn.tables.files.grid import CellGrid
from warn.tables.limits import check_shape
from warn.tables.messages import TableError, quote
from warn.tables.settings import TableSettings

_SAMPLE_BYTES, _SAMPLE_ROWS = 2**21, 300
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_CELL_END = re.compile(rb'[,;\t\r\n"]')
_BINARY = "it holds binary data, not a table; save it as CSV UTF-8, Excel or Parquet"


class WrongEncodingError(TableError):
    """The whole file is in an encoding other than UTF-8, and the job does not name it."""


def read_delimited(content: bytes, settings: TableSettings) -> CellGrid:
    content = _as_utf8(content, settings.encoding)
    sample = content[:_SAMPLE_BYTES].decode(errors="ignore")
    if "\0" in sample:
        raise InputError(_BINARY)
    if sample.lstrip("\ufeff \t\r\n")[:1] in ("<", "{"):
        raise InputError("it holds a web page, XML or JSON, not a table; save it as CSV or as an Excel workbook")
    try:
        separator, width = _separator(sample, settings.separator or ",;\t|")
        check_shape(content.count(b"\n") or content.count(b"\r"), width)
        cells, lengths = _parse(content, separator, width)
    except (csv.Error, pa.ArrowInvalid):
        raise InputError("it cannot be split into rows; look for a quotation mark that is never closed") from None
    if b'"' in content:
        _check_quotes(cells, separator, width)
    open_ended = not content.endswith((b"\n", b"\r"))
    return CellGrid(cells, separator=separator, lengths=lengths, ends_in_mid_line=open_ended)


def _as_utf8(content: bytes, encoding: str) -> bytes:
    """A byte-order mark is the file's own statement of its encoding, so it comes before the job's."""
    if encoding == "utf-8" and content.isascii():
        return content
    encoding = next((name for mark, name in _BYTE_ORDER_MARKS.items() if content.startswith(mark)), encoding)
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError as error:
        raise _undecodable(content, encoding, error.start) from None
    # Most encodings accept any bytes, so a file that was saved again as UTF-8 would give false district names.
    if not codecs.lookup(encoding).name.startswith("utf") and _is_mostly_utf8(content):
        raise InputError(f"it is UTF-8 text, which {encoding} would garble; remove encoding from this source")
    return content if encoding == "utf-8" else text.encode()


def _is_mostly_utf8(content: bytes) -> bool:
    text = content.decode(errors="replace")
    return len(text) - len(text.encode("ascii", "ignore")) > 2 * text.count("\ufffd")


def _undecodable(content: bytes, encoding: str, position: int) -> InputError:
    row = content.count(b"\n", 0, position) + 1
    if b"\0" in content[:_SAMPLE_BYTES] and not encoding.lower().startswith(("utf-16", "utf-32")):
        return InputError(_BINARY)
    if codecs.lookup(encoding).name != "utf-8" or content.startswith(codecs.BOM_UTF8) or _is_mostly_utf8(content):
        return TableError(f"it has a character that is not {encoding} text; type it again, or delete it", f"row {row}")
    shown = quote(cell_around(content, position).decode("windows-1252", "replace"))
    return WrongEncodingError(
        f'it is not UTF-8 text. If {shown} is spelled right, add the line encoding = "windows-1252" under '
        "[[source]]. If not, run `warn init` on the file to find its encoding, or save it as CSV UTF-8",
        f"row {row}",
    )


def cell_around(content: bytes, position: int) -> bytes:
    before, after = content[max(position - 40, 0) : position], content[position : position + 40]
    return _CELL_END.split(before)[-1] + _CELL_END.split(after)[0]


def _separator(sample: str, separators: str) -> tuple[str, int]:
    """Choose the separator that gives the most rows of equal length, and return it with that length."""
    scores = {(separators[0], 1): 0.5}  # A single column wins only if no separator splits any row.
    for separator in separators:
        rows = csv.reader(islice(io.StringIO(sample, newline=""), _SAMPLE_ROWS), delimiter=separator)
        try:
            widths = Counter(map(len, rows))
        except csv.Error:
            continue
        for width, count in widths.items():
            # A comma counts for less, because names and numbers also hold commas.
            scores[separator, width] = count * (width - 1) * (1 if separator == "," else 2)
    return max(scores, key=scores.__getitem__)


def _parse(content: bytes, separator: str, width: int) -> tuple[pd.DataFrame, "pd.Series[int]"]:
    ragged: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        ragged[row.number] = row.text
        return "skip"

    names = [str(position) for position in range(width)]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(content),
        # Arrow numbers the rows that it sets aside only when it reads on one thread.
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=2**22),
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
    """Refuse a quotation mark that is never closed, because it turns the rows after it into one cell."""
    for _, column in cells.items():
        for row, text in column[column.str.contains("\n", regex=False)].items():
            if text.count(separator) >= max(text.strip().count("\n") * (width - 1), 1) and "\n" in text.strip():
                raise TableError("a quotation mark is not closed, and hides the rows after it; remove it", f"row {row}")
