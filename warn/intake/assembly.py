"""Joining what the sources gave into one panel."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
from sqlite_utils import Database

from warn.base.arrays import Floats, Ints
from warn.base.problems import Problem
from warn.base.text import some
from warn.core.batch import EVERY, PARTS
from warn.core.district_index import DistrictIndex
from warn.core.districts import District
from warn.core.doubts import Doubt
from warn.core.panel import Panel, by_period
from warn.core.variables import DEATHS
from warn.errors import InputError
from warn.intake import former_sources
from warn.intake.boundary_changes import apply_boundary_changes
from warn.intake.checks import screen
from warn.intake.dated_ahead import with_likely_periods
from warn.intake.placing import UNMATCHED, Placed, place_districts, spread_values
from warn.intake.running_totals import as_differences
from warn.intake.vintages import replay_vintages
from warn.job.settings import Job
from warn.store.marks import marked_alerts
from warn.store.observations import SourceValues, history, load_values
from warn.store.sources import identity_of, stored_sources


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
    """Why a job should not start on this panel. It is empty if the panel can be used."""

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
    current, former = _current_and_former(db, job)
    current, doubts = _as_meant(current, job, today)
    former, _ = _as_meant(former, job, None)
    calendar = job.calendar.including(p for layer in current + former for by in layer.values.values() for p in by)
    finished = calendar.last_finished(today) if today else "9999"

    continued = {old.source.id for old in former if former_sources.is_continued(old, current, target)}
    known, rows, found = _find_districts(current, former, continued, job, announced, is_export=today is None)
    doubts += found
    count = len(known.districts)
    notes = [note for layer in current for note in _left_out(layer, rows[layer.source.id], target, finished)]

    placed = [(rows[layer.source.id], layer.values) for layer in current]
    for old in reversed(former):
        kept, found = former_sources.values_still_used(
            old, rows[old.source.id], placed, count, job, is_continued=old.source.id in continued
        )
        placed.insert(0, (rows[old.source.id], kept))
        doubts += found
    if today is None:
        placed = [*((rows[layer.source.id], layer.so_far) for layer in current), *placed]
    names = dict.fromkeys([target, *(name for layer in current for name in layer.values | layer.so_far)])
    names |= dict.fromkeys(name for _, values in placed for name in values)
    reported = [
        period
        for places, values in placed
        for name in ([target] if today else names)
        for period, found in values.get(name, {}).items()
        if calendar.labels(period) and period <= finished and not np.isnan(found[places != UNMATCHED]).all()
    ]
    if not reported or not count:
        raise InputError(_no_cases(job, current, notes))
    periods = calendar.span(min(reported), max(reported))
    variables = {name: spread_values(placed, name, count, periods) for name in names}
    parts = variables.pop(PARTS, None)
    panel = Panel(calendar, tuple(known.districts), tuple(periods), variables, target, count=job.risk.is_count)
    revised = [layer.source for layer in current if not layer.source.units.get("cumulative")]
    revisions = () if job.is_replay else history(db, revised, target)  # A replay's counts are whole from the start.
    running = calendar.containing(today) if today else None
    open_counts = [(rows[layer.source.id], {target: layer.counts_so_far(target, running)}) for layer in current]
    so_far = _so_far(open_counts, panel, running) if running else {}
    panel = replace(panel, vintages=replay_vintages(panel, revisions, rows), so_far=so_far, count=panel.is_count)
    if today is None:
        return Assembly(panel, tuple(notes))
    deaths = [(rows[layer.source.id], {DEATHS: layer.counts_so_far(DEATHS, running)}) for layer in current]
    panel = replace(panel, deaths_so_far=_deaths_so_far(deaths, panel, running), dismissed=_dismissed(db, job, known))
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


def _find_districts(
    current: list[SourceValues],
    former: list[SourceValues],
    continued: Collection[int],
    job: Job,
    announced: Collection[str],
    *,
    is_export: bool,
) -> tuple[DistrictIndex, dict[int, Ints], list[Doubt]]:
    """The panel's districts and, by source id, the row of each of a source's districts.

    `continued` has the ids of the former sources that the current ones go on from.
    """
    target, known, doubts = job.risk.target, DistrictIndex(aliases=job.aliases), []
    with_cases = [layer for layer in current if target in layer.values or target in layer.so_far]
    # A job with no cases cannot be forecast, but its stored values can still be exported.
    leading = current if is_export and not with_cases else with_cases
    rows = {layer.source.id: place_districts(known, layer, target, add=True, announced=announced) for layer in leading}
    if is_export and not known.districts:
        known.add(District(EVERY, EVERY))
    for layer in current + former:
        if layer.source.id not in rows:
            rows[layer.source.id] = place_districts(known, layer, target, add=False, announced=announced)
    for old in reversed(former):
        if old.source.id in continued and (rows[old.source.id] >= 0).any():
            rows[old.source.id] = place_districts(known, old, target, add=False)
            former_sources.carry_over_districts(known, old, rows[old.source.id], target)
        elif old.source.id in continued:
            doubts.append(former_sources.unmatched_history(old.source.label))
    return known, rows, doubts


def _so_far(placed: Sequence[Placed], panel: Panel, running: str) -> dict[str, Floats]:
    """The counts that the panel lacks because they were saved while their period was running."""
    # A rate or a measurement can still go down before its period ends, so it has no count so far.
    if not panel.is_count or not any(values[panel.target] for _, values in placed):
        return {}
    periods = panel.calendar.span(panel.periods[0], max(running, panel.periods[-1]))
    counts = spread_values(placed, panel.target, len(panel.districts), periods)
    counts[:, : len(panel.periods)][~np.isnan(panel.values)] = np.nan
    return by_period(periods, counts)


def _deaths_so_far(placed: Sequence[Placed], panel: Panel, running: str | None) -> dict[tuple[str, str], float]:
    if not running or DEATHS not in panel.variables:
        return {}
    found = _so_far(placed, replace(panel, target=DEATHS, count=True), running)
    return {
        (location, period): count
        for period, counts in found.items()
        for location, count in zip(panel.locations, counts.tolist(), strict=True)
        if count >= 0
    }


def _dismissed(db: Database, job: Job, known: DistrictIndex) -> tuple[tuple[str, str, str], ...]:
    alerts = (alert for alert in marked_alerts(db, job.name) if alert.is_dismissed and alert.kind == "district")
    return tuple((alert.present_location(known), alert.first, alert.last) for alert in alerts)


def _current_and_former(db: Database, job: Job) -> tuple[list[SourceValues], list[SourceValues]]:
    """The values of the job's sources, and of those that it once had."""
    target, stored = job.risk.target, stored_sources(db, job.name, job.calendar)
    named = list(dict.fromkeys(map(identity_of, job.sources)))
    current = [load_values(db, stored[key]) for key in named if key in stored and stored[key].revision]
    former = [load_values(db, source) for key, source in stored.items() if key not in named and source.revision]
    # If a source was just edited and cannot be read yet, the values from before the edit are still used.
    unread = {stored[key].label for key in named if key in stored and not stored[key].revision}
    no_cases = not any(target in layer.values for layer in current)
    for layer in reversed(former):
        if layer.source.label in unread or (unread and no_cases and target in layer.values):
            unread.discard(layer.source.label)
            no_cases = no_cases and target not in layer.values
            current.insert(0, layer)
    return current, [layer for layer in former if not any(layer is used for used in current)]


