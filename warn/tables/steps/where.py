"""Reads the rows that the job's `where` asks for, and doubts those whose cell does not show whether they are wanted."""

from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from warn.base.arrays import Bools, Ints
from warn.errors import InputError
from warn.tables import causes
from warn.tables.cells.labels import constant, is_blank, is_spoiled, labels, matching, present
from warn.tables.cells.time_units import first_day
from warn.tables.cells.typos import mistyped
from warn.tables.faults import Fault, is_widespread
from warn.tables.layouts.periods import read_times
from warn.tables.layouts.sheet import Sheet
from warn.tables.layouts.table import loosely
from warn.tables.messages import quote
from warn.tables.settings import RowFilter
from warn.tables.steps.lost_rows import with_unreadable_values
from warn.tables.tidy import KEYS, TidyTable, cell_ids, lacks_key, periods_in, stack, variables_of

_MOST_BLANK = 0.2
"""If a larger share of a column is empty, that is a value of its own, as in a column that only flags some rows."""
_EARLIEST_SHARE = 0.01
_FIX_FOR_TYPO = "correct it or add it to where. If it is another category, list the unwanted ones with not"

_Layout = Callable[[Sheet], pd.DataFrame]


def read_chosen_rows(sheet: Sheet, layout: _Layout) -> TidyTable:
    sheet = whole = _with_groups_filled(sheet)
    unsure = sheet.no_rows()
    typos = {}
    for name, condition in sheet.settings.where.items():
        typos[name] = _typos(sheet, name, condition)
        unknown = _unknown_cells(sheet, name, condition) | _holding(sheet, name, typos[name])
        kept = sheet.passing(name, condition) | unknown
        sheet, unsure = sheet.only(kept), (unsure | unknown)[kept]
    tidy = sheet.tidy(layout(sheet.only(~unsure)))
    if (
        sheet.settings.absent_is_zero
        and sheet.settings.layout in ("long", "line-list")
        and len(sheet.cells) < len(whole.cells)
    ):
        tidy = _with_quiet_periods(tidy, whole)
    if not unsure.any():
        return tidy
    tidy, doubted = _with_unsure_rows(tidy, sheet, layout, sheet.cells.index[unsure])
    return _doubting(tidy, sheet.only(sheet.cells.index.isin(doubted)), typos)


def _with_quiet_periods(tidy: TidyTable, whole: Sheet) -> TidyTable:
    """Add a zero for each period that has only other rows, such as those of other diseases. It was reported too.

    Without them, a rare disease would seem to have had no report since its last case.
    """
    rows, request = tidy.rows[~lacks_key(tidy.rows)], whole.request
    if rows.empty or not whole.time_keys or whole.where_columns & set(whole.time_keys.values()):
        return tidy
    try:
        times, _ = read_times(replace(whole, notes=[], faults=[]), whole.time_keys)
    except InputError:
        return tidy
    own = set(periods_in(rows))
    counts = pd.Series(present(times)).drop("", errors="ignore").sort_index()
    # The very first dates among the other rows may be mistyped years.
    first = min(*own, counts.index[counts.cumsum() >= _EARLIEST_SHARE * counts.sum()][0])
    quiet = [label for label in counts.index if label >= first and label not in own]
    if not (quiet := [label for label in quiet if first_day(label, request.calendar) <= request.today]):
        return tidy
    keys = {"location": constant(rows["location"].iloc[-1], len(quiet)), "time_period": labels(pd.Series(quiet))}
    zeros = {name: 0.0 for name in variables_of(rows) if name in (whole.variable, *request.measures)}
    return tidy.with_rows(stack([tidy.rows, pd.DataFrame(keys, [rows.index[-1]] * len(quiet)).assign(**zeros)]))


def _with_groups_filled(sheet: Sheet) -> Sheet:
    """Merged cells name a group of rows only once, and `where` must neither remove that name nor miss its rows."""
    where = sheet.settings.where
    if not where or sheet.is_line_list:
        return sheet
    named = [sheet.require(name, "where") for name, wanted in where.items() if _drops_blanks_unasked(wanted)]
    positions = [at for at in named if sheet.text(at)[0] and len(set(sheet.text(at).categories) - {""}) > 1]
    return sheet.with_groups_filled([*positions, *(sheet.keys.values() if sheet.settings.layout == "long" else ())])


