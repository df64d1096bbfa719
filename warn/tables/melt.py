"""One variable that is spread over many columns, as a single column."""

import numpy as np
import pandas as pd

from warn.tables.grid import labels
from warn.tables.header import Table
from warn.tables.numbers import NumberReader
from warn.tables.reading import cell_ids
from warn.tables.settings import TableSettings
from warn.tables.variables import read_variable


def add_parts(tidy: pd.DataFrame, variable: str, settings: TableSettings) -> pd.DataFrame:
    """One value for each row, district and period, where several measures are mapped to be added up."""
    if len(settings.headings(variable)) < 2:
        return tidy
    cells = tidy[variable].groupby([tidy.index.to_numpy(), cell_ids(tidy)])
    return tidy.assign(**{variable: cells.transform("sum", min_count=1).to_numpy()}).loc[cells.cumcount() == 0]


def melt(
    table: Table, positions: list[int], variable: str, settings: TableSettings
) -> tuple[NumberReader, np.ndarray, np.ndarray, np.ndarray]:
    """The value, row and column of each cell. An empty cell is left out, as a long table would have no row for it."""
    rows, columns = np.indices((len(table.cells), len(positions))).reshape(2, -1)
    block = pd.concat([table.cells[position] for position in positions], ignore_index=True)
    cells = block.iloc[columns * len(table.cells) + rows].set_axis(table.cells.index[rows])
    filled = cells.notna().to_numpy()
    if cells.dtype == "str" and "" not in (*settings.zero, *settings.missing):
        filled = filled & (cells.str.strip() != "").to_numpy()
    cells, rows, columns = cells[filled], rows[filled], columns[filled]
    reader = NumberReader.of([cells], settings, table.grid.separator)
    headings = labels(pd.Series([table.header[position] for position in positions]))[columns]
    return reader, read_variable(variable, cells, headings, reader), rows, columns
