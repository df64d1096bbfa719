"""Rewriting the past in today's districts."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from warn.base.arrays import Floats
from warn.core.boundary_changes.shares import choose_shares, ordinary_cases, periods_needed, share_out
from warn.core.boundary_changes.succession import Succession
from warn.core.panel import VINTAGE_DEPTH, Panel, Vintage, by_period, fill_gaps, origin_column
from warn.core.risk.years import Years
from warn.core.variables import kind_of

STILL_WHOLE = 0.95
"""A successor with this much of the old district's population is taken to have the figure from before the split."""


@dataclass(frozen=True)
class Step:
    """A boundary change, in the rows and columns of the panel as it was reported."""

    first: str
    column: int
    old: list[int]
    new: list[int]
    by_cases: bool
    """Whether the job asks for shares by cases, and not by population."""
    next_changes: dict[int, int]
    """For each of its rows that changes again, the column where it does."""

    @property
    def ended(self) -> list[int]:
        return [row for row in self.old if row not in self.new]

    @property
    def begun(self) -> list[int]:
        return [row for row in self.new if row not in self.old]

    def after(self, *rows: int) -> slice:
        """The columns from this change to the next one of any of these rows."""
        return slice(
            self.column, min((self.next_changes[row] for row in rows if row in self.next_changes), default=None)
        )


def redraw(reported: Panel, steps: Sequence[Step], summed: Collection[str]) -> Panel:
    """The panel in today's districts. `steps` are in time order, and `summed` names the amounts that add up."""
    past = _Past(reported, steps, summed, known=len(reported.periods))
    # A district that reports ahead must not give the alerts other shares than the forecast has.
    if (known := (origin_column(past.variables[reported.target]) or 0) + 1) < len(reported.periods):
        past = _Past(reported, steps, summed, known)
    rows = [row for row in range(len(reported.districts)) if row not in past.ended]
    shares_can_change = any(
        succession.basis != "population" and not succession.is_merger for succession in past.successions
    )
    return replace(
        reported,
        districts=tuple(past.districts[row] for row in rows),
        variables={name: values[rows] for name, values in past.variables.items()},
        vintages=tuple(_without_old_districts(vintage, steps, rows) for vintage in reported.vintages),
        so_far=by_period(past.timeline, past.so_far[rows]),
        successions=tuple(past.successions),
        as_known=partial(_as_known, replace(reported, vintages=()), steps, summed, rows) if shares_can_change else None,
    )


def counts_so_far(panel: Panel) -> tuple[list[str], Floats]:
    """The periods up to the last count so far, and those counts as districts × periods."""
    return panel.timeline(panel.periods_begun), panel.laid_out(panel.so_far, panel.periods_begun)


def _as_known(
    reported: Panel, steps: Sequence[Step], summed: Collection[str], rows: list[int], known: int
) -> dict[str, Floats]:
    return {name: values[rows] for name, values in _Past(reported, steps, summed, known).variables.items()}


def _without_old_districts(vintage: Vintage, steps: Sequence[Step], rows: list[int]) -> Vintage:
    """Blank the periods before each change. An old district's revisions do not show how late its successors are."""
    values, columns = vintage.values.copy(), vintage.newest - np.arange(VINTAGE_DEPTH)
    for step in steps:
        values[step.new] = np.where(columns < step.column, np.nan, values[step.new])
    return replace(vintage, values=values[rows])


class _Past:
    """A copy of a panel's data, with each step applied. Shares use the cases of the first `known` periods alone."""

    def __init__(self, reported: Panel, steps: Sequence[Step], summed: Collection[str], known: int) -> None:
        self._target, self._summed, self._known, self._years = reported.target, summed, known, Years(reported)
        self._target_is_count = reported.is_count
        self.ended: set[int] = set()
        self.districts = list(reported.districts)
        self.variables = {name: values.copy() for name, values in reported.variables.items()}
        self.timeline, self.so_far = counts_so_far(reported)
        self.successions = [self._apply(step) for step in steps]

    def _apply(self, step: Step) -> Succession:
        target, population = self.variables[self._target], self.variables.get("population")
        old_values, people = target[step.old], _successor_populations(population, step)
        learned = np.zeros((len(step.new), 0))
        if len(step.new) > 1 and (step.by_cases or people is None) and self._adds_up(self._target):
            cases = target[:, : self._known][step.new, step.after(*step.new)]
            learned = ordinary_cases(cases, _total(old_values)[: step.column], self._years)
        shares, basis = choose_shares(people, learned, periods_needed(self._years))

        if self._adds_up(self._target):
            self._keep_counts_so_far(step, shares)
        weights = _old_district_weights(population, step)
        for name, values in self.variables.items():
            if name == "population":
                _share_population(values, step, people, shares)
            elif self._adds_up(name):
                _share_counts(values, step, shares)
            else:
                _share_measurements(values, step, weights, is_target=name == self._target)
        for row in step.ended:
            for values in (*self.variables.values(), self.so_far):
                values[row, : step.next_changes.get(row)] = np.nan
        self.ended = self.ended.difference(step.new).union(step.ended)
        self._inherit_parent(step)
        old, new = (tuple(self.districts[row] for row in rows) for rows in (step.old, step.new))
        return Succession(step.first, old, new, shares, basis, old_values, target[step.new])

    def _adds_up(self, name: str) -> bool:
        return kind_of(name, self._summed, self._target_is_count if name == self._target else None).is_added

    def _keep_counts_so_far(self, step: Step, shares: Floats) -> None:
        """While one old district is missing there is no total, but an outbreak in the others must still be told."""
        final = self.variables[self._target][step.old]
        parts = self.so_far[step.old]
        parts[:, : final.shape[1]] = np.fmax(parts[:, : final.shape[1]], final)
        least = np.where(np.isnan(parts).all(axis=0), np.nan, np.nansum(parts, axis=0))
        least[: final.shape[1]][~np.isnan(_total(final))] = np.nan
        self.so_far[step.new, : step.column] = share_out(least, shares, step.column)[:, : step.column]

    def _inherit_parent(self, step: Step) -> None:
        parents = {(self.districts[row].parent, self.districts[row].parent_name) for row in step.old}
        if len(parents) == 1:
            parent, name = parents.pop()
            for row in step.new:
                if self.districts[row].parent is None:
                    self.districts[row] = replace(self.districts[row], parent=parent, parent_name=name)


