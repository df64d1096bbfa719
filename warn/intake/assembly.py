"""Joining what the sources gave into one panel."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import groupby

import numpy as np
from sqlite_utils import Database

from warn.base.arrays import Floats, Ints
from warn.base.problems import Problem
from warn.base.text import some
from warn.core.batch import EVERY, PARTS
from warn.core.district_index import DistrictIndex
from warn.core.districts import District
from warn.core.doubts import Doubt
from warn.core.panel import VINTAGE_DEPTH, Panel, Vintage, origin_column
from warn.core.variables import is_count
from warn.errors import InputError
from warn.forecasting import SILENT_AFTER
from warn.intake import former_sources
from warn.intake.boundary_changes import apply_boundary_changes
from warn.intake.checks import screen
from warn.intake.dated_ahead import with_likely_periods
from warn.intake.running_totals import as_differences
from warn.job.settings import Job
from warn.store.observations import Pull, Revision, SourceValues, ValuesByPeriod, history, load_values
from warn.store.sources import identity_of, stored_sources

_VINTAGES_KEPT = 120
_UNMATCHED, _EVERYWHERE = -1, -2

Placed = tuple[Ints, ValuesByPeriod]
"""A source's values, with the panel's row for each of its districts."""


@dataclass(frozen=True)
class Assembly:
    panel: Panel
    notes: tuple[str, ...]
    """Stored data that the panel leaves out, and why."""
    problems: tuple[Problem, ...] = ()
    doubts: tuple[Doubt, ...] = ()
    past_doubts: tuple[Doubt, ...] = ()
    """These began over a year ago and change no value, so only `warn check` shows them."""
    refusal: str = ""
    """Why nothing can be forecast from the panel. It is empty if the panel can be used."""

    def usable_panel(self) -> Panel:
        if self.refusal:
            raise InputError(self.refusal)
        return self.panel


def assemble(db: Database, job: Job, today: date | None, announced: Collection[str] = ()) -> Assembly:
    """The job's panel of finished periods, as the checks read it. A later source overrides an earlier one.

    With no date, the panel has all that is stored, as it was reported. A district whose values were all withdrawn is
    left out, unless it is among the `announced`, whose alerts must first be corrected.
    """
    target = job.risk.target
    current, former = _layers(db, job)
    current, doubts = _as_meant(current, job, today)
    former, _ = _as_meant(former, job, None)
    calendar = job.calendar.including(p for layer in current + former for by in layer.values.values() for p in by)
    finished = calendar.last_finished(today) if today else "9999"

    known = DistrictIndex(aliases=job.aliases)
    with_cases = [layer for layer in current if target in layer.values or target in layer.partial]
    # What is stored can be shown though it has no cases, and so cannot be forecast.
    leading = with_cases if today or with_cases else current
    rows = {layer.source.id: _place(known, layer, target, add=True, announced=announced) for layer in leading}
    if today is None and not known.districts:
        known.add(District(EVERY, EVERY))
    for layer in current + former:
        if layer.source.id not in rows:
            rows[layer.source.id] = _place(known, layer, target, add=False)
    continued = {old.source.id for old in former if former_sources.is_continued(old, current, target)}
    for old in reversed(former):
        if old.source.id in continued and (rows[old.source.id] >= 0).any():
            rows[old.source.id] = _place(known, old, target, add=False)
            _carry_over(known, old, rows[old.source.id], target)
        elif old.source.id in continued:
            doubts.append(former_sources.unmatched_history(old.source.label))
    count = len(known.districts)
    notes = [note for layer in current for note in _left_out(layer, rows[layer.source.id], target, finished)]

    placed = [(rows[layer.source.id], layer.values) for layer in current]
    for old in reversed(former):
        kept, found = _still_used(old, rows[old.source.id], placed, count, job, is_continued=old.source.id in continued)
        placed.insert(0, (rows[old.source.id], kept))
        doubts += found
    if today is None:
        placed = [*((rows[layer.source.id], layer.partial) for layer in current), *placed]
    names = dict.fromkeys([target, *(name for layer in current for name in layer.values | layer.partial)])
    names |= dict.fromkeys(name for _, values in placed for name in values)
    reported = [
        period
        for places, values in placed
        for name in ([target] if today else names)
        for period, found in values.get(name, {}).items()
        if calendar.labels(period) and period <= finished and not np.isnan(found[places != _UNMATCHED]).all()
    ]
    if not reported or not count:
        raise InputError(_no_cases(job, current, notes))
    periods = calendar.span(min(reported), max(reported))
    variables = {name: _spread(placed, name, count, periods) for name in names}
    parts = variables.pop(PARTS, None)
    panel = Panel(calendar, tuple(known.districts), tuple(periods), variables, target)
    revisions = history(db, [layer.source for layer in current if not layer.source.units.get("cumulative")], target)
    running = calendar.containing(today) if today else None
    unfinished = [(rows[layer.source.id], {target: layer.so_far(target, running)}) for layer in current]
    so_far = _so_far(unfinished, panel, running) if running else {}
    panel = replace(panel, vintages=_vintages(panel, revisions, rows), so_far=so_far)
    if today is None:
        return Assembly(panel, tuple(notes))
    redrawn = apply_boundary_changes(panel, job)
    screening = screen(redrawn.panel, job, {} if parts is None else dict(zip(panel.locations, parts, strict=True)))
    return Assembly(
        screening.panel(),
        (*notes, *redrawn.notes),
        redrawn.problems,
        (*doubts, *screening.doubts),
        tuple(screening.past_doubts),
        screening.refusal,
    )


def _so_far(placed: Sequence[Placed], panel: Panel, running: str) -> dict[str, Floats]:
    """The counts that the panel lacks because they were saved while their period was running."""
    # A rate or a measurement can still go down before its period ends, so it is no lower bound.
    if not panel.is_count or not any(values[panel.target] for _, values in placed):
        return {}
    periods = panel.calendar.span(panel.periods[0], max(running, panel.periods[-1]))
    counts = _spread(placed, panel.target, len(panel.districts), periods)
    counts[:, : len(panel.periods)][~np.isnan(panel.values)] = np.nan
    return {periods[column]: counts[:, column].copy() for column in np.flatnonzero(~np.isnan(counts).all(axis=0))}


def _layers(db: Database, job: Job) -> tuple[list[SourceValues], list[SourceValues]]:
    """The values of the job's sources, and of those that it once had."""
    target, stored = job.risk.target, stored_sources(db, job.name, job.calendar)
    named = list(dict.fromkeys(map(identity_of, job.sources)))
    current = [load_values(db, stored[key]) for key in named if key in stored and stored[key].revision]
    former = [load_values(db, source) for key, source in stored.items() if key not in named and source.revision]
    # A source that was just edited, and cannot be read yet, must not take its stored data with it.
    unread = {stored[key].label for key in named if key in stored and not stored[key].revision}
    no_cases = not any(target in layer.values for layer in current)
    for layer in reversed(former):
        if layer.source.label in unread or (unread and no_cases and target in layer.values):
            unread.discard(layer.source.label)
            no_cases = no_cases and target not in layer.values
            current.insert(0, layer)
    return current, [layer for layer in former if not any(layer is used for used in current)]


