"""Guessing how to read a file, for `warn init`. A person confirms the guesses, so they may be bolder than a pull's."""

import re
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any

import pandas as pd

from warn.batch import Request
from warn.districts import District, fold
from warn.errors import InputError
from warn.periods import Calendar
from warn.tables import vocabulary
from warn.tables.faults import in_file
from warn.tables.formats import open_grids
from warn.tables.grid import Grid, coded, present
from warn.tables.header import Table, find_table, names_period
from warn.tables.numbers import BLANKS, CODES
from warn.tables.parse import read_grids
from warn.tables.roles import assign_roles, holds_numbers, is_numbering, is_time, usual_time_columns
from warn.tables.settings import TableSettings
from warn.tables.spellings import spell, unit_of
from warn.tables.steps import step_of

_CASES = "disease_cases"
# Tried in order against each folded heading; the first variable that fits takes it.
_VARIABLES = {
    "": r"death|meninggal|kematian|obito|muerte|defunc|deces|^cfr|propor|label|density|kepadatan",
    "incidence": r"inciden|insiden|^ir$",
    "population": r"popula|poblac|penduduk|habitant|^pop$",
    "rainfall": r"rain|precip|prect|prcp|hujan|chuva|lluvia|pluie|^rr$",
    "mean_temperature": r"^(?!.*(min|max))(.*temp(?!at|o)|suhu|tavg$|tmean$|t2m$)",
    "mean_relative_humidity": r"humid|humed|umidade|kelemba|^rh",
    "latitude": r"^(lat|latitud|latitude|lintang)$",
    "longitude": r"^(lon|lng|long|longitud|longitude|bujur)$",
    _CASES: r"cases|kasus|casos|penderita|confirm|positi|notific|dengue|dbd|malaria|^(cas|count|total|jumlah|value)$",
}
_DASHES = {"-", "–", "—", "--"}
_ONSET = re.compile(r"onset|sintoma|sinpri|symptom|sakit")
_PERSONAL = re.compile(r"birth|lahir|nasc|nacim|naiss|^dob$")
_STRATA = re.compile(r"sex|gender|kelamin|^age|umur|idade|edad|faixa|village|desa|kelurahan|facility|puskesmas")


@dataclass
class Proposal:
    source: dict[str, Any] = field(default_factory=dict)
    """The keys of the [[source]] table, but for its type and path."""
    calendar: Calendar = field(default_factory=Calendar)
    target: str | None = _CASES
    """None when the file has nothing to forecast."""
    districts: list[District] = field(default_factory=list)
    fault: InputError | None = None
    """Why the file cannot be read as proposed."""


def propose(content: bytes, name: str, today: date) -> Proposal:
    with in_file(name):
        grids = open_grids(content)
        proposal = _propose_keys(replace(max(grids, key=lambda grid: grid.cells.size), file=name))
    request = Request(proposal.calendar, today, target=proposal.target or _CASES)
    try:
        with in_file(name):
            _refine(proposal, grids, name, request)
    except InputError as error:
        proposal.fault = error
    return proposal