def _as_meant(layers: list[SourceValues], job: Job, today: date | None) -> tuple[list[SourceValues], list[Doubt]]:
    """Turn populations into people and running totals into counts, and move counts that are dated in the future."""
    target, meant, doubts = job.risk.target, [], []
    for layer in layers:
        units = layer.source.units
        if (unit := units.get("population_unit")) and "population" in layer.values:
            people = {period: (found * unit).round() for period, found in layer.values["population"].items()}
            layer = replace(layer, values=layer.values | {"population": people})
        if today and job.risk.is_count is not False:
            layer, found = with_likely_periods(layer, target, job.calendar, job.calendar.containing(today))
            doubts += found
        for measure in dict.fromkeys((target, DEATHS)) if units.get("cumulative") else ():
            layer, found = as_differences(layer, measure, job.calendar, yearly=units["cumulative"] is True)
            doubts += found
        meant.append(layer)
    return meant, doubts


def _left_out(layer: SourceValues, rows: Ints, target: str, finished: str) -> Iterable[str]:
    """Notes on the source's values that are not in the panel."""
    label = layer.source.label
    if (waiting := layer.first_so_far(target)) and waiting <= finished:
        yield f"{label} last changed before {waiting} ended, so that period is not final until it changes again"
    unmatched = sorted(set(np.flatnonzero(rows == UNMATCHED).tolist()) - layer.withdrawn_rows())
    if names := [layer.source.districts[index].location for index in unmatched]:
        yield (
            f"{label} has places that match no district with cases: {some(names)}; "
            "if they are other spellings, list them under [aliases]"
        )


def _no_cases(job: Job, layers: Sequence[SourceValues], notes: Sequence[str]) -> str:
    target, found = job.risk.target, sorted({name for layer in layers for name in layer.values | layer.so_far})
    if target in found:
        return "; ".join([f"no usable case data: no finished {job.frequency} period has a value for {target}", *notes])
    hint = f"; the sources give only {', '.join(found)}: map one to it with `columns`" if found else ""
    return f"no usable case data: nothing is stored for {target}{hint}"