def _place(
    known: DistrictIndex, layer: SourceValues, target: str, *, add: bool, announced: Collection[str] = ()
) -> Ints:
    """The panel's row for each of the layer's districts. Only sources of cases `add` districts."""
    districts, by_period = layer.source.districts, layer.values.get(target, {})
    rows = np.array([known.by_location.get(district.location, _UNMATCHED) for district in districts], dtype=np.int64)
    cases = np.array(list(by_period.values())).reshape(len(by_period), len(districts))
    withdrawn = layer.withdrawn_rows()
    for index, district in enumerate(districts):
        if district.location == EVERY:
            rows[index] = _EVERYWHERE
            continue
        own = cases[:, [index]]
        # Two spellings that report side by side in one source are two places.
        if rows[index] < 0 and (row := known.by_spelling(district)) is not None:
            rows[index] = row if np.isnan(own + cases[:, rows == row]).all() else _UNMATCHED
        # So are two that an alias joins, unless one repeats the other, as when a district is renamed.
        if rows[index] < 0 and (row := known.by_alias(district)) is not None:
            rows[index] = _UNMATCHED if _disagree(own, cases[:, rows == row]) else row
        if rows[index] >= 0:
            known.describe(rows[index], district)
        elif add and (index not in withdrawn or district.location in announced):
            rows[index] = known.add(district)
    return rows


def _disagree(ours: Floats, theirs: Floats) -> bool:
    """Whether most of the values that both have differ. Zeros are too common to show that they are one series."""
    telling = np.abs(ours) + np.abs(theirs) > 0
    return bool(2 * (telling & (ours != theirs)).sum() > telling.sum())


def _as_meant(layers: list[SourceValues], job: Job, today: date | None) -> tuple[list[SourceValues], list[Doubt]]:
    """Each source's values as people, as each period's own count, and in the period that they probably belong to."""
    target, meant, doubts = job.risk.target, [], []
    for layer in layers:
        units = layer.source.units
        if (unit := units.get("population_unit")) and "population" in layer.values:
            people = {period: (found * unit).round() for period, found in layer.values["population"].items()}
            layer = replace(layer, values=layer.values | {"population": people})
        if today and is_count(target):
            layer, found = with_likely_periods(layer, target, job.calendar, job.calendar.containing(today))
            doubts += found
        if units.get("cumulative"):
            layer, found = as_differences(layer, target, job.calendar, yearly=units["cumulative"] is True)
            doubts += found
        meant.append(layer)
    return meant, doubts


def _carry_over(known: DistrictIndex, former: SourceValues, rows: Ints, target: str) -> None:
    """Add the districts that reported to the former source until its end. They may only be late in the new one."""
    recent = np.array([former.values[target][period] for period in sorted(former.reported(target))[-SILENT_AFTER:]])
    for index in np.flatnonzero((rows == _UNMATCHED) & ~np.isnan(recent).all(axis=0)):
        rows[index] = known.add(former.source.districts[index])


