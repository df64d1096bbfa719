"""Joining what the sources gave into one panel."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import groupby

import numpy as np
import pandas as pd
from sqlite_utils import Database

from warn.districts import District, fold
from warn.errors import InputError
from warn.job import Job
from warn.panel import VINTAGE_DEPTH, Floats, Ints, Panel, Vintage, origin_column
from warn.periods import Calendar
from warn.sources.base import EVERY
from warn.store.observations import Layer, Pull, Revision, history, load_layer
from warn.store.sources import identity_of, stored_sources

_VINTAGES_KEPT = 120
_UNMATCHED, _EVERYWHERE = -1, -2


@dataclass(frozen=True)
class Assembly:
    panel: Panel
    notes: tuple[str, ...]
    """Stored data that the panel leaves out, and why."""


def assemble(db: Database, job: Job, today: date | None) -> Assembly:
    """The job's panel of finished periods; with no date, of all stored periods. A later source overrides an earlier."""
    target = job.risk.target
    current, former = _layers(db, job)
    calendar = job.calendar.including(p for layer in current + former for by in layer.values.values() for p in by)

    notes = []
    if today:
        notes = [note for layer in current if (note := _saved_too_early(layer, target, calendar, today))]
        current, former = ([_finished(layer, calendar, today) for layer in group] for group in (current, former))
    roster = _Roster(job.aliases)
    rows = {layer.source.id: roster.place(layer, target, add=True) for layer in current if target in layer.values}
    for layer in current + former:
        rows.setdefault(layer.source.id, roster.place(layer, target, add=False))
    notes += [note for layer in current if (note := _unmatched(layer, rows[layer.source.id]))]

    layers = [_earlier_history(layer, current, rows[layer.source.id]) for layer in former] + current
    reported = [p for layer in layers for p in _with_values(layer, target) if len(p) == len(calendar.label(2000))]
    if not reported or not roster.districts:
        raise InputError(_no_cases(job, current, notes))
    periods = calendar.span(min(reported), max(reported))
    variables = {}
    for name in dict.fromkeys([target, *(name for layer in current for name in layer.values)]):
        pieces = [(rows[layer.source.id], layer.values[name]) for layer in layers if name in layer.values]
        variables[name] = _spread(pieces, len(roster.districts), periods, nearest=name == "population")
    panel = Panel(calendar, tuple(roster.districts), tuple(periods), variables, target)
    revisions = history(db, [layer.source for layer in current], target)
    return Assembly(replace(panel, vintages=_vintages(panel, revisions, rows)), tuple(notes))


def _layers(db: Database, job: Job) -> tuple[list[Layer], list[Layer]]:
    """The values of the job's sources, and of those that it once had."""
    target, stored = job.risk.target, stored_sources(db, job.name, job.calendar)
    named = list(dict.fromkeys(map(identity_of, job.sources)))
    current = [load_layer(db, stored[key]) for key in named if key in stored and stored[key].revision]
    former = [load_layer(db, source) for key, source in stored.items() if key not in named and source.revision]
    # A source that was just edited, and cannot be read yet, must not take its stored data with it.
    unread = {stored[key].label for key in named if key in stored and not stored[key].revision}
    no_cases = not any(target in layer.values for layer in current)
    for layer in reversed(former):
        if layer.source.label in unread or (unread and no_cases and target in layer.values):
            unread.discard(layer.source.label)
            no_cases = no_cases and target not in layer.values
            current.insert(0, layer)
    return current, [layer for layer in former if not any(layer is used for used in current)]


