"""Reads tables that have the district and the period in each row: long tables and line lists."""

import numpy as np
import pandas as pd

from warn.base.arrays import Bools, Floats
from warn.base.text import some
from warn.core.batch import EVERY
from warn.core.variables import DEATHS
from warn.errors import InputError
from warn.tables import causes
from warn.tables.cells.dates import names_period
from warn.tables.cells.labels import after_last, coded, constant, is_blank, matching, present
from warn.tables.cells.vocabulary import LOCATION, RESOLUTION, is_total
from warn.tables.faults import FEW_ROWS, with_bounds
from warn.tables.layouts.periods import NOT_A_PERIOD, period_in_name, read_times
from warn.tables.layouts.places import describe_places, read_places, refuse_namesakes, without_bad_places
from warn.tables.layouts.reports import oldest_report_first
from warn.tables.layouts.sheet import Sheet
from warn.tables.layouts.table import meeting
from warn.tables.layouts.totals import larger_areas, names_total, totals_of_groups, totals_of_periods
from warn.tables.messages import quote
from warn.tables.tidy import WHOLE_AREA

_MOST_UNPLACED = 0.1
"""A line list is refused if a larger share of its cases has no district or no date."""


def read_long(sheet: Sheet) -> pd.DataFrame:
    _refuse_mixed_resolutions(sheet)
    times, written = _periods(sheet)
    places, subtotals = _places(sheet)
    _require_values(sheet)
    kept = _rows_of_data(sheet, places, times, written, subtotals)
    sheet, places, times = sheet.only(kept), places[kept], times[kept]

    lost = sheet.lose_overlong_rows() | _lose_short_rows(sheet)
    sheet.lose(is_blank(times) & ~lost, causes.BAD_PERIOD, NOT_A_PERIOD, written[kept])
    keys = {"location": without_bad_places(sheet, places, lost), "time_period": times}
    rows = pd.DataFrame(keys | _values(sheet), sheet.cells.index, copy=False)
    if "location" in sheet.keys:
        refuse_namesakes(sheet, rows)
    rows = describe_places(sheet, rows)

    if (totals := _totals_of_other_rows(sheet, rows)).any():
        sheet.note_left_out(totals, "totals of other rows", coded(rows, "location"))
        sheet, rows = sheet.only(~totals), rows[~totals]
    return oldest_report_first(sheet, rows) if sheet.settings.combine == "last" and not sheet.is_line_list else rows


def _has_cases(sheet: Sheet) -> bool:
    return sheet.is_line_list or sheet.request.target in sheet.variables


def _refuse_mixed_resolutions(sheet: Sheet) -> None:
    """If years and months are mixed, a year's total with the date 1 January would be read as January's cases."""
    for at in sheet.unread:
        if sheet.folded[at] in RESOLUTION and len(units := set(present(sheet.text(at))) - {""}) > 1:
            heading, found = quote(sheet.header[at]), some(map(quote, sorted(units)))
            raise InputError(f"it mixes {found} under {heading}; choose one with where")


def _periods(sheet: Sheet) -> tuple[pd.Categorical, pd.Categorical]:
    """Each row's period, and the text that was written for it."""
    if sheet.time_keys:
        return read_times(sheet, sheet.time_keys)
    if _has_cases(sheet):
        period = "" if sheet.is_line_list else period_in_name(sheet)
    else:
        period = EVERY if "location" in sheet.keys else ""  # A census holds for all time.
    if not period:
        wide = sum(map(names_period, sheet.header)) > 1
        fix = 'set layout = "wide"' if wide else "map columns.time_period, or year with month or week (try `warn init`)"
        raise sheet.lacks("there is no column of periods", fix)
    return constant(period, len(sheet.cells)), constant("", len(sheet.cells))


def _require_values(sheet: Sheet) -> None:
    if not sheet.variables and not sheet.is_line_list:
        fix = 'map columns.disease_cases, or set layout = "line-list" if each row is one case'
        raise sheet.lacks("there is no column of values", fix)
    if sheet.is_line_list and (personal := [name for name in sheet.variables if not sheet.request.is_count(name)]):
        raise InputError(f"only counts are kept of a line list; remove {personal[0]} from columns")


def _places(sheet: Sheet) -> tuple[pd.Categorical, Bools]:
    """Each row's district, and which rows are subtotals."""
    if "location" in sheet.keys:
        counts = [positions[0] for name, positions in sheet.variables.items() if sheet.request.kind_of(name).is_whole]
        return read_places(sheet, sheet.keys["location"], counts[:1], fill=not sheet.is_line_list)
    if not sheet.settings.columns and "periodid" in sheet.folded and not sheet.is_line_list:
        raise InputError('it is a DHIS2 table with no column of places; if they are columns, set layout = "districts"')
    if "location" not in sheet.settings.columns:
        _refuse_unmapped_districts(sheet)
    return constant(WHOLE_AREA if _has_cases(sheet) else EVERY, len(sheet.cells)), sheet.no_rows()


def _refuse_unmapped_districts(sheet: Sheet) -> None:
    position = sheet.find(*LOCATION)
    if position is None or position not in sheet.unread or position in sheet.where_columns:
        return
    if len(set(present(sheet.text(position))) - {""}) > 1:
        fix = f"add location = {quote(sheet.header[position])} to columns, or location = '' for one area"
        raise InputError(f"no column is mapped as the district; {fix}")