def _total(parts: Floats) -> Floats:
    """The sum, or NaN where a part is missing. A part that never has a value is left out, or nothing would remain."""
    given = ~np.isnan(parts).all(axis=1)
    total: Floats = parts[given if given.any() else slice(None)].sum(axis=0)
    return total


def _share_counts(values: Floats, step: Step, shares: Floats) -> None:
    total, own = _total(values[step.old]), values[step.new]
    # A source may give the new districts' real history beside the old district's.
    is_real = (own.sum(axis=0) == total) & (step.begun == step.new)
    values[step.new, : step.column] = np.where(is_real, own, share_out(total, shares, step.column))[:, : step.column]


def _share_measurements(values: Floats, step: Step, weights: Floats, *, is_target: bool) -> None:
    """A rate or a measurement is not divided. A successor with none of its own has the old districts' mean."""
    old, own = values[step.old], values[step.new]
    weight = (weights[:, None] * ~np.isnan(old)).sum(axis=0)
    mean = np.nansum(weights[:, None] * old, axis=0) / np.where(weight > 0, weight, np.nan)
    before = np.arange(values.shape[1]) < step.column
    # A district that kept its name covered another area before the change, so its own earlier values are replaced.
    outdated = before & np.isin(step.new, step.old)[:, None]
    # A missing target after the change is a missing report, and must stay missing.
    fillable = np.isnan(own) & (before | (not is_target))
    values[step.new] = np.where(outdated | fillable, mean, own)


def _filled(population: Floats) -> Floats:
    return fill_gaps(np.where(population > 0, population, np.nan))


def _old_district_weights(population: Floats | None, step: Step) -> Floats:
    """Their last populations before the change, or equal weights if any is unknown."""
    if population is None or np.isnan(old := _filled(population[step.old])[:, : step.column][:, -1]).any():
        return np.ones(len(step.old))
    return old


def _successor_populations(population: Floats | None, step: Step) -> Floats | None:
    """The successors' populations: the first that all of them have after the change, or else the last before it."""
    if population is None:
        return None
    own = population[step.new, : step.after(*step.new).stop]
    columns = np.flatnonzero((own > 0).all(axis=0))
    later = columns[columns >= step.column]
    return own[:, later[0] if later.size else columns[-1]] if columns.size else None


def _share_population(population: Floats, step: Step, people: Floats | None, shares: Floats) -> None:
    own = np.where(population[step.new] > 0, population[step.new], np.nan)
    before = np.arange(population.shape[1]) < step.column
    complete, after = np.asarray(~np.isnan(own).any(axis=0)), step.after(*step.new)
    whole = _filled(np.where(before, population[step.old], np.nan)).sum(axis=0)
    shares = shares if people is None else people / people.sum()
    shared = share_out(whole, shares, step.column)

    # Figures that are given for a district before it began show that the source already uses the new boundaries.
    result = np.where(before & ~(complete & bool(step.begun)), shared, own)
    if not step.begun:
        # Figures that are still given for a district after it ended show that the source uses the old boundaries.
        outdated = population[step.old, after].sum(axis=0)
        result[:, after] = np.where(np.isnan(outdated), own[:, after], share_out(outdated, shares, 0))
    elif people is None:
        is_own_figure = (own < STILL_WHOLE * whole) | np.isnan(shared)
        result[:, after] = np.where(is_own_figure, own, shared)[:, after]
    else:
        # Until all successors have a figure, each gets the one that it has once they all do.
        waiting = ~np.logical_or.accumulate(complete[after])
        result[:, after] = np.where(waiting, people[:, None], own[:, after])
    population[step.new] = result