class _Roster:
    """The job's districts, gathered from its case sources. The first spelling met is the one kept."""

    def __init__(self, aliases: Mapping[str, str]) -> None:
        self.districts: list[District] = []
        self._by_location: dict[str, int] = {}
        self._by_key: dict[str, set[int]] = {}
        self._by_name: dict[str, set[int]] = {}
        self._aliases: dict[str, list[str]] = {}
        for one, other in aliases.items():
            self._aliases.setdefault(_key(one), []).append(_key(other))
            self._aliases.setdefault(_key(other), []).append(_key(one))

    def place(self, layer: Layer, target: str, *, add: bool) -> Ints:
        """The panel's row for each of the layer's districts."""
        found = layer.source.districts
        rows = np.array([self._by_location.get(district.location, _UNMATCHED) for district in found], dtype=np.int64)
        cases = layer.values.get(target, {})
        reports = ~np.isnan(np.array(list(cases.values())).reshape(len(cases), len(found)))
        for index, district in enumerate(found):
            if district.location == EVERY:
                rows[index] = _EVERYWHERE
                continue
            if rows[index] == _UNMATCHED and (row := self._match(district)) != _UNMATCHED:
                # Two spellings that report side by side in one source are two places.
                side_by_side = (reports[:, rows == row].any(axis=1) & reports[:, index]).any()
                rows[index] = _UNMATCHED if side_by_side else row
            if rows[index] != _UNMATCHED:
                self._describe(rows[index], district)
            elif add:
                rows[index] = self._add(district)
        return rows

    def _match(self, district: District) -> int:
        key, name = _key(district.location), _key(district.name)
        # A name identifies a place only against a bare name: two codes may share one.
        candidates = [self._by_key.get(key), self._by_name.get(key), self._by_key.get(name)]
        for alias in (*self._aliases.get(key, ()), *self._aliases.get(name, ())):
            candidates += [self._by_key.get(alias), self._by_name.get(alias)]
        return next((min(rows) for rows in candidates if rows and len(rows) == 1), _UNMATCHED)

    def _add(self, district: District) -> int:
        row = len(self.districts)
        self.districts.append(district)
        self._by_location[district.location] = row
        self._by_key.setdefault(_key(district.location), set()).add(row)
        self._by_name.setdefault(_key(district.name), set()).add(row)
        return row

    def _describe(self, row: int, other: District) -> None:
        """Take the name or coordinates that another source has, and the first lacked."""
        known = self.districts[row]
        if known.name == known.location and other.name != other.location:
            known = replace(known, name=other.name)
            self._by_name.setdefault(_key(other.name), set()).add(row)
        if known.latitude is None and other.latitude is not None:
            known = replace(known, longitude=other.longitude, latitude=other.latitude)
        self.districts[row] = known


def _key(text: str) -> str:
    # Spreadsheets drop the leading zeros of codes.
    return text.lstrip("0") if text.isdigit() else fold(text)


def _with_values(layer: Layer, variable: str) -> list[str]:
    return [period for period, values in layer.values.get(variable, {}).items() if not np.isnan(values).all()]


def _finished(layer: Layer, calendar: Calendar, today: date) -> Layer:
    last = layer.source.usable_through(calendar, today)
    return replace(
        layer,
        values={
            name: {period: values for period, values in by_period.items() if period <= last or name == "population"}
            for name, by_period in layer.values.items()
        },
    )


def _saved_too_early(layer: Layer, target: str, calendar: Calendar, today: date) -> str | None:
    usable, finished = layer.source.usable_through(calendar, today), calendar.last_finished(today)
    partial = [period for period in _with_values(layer, target) if usable < period <= finished]
    if not partial:
        return None
    return (
        f"{layer.source.label} was last saved before {min(partial)} ended, so that period counts once it is saved again"
    )


def _unmatched(layer: Layer, rows: Ints) -> str | None:
    names = [layer.source.districts[index].location for index in np.flatnonzero(rows == _UNMATCHED)]
    if not names:
        return None
    return (
        f"{layer.source.label} has {len(names)} places that match no district with cases, such as "
        f"{', '.join(names[:5])}; if they are other spellings, list them under [aliases]"
    )


def _earlier_history(former: Layer, current: Sequence[Layer], rows: Ints) -> Layer:
    """A source that the job no longer names still gives the years before its successors begin, and nothing else."""
    values = {}
    for name, by_period in former.values.items() if (rows != _UNMATCHED).any() else ():
        if start := min((period for layer in current for period in _with_values(layer, name)), default=None):
            values[name] = {period: found for period, found in by_period.items() if period < start}
    return replace(former, values=values)