def _drops_blanks_unasked(condition: RowFilter) -> bool:
    """Whether a condition leaves out the empty cells only because it does not list them."""
    return not isinstance(condition, dict) and "" not in condition


def _unknown_cells(sheet: Sheet, name: str, condition: RowFilter) -> Bools:
    """The rows whose cell is spoiled or empty, so that it does not show whether they are wanted."""
    cells = sheet.text(sheet.require(name, "where"))
    listed = condition["not"] if isinstance(condition, dict) else condition
    spoiled = matching(cells, lambda cell: is_spoiled(cell) and cell not in listed)
    blank = is_blank(cells) & _drops_blanks_unasked(condition)
    if is_widespread(int(blank.sum()), len(blank), _MOST_BLANK):
        sheet.note_left_out(blank, f"{blank.sum():,} rows with nothing under {quote(name)}")
        return spoiled
    return spoiled | blank


def _typos(sheet: Sheet, name: str, condition: RowFilter) -> dict[str, str]:
    if isinstance(condition, dict):
        return {}
    return mistyped(present(sheet.text(sheet.require(name, "where"))), condition, loosely)


def _holding(sheet: Sheet, name: str, values: Collection[str]) -> Bools:
    return matching(sheet.text(sheet.require(name, "where")), values.__contains__) if values else sheet.no_rows()


def _with_unsure_rows(
    tidy: TidyTable, sheet: Sheet, layout: _Layout, unsure: "pd.Index[int]"
) -> tuple[TidyTable, "pd.Index[int]"]:
    """Make a value UNREADABLE if an unsure row may be its missing part. Also give the rows that may change a value."""
    try:  # A second reading, with these rows too, shows which of them hold data, and for which district and period.
        trial = layout(replace(sheet, notes=[], faults=[], districts={}))
    except InputError:
        return tidy, unsure
    extra = trial[trial.index.isin(unsure) & ~lacks_key(trial)]
    if sheet.is_line_list or extra.empty:  # As with an empty date, such a case is just not counted.
        return tidy, extra.index
    own, usual = _rows_known(tidy.rows, extra)
    if len(marks := extra[own < usual].filter(tidy.rows.columns)):
        marks = with_unreadable_values(marks, np.ones(len(marks), dtype=bool), sheet.request)
        tidy = tidy.with_rows(stack([tidy.rows, marks]))
    return tidy, extra.index if sheet.settings.combine else extra.index[own == 0]


def _doubting(tidy: TidyTable, sheet: Sheet, typos: dict[str, dict[str, str]]) -> TidyTable:
    """Doubt every row of the sheet. Each typo is a cause of its own, so that checking one does not hide the next."""
    rows = sheet.cells.index
    for name, found in typos.items():
        for typo, meant in found.items():
            if len(own := sheet.cells.index[_holding(sheet, name, [typo])]):
                problem = f"{quote(typo)} under {quote(name)} may be a typo for {quote(meant)}; {_FIX_FOR_TYPO}"
                tidy, rows = tidy.with_fault(Fault.in_rows(f"typo {typo}", own, problem)), rows.difference(own)
    columns = " or ".join(map(quote, sheet.settings.where))
    problem = f"its cell under {columns} is empty or unreadable, so it may be one of the rows to read; fill it in"
    return tidy.with_fault(Fault.in_rows(causes.NO_VALUE_FOR_WHERE, rows, problem)) if len(rows) else tidy


def _rows_known(known: pd.DataFrame, extra: pd.DataFrame) -> tuple[Ints, Ints]:
    """For each extra row, the known rows of its district in its period, and in that district's fullest period."""
    both = stack([known[KEYS], extra[KEYS]])
    is_known = pd.Series(np.arange(len(both)) < len(known))
    own = is_known.groupby(cell_ids(both)).transform("sum")
    usual = own.groupby(both["location"].cat.codes.to_numpy()).transform("max")
    return own.to_numpy()[len(known) :], usual.to_numpy()[len(known) :]
