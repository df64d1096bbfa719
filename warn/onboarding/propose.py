"""Guessing how to read a file, for `warn init`. A person confirms the guesses, so they may be bolder than a pull's."""

from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any

import pandas as pd

from warn.core.batch import Request
from warn.core.districts import District, fold
from warn.core.periods import Calendar
from warn.errors import InputError
from warn.onboarding import guesses
from warn.onboarding.guesses import CASES
from warn.tables.cells import vocabulary
from warn.tables.cells.dates import spell, unit_of
from warn.tables.cells.grid import CellGrid, coded, present
from warn.tables.cells.numbers import CODES, COORDINATES
from warn.tables.cells.time_units import step_of
from warn.tables.files.formats import open_grids
from warn.tables.layouts.header import Table, find_table, names_period
from warn.tables.layouts.measures import measures_of
from warn.tables.layouts.roles import is_numbering, is_time
from warn.tables.messages import in_file
from warn.tables.one_file import UnnamedSheetsError, read_grids
from warn.tables.settings import SHEET_NAME, TableSettings

_DASHES = {"-", "–", "—", "--"}
_NONE = {"nil", "nihil", "néant"}
_FEW = 2
"""So many sheets, or groups of columns, are more likely two diseases than two districts."""


@dataclass
class Proposal:
    source: dict[str, Any] = field(default_factory=dict)
    """The keys of the [[source]] table, but for its type and path."""
    calendar: Calendar = field(default_factory=Calendar)
    target: str | None = CASES
    """None when the file has nothing to forecast."""
    counts: list[str] = field(default_factory=list)
    """The headings that could have been the cases."""
    districts: list[District] = field(default_factory=list)
    fault: InputError | None = None
    """Why the file cannot be read as proposed."""


def propose(content: bytes, name: str, today: date) -> Proposal:
    with in_file(name):
        grids = open_grids(content)
        proposal = _propose_keys(replace(max(grids, key=lambda grid: grid.cells.size), file=name))
    request = Request(proposal.calendar, today, target=proposal.target or CASES)
    try:
        with in_file(name):
            _refine(proposal, grids, name, request)
    except InputError as error:
        proposal.fault = error
    return proposal


def _propose_keys(grid: CellGrid) -> Proposal:
    wide, table = find_table(grid, TableSettings(layout="wide")), find_table(grid, TableSettings())
    periods = [at for at, cell in enumerate(wide.header) if names_period(cell) or spell(cell)[0] == "YY"]
    if len(wide.above) == len(table.above):
        periods += [
            at for at, cell in enumerate(wide.header) if cell.isdecimal() and spell(cell)[0] in ("n", "Y", "Yn")
        ]
    dated = _dated_measures(wide)
    periods += [at for columns in dated.values() for at in columns]
    if len(periods) > 1 and not any(names_period(cell) for at in periods for cell in wide.text(at)[:1]):
        return _propose_wide(wide, min(periods), list(dated))
    across = find_table(grid, TableSettings(layout="districts"))
    if len(split := Counter(filter(None, across.measures))) > 1 and min(split.values()) > _FEW:
        columns = _named(across, guesses.time_columns(across)) | _cases_among(list(split))
        return Proposal({"layout": "districts", "columns": columns}, counts=list(split))
    return _propose_long(table)


def _dated_measures(table: Table) -> dict[str, dict[int, str]]:
    """Headings such as "Cases 2021" are periods only where the rows have none."""
    measures = measures_of(table, range(len(table.header)))
    if table.measures:
        return measures
    across = {position for columns in measures.values() for position in columns}
    if any(key != "year" and at not in across for key, at in guesses.time_columns(table).items()):
        return {}
    shapes = {"M", "Wn", "MY", "YM", "Yn", "YWn", "WnY"} | (
        set() if table.find(*vocabulary.YEAR) is not None else {"Y"}
    )
    return {words: found for words, found in measures.items() if {spell(text)[0] for text in found.values()} <= shapes}


