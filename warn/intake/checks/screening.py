"""What the checks work on, and all that they may do.

A check can delay good news, never bad news. So it cannot change or remove a count. It raises a doubt, and it may `hold`
the newest counts. They are then counts so far, which can raise an alert but not end one.
"""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import SupportsFloat

import numpy as np

from warn.base.arrays import Bools, Floats, Ints
from warn.base.text import some
from warn.core.doubts import Doubt, DoubtKind
from warn.core.panel import Panel, by_period, last_reported
from warn.core.periods import year_of

NAMES_SHOWN = 8
Describe = Callable[[Ints, int], str]
"""Gives a doubt's message from the rows of its districts and the column in which it starts."""


class Screening:
    def __init__(self, panel: Panel, checked: Collection[str] = ()) -> None:
        self.given, self._checked = panel, checked
        self.timeline = panel.timeline(panel.periods_begun)
        self.values = panel.values
        self.population = None if panel.population is None else panel.population.copy()
        """A check may only make it smaller, which hides no rise."""
        self._held = np.zeros(self.values.shape, dtype=bool)
        self.so_far = panel.laid_out(panel.so_far, panel.periods_begun)
        self.impossible = np.zeros(self.so_far.shape, dtype=bool)
        """The counts that are above the population, in finished periods or so far."""
        self.doubts: list[Doubt] = []
        self.past_doubts: list[Doubt] = []
        """These began over a year ago and change no value, so only `warn check` shows them."""
        self.refusal = ""
        """Why a job should not start on this data. It never stops one that has run before."""
        self.year = max(panel.calendar.per_year, 3)
        """The periods in a year. A yearly job gets three, because one value shows no pattern."""

    def doubt(self, doubt: Doubt, *, lapses: bool = False) -> bool:
        """Raise a doubt, unless the job says that a person has checked its cause. Returns whether it was raised.

        A doubt that `lapses` goes to `past_doubts` once its first period is over a year old.
        """
        if doubt.cause in self._checked:
            return False
        is_past = lapses and doubt.periods[0] < self.given.periods[-self.year :][0]
        (self.past_doubts if is_past else self.doubts).append(doubt)
        return True

    def doubt_cells(self, kind: DoubtKind, cells: Bools, describe: Describe, *, lapses: bool = False) -> Bools:
        """Raise one doubt for all the runs of cells that start in the same period. Returns the cells in doubt.

        A fault that goes on therefore keeps its cause, and people are told of it once.
        """
        in_doubt = np.zeros_like(cells)
        if not cells.any():
            return in_doubt
        rows, columns = np.nonzero(cells)
        starts = last_reported(np.where(cells, np.nan, 0))[rows, columns] + 1
        for start in np.unique(starts)[::-1].tolist():
            its_rows, its_columns = rows[starts == start], columns[starts == start]
            districts = np.unique(its_rows)
            periods = tuple(self.timeline[start : its_columns.max() + 1])
            doubt = Doubt(f"{kind} {periods[0]}", describe(districts, start), self.locations(districts), periods, kind)
            in_doubt[its_rows, its_columns] = self.doubt(doubt, lapses=lapses)
        return in_doubt

    def hold(self, cells: Bools) -> None:
        """Take these cells for counts so far, until their district has a later count that is not in doubt."""
        last_believed = last_reported(np.where(cells, np.nan, self.values))[:, -1:]
        self._held |= cells & (np.arange(cells.shape[1]) > last_believed)

    def with_so_far(self) -> Floats:
        """Districts × timeline: every count, whether it is whole or not."""
        counts = self.so_far.copy()
        np.copyto(counts[:, : self.values.shape[1]], self.values, where=~np.isnan(self.values))
        return counts

    def panel(self) -> Panel:
        """The data as the checks have read it."""
        as_given = self._panel_holding(np.zeros_like(self._held))
        held = self._held & ~np.isnan(as_given.values)
        return replace(self._panel_holding(held), as_given=as_given) if held.any() else as_given

    def _panel_holding(self, held: Bools) -> Panel:
        given, length = self.given, self.values.shape[1]
        so_far = np.where(self.impossible, np.nan, self.so_far)
        so_far[:, :length][held] = self.values[held]
        variables = {given.target: np.where(held | self.impossible[:, :length], np.nan, self.values)}
        variables |= {} if self.population is None else {"population": self.population}
        panel = replace(
            given,
            variables=given.variables | variables,
            so_far=by_period(self.timeline, so_far),
            impossible=by_period(self.timeline, np.where(self.impossible, self.with_so_far(), np.nan)),
            as_known=None,
        )
        return replace(panel, as_known=partial(_with_same_changes, given, panel)) if given.as_known else panel

    def locations(self, rows: Iterable[int]) -> tuple[str, ...]:
        return tuple(self.given.locations[row] for row in rows)

    def names(self, rows: Ints, figures: Floats | None = None) -> str:
        """The districts' names. With a figure for every district, the largest come first, and each shows its own."""
        districts = self.given.districts
        if figures is None:
            return some((districts[row].name for row in rows), NAMES_SHOWN)
        ordered = sorted(rows, key=lambda row: -figures[row])
        return some((f"{districts[row].name} ({written(figures[row])})" for row in ordered), NAMES_SHOWN)


def _with_same_changes(given: Panel, read: Panel, end: int) -> dict[str, Floats]:
    """`Panel.as_known`, with each cell that the checks changed taken from their reading."""
    assert given.as_known
    return {
        name: np.where(
            (read.variables[name] == given.variables[name])[:, :end], values[:, :end], read.variables[name][:, :end]
        )
        for name, values in given.as_known(end).items()
    }


def columns_by_year(panel: Panel) -> dict[int, list[int]]:
    columns = range(len(panel.periods))
    return {year: list(group) for year, group in groupby(columns, lambda column: year_of(panel.periods[column]))}


def over_periods_before(combine: np.ufunc, values: Floats, periods: int) -> Floats:
    """For each cell, combine the cells of that many periods before it. `combine` is, for example, numpy.fmax."""
    result = np.full(values.shape, np.nan)
    result[:, 1:] = values[:, :-1]
    for step in range(2, periods + 1):
        combine(result[:, step:], values[:, :-step], out=result[:, step:])
    return result


def written(value: SupportsFloat) -> str:
    value = float(value)
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