def _propose_keys(grid: Grid) -> Proposal:
    wide = find_table(grid, TableSettings(layout="wide"))
    counted = [cell for cell in wide.header if cell.isdecimal() and spell(cell)[0] in ("n", "Y", "Yn")]
    table = find_table(grid, TableSettings())
    periods = sum(map(names_period, wide.header)) + len(counted) * (len(wide.above) == len(table.above))
    dates_below = any(names_period(cell) for cell in wide.cells.head(1).astype(str).fillna("").to_numpy().ravel())
    if periods > 1 and not dates_below:
        return _propose_wide(wide)
    columns = _time_columns(table)
    taken = set(columns.values())
    numeric = [at for at in range(len(table.header)) if at not in taken and _is_numeric(table, at)]
    amounts = [at for at in numeric if not is_numbering(table.header[at]) and not is_time(table.header[at])]
    variables = _variables(table, amounts)
    location = _location_column(table, taken | set(variables.values()))
    if "periodid" in table.folded and table.find("organisationunitid") is None:  # a DHIS2 pivot table
        location, variables = None, {}
    if location is None and len(amounts) > 1 and not variables:
        return Proposal({"layout": "districts", "columns": _named(table, columns)} | _marks(table, {}, amounts))
    source: dict[str, Any] = {}
    if location is not None:
        columns = {"location": location} | columns
        amounts = [at for at in amounts if at != location]
        names = table.find("location_name", "organisationunitname")
        if names is not None and names != location:
            columns["location_name"] = names
    if not variables.keys() & {_CASES, "incidence"} and location is not None:
        spare = [at for at in amounts if at not in variables.values() and not _STRATA.search(table.folded[at])]
        if len(spare) == 1 and not _looks_listed(table, columns):
            variables[_CASES] = spare[0]
        elif not variables.keys() - {"latitude", "longitude"}:
            source["layout"], variables = "line-list", {}
    target = _CASES if source or _CASES in variables else "incidence" if "incidence" in variables else None
    if target == _CASES:
        variables.pop("incidence", None)
    mapping = _named(table, columns | variables)
    if source or any(fold(key) != fold(heading) for key, heading in mapping.items()):
        source["columns"] = mapping
    unread = [table.folded[at] for at in assign_roles(table, TableSettings(**source), _CASES, "monthly").unread(table)]
    if _CASES in variables and any(map(_STRATA.search, unread)) and _repeats(table, columns):
        source["combine"] = "sum"
    return Proposal(source | _marks(table, variables), target=target)


def _propose_wide(table: Table) -> Proposal:
    first = next(at for at, cell in enumerate(table.header) if names_period(cell) or cell.isdecimal())
    source: dict[str, Any] = {"layout": "wide"}
    taken = {at for at in range(len(table.header)) if at >= first or is_time(table.header[at])}
    location = _location_column(table, taken)
    if location:
        source["columns"] = _named(table, {"location": location})
    about = fold(" ".join([table.grid.file, *(cell for row in table.above for cell in row)]))
    weather = next((key for key in ("rainfall", "population") if re.search(_VARIABLES[key], about)), None)
    if weather and not re.search(_VARIABLES[_CASES], about):
        return Proposal(source | {"variable": weather} | _marks(table, {weather: first}), target=None)
    sunday = any(word in ("semana", "se", "epi") for word in vocabulary.words_in(table.header[first]))
    marks = _marks(table, {}, list(range(first, len(table.header))))
    return Proposal(source | marks, Calendar(week_start="sunday" if sunday else "monday"))


def _is_numeric(table: Table, position: int) -> bool:
    return holds_numbers(table.cells[position], TableSettings())


def _named(table: Table, columns: dict[str, int]) -> dict[str, str]:
    return {key: table.header[position] for key, position in columns.items() if table.header[position]}


def _time_columns(table: Table) -> dict[str, int]:
    """By their names; or else the column that holds periods, which in a line list is best the onset."""
    found = {key: at for key, at in usual_time_columns(table, "weekly").items() if at is not None}
    if found.keys() - {"year"}:
        return {"time_period": found["time_period"]} if "time_period" in found else found
    dated = []
    for position, heading in enumerate(table.folded):
        cells = [cell for cell in table.text(position)[:50] if cell]
        periods = sum(names_period(cell) or (len(cell) == 6 and cell[:2] in ("19", "20")) for cell in cells)
        if 2 * periods > len(cells) and not _PERSONAL.search(heading) and position not in found.values():
            dated.append(position)
        elif words := set(vocabulary.words_in(table.header[position])):
            keys = {"year": vocabulary.YEAR, "month": vocabulary.MONTH, "week": vocabulary.WEEK}
            found = {key: position for key, names in keys.items() if words & set(names) and len(words) < 4} | found
    if dated:
        return {"time_period": max(dated, key=lambda position: bool(_ONSET.search(table.folded[position])))}
    return {key: at for key, at in found.items() if key != "month" or "week" not in found}


