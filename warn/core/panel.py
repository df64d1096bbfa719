"""The panel: districts × periods × variables, with missing kept as NaN."""

from bisect import bisect, bisect_left
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from warn.base.arrays import Bools, Floats, Ints
from warn.core.boundary_changes.succession import Succession
from warn.core.districts import District
from warn.core.periods import Calendar
from warn.core.variables import DEATHS, named_as_count
from warn.errors import InputError

ORIGIN_LOOKBACK = 12
"""A district is expected to report if it has reported in this many periods before."""
SILENT_AFTER = 3
"""A district with no report for this many periods is no longer forecast."""
VINTAGE_DEPTH = 12
"""A vintage holds this many of the newest periods."""
VINTAGE_PERIODS = 60
"""Vintages are kept for this many periods."""


@dataclass(frozen=True)
class Vintage:
    """The newest target values as one pull left them. Later vintages show how much was still to be reported."""

    newest: int
    """The last column that had a value at that time."""
    values: Floats
    """Districts × VINTAGE_DEPTH; [:, k] is column newest - k."""
    lag: float = 0
    """The time from the end of that period to the pull, in periods."""


@dataclass(frozen=True)
class Panel:
    calendar: Calendar
    districts: tuple[District, ...]
    periods: tuple[str, ...]
    """Consecutive, with no gaps."""
    variables: dict[str, Floats]
    """Each districts × periods. The target has only the values that may be added up and learned from."""
    target: str = "disease_cases"
    vintages: tuple[Vintage, ...] = ()
    """Oldest first, the present state last. Empty when the history of revisions is not known."""
    so_far: dict[str, Floats] = field(default_factory=dict)
    """By period, each district's count that is not yet whole, and that is missing from `variables`."""
    impossible: dict[str, Floats] = field(default_factory=dict)
    """The same for the counts that are above the population. They are announced, and that is all."""
    successions: tuple[Succession, ...] = ()
    """The boundary changes that were applied, oldest first."""
    as_known: Callable[[int], dict[str, Floats]] | None = None
    """Set if a split district's history was shared out by the cases after the split.

    It gives the variables as they were known after a number of periods, so that a backtest cannot see ahead.
    """
    as_given: "Panel | None" = None
    """Set if a check took some of the newest counts for counts so far. In this panel they are whole."""
    count: bool | None = None
    """Whether the target is a count. None leaves that to `is_count`."""
    deaths_so_far: Mapping[tuple[str, str], float] = field(default_factory=dict)
    """By location and period, the deaths whose count is not yet whole."""
    dismissed: tuple[tuple[str, str, str], ...] = ()
    """The location, and the first and last period, of each episode that the office has dismissed."""

    @property
    def values(self) -> Floats:
        return self.variables[self.target]

    @property
    def population(self) -> Floats | None:
        return self.variables.get("population")

    @property
    def covariates(self) -> dict[str, Floats]:
        others = (self.target, "population", DEATHS)
        return {name: values for name, values in self.variables.items() if name not in others}

    @cached_property
    def baseline(self) -> "Panel":
        """What usual is learned from: the panel without the dismissed episodes."""
        if not self.dismissed:
            return self
        values = self.values.copy()
        for location, first, last in self.dismissed:
            values[
                np.array(self.locations) == location, bisect_left(self.periods, first) : bisect(self.periods, last)
            ] = np.nan
        return replace(self, variables=self.variables | {self.target: values}, count=self.is_count, dismissed=())

    @cached_property
    def is_count(self) -> bool:
        """Whether the target counts events, such as cases or deaths, so that it can be added up over districts.

        If neither the job nor the target's name says, it is a count if its values are whole numbers of zero or more.
        """
        stated = named_as_count(self.target) if self.count is None else self.count
        return not ((self.values < 0) | (self.values > np.floor(self.values))).any() if stated is None else stated

    @cached_property
    def locations(self) -> list[str]:
        return [district.location for district in self.districts]

    @property
    def names(self) -> dict[str, str]:
        """Each district's name, by its location."""
        return {district.location: district.name for district in self.districts}

    def timeline(self, ahead: int = 0) -> list[str]:
        """The periods, and that many more."""
        return [*self.periods, *(self.calendar.shift(self.periods[-1], step + 1) for step in range(ahead))]

    def seasons(self, ahead: int = 0) -> Ints:
        return np.array([self.calendar.season(period) for period in self.timeline(ahead)], dtype=np.int64)

    def until(self, period: str) -> "Panel":
        """The panel with no value after this period. The vintages stay, as they tell how old its values are."""
        end = self.periods.index(period) + 1
        known = self.as_known(end) if self.as_known and end < len(self.periods) else self.variables
        return replace(
            self,
            periods=self.periods[:end],
            variables={name: known[name][:, :end] for name in self.variables},
            so_far={each: counts for each, counts in self.so_far.items() if each <= period},
            impossible={each: counts for each, counts in self.impossible.items() if each <= period},
            deaths_so_far={cell: deaths for cell, deaths in self.deaths_so_far.items() if cell[1] <= period},
            as_given=self._as_given_until(period),
            count=self.is_count,
        )

    def _as_given_until(self, period: str) -> "Panel | None":
        given = self.as_given and self.as_given.until(period)
        differs = given and (np.isnan(given.values) != np.isnan(self.values[:, : len(given.periods)])).any()
        return given if differs else None

    def laid_out(self, set_aside: Mapping[str, Floats], ahead: int = 0) -> Floats:
        """`so_far` or `impossible` as districts × timeline, with NaN where they have no count."""
        grid, timeline = np.full((len(self.districts), len(self.periods) + ahead), np.nan), self.timeline(ahead)
        for period, counts in set_aside.items():
            grid[:, timeline.index(period)] = counts
        return grid

    @property
    def periods_begun(self) -> int:
        """How many periods after the last one it takes to hold every count."""
        return self.calendar.distance(self.periods[-1], max([self.periods[-1], *self.so_far, *self.impossible]))

    def with_districts(self, districts: tuple[District, ...]) -> "Panel":
        """The same districts, described in another way."""
        return replace(self, districts=districts, as_given=self.as_given and self.as_given.with_districts(districts))

    def with_parents(self, parents: Mapping[str, str]) -> "Panel":
        """The panel with these parents, by location, in place of those that the data gave."""
        districts = (
            replace(district, parent=parents[district.location], parent_name=None)
            if district.location in parents
            else district
            for district in self.districts
        )
        return self.with_districts(tuple(districts))

    def reporting(self, periods: int) -> Bools:
        """Which districts have a value in that many of the last periods."""
        return np.asarray(~np.isnan(self.values[:, -periods:]).all(axis=1))

    def origin(self) -> str:
        """The latest period with a value from at least half of the districts that reported in the 12 before it."""
        column = origin_column((self.as_given or self).values)
        if column is None:
            raise InputError(f"no finished period has a value for {self.target}")
        return self.periods[column]


