"""Writing CSV files that are safe to open in a spreadsheet."""

from pathlib import Path
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    import pandas as pd

_FORMULA_START = r"^(?=\s*[=+\-@]|[\t\r])"


def write_csv(frame: "pd.DataFrame", destination: Path | TextIO) -> None:
    """Write whole numbers without decimals. Text that a spreadsheet would run as a formula gets a ' before it."""
    import pandas as pd

    def safe(column: "pd.Series") -> "pd.Series":
        if pd.api.types.is_float_dtype(column):
            numbers = column.dropna().to_numpy(float)
            whole = ((numbers == numbers.round()) & (abs(numbers) < 2**53)).all()
            return column.astype("Int64" if column.hasnans else "int64") if whole else column
        if pd.api.types.is_numeric_dtype(column):
            return column
        return column.astype("string[python]").str.replace(_FORMULA_START, "'", regex=True)

    header = safe(pd.Series(frame.columns, dtype=object)).tolist()
    table = pd.DataFrame({name: safe(frame[name]) for name in frame.columns})
    table.to_csv(destination, header=header, index=False, lineterminator="\n")