def _still_used(
    former: SourceValues, rows: Ints, current: Sequence[Placed], count: int, job: Job, *, is_continued: bool
) -> tuple[ValuesByPeriod, list[Doubt]]:
    """The values of a source that the job no longer names, where its successors have none."""
    kept: ValuesByPeriod = {}
    doubts = []
    for name, by_period in former.values.items():
        present = {period for _, found in current for period in found.get(name, {})}
        if not present:
            kept |= {name: by_period} if is_continued and name == "population" else {}
            continue
        periods = sorted(present | set(by_period))
        ours, theirs = (_spread(placed, name, count, periods) for placed in ([(rows, former.values)], current))
        far_apart = former_sources.are_far_apart(ours, theirs)
        used = former_sources.cells_still_used(theirs, np.isin(periods, list(present)), same_series=not far_apart)
        # A value for every district, such as one station's, is used only where every district may use it.
        allowed = np.where(rows[:, None] >= 0, used[rows.clip(0)], used.all(axis=0))
        kept[name] = {
            p: np.where(allowed[:, at], by_period[p], np.nan) for at, p in enumerate(periods) if p in by_period
        }
        if (
            far_apart
            and name == job.risk.target
            and (columns := np.flatnonzero((used & ~np.isnan(ours)).any(axis=0))).size
        ):
            doubts.append(former_sources.different_history(former.source.label, periods[columns[-1]]))
    return kept, doubts


def _spread(placed: Sequence[Placed], variable: str, count: int, periods: list[str]) -> Floats:
    """Lay each source's values over a districts × periods grid: the general first, so that the particular wins."""
    columns: dict[str, list[int]] = {EVERY: list(range(len(periods)))}
    for column, period in enumerate(periods):
        for label in {period, period[:4]} - {EVERY}:
            columns.setdefault(label, []).append(column)
    grid, outside = np.full((len(periods), count), np.nan), np.full(count, np.nan)
    for rows, found in placed:
        for period, values in sorted(found.get(variable, {}).items()):
            line = np.full(count, values[rows == _EVERYWHERE][0] if (rows == _EVERYWHERE).any() else np.nan)
            given = (rows >= 0) & ~np.isnan(values)
            line[rows[given]] = values[given]
            for column in columns.get(period, ()):
                np.copyto(grid[column], line, where=~np.isnan(line))
            if period not in columns:
                np.copyto(outside, line, where=~np.isnan(line) & (np.isnan(outside) | (period < periods[0])))
    if variable == "population":  # a census from before or after all the cases is better than none
        np.copyto(grid, outside, where=np.isnan(grid).all(axis=0))
    return np.ascontiguousarray(grid.T)


def _vintages(
    panel: Panel, revisions: Iterable[tuple[Pull, Revision]], rows: Mapping[int, Ints]
) -> tuple[Vintage, ...]:
    """Replay the pulls, noting how the newest periods stood after each."""
    columns = {period: column for column, period in enumerate(panel.periods)}
    known = np.full(panel.values.shape, np.nan, order="F")
    vintages = []
    finished = ((pull, found) for pull, found in revisions if not found.partial and found.period in columns)
    for pull, group in groupby(finished, key=lambda pair: pair[0]):
        for _, revision in group:
            placed = rows[pull.source][revision.rows]
            known[placed[placed >= 0], columns[revision.period]] = revision.values[placed >= 0]
        vintages.append(_vintage(known))
    vintages[-1:] = [_vintage(panel.values)]
    return tuple(vintage for vintage in vintages[-_VINTAGES_KEPT:] if vintage)


def _vintage(values: Floats) -> Vintage | None:
    newest = origin_column(values)
    if newest is None:
        return None
    columns = newest - np.arange(VINTAGE_DEPTH)
    return Vintage(newest, np.where(columns >= 0, values[:, columns.clip(0)], np.nan))


def _left_out(layer: SourceValues, rows: Ints, target: str, finished: str) -> Iterable[str]:
    label = layer.source.label
    if (waiting := layer.first_unfinished(target)) and waiting <= finished:
        yield f"{label} last changed before {waiting} ended, so that period is not final until it changes again"
    unmatched = sorted(set(np.flatnonzero(rows == _UNMATCHED).tolist()) - layer.withdrawn_rows())
    if names := [layer.source.districts[index].location for index in unmatched]:
        yield (
            f"{label} has places that match no district with cases: {some(names)}; "
            "if they are other spellings, list them under [aliases]"
        )


def _no_cases(job: Job, layers: Sequence[SourceValues], notes: Sequence[str]) -> str:
    target, found = job.risk.target, sorted({name for layer in layers for name in layer.values | layer.partial})
    if target in found:
        return "; ".join([f"no usable case data: no finished {job.frequency} period has a value for {target}", *notes])
    hint = f"; the sources give only {', '.join(found)}: map one to it with `columns`" if found else ""
    return f"no usable case data: nothing is stored for {target}{hint}"