def _rows_of_data(
    sheet: Sheet, places: pd.Categorical, times: pd.Categorical, written: pd.Categorical, subtotals: Bools
) -> Bools:
    """The rows that are neither notes nor totals."""
    no_place, no_time = is_blank(places), is_blank(times)
    totals = subtotals | matching(written, is_total) | _say_total_anywhere(sheet, no_place | no_time)
    if len(present(places[~no_time])) > 1:  # If the nation is the only place, it is the district.
        totals |= matching(places, lambda place: names_total(place, sheet.settings))
    if sheet.is_line_list:
        skipped = _notes_in_list(sheet, no_place, no_time, written)
        skipped |= _unplaced_cases(sheet, (no_place | is_blank(written)) & ~skipped & ~totals)
    else:
        incomplete = no_place | no_time | (not sheet.time_keys)
        skipped = incomplete & ~sheet.has_numbers(incomplete, sheet.value_columns)
        skipped &= ~_has_shifted(sheet, no_time)
        unlabelled = no_place & is_blank(written) & ~skipped
        totals |= unlabelled & after_last(~skipped & ~unlabelled)
        counts = [at for name, positions in sheet.variables.items() if sheet.request.is_count(name) for at in positions]
        if (no_time & ~totals & ~skipped).any():
            totals |= totals_of_periods(sheet, no_time | totals, counts) & no_time
        sheet.note_left_out(skipped, "notes")
    sheet.note_left_out(totals & ~skipped, "totals", places)
    return ~skipped & ~totals


def _has_shifted(sheet: Sheet, no_time: Bools) -> Bools:
    """A row among the data that ends in a number, one cell too soon or too late, is no note."""
    among_data, lengths = no_time & ~after_last(~no_time), sheet.grid.lengths
    if lengths.empty or not among_data.any():
        return sheet.no_rows()
    last = int(lengths.iloc[len(sheet.above)]) - 1
    shifted = sheet.has_numbers(among_data & sheet.few_short_rows(last), [max(last - 1, 0)])
    return shifted | sheet.has_numbers(among_data, [last + 1]) if last + 1 in sheet.cells else shifted


def _say_total_anywhere(sheet: Sheet, rows: Bools) -> Bools:
    """Which of these rows say "Total" in one of the first columns."""
    found = sheet.no_rows()
    if rows.any():
        some_rows = sheet.only(rows)
        for position in range(min(len(sheet.header), 10)):
            found[rows] |= matching(some_rows.text(position), is_total)
    return found


def _notes_in_list(sheet: Sheet, no_place: Bools, no_time: Bools, written: pd.Categorical) -> Bools:
    """Find a line list's notes: rows with no district and no date, text below the last case, and repeated headers."""
    below = after_last(~no_time) & (~no_time).any()
    notes = (no_time & no_place) | (below & matching(written, lambda cell: cell and not cell[0].isdigit()))
    if no_time.any():  # A repeated header has no date.
        undated = sheet.only(no_time)
        for position in sheet.keys.values():
            notes[no_time] |= undated.repeats_header(position)
    return notes


def _unplaced_cases(sheet: Sheet, rows: Bools) -> Bools:
    """Report the cases with no district or no date, and return them."""
    if rows.any():
        problem = "this case has no district or no date; fill it in, or map a column that is filled"
        fault = sheet.fault(rows, causes.UNPLACED_CASE, problem)
        if rows.sum() > max(_MOST_UNPLACED * len(rows), FEW_ROWS):
            raise fault.error
        sheet.faults.append(fault)
        sheet.note_left_out(rows, f"{rows.sum():,} rows with no district or no date")
    return rows


def _lose_short_rows(sheet: Sheet) -> Bools:
    """In a short row the numbers may have moved left."""
    if sheet.settings.died is not None:  # An outcome that is not known yet is often an absent last cell.
        return sheet.no_rows()
    short = sheet.few_short_rows(max(sheet.value_columns, default=0))
    short = sheet.has_numbers(short, sheet.value_columns)
    return sheet.lose(short, causes.FEWER_CELLS, "it has fewer cells than the others; add the one that is missing")


def _values(sheet: Sheet) -> dict[str, Floats]:
    values: dict[str, Floats] = {}
    numbers = dict(sheet.variables)
    if sheet.settings.died is not None:
        values[DEATHS] = meeting(sheet.text(numbers.pop(DEATHS)[0]), sheet.settings.died).astype(float)
    main = sheet.request.target if sheet.request.target in numbers else next(iter(numbers), "")
    reader = sheet.value_reader([sheet.cells[at] for positions in numbers.values() for at in positions], main)
    for name, positions in numbers.items():
        values |= _added([reader.read(name, sheet.cells[at], sheet.header[at]) for at in positions])
    if sheet.is_line_list:
        values.setdefault(sheet.variable, np.ones(len(sheet.cells)))
    return values


def _added(parts: list[dict[str, Floats]]) -> dict[str, Floats]:
    if len(parts) == 1:
        return parts[0]
    sums = with_bounds(pd.concat(map(pd.DataFrame, parts))).groupby(level=0).sum(min_count=1)
    return {column: sums[column].to_numpy() for column in sums.columns}


def _totals_of_other_rows(sheet: Sheet, rows: pd.DataFrame) -> Bools:
    totals, outcome = sheet.no_rows(), sheet.settings.died and DEATHS
    if count := next((name for name in sheet.variables if sheet.request.is_count(name) and name != outcome), None):
        if "location" in sheet.keys:
            totals |= larger_areas(sheet, rows, count)
        if sheet.settings.combine == "sum" or sheet.is_line_list:
            totals |= totals_of_groups(sheet, rows, count)
    return totals
