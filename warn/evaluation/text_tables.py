"""Tables of figures as text, for both the terminal and the HTML report."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from warn.evaluation.scores import Scores

SCORE_COLUMNS = {
    "cells": ("Forecasts", ","),
    "rps": ("RPS", ".4f"),
    "accuracy": ("Accuracy", ".1%"),
    "precision": ("Precision", ".1%"),
    "recall": ("Recall", ".1%"),
    "macro_f1": ("F1", ".3f"),
    "specificity": ("Specificity", ".1%"),
    "false_positive_rate": ("FP rate", ".1%"),
    "false_negative_rate": ("FN rate", ".1%"),
    "rise_recall": ("Rise recall", ".1%"),
    "rise_precision": ("Rise precision", ".1%"),
    "rise_f1": ("Rise F1", ".3f"),
    "crps": ("CRPS", ",.2f"),
    "coverage_80": ("In 80% range", ".1%"),
    "rmse": ("RMSE", ",.1f"),
    "mape": ("MAPE", ".0%"),
}


@dataclass(frozen=True)
class TextTable:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    text_columns: int = 1
    """How many columns, from the left, hold words rather than figures."""

    def head(self, count: int) -> "TextTable":
        more = f" The report has {len(self.rows) - count} more." if len(self.rows) > count else ""
        return replace(self, rows=self.rows[:count], note=(self.note + more).strip())


def figure(value: float | None, style: str) -> str:
    return "–" if value is None else format(value, style)


def score_table(title: str, subject: str, rows: Mapping[str, Scores], keys: Sequence[str], note: str = "") -> TextTable:
    """Give a table with a row for each entry of `rows`, and a column for each score in `keys`."""
    return TextTable(
        title,
        [subject, *(SCORE_COLUMNS[key][0] for key in keys)],
        [[name, *(figure(getattr(row, key), SCORE_COLUMNS[key][1]) for key in keys)] for name, row in rows.items()],
        note,
    )


def print_tables(tables: Iterable[TextTable]) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    for table in tables:
        grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
        for index, name in enumerate(table.header):
            # Headings wrap to the width of their column, but a figure is never cut short.
            width = max(len(text) for text in [*name.split(), *(row[index] for row in table.rows)])
            if index < table.text_columns:
                grid.add_column(Text(name), overflow="fold")
            else:
                grid.add_column(Text(name), justify="right", width=width, no_wrap=False, min_width=width)
        for row in table.rows:
            grid.add_row(*map(Text, row))
        console.print(table.title, style="bold")
        console.print(grid, crop=False)
        if table.note:
            console.print(table.note, style="dim")
        console.print()