def _propose_long(table: Table) -> Proposal:
    resolution = guesses.one_resolution(table)
    table = _filtered(table, resolution)
    keys = guesses.time_columns(table)
    numeric = [at for at in range(len(table.header)) if at not in keys.values() and guesses.is_numeric(table, at)]
    amounts = [at for at in numeric if not is_numbering(table.header[at]) and not is_time(table.header[at])]
    variables = guesses.variables(table, amounts)
    location = guesses.location_column(table, {*keys.values(), *variables.values()})
    if _has_district_columns(table, amounts, location):
        return Proposal({"layout": "districts", "columns": _named(table, keys)} | _marks(table, {}, amounts))
    keys = _place_columns(table, location, set(keys.values())) | keys
    counts = _count_columns(table, keys, [at for at in amounts if at != location], variables)
    personal = _has_strata(table) or not variables.keys() - set(COORDINATES)
    listed = not counts and location is not None and personal and "incidence" not in variables
    target = CASES if counts or listed else "incidence" if "incidence" in variables else None
    if target == CASES:
        variables = {} if listed else {name: at for name, at in variables.items() if name != "incidence"}
    headings = [table.header[at] for at in counts]
    mapping = _named(table, keys | variables) | _cases_among(headings)
    source: dict[str, Any] = {"layout": "line-list"} if listed else {}
    if listed or any(fold(key) != fold(str(heading)) for key, heading in mapping.items()):
        source["columns"] = mapping
    others = [at for at in range(len(table.header)) if at not in (*keys.values(), *variables.values(), *counts)]
    source |= _explain_repeats(table, keys, others, listed) if target == CASES else {}
    source |= _where(resolution | source.get("where", {}))
    return Proposal(source | _marks(table, variables, counts), target=target, counts=headings)


def _count_columns(table: Table, keys: dict[str, int], amounts: list[int], variables: dict[str, int]) -> list[int]:
    """The columns that could be the cases: by their headings, or for want of any other."""
    repeats = bool(keys) and _repeats(table, keys)
    if named := [at for at in amounts if guesses.variable_of(table.header[at]) == CASES]:
        # Beside a patient's age, "confirmed" is a yes or a no.
        flags = repeats and all(set(present(table.text(at))) <= {"0", "1", ""} for at in named)
        return [] if flags and any(guesses.STRATA.search(table.folded[at]) for at in amounts) else named
    spare = [at for at in amounts if guesses.variable_of(table.header[at]) is None]
    if "location" not in keys or "incidence" in variables or repeats or _has_strata(table):
        return []
    return spare if len(spare) == 1 or not variables else []


def _cases_among(headings: list[str]) -> dict[str, Any]:
    return {CASES: _one_or_list(guesses.all_cases(headings))} if headings else {}


def _has_district_columns(table: Table, amounts: list[int], location: int | None) -> bool:
    if "periodid" in table.folded:  # a DHIS2 pivot table
        return table.find("organisationunitid") is None and len(amounts) > 1
    headings = [table.header[at] for at in amounts if not vocabulary.is_total(table.header[at])]
    unknown = not any(map(guesses.variable_of, headings))
    return location is None and len(headings) > 1 and unknown and len(guesses.all_cases(headings)) == 1


def _propose_wide(table: Table, first: int, measures: list[str]) -> Proposal:
    labelling = [at for at in range(first) if not is_time(table.header[at])]
    variables = guesses.variables(table, [at for at in labelling if guesses.is_numeric(table, at)])
    variables = {name: at for name, at in variables.items() if name in ("population", *COORDINATES)}
    location = guesses.location_column(table, set(range(len(table.header))) - set(labelling) | set(variables.values()))
    places = _place_columns(table, location, set(range(first, len(table.header))))
    # Unmapped, the first column is the district.
    mapping = _named(table, places | variables if location or variables or len(places) > 1 else {})
    mapping |= _cases_among(measures) if len(measures) > 1 else {}
    source: dict[str, Any] = {"layout": "wide"} | ({"columns": mapping} if mapping else {})
    keys = {table.header[at]: at for at in range(first) if at == (location or 0) or at not in labelling}
    source |= _explain_repeats(table, keys, [at for at in labelling if at not in keys.values()]) if keys else {}
    about = " ".join([table.grid.file, *measures, *(cell for row in table.above for cell in row)])
    weather = next((key for key in ("rainfall", "population") if guesses.mentions(about, key)), None)
    if weather and not guesses.mentions(about, CASES):
        return Proposal(source | {"variable": weather} | _marks(table, {weather: first}, []), target=None)
    sunday = any(word in ("semana", "se", "epi") for word in vocabulary.words_in(table.header[first]))
    marks = _marks(table, {}, list(range(first, len(table.header))))
    return Proposal(source | marks, Calendar(week_start="sunday" if sunday else "monday"), counts=measures)


