"""Uses the columns that are not mapped to tell which rows are totals of other rows, and which are later reports.

In each function, `table` and `tidy` have the same rows in the same order.
"""

import numpy as np
import pandas as pd

from warn.base.arrays import Bools, Floats, Ints
from warn.base.text import some
from warn.core.batch import Request
from warn.tables.cells.dates import names_period, read_periods
from warn.tables.cells.grid import coded, is_blank, matching, present, relabel
from warn.tables.cells.vocabulary import is_total
from warn.tables.layouts.roles import Roles
from warn.tables.layouts.rows import refuse
from warn.tables.layouts.table import Table
from warn.tables.messages import AmbiguousError, quote
from warn.tables.settings import TableSettings
from warn.tables.tidy import FEWEST_CASES, FEWEST_PERIODS, cell_ids, comparable, nearly_equal


def totals_of_groups(tidy: pd.DataFrame, table: Table, roles: Roles, settings: TableSettings, variable: str) -> Bools:
    """Rows such as "both sexes" or "all ages" beside their parts. Adding them would count each case twice."""
    cells, counts = pd.factorize(cell_ids(tidy))[0], comparable(tidy, variable)
    # A row with no period is missing from one of its district's sums.
    if (undated := is_blank(coded(tidy, "time_period"))).any():
        counts[tidy["location"].isin(tidy["location"][undated])] = 0
    totals = np.zeros(len(cells), dtype=bool)
    chosen = [table.find(name) for name, wanted in settings.where.items() if not isinstance(wanted, dict)]
    for position in roles.unread(table):
        if position not in table.cells or table.cells[position].dtype.kind in "fM" or position in chosen:
            continue
        groups = table.text(position)
        marked = _beside_others(matching(groups, is_total), ~totals, cells)
        parts = counts[_beside_others(~marked, ~totals, cells)].sum()
        # Subtotals and a grand total together are twice their parts.
        if counts[marked].sum() not in (parts, 2 * parts):
            problem = "looks like a total, but is not the sum of the rows beside it; choose the rows to add with where"
            refuse(table, marked, problem, groups)
        if not marked.any() and (label := label_of_totals(groups, cells, counts * ~totals, exactly=True)):
            marked = _beside_others(np.asarray(groups == label), ~totals, cells)
        totals |= marked
    return totals


def _beside_others(rows: Bools, among: Bools, cells: Ints) -> Bools:
    """Those of `rows` whose district and period also has one of the other rows."""
    return rows & among & (np.bincount(cells, ~rows & among) > 0)[cells]


def label_of_totals(groups: pd.Categorical, cells: Ints, counts: Floats, exactly: bool) -> str | None:
    """The label, such as "00+", whose count is the sum of the other labels' counts wherever it stands beside them.

    Without `exactly`, a near sum of few cases is enough. That is a reason to ask, but not to leave rows out.
    """
    sums = np.bincount(groups.codes, counts)
    # With two labels, an equal count says only that the two halves are alike.
    if np.count_nonzero(sums) < 3:
        return None
    largest = groups.codes == sums.argmax()
    shared = (np.bincount(cells, largest) > 0) & (np.bincount(cells, ~largest) > 0)
    whole, parts = (np.bincount(cells, counts * rows)[shared] for rows in (largest, ~largest))
    beyond_chance = np.count_nonzero(whole) >= FEWEST_PERIODS and whole.sum() >= FEWEST_CASES
    adds_up = beyond_chance and np.array_equal(whole, parts) if exactly else whole.any() and nearly_equal(whole, parts)
    return str(groups.categories[int(sums.argmax())]) if adds_up else None


def larger_areas(tidy: pd.DataFrame, table: Table, roles: Roles, variable: str) -> Bools:
    """The rows of regions and nations, where another column repeats the names of the districts and of nothing else."""
    names, times = table.cells[roles.keys["location"]], tidy["time_period"].cat.codes.to_numpy()
    for position in roles.unread(table):
        column = table.cells[position]
        if column.dtype != "str" or names.dtype != "str" or not (larger := (column == "").to_numpy()).any():
            continue
        if (larger | (column == names)).all() and names[larger].nunique() < names[~larger].nunique():
            counts = comparable(tidy, variable)
            whole, parts = np.bincount(times, counts * larger), np.bincount(times, counts * ~larger)
            if parts.any() and any(nearly_equal(whole, levels * parts) for levels in (1, 2, 3)):
                return np.asarray(larger)
    return np.zeros(len(tidy), dtype=bool)


def oldest_report_first(
    tidy: pd.DataFrame, table: Table, roles: Roles, settings: TableSettings, request: Request
) -> tuple[pd.DataFrame, list[str]]:
    """Sort the rows by the date of their report, so that `combine = "last"` takes the latest one."""
    cells = cell_ids(tidy)
    if settings.latest_by is not None:
        dated = [table.require(settings.latest_by, "latest_by")] if settings.latest_by else []
    else:
        dated = [at for at in roles.unread(table) if _has_report_dates(table.text(at), cells)]
    if len(dated) > 1:
        headings = [table.header[position] for position in dated]
        raise AmbiguousError(
            f"the latest row may be told by {some(map(quote, headings))}; set latest_by to one of them",
            "Which date tells the latest report?",
            {heading: {"latest_by": heading} for heading in headings},
        )
    if not dated:
        return tidy, []
    written = table.text(dated[0])
    days = read_periods(present(written), request, settings.date_order)
    unreadable = matching(written, lambda text: text not in days) & pd.Index(cells).duplicated(keep=False)
    refuse(table, unreadable, 'is not the date of a report; correct it, or set latest_by = "" for file order', written)
    # A date that is written year first keeps its time of day, which orders the reports of one day.
    moments = relabel(written, lambda text: text if text.startswith(day := days.get(text, "")) else day)
    order = moments.reorder_categories(sorted(moments.categories)).codes.argsort(kind="stable")
    return tidy.iloc[order], [f"The latest row is told by {quote(table.header[dated[0]])}."]


def _has_report_dates(column: pd.Categorical, cells: Ints) -> bool:
    """Whether a column holds dates that differ between the rows of one district and period."""
    sample = [text for text in column.categories[:20] if text]
    dates = sum(names_period(text) or (len(text) == 8 and text.startswith("20")) for text in sample)
    return 2 * dates > len(sample) and bool((pd.Series(column.codes).groupby(cells).nunique() > 1).any())
