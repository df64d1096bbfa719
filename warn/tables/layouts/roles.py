"""Finds which column holds each key and each variable."""

import re
from dataclasses import dataclass
from itertools import chain

import pandas as pd

from warn.core.districts import fold
from warn.errors import InputError
from warn.tables.cells import vocabulary
from warn.tables.cells.grid import cell_text
from warn.tables.cells.numbers import BLANKS, looks_numeric
from warn.tables.layouts.table import Table
from warn.tables.settings import TableSettings

TIME_KEYS = {
    "time_period": vocabulary.PERIOD,
    "year": vocabulary.YEAR,
    "month": vocabulary.MONTH,
    "week": vocabulary.WEEK,
    "day": vocabulary.DAY,
}
PLACE_KEYS = ("location", "location_name", "parent")
_USUAL_PLACES = {
    "location": ("location", "organisationunitid"),
    "location_name": ("location_name", "organisationunitname"),
}
_CHAP_VARIABLES = ("disease_cases", "population", "rainfall", "mean_temperature", "mean_relative_humidity")
_COORDINATE_NAMES = {"lat": "latitude", "lon": "longitude", "lng": "longitude", "long": "longitude"}


@dataclass(frozen=True)
class Roles:
    keys: dict[str, int]
    variables: dict[str, int]
    addends: dict[str, list[int]]
    """The other columns of a count that comes in parts, such as one for each sex."""

    @property
    def time(self) -> dict[str, int]:
        return {key: position for key, position in self.keys.items() if key in TIME_KEYS}

    def unread(self, table: Table) -> list[int]:
        read = {*self.keys.values(), *self.variables.values(), *chain(*self.addends.values())}
        return [position for position, name in enumerate(table.header) if name and position not in read]


def assign_roles(table: Table, settings: TableSettings, target: str, frequency: str) -> Roles:
    # In these layouts the values are in many columns, so their heading does not name a single column.
    spread = (settings.variable or target) if settings.layout in ("wide", "districts") else None
    wanted = [key for key in settings.columns if key != spread]
    found = {key: [table.require(name, f"columns.{key}") for name in settings.headings(key)] for key in wanted}
    mapped = {key: positions[0] for key, positions in found.items() if positions}
    keys = {key: position for key, position in mapped.items() if key in (*TIME_KEYS, *PLACE_KEYS)}
    variables = {name: position for name, position in mapped.items() if name not in keys}
    # The district and the period are found by their usual names even if other columns are mapped.
    usual = {} if "location" in keys else {key: table.find(*names) for key, names in _USUAL_PLACES.items()}
    if not TIME_KEYS.keys() & keys.keys():
        usual |= usual_time_columns(table, frequency)
    elif "time_period" not in keys:
        usual["year"] = table.find(*vocabulary.YEAR)
    keys = {key: at for key, at in usual.items() if at is not None and at not in mapped.values()} | keys
    if "location" not in keys and "location_name" in keys:
        keys["location"] = keys.pop("location_name")
    if not settings.columns and "periodid" in table.folded and "location" not in keys and settings.layout == "long":
        raise InputError('it is a DHIS2 table with no column of places; if they are columns, set layout = "districts"')
    if not any(map(settings.headings, settings.columns)) and settings.layout in ("long", "wide"):
        variables = _unmapped_variables(table, set(keys.values()), target, settings)
    return Roles(keys, variables, {name: found[name][1:] for name in found if len(found[name]) > 1})


def usual_time_columns(table: Table, frequency: str) -> dict[str, int | None]:
    if (exact := table.find("time_period")) is not None:
        return {"time_period": exact}
    found = {key: table.find(*names) for key, names in TIME_KEYS.items()}
    if found["year"] is not None and (found["month"] is not None or found["week"] is not None):
        by_week = found["month"] is None or (found["week"] is not None and frequency == "weekly")
        return {key: found[key] for key in (("year", "week") if by_week else ("year", "month", "day"))}
    key = next((key for key in ("time_period", "week", "month", "day") if found[key] is not None), "year")
    return {key: found[key], "year": found["year"]}


def variable_name(heading: str) -> str:
    return "_".join(map(fold, re.findall(r"[^\W_]+", heading)))


def is_numbering(heading: str) -> bool:
    """Whether a heading is that of row numbers or codes."""
    words = vocabulary.words_in(heading)
    return not words or fold(heading) in vocabulary.NUMBERING or bool({words[0], words[-1]} & _CODE_WORDS)


_CODE_WORDS = {"id", "code", "kode", "codigo", "cod", "unnamed"}


def is_time(heading: str) -> bool:
    return any(fold(heading) in names for names in TIME_KEYS.values()) or fold(heading).startswith("period")


def holds_numbers(column: "pd.Series", settings: TableSettings) -> bool:
    """Whether most of a column's cells are numbers. Its other cells are then reported as faults."""
    if pd.api.types.is_numeric_dtype(column):
        return bool(column.notna().any())
    filled = column.dropna()
    if filled.dtype == "str":
        filled = filled[~filled.isin([*BLANKS, *settings.missing, "-"])]
    sample = [cell_text(cell).strip() for cell in filled.iloc[:: len(filled) // 200 + 1].tolist()]
    return 2 * sum(looks_numeric(cell) or cell in settings.zero for cell in sample) > sum(map(bool, sample))


def _unmapped_variables(table: Table, taken: set[int], target: str, settings: TableSettings) -> dict[str, int]:
    known = {fold(name): name for name in (*_CHAP_VARIABLES, *_COORDINATE_NAMES.values(), target)} | _COORDINATE_NAMES
    variables: dict[str, int] = {}
    for position, heading in enumerate(table.header):
        if position in taken or fold(heading) in map(fold, settings.where):
            continue
        if fold(heading) in known:
            variables[known[fold(heading)]] = table.require(heading, "the header")
        elif settings.layout == "long" and not is_numbering(heading) and not is_time(heading):
            name = variable_name(heading)
            if name not in (*PLACE_KEYS, "row") and holds_numbers(table.cells[position], settings):
                variables.setdefault(name, table.require(heading, "the header"))
    return variables
