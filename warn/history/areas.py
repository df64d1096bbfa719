"""The areas' history. An area is a group of districts, and its classes are the states usual, raised and epidemic."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np

from warn.base.arrays import Bools, Floats, Ints, zero_if_missing
from warn.core.areas import EVERYWHERE, STATES
from warn.core.districts import District
from warn.core.late_reports import Completed
from warn.core.late_reports.delays import SO_FAR_BELOW
from warn.core.panel import SILENT_AFTER, Panel, carry_forward, last_reported
from warn.core.risk.scale import NO_CLASS
from warn.core.risk.usual import Usual, learn_area_usual, learn_usual
from warn.core.risk.years import Years
from warn.history import History, Observation, Status
from warn.history.districts import DistrictHistory
from warn.history.states import find_states, state_cuts, staying_cuts

NOTICEABLE_SHARE = 0.1
"""A total is a count so far if the last counts of the districts that are late would add this share to it."""


class AreaHistory(History):
    """The whole job, then each parent. Every period's figures come from the data up to that period alone.

    A value is the total of the districts that reported, or their mean if the target is not a count. Usual covers the
    same districts. After the origin, a total is a count so far, usual covers all districts, and there is no state.
    """

    staying: Floats
    """Like `cuts`, but the least totals that keep each state going. Only a count has them."""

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
        """`newcomers` says how many of the districts in a value have no earlier year. They count as usual."""
        self._reported_ranks = self.ranks.copy()
        """The states without the cases that are still to come. They can be lower in the newest periods."""

        years = Years(panel, len(self.periods) - len(panel.periods), districts.risk.left_out)
        self.line = districts.risk.epidemic
        if panel.is_count:
            usual = self._judge(panel, members, districts.status[:, past] == Status.IMPOSSIBLE, years)
        else:  # A rate or a measurement has no total, and "epidemic" would be the wrong word for it.
            self.values /= self.reporting.clip(1)
            usual = learn_usual(self.values[:, past], years, counts=False)
            self.cuts = np.full((*self.values.shape, len(STATES) - 1), np.nan)
        is_silent = (self.reporting == 0) & (np.arange(len(self.periods)) <= self.origin)
        self._usual = replace(usual, centre=np.where(is_silent, np.nan, usual.centre))
        self._has_held = members @ districts.is_held.any(axis=1)
        self._keep_states(told or {})
        self._mark_unsure_falls()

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
        """Fill in the cuts, and the states, statuses and newcomers up to the origin. Give usual."""
        length, last = len(panel.periods), last_reported(panel.values)
        completed, past = self.completed.until(length), slice(length)
        whole, sizes = learn_area_usual(panel.values, members, years)
        reported, recent = ~np.isnan(panel.values), (last >= 0) & (np.arange(length) - last < SILENT_AFTER)
        is_new = np.isnan(sizes[:, past]) & (members.T @ ~np.isnan(whole.values[:, past]))
        # A late district is in `recent` with its last report.
        carried, sizes = zero_if_missing(carry_forward(panel.values)), zero_if_missing(sizes)

        def total_of(counted: Bools) -> Floats:
            return np.where(members @ (counted * 1.0) > 0, members @ (counted * carried), np.nan)

        def share_of(counted: Bools) -> Floats:
            """After the origin it is that of the districts that still report."""
            counted = np.hstack([counted, np.tile(recent[:, -1:], sizes.shape[1] - length)])
            return np.asarray(members @ (counted * sizes) / (members @ sizes).clip(1e-9))

        def run_on(grid: Floats) -> Floats:
            return np.pad(grid, ((0, 0), (0, sizes.shape[1] - length)), mode="edge")

        total, of_newcomers = total_of(reported), zero_if_missing(total_of(reported & is_new))
        # A district with an impossible count stays in the thresholds, so that a typo starts no state. It is late too,
        # so it ends none.
        judged, share = total_of(reported & ~is_new), share_of(reported | is_impossible)
        people = (reported | is_impossible) * ~is_new * zero_if_missing(carry_forward(_population(panel)))
        record = np.fmax.accumulate(np.pad(total, ((0, 0), (1, 0))), axis=1)[:, :-1]
        least, most = _late_cases(completed, members, reported & ~is_new)
        usual = whole.scaled(share)
        cuts = state_cuts(
            np.pad(judged + least, ((0, 0), (0, sizes.shape[1] - length)), constant_values=np.nan),
            usual,
            run_on(record),
            self.line,
            run_on(np.where(members @ people > 0, members @ people, np.nan)),
            years.per_year,
        )
        staying = staying_cuts(cuts, usual, self.line)
        # A district that was respelt looks like one that left and a newcomer. Its cases must keep a state going.
        has_left = ~recent & (last >= 0) & (np.arange(length) - last < years.per_year)
        moved = np.minimum(of_newcomers, zero_if_missing(total_of(has_left)))
        to_scale = (share / share_of(recent).clip(1e-9))[:, past].clip(max=1)
        highest = (total_of(recent & ~is_new) + moved) * to_scale + most
        highest[:, completed.unsure_from :] = np.inf

        def states(totals: Floats) -> Ints:
            return find_states(totals, highest, cuts[:, past], staying[:, past], years.per_year)

        self.ranks[:, past] = self._reported_ranks[:, past] = states(judged)
        if completed.remainders:
            self.ranks[:, past] = states(judged + least)
        self.status[:, past][np.isinf(most) | (total_of(recent) > (1 + NOTICEABLE_SHARE) * total)] = Status.SO_FAR
        self.newcomers[:, past] = members @ (reported & is_new).astype(float)
        self.cuts, self.staying = (each + run_on(of_newcomers)[..., None] for each in (cuts, staying))
        return whole.scaled(share_of(reported), run_on(of_newcomers))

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
                rank = min(rank, self._expected_rank(row))
            self.ranks[row, column] = max(self.ranks[row, column], rank)

    def _mark_unsure_falls(self) -> None:
        """While the delays are not known, a total that has dropped, or is low for its state, may just be incomplete."""
        first = self.completed.unsure_from
        for column in range(first, self.origin + 1):
            totals, before = self.values[:, column], np.fmax.reduce(self.values[:, first - 1 : column], axis=1)
            is_below_state = (totals[:, None] >= self.cuts[:, column]).sum(axis=1) < self.ranks[:, column]
            self.status[is_below_state | (totals < SO_FAR_BELOW * before), column] = Status.SO_FAR

    def _expected_rank(self, row: int) -> int:
        """The highest state that the counts so far are expected to keep going. It is 0 if there are none."""
        columns = [column for column in self.completed.remainders if column <= self.origin]
        found = ((self.full_count(row, column), self.staying[row, column]) for column in columns)
        return max((int((full.value >= cuts).sum()) for full, cuts in found if full and full.is_far_off), default=0)


def _population(panel: Panel) -> Floats:
    return np.full(panel.values.shape, np.nan) if panel.population is None else panel.population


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