def _place_columns(table: Table, location: int | None, taken: set[int]) -> dict[str, int]:
    if location is None:
        return {}
    names = guesses.name_column(table, location, taken)
    return {"location": location} | ({} if names is None else {"location_name": names})


def _explain_repeats(table: Table, keys: dict[str, int], others: list[int], listed: bool = False) -> dict[str, Any]:
    """Rows for one district and period may be other diseases, or parts such as the sexes."""
    if not _repeats(table, keys):
        return {}
    topic = guesses.one_topic(table, others, listed)
    parts = not listed and any(guesses.STRATA.search(table.folded[at]) for at in others)
    return _where(topic) | ({"combine": "sum"} if parts and _repeats(_filtered(table, topic), keys) else {})


def _filtered(table: Table, chosen: dict[str, list[str]]) -> Table:
    return table.filtered({heading: tuple(values) for heading, values in chosen.items()})


def _named(table: Table, columns: dict[str, int]) -> dict[str, Any]:
    return {key: table.header[position] for key, position in columns.items() if table.header[position]}


def _one_or_list(texts: list[str]) -> str | list[str]:
    return texts[0] if len(texts) == 1 else texts


def _where(chosen: dict[str, list[str]]) -> dict[str, Any]:
    return {"where": chosen} if chosen else {}


def _repeats(table: Table, columns: dict[str, int]) -> bool:
    return bool(table.cells[list(columns.values())].duplicated().any())


def _has_strata(table: Table) -> bool:
    return any(guesses.STRATA.search(heading) for heading in table.folded)


def _marks(table: Table, variables: dict[str, int], counts: list[int]) -> dict[str, list[str]]:
    """A dash is a zero in counts that never print one; anywhere else it is missing, like a weather service's codes."""

    def cells(positions: list[int]) -> set[str]:
        texts = [table.cells[at] for at in positions if table.cells[at].dtype == "str"]
        return set(pd.concat(texts).str.strip().unique()) if texts else set()

    counted = cells(counts)
    measured = cells([at for name, at in variables.items() if name not in (CASES, "population")])
    zero = set() if "0" in counted or measured & _DASHES else counted & _DASHES
    missing = ((counted | measured) & _DASHES) - zero | (measured & {f"{code:g}" for code in CODES})
    zero |= {cell.lower() for cell in counted} & _NONE
    return {key: sorted(marks) for key, marks in (("missing", missing), ("zero", zero)) if marks}


def _refine(proposal: Proposal, grids: list[CellGrid], name: str, request: Request) -> None:
    """Read the file as proposed, and add what its periods and values show."""
    settings = TableSettings(**proposal.source)
    try:
        reading = read_grids(grids, name, settings, request)
    except UnnamedSheetsError:
        if len(grids) <= _FEW or any(
            guesses.variable_of(grid.sheet) and not vocabulary.is_total(grid.sheet) for grid in grids
        ):
            raise
        proposal.source["columns"] = {"location": SHEET_NAME} | proposal.source.get("columns", {})
        reading = read_grids(grids, name, TableSettings(**proposal.source), request)
    rows = reading.table
    times, places = present(coded(rows, "time_period")), present(coded(rows, "location"))
    unit = unit_of(min(times))
    if unit == "daily" and settings.layout != "line-list":
        unit = step_of(times, request.calendar)
        if unit == "weekly" and date.fromisoformat(min(times)).isoweekday() > 5:
            proposal.calendar = replace(proposal.calendar, week_start="sunday")
    proposal.calendar = replace(proposal.calendar, frequency="monthly" if unit == "daily" else unit)
    proposal.districts = [reading.districts.get(place, District(place, place)) for place in places]
    if unit == "daily" and rows.drop(columns=CASES, errors="ignore").isna().any(axis=None):
        proposal.source["coverage"] = 0.7
    if CASES in rows and settings.layout != "line-list":
        sparse = 50 < len(rows) < 0.9 * len(times) * len(places) and rows[CASES].min() == 1
        if sparse or (settings.zero and settings.layout == "wide"):
            proposal.source["absent"] = "zero"
