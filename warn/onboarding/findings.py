"""What `warn check` says about a panel: its extent, origin, gaps, units and suspect values."""

from collections.abc import Iterator
from itertools import groupby
from typing import SupportsFloat

import numpy as np

from warn.base.arrays import Bools, Floats
from warn.base.text import some
from warn.core.panel import ORIGIN_LOOKBACK, Panel, carry_forward
from warn.core.periods import year_of
from warn.core.variables import VariableKind, kind_of

_SHOWN = 8
_JUMP = 100
_POPULATION_JUMP = 3


def extent(panel: Panel) -> Iterator[str]:
    yield f"Districts: {len(panel.districts):,} ({some(district.name for district in panel.districts)})"
    yield f"Span: {panel.periods[0]} to {panel.periods[-1]}, {len(panel.periods):,} {panel.calendar.frequency} periods"
    origin = panel.origin()
    column, reported = panel.periods.index(origin), ~np.isnan(panel.values)
    yield f"Origin: {origin}, reported by {reported[:, column].sum():,} districts"
    for later in range(column + 1, len(panel.periods))[-3:]:
        regulars = reported[:, max(later - ORIGIN_LOOKBACK, 0) : later].any(axis=1)
        waiting = regulars & ~reported[:, later]
        told = f"{reported[:, later].sum():,} have reported {panel.periods[later]}, and half of the districts must"
        yield f"Held back: {told}" + (f"; waiting for {_names(panel, waiting)}" if waiting.any() else "")
    if (late := ~reported[:, column] & reported[:, :column].any(axis=1)).any():
        yield f"No value for the origin: {_names(panel, late)}"


def boundary_changes(panel: Panel) -> Iterator[str]:
    basis = {"population": "by population", "cases": "by later cases", "equal": "equally, until there are later cases"}
    for each in panel.successions:
        old = ", ".join(district.name for district in each.old)
        if each.is_merger or not panel.is_count:
            yield f"{each.first}: {', '.join(d.name for d in each.new)}, with earlier values combined from {old}"
        else:
            parts = ", ".join(f"{d.name} {share:.0%}" for d, share in zip(each.new, each.shares, strict=True))
            yield f"{each.first}: earlier values of {old} are shared out {basis[each.basis]}: {parts}"
    if panel.population is not None:
        new = {location for each in panel.successions for location in each.new_locations}
        latest = zip(panel.districts, carry_forward(panel.population)[:, -1], strict=True)
        people = (f"{d.name} {_number(count) if count > 0 else 'none'}" for d, count in latest if d.location in new)
        yield f"Population now: {'; '.join(people)}"


def totals(panel: Panel) -> Iterator[str]:
    summary, word = (np.sum, "Total") if panel.counts_cases else (np.mean, "Mean")
    known = ~np.isnan(panel.values)
    yield f"{word} of {panel.target}: {_number(summary(panel.values[known]))}"
    by_year = [(year, panel.values[:, columns][known[:, columns]]) for year, columns in _years(panel).items()]
    for start in range(0, len(by_year), 5):
        yield "   ".join(f"{y}: {_number(summary(v)) if v.size else 'none':<9}" for y, v in by_year[start : start + 5])


def gaps(panel: Panel) -> Iterator[str]:
    missing = np.isnan(panel.values)
    nobody, never = np.asarray(missing.all(axis=0)), np.asarray(missing.all(axis=1))
    if nobody.any():
        yield f"No district has a value for {_runs(panel, nobody)}"
    if never.any():
        yield f"Never a value: {_names(panel, never)}"
    own = missing & ~nobody & ~never[:, None]
    worst = np.argsort(-own.sum(axis=1), kind="stable")[: own.any(axis=1).sum()]
    for row in worst[:_SHOWN]:
        yield f"{panel.districts[row].name}: {_runs(panel, own[row])}"
    if len(worst) > _SHOWN:
        yield f"{len(worst) - _SHOWN:,} more districts have gaps; {own.sum():,} values are missing in all"


def units(panel: Panel) -> Iterator[str]:
    for name, values in panel.variables.items():
        known = ~np.isnan(values)
        if not known.any():
            yield f"{name}: no value for these districts and periods"
            continue
        given = values[known]
        spread = f"{_number(given.min())} to {_number(given.max())}, median {_number(np.median(given))}"
        last = panel.periods[np.flatnonzero(known.any(axis=0))[-1]]
        unit = _likely_unit(name, given, 365 / panel.calendar.per_year)
        yield f"{name}: {spread}{f' (looks like {unit})' if unit else ''}; {known.mean():.0%} filled, up to {last}"


