"""Gives each district one spelling, within a table and across sheets and files."""

import unicodedata
from collections import defaultdict
from dataclasses import replace

import pandas as pd

from warn.base.text import some
from warn.core.districts import District, fold, spelling
from warn.tables.cells.grid import coded, present, relabel
from warn.tables.messages import quote
from warn.tables.tidy import TidyTable, stack


def merge(readings: list[TidyTable]) -> TidyTable:
    """Put the rows of several tables into one, with one spelling for each district."""
    if len(readings) == 1:
        return readings[0]
    districts = {location: district for reading in readings for location, district in reading.districts.items()}
    notes, faults = [note for r in readings for note in r.notes], [fault for r in readings for fault in r.faults]
    lost = frozenset(keys for reading in readings for keys in reading.lost)
    return respell(TidyTable(stack([r.table for r in readings]), notes, districts, faults=faults, lost=lost))


def respell(reading: TidyTable) -> TidyTable:
    better = _better_spellings(reading.table)
    if not better:
        return reading
    table = reading.table.assign(location=relabel(coded(reading.table, "location"), lambda s: better.get(s, s)))
    districts: dict[str, District] = {}
    for written, district in reading.districts.items():
        location = better.get(written, written)
        districts[location] = replace(district, location=location)
    note = f"Read as one district: {some(f'{quote(old)} and {quote(new)}' for old, new in better.items())}."
    lost = frozenset((better.get(place, place), period) for place, period in reading.lost)
    return replace(reading, table=table, districts=districts, notes=[*reading.notes, note], lost=lost)


def _marks(name: str) -> str:
    """The details that `fold` removes but that may tell two places apart: accents, and a code's dots and zeros."""
    if fold(name).isdigit():
        return name
    letters = "".join(unicodedata.normalize("NFC", name.casefold()).split())
    return "" if letters.isascii() else letters


def _better_spellings(table: pd.DataFrame) -> dict[str, str]:
    """Map each spelling to the best one for its district.

    Two spellings with different accents or codes are different places if both report in the same period.
    """
    counts = present(coded(table, "location"))
    groups = defaultdict(list)
    for place in filter(None, counts):
        groups[spelling(place)].append(place)
    variants = [group for group in groups.values() if len(group) > 1]
    if not variants:
        return {}
    rows = table[table["location"].isin([name for group in variants for name in group])]
    periods = {place: set(times) for place, times in rows["time_period"].cat.codes.groupby(rows["location"].array)}
    better: dict[str, str] = {}
    for group in variants:
        marked = [name for name in group if _marks(name)]
        if any(_marks(a) != _marks(b) and periods[a] & periods[b] for a in marked for b in marked):
            kinds = [[name for name in group if _marks(name) == marks] for marks in set(map(_marks, group))]
        else:
            kinds = [group]
        for kind in kinds:
            best = max(kind, key=lambda name: (len(_marks(name)), counts[name]))
            better |= {name: best for name in kind if name != best}
    return better
