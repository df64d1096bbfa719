"""The areas' history. An area is a group of districts, and its classes are the states usual, raised and epidemic."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from warn.base.arrays import Bools, Floats, Ints, running_sum
from warn.core.areas import EVERYWHERE, STATES
from warn.core.districts import District
from warn.core.late_reports import Completed
from warn.core.panel import SILENT_AFTER, Panel, carry_forward, last_reported
from warn.core.periods import periods_in_month
from warn.core.risk.scale import NO_CLASS
from warn.core.risk.usual import Usual, Years, learn_area_usual, learn_usual
from warn.history import History, Observation, Status
from warn.history.districts import DistrictHistory


class StateRule(NamedTuple):
    start: float
    """The state starts when the last month's total is this many times usual, if there is enough excess."""
    stay: float
    """It lasts while the total is at least this many times usual. The gap to `start` keeps it from flickering."""
    excess_months: float
    """The cases above usual, since the total passed `stay`, must equal this many average months of a usual year. So a
    small rise in the low season is no epidemic, and an explosive start is called at once."""


RULES = (StateRule(1.5, 1.2, 0.25), StateRule(1.75, 1.5, 1.5))
"""For each state above "usual"."""
LEAST_EXCESS = 20
"""Fewer extra cases than this can be chance, in an area that usually has very few."""
NOTICEABLE_SHARE = 0.1
"""A total is a count so far if the last counts of the districts that are late would add this share to it."""