def _likely_unit(name: str, values: Floats, days: float) -> str | None:
    mean = values.mean()
    if "temp" in name:
        return "kelvin" if mean > 200 else "°F" if mean > 45 else "°C"
    if "humid" in name:
        return "a fraction" if values.max() <= 1 else "per cent"
    if kind_of(name) is VariableKind.RAIN:
        return "metres" if values.max() < 1 else "mm a day" if mean < 0.5 * days else "mm"
    return None


def suspects(panel: Panel) -> Iterator[str]:
    values = panel.values
    yield from _repeated_years(panel)
    before = np.full(values.shape, np.nan)
    before[:, 1:] = carry_forward(values)[:, :-1]
    yield from _cells(panel, values >= _JUMP * np.maximum(before, 1), f"{_JUMP} times or more the value before", values)
    if (population := panel.population) is not None:
        change = np.ones(values.shape)
        change[:, 1:] = population[:, 1:] / carry_forward(population)[:, :-1]
        jumps = (change > _POPULATION_JUMP) | (change < 1 / _POPULATION_JUMP)
        yield from _cells(panel, jumps, f"a {_POPULATION_JUMP}-fold change of population", population)
        if panel.counts_cases:
            yield from _cells(panel, values > population, "more cases than people", values)
    yield from _totals_and_running_totals(panel)
    sums = np.nansum(values, axis=0)
    if len(sums) > 3 and sums[-1] == 0 and sums[-4:-1].min() >= 20:
        yield f"Every value for {panel.periods[-1]} is 0; if it is not reported yet, leave its cells empty"


def _totals_and_running_totals(panel: Panel) -> Iterator[str]:
    if not panel.counts_cases:
        return
    sums = np.nansum(panel.values, axis=1)
    if len(sums) > 4 and abs(2 * sums.max() - sums.sum()) < 0.02 * sums.max():
        yield f"{panel.districts[sums.argmax()].name} has as many cases as all the others; is it their total?"
    if are_running_totals([panel.values[:, columns] for columns in _years(panel).values()]):
        yield "Counts hardly ever fall within a year; each must be the period's own cases, not a running total"


def are_running_totals(years: list[Floats], fewest_rises: int = 20) -> bool:
    """Whether counts hardly ever fall within a year. Each array has a row for each district, and one year's periods."""
    changes = np.concatenate([np.diff(year).ravel() for year in years])
    return bool((changes > 0).sum() > fewest_rises and (changes < 0).sum() < 0.02 * (changes > 0).sum())


def _repeated_years(panel: Panel) -> Iterator[str]:
    """Find a year that was pasted over another year, in some districts or in all."""
    years = _years(panel)
    seen: list[dict[bytes, int]] = [{} for _ in panel.districts]
    copies: dict[tuple[int, int], list[int]] = {}
    for year, columns in years.items():
        block = np.nan_to_num(panel.values[:, columns[: panel.calendar.per_year]], nan=-1)
        # Years with few different counts can be equal by chance.
        varied = (np.diff(np.sort(block), axis=1) != 0).sum(axis=1) >= 4
        for row in np.flatnonzero(varied):
            if (first := seen[row].setdefault(block[row].tobytes(), year)) != year:
                copies.setdefault((first, year), []).append(int(row))
        if len(columns) == 1 and columns[0] and len(np.unique(block)) > 4:
            earlier = np.nan_to_num(panel.values[:, : columns[0]], nan=-1)
            for column in np.flatnonzero((earlier == block).all(axis=0))[:1]:
                copies[year_of(panel.periods[column]), year] = list(range(len(block)))
    for (first, year), rows in list(copies.items())[:_SHOWN]:
        yield f"{year} repeats {first} exactly in {some(panel.districts[row].name for row in rows)}"


def _cells(panel: Panel, chosen: Bools, what: str, values: Floats) -> Iterator[str]:
    cells = np.argwhere(chosen)
    for row, column in cells[np.argsort(-cells[:, 1], kind="stable")[:_SHOWN]]:
        yield f"{panel.districts[row].name}, {panel.periods[column]}: {_number(values[row, column])} is {what}"
    if len(cells) > _SHOWN:
        yield f"{len(cells) - _SHOWN:,} earlier values are also {what}"


def _years(panel: Panel) -> dict[int, list[int]]:
    return {
        year: list(group) for year, group in groupby(range(len(panel.periods)), lambda c: year_of(panel.periods[c]))
    }


def _runs(panel: Panel, chosen: Bools) -> str:
    edges = np.flatnonzero(np.diff(chosen, prepend=False, append=False)).reshape(-1, 2)
    return some(" to ".join(dict.fromkeys([panel.periods[start], panel.periods[end - 1]])) for start, end in edges)


def _names(panel: Panel, chosen: Bools) -> str:
    return some((panel.districts[row].name for row in np.flatnonzero(chosen)), _SHOWN)


def _number(value: SupportsFloat) -> str:
    value = float(value)
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