def origin_column(values: Floats) -> int | None:
    """The column of `Panel.origin`, or None if there is no value."""
    for column in reversed(range(values.shape[1])):
        reported = ~np.isnan(values[:, column])
        if not reported.any():
            continue
        regulars = ~np.isnan(values[:, max(column - ORIGIN_LOOKBACK, 0) : column]).all(axis=1)
        if not regulars.any():
            # After a long gap all earlier reporters count, so that one mistyped year cannot become the origin.
            regulars = ~np.isnan(values[:, :column]).all(axis=1)
        if 2 * reported[regulars].sum() >= regulars.sum():
            return column
    return None


def by_period(timeline: Sequence[str], grid: Floats) -> dict[str, Floats]:
    """The reverse of `Panel.laid_out`."""
    columns = np.flatnonzero(~np.isnan(grid).all(axis=0)).tolist()
    return {timeline[column]: grid[:, column].copy() for column in columns}


def last_reported(values: Floats) -> Ints:
    """For each cell, the latest column up to it that has a value; -1 before the first."""
    columns = np.where(np.isnan(values), -1, np.arange(values.shape[1]))
    return np.maximum.accumulate(columns, axis=1)


def carry_forward(values: Floats) -> Floats:
    """Each gap filled with the value before it. Gaps before the first value stay missing."""
    if not np.isnan(values).any():
        return values.copy()
    return np.take_along_axis(values, last_reported(values).clip(0), axis=1)


def fill_gaps(values: Floats) -> Floats:
    """Like `carry_forward`, but the gaps before the first value get that first value."""
    return carry_forward(carry_forward(values)[:, ::-1])[:, ::-1]