def _spread(
    pieces: Sequence[tuple[Ints, dict[str, Floats]]], count: int, periods: list[str], *, nearest: bool
) -> Floats:
    """Lay each source's values over a districts × periods grid: the general first, so that the particular wins."""
    columns: dict[str, list[int]] = {EVERY: list(range(len(periods)))}
    for column, period in enumerate(periods):
        for label in {period, period[:4]}:
            columns.setdefault(label, []).append(column)
    grid, outside = np.full((len(periods), count), np.nan), np.full(count, np.nan)
    for rows, by_period in pieces:
        for period in sorted(by_period):
            values = by_period[period]
            line = np.full(count, values[rows == _EVERYWHERE][0] if (rows == _EVERYWHERE).any() else np.nan)
            given = (rows >= 0) & ~np.isnan(values)
            line[rows[given]] = values[given]
            for column in columns.get(period, ()):
                np.copyto(grid[column], line, where=~np.isnan(line))
            if nearest and period not in columns:
                np.copyto(outside, line, where=~np.isnan(line) & (np.isnan(outside) | (period < periods[0])))
    if nearest:  # a census from before or after all the cases is better than no population
        np.copyto(grid, outside, where=np.isnan(grid).all(axis=0))
    return np.ascontiguousarray(grid.T)


def _vintages(
    panel: Panel, revisions: Iterable[tuple[Pull, Revision]], rows: Mapping[int, Ints]
) -> tuple[Vintage, ...]:
    """Replay the pulls, noting how the newest periods stood after each."""
    columns = {period: column for column, period in enumerate(panel.periods)}
    known = np.full(panel.values.shape, np.nan, order="F")
    vintages = []
    for pull, group in groupby(revisions, key=lambda found: found[0]):
        for _, revision in group:
            if revision.period in columns:
                placed = rows[pull.source][revision.rows]
                known[placed[placed >= 0], columns[revision.period]] = revision.values[placed >= 0]
        finished = np.searchsorted(panel.periods, panel.calendar.last_finished(pull.complete_before), side="right")
        vintages.append(_vintage(known[:, :finished]))
    vintages[-1:] = [_vintage(panel.values)]
    return tuple(vintage for vintage in vintages[-_VINTAGES_KEPT:] if vintage)


def _vintage(values: Floats) -> Vintage | None:
    newest = origin_column(values)
    if newest is None:
        return None
    columns = newest - np.arange(VINTAGE_DEPTH)
    return Vintage(newest, np.where(columns >= 0, values[:, columns.clip(0)], np.nan))


def _no_cases(job: Job, layers: Sequence[Layer], notes: Sequence[str]) -> str:
    target, found = job.risk.target, sorted({name for layer in layers for name in layer.values})
    if target in found:
        return "; ".join([f"no usable case data: no finished {job.frequency} period has a value for {target}", *notes])
    hint = f"; the sources give only {', '.join(found)}: map one to it with `columns`" if found else ""
    return f"no usable case data: nothing is stored for {target}{hint}"


def panel_from_table(table: pd.DataFrame, calendar: Calendar, target: str = "disease_cases") -> Panel:
    """A panel from a tidy table, shaped like a batch's."""
    calendar = calendar.including(table.time_period.unique())
    periods = calendar.span(table.time_period.min(), table.time_period.max())
    rows, locations = pd.factorize(table.location)
    names = table.groupby("location").location_name.first() if "location_name" in table else {}
    columns = pd.Index(periods).get_indexer(table.time_period)
    variables = {}
    for name in table.select_dtypes("number"):
        variables[name] = np.full((len(locations), len(periods)), np.nan)
        variables[name][rows, columns] = table[name]
    return Panel(calendar, tuple(District(x, names.get(x, x)) for x in locations), tuple(periods), variables, target)