class AreaHistory(History):
    """The whole job, then each parent. Every period's figures come from the data up to that period alone.

    A value is the total of the districts that reported, or their mean if the target is not a count. Usual covers the
    same districts. After the origin, a total is a count so far, usual covers all districts, and there is no state.
    """

    def __init__(
        self,
        districts: DistrictHistory,
        title: str = EVERYWHERE,
        told: Mapping[str, str] | None = None,
        told_as_given: Mapping[str, str] | None = None,
    ) -> None:
        """`told` has the states that readers hold, and `told_as_given` those that they would hold with no checks."""
        self.panel, self.periods, self.origin = districts.panel, districts.periods, districts.origin
        self.classes, self.calm, self.completed = STATES, 1, districts.completed
        self.places, members = _areas_of(districts.panel, title)
        self.members = list(map(np.flatnonzero, members))
        has_held = districts.as_given is not districts
        self._as_given = AreaHistory(districts.as_given, title, told_as_given) if has_held else None

        panel, past = self.panel.until(self.periods[self.origin]), slice(self.origin + 1)
        counted = districts.values.copy()
        counted[:, past] = panel.values
        self.reporting: Ints = (members @ (~np.isnan(counted)).astype(float)).astype(np.int64)
        """How many districts are in each value."""
        self.reported = self.values = np.where(self.reporting > 0, members @ np.nan_to_num(counted), np.nan)
        self.status = (self.reporting > 0).astype(np.int8) * Status.SO_FAR
        self.status[:, past] = (self.reporting[:, past] > 0) * Status.FINAL
        self.borrowed = np.zeros(self.values.shape, dtype=bool)
        self.ranks, self.newcomers = np.full(self.values.shape, NO_CLASS), np.zeros_like(self.reporting)
        """`newcomers` says how many of the districts in a value have less than a year of reports."""
        self._reported_ranks = self.ranks.copy()
        """The states without the cases that are still to come. They can be lower in the newest periods."""

        years = Years(panel, len(self.periods) - len(panel.periods), districts.risk.exclude_years)
        if panel.is_count:
            usual = self._judge(panel, members, districts.status[:, past] == Status.IMPOSSIBLE, years)
        else:  # A rate or a measurement has no total, and "epidemic" would be the wrong word for it.
            self.values /= self.reporting.clip(1)
            usual = learn_usual(self.values[:, past], years, counts=False)
        is_silent = (self.reporting == 0) & (np.arange(len(self.periods)) <= self.origin)
        self._usual = replace(usual, centre=np.where(is_silent, np.nan, usual.centre))
        self.cuts = self.usual.values[..., None] * [rule.start if panel.is_count else np.nan for rule in RULES]
        self._has_held = members @ districts.is_held.any(axis=1)
        self._keep_states(told or {})

    @property
    def usual(self) -> Usual:
        return self._usual

    @property
    def as_given(self) -> "AreaHistory":
        return self._as_given or self

    @cached_property
    def is_held(self) -> Bools:
        return np.asarray(np.broadcast_to(self._has_held[:, None], self.values.shape))

    @cached_property
    def is_final(self) -> Bools:
        """A state already allows for the reports that are still to come."""
        return np.asarray(self.ranks != NO_CLASS)

    @cached_property
    def latest_columns(self) -> Ints:
        return self._last_reports(self.origin)

    def rests_on_estimate(self, total: Observation) -> bool:
        """Whether the reported counts alone would give a lower state."""
        return bool(total.rank > self._reported_ranks[total.row, total.column])

    def states_at(self, column: int) -> dict[str, str]:
        """By location, the state of each area that has one in a period. A late area keeps its last state."""
        found = zip(self.locations, self.ranks, self._last_reports(column), strict=True)
        return {location: STATES[ranks[last]] for location, ranks, last in found if last >= 0 and ranks[last] >= 0}

    def _last_reports(self, column: int) -> Ints:
        """For each area, the last column up to this one in which it reported, or -1 if it has fallen silent."""
        first = max(column + 1 - SILENT_AFTER, 0)
        last = last_reported(self.values[:, first : column + 1])[:, -1]
        return np.where(last < 0, -1, first + last)

    def _judge(self, panel: Panel, members: Bools, is_impossible: Bools, years: Years) -> Usual:
        """Fill in the states, the statuses and the newcomers up to the origin, and give usual."""
        length, last = len(panel.periods), last_reported(panel.values)
        completed, past = self.completed.until(length), slice(length)
        reported, recent = ~np.isnan(panel.values), (last >= 0) & (np.arange(length) - last < SILENT_AFTER)
        settled = np.arange(length) - reported.argmax(axis=1)[:, None] >= years.per_year
        ahead = np.tile(recent[:, -1:], len(years.years) - length)
        # A newcomer is a district in its first year of reports, and the others are settled.
        groups = (reported, recent, reported & settled, recent & settled)
        counted = [np.hstack([group, ahead]) for group in (*groups, is_impossible)]
        usuals = learn_area_usual(panel.values, members, counted, years)
        # A late district is in `recent` with its last report.
        carried = np.nan_to_num(carry_forward(panel.values))
        total, recent_total, settled_total, recent_settled_total = (
            np.where(members @ (group * 1.0) > 0, members @ (group * carried), np.nan) for group in groups
        )
        centre, recent_centre, settled_centre, recent_settled_centre, stand_in = (
            each.values[:, past] for each in usuals
        )
        least, most = _late_cases(completed, members, reported)
        least_settled, _ = _late_cases(completed, members, reported & settled)
        # The districts or the cases that are still to come may be the very outbreak, so their absence must not end it.
        highest_ratio = np.fmax(
            (recent_total + most) / np.maximum(recent_centre, 1),
            (recent_settled_total + most) / np.maximum(recent_settled_centre, 1),
        )

        def states(totals: Floats, centres: Floats) -> Ints:
            # A district with an impossible count is taken to be at its usual, so that a typo tips no area either way.
            return _states(totals + stand_in, centres + stand_in, highest_ratio, years.per_year)

        def judge(everyone: Floats, without_newcomers: Floats) -> Ints:
            # A new or renamed district has no known usual, so it can raise the state but not start an epidemic.
            of_everyone = states(everyone, centre).clip(max=STATES.index("raised"))
            return np.asarray(np.maximum(of_everyone, states(without_newcomers, settled_centre)))

        self.ranks[:, past] = self._reported_ranks[:, past] = judge(total, settled_total)
        if completed.remainders:
            self.ranks[:, past] = np.maximum(self.ranks[:, past], judge(total + least, settled_total + least_settled))
        self.status[:, past][np.isinf(most) | (recent_total > (1 + NOTICEABLE_SHARE) * total)] = Status.SO_FAR
        self.newcomers[:, past] = members @ (reported & ~settled).astype(float)
        return usuals[0]

    def _keep_states(self, told: Mapping[str, str]) -> None:
        """A state that readers hold does not end while a check holds a count, or late reports may keep it going."""
        as_given = self.as_given.states_at(self.origin)
        for row, (location, column) in enumerate(zip(self.locations, self.latest_columns, strict=True)):
            if column < 0 or self.ranks[row, column] == NO_CLASS:
                continue
            rank = STATES.index(told.get(location, STATES[0]))
            if self._has_held[row]:
                rank = max(rank, STATES.index(as_given.get(location, STATES[0])))
                self._reported_ranks[row, column] = max(self._reported_ranks[row, column], rank)
            else:
                rank = sum(self._expected_multiple(row) > rule.stay for rule in RULES[:rank])
            self.ranks[row, column] = max(self.ranks[row, column], rank)

    def _expected_multiple(self, row: int) -> float:
        """The highest multiple of usual that the counts so far are expected to reach. It is 0 if there are none."""
        columns = [column for column in self.completed.remainders if column <= self.origin]
        found = ((self.full_count(row, column), self.usual.values[row, column]) for column in columns)
        multiples = [full.value / np.maximum(centre, 1) for full, centre in found if full and full.is_far_off]
        return float(np.fmax.reduce([0, *multiples]))