def _variables(table: Table, amounts: list[int]) -> dict[str, int]:
    variables = {name: at for name in _VARIABLES for at in amounts if name and table.folded[at] == fold(name)}
    for position in amounts:
        name = next((key for key, pattern in _VARIABLES.items() if re.search(pattern, table.folded[position])), "")
        if name and position not in variables.values():
            variables.setdefault(name, position)
    return variables


def _location_column(table: Table, taken: set[int]) -> int | None:
    free = [position for position in range(len(table.header)) if position not in taken]
    for name in vocabulary.LOCATION:
        named = [at for at in free if name == table.folded[at] or name in vocabulary.words_in(table.header[at])[:3]]
        if named := [at for at in named if name == "location" or set(present(table.text(at))) - set(BLANKS)]:
            return min(named, key=lambda at: _is_numeric(table, at) and table.folded[at] != name)
    # Otherwise the text with the most values that recur: not a patient's name, a compass point or a note at the side.
    sizes = {}
    for position in free:
        counts = present(table.text(position))
        recurring = 1 < len(counts) <= len(table.cells) / 2 and counts.get("", 0) < len(table.cells) / 10
        if recurring and max(map(len, counts)) > 2 and not _is_numeric(table, position):
            sizes[position] = len(counts)
    return max(sizes, key=sizes.__getitem__, default=None)


def _repeats(table: Table, columns: dict[str, int]) -> bool:
    return bool(table.cells[list(columns.values())].duplicated().any())


def _looks_listed(table: Table, columns: dict[str, int]) -> bool:
    return _repeats(table, columns) or any(_STRATA.search(heading) for heading in table.folded)


def _marks(table: Table, variables: dict[str, int], counts: list[int] | None = None) -> dict[str, list[str]]:
    """A dash is a zero in counts that never print one; anywhere else it is missing, like a weather service's codes."""

    def cells(positions: list[int]) -> set[str]:
        texts = [table.cells[at] for at in positions if table.cells[at].dtype == "str"]
        return set(pd.concat(texts).str.strip().unique()) if texts else set()

    counted = cells(counts or [at for name, at in variables.items() if name == _CASES])
    measured = cells([at for name, at in variables.items() if name not in (_CASES, "population")])
    zero = set() if "0" in counted or measured & _DASHES else counted & _DASHES
    missing = ((counted | measured) & _DASHES) - zero | (measured & {f"{code:g}" for code in CODES})
    return {key: sorted(marks) for key, marks in (("missing", missing), ("zero", zero)) if marks}


def _refine(proposal: Proposal, grids: list[Grid], name: str, request: Request) -> None:
    """Read the file as proposed, and add what its periods and values show."""
    settings = TableSettings(**proposal.source)
    reading = read_grids(grids, name, settings, request)
    rows = reading.table
    times, places = present(coded(rows, "time_period")), present(coded(rows, "location"))
    unit = unit_of(min(times))
    if unit == "daily" and settings.layout != "line-list":
        unit = step_of(times, request.calendar)
        if unit == "weekly" and date.fromisoformat(min(times)).isoweekday() > 5:
            proposal.calendar = replace(proposal.calendar, week_start="sunday")
    proposal.calendar = replace(proposal.calendar, frequency="monthly" if unit == "daily" else unit)
    proposal.districts = [reading.districts.get(place, District(place, place)) for place in places]
    if unit == "daily" and rows.drop(columns=_CASES, errors="ignore").isna().any(axis=None):
        proposal.source["coverage"] = 0.7
    if _CASES in rows and settings.layout != "line-list":
        sparse = 50 < len(rows) < 0.9 * len(times) * len(places) and rows[_CASES].min() == 1
        if sparse or (settings.zero and settings.layout == "wide"):
            proposal.source["absent"] = "zero"