def _areas_of(panel: Panel, title: str) -> tuple[list[District], Bools]:
    """The areas, and areas × districts: which districts lie in each."""
    names = {d.parent: d.parent_name or d.parent for d in panel.districts if d.parent and d.parent != EVERYWHERE}
    if len({district.parent for district in panel.districts}) == 1:
        names = {}  # A parent of every district would repeat the whole job.
    areas = [District(EVERYWHERE, title)]
    areas += [District(key, name, parent=EVERYWHERE) for key, name in sorted(names.items(), key=lambda item: item[1])]
    parents = np.array([district.parent for district in panel.districts], dtype=object)
    return areas, np.array([(parents == area.location) | (area.location == EVERYWHERE) for area in areas], dtype=bool)


def _late_cases(completed: Completed, members: Bools, counted: Bools) -> tuple[Floats, Floats]:
    """Areas × periods: the fewest and the most cases likely to come. A count so far has no upper limit."""
    least, most = np.zeros((2, len(members), counted.shape[1]))
    for column, remainder in completed.remainders.items():
        for area, rows in enumerate(map(np.flatnonzero, members & counted[:, column])):
            if full := completed.full_count(rows, column):
                reported = remainder.reported[rows].sum()
                least[area, column] = full.lower - reported
                most[area, column] = np.inf if full.is_far_off else full.upper - reported
    return least, most


def _states(values: Floats, usual: Floats, highest_ratio: Floats, per_year: int) -> Ints:
    """Apply RULES to areas × periods. `highest_ratio` is the most that values / usual may become with late reports."""
    known = ~np.isnan(values + usual)
    values, usual = np.where(known, values, 0), np.where(known, usual, 0)
    month = periods_in_month(per_year)
    patience = max(month, 2) if per_year > 1 else 1  # One quiet period does not end a state.
    average_month = running_sum(usual, per_year) / running_sum(known * 1.0, per_year).clip(1) * per_year / 12

    def reaches(ratio: float, periods: int) -> Bools:
        return running_sum(values, periods) > ratio * running_sum(usual, periods)

    states = np.zeros(values.shape, dtype=np.int64)
    for rank, rule in enumerate(RULES, 1):
        starts = reaches(rule.start, 1) & reaches(rule.start, month)
        goes_on = reaches(rule.stay, 1) | reaches(rule.stay, patience)
        stays = goes_on | (highest_ratio > rule.stay) | ~known
        needed = np.maximum(rule.excess_months * average_month, LEAST_EXCESS)
        excess, active = np.zeros(len(values)), np.zeros(len(values), dtype=bool)
        for column in range(values.shape[1]):
            added = (excess + values[:, column] - usual[:, column]).clip(0)
            excess = np.where(goes_on[:, column], added, 0)
            active = np.where(active, stays[:, column], starts[:, column] & (excess >= needed[:, column]))
            states[active, column] = rank
    return np.where(known, states, NO_CLASS)
