"""The alert rule over seeded random histories, with reports that are late, revised, missing, new and respelt.

The checks know only the counts and the changes that were announced. They use none of the rule's own code.
"""

from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np
import pytest

from tests.office import Scripted
from tests.rule.reviewing import reviewed as review_of
from warn.core.districts import District
from warn.core.panel import Panel
from warn.core.periods import Calendar
from warn.core.risk.settings import Risk
from warn.plan import Plan

RANKS = {None: 0, "low": 0, "medium": 1, "high": 2}
COUNTS = [10, 10, 10, 70, 200, 900]
NAMES = ["A", "B", "C", "New", "Kec. A"]
STEPS = 25


class History:
    """Three districts, one that joins later, a second spelling of A, and five that always report few cases."""

    def __init__(self, seed, frequency, messy=True):
        self.random, self.calendar, self.messy = np.random.default_rng(seed), Calendar(frequency), messy
        self.values = np.full((10, 6), 10.0)
        self.values[3:5], self.values[:3, -3:] = np.nan, self.random.choice(COUNTS, (3, 3))
        self.so_far, self.thresholds, self.reporters, self.ledger = np.full(10, np.nan), (55, 100), [0, 1, 2], None
        self.script = {}

    def rank(self, count):
        return int(count >= self.thresholds[0]) + int(count > self.thresholds[1])

    def latest(self, row):
        """The class of the latest final report, or of the count so far if that is worse."""
        reported = self.values[row][~np.isnan(self.values[row])]
        return max(self.rank(count) for count in [0, *reported[-1:], self.so_far[row]])

    def advance(self):
        """Gives whether the thresholds changed."""
        random = self.random
        for _ in range(random.choice([0, 1, 1, 1, 2, 12]) if self.messy else random.choice([1, 1, 2, 5])):
            column = np.array([np.nan] * 5 + [10.0] * 5)
            column[self.reporters] = random.choice(COUNTS + [np.nan] * 2, len(self.reporters))
            self.values, self.so_far = np.c_[self.values, np.fmax(column, self.so_far)], np.full(10, np.nan)
        self.script = {name: "".join(random.choice(list("llmh"), 3)) for name in NAMES}
        if not self.messy:
            return False
        for _ in range(random.poisson(1.2)):  # A revision, a late report, a backlog or a withdrawal.
            start = max(self.values.shape[1] - random.choice([1, 1, 2, 3, 5, 15, 30]), 0)
            self.values[random.integers(5), start : start + random.choice([1, 1, 30])] = random.choice(
                [*COUNTS, np.nan]
            )
        if random.random() < 0.3:
            self.so_far[random.choice(self.reporters)] = random.choice(COUNTS)
        if random.random() < 0.1:
            self.reporters = [[0, 1, 2, 3], [4, 1, 2, 3], [4, 2]][random.integers(3)]
        changed = random.random() < 0.08
        if changed:
            self.thresholds = (5, 60) if self.thresholds == (55, 100) else (55, 100)
        return changed

    def look(self, new_thresholds=False):
        periods = [self.calendar.shift(self.calendar.label(2015), step) for step in range(self.values.shape[1] + 1)]
        districts = tuple(District(name, name) for name in [*NAMES, *"VWXYZ"])
        panel = Panel(self.calendar, districts, tuple(periods[:-1]), {"disease_cases": self.values.copy()})
        panel = replace(panel, so_far={periods[-1]: self.so_far.copy()})
        risk = Risk(scheme="value", thresholds=self.thresholds, probability=0.5)
        plan = Plan(Scripted(script={panel.origin(): self.script}), risk)
        found = review_of(panel, plan, self.ledger, new_thresholds=new_thresholds)
        self.ledger, self.periods = found.ledger, periods
        return replace(found, changes=tuple(change for change in found.changes if not change.is_about_area))


@dataclass
class Reader:
    """Believes the first bulletin, and then each change in turn. A correction counts if it is about their last news."""

    held: dict
    last_news: dict = field(default_factory=dict)

    def read(self, change):
        if change.kind == "correction" and self.last_news.get(change.location) != change.period:
            return
        if change.kind == "correction" and change.after is None:
            return  # A withdrawn report does not say that the district is safe.
        if change.kind == "observed" and change.period < self.last_news.get(change.location, ""):
            self.held[change.location] = max(self.held[change.location], RANKS[change.after])  # It is about the past.
        elif change.kind != "forecast":
            self.held[change.location], self.last_news[change.location] = RANKS[change.after], change.period


@pytest.mark.parametrize("frequency", ["monthly", "weekly"])
@pytest.mark.parametrize("seed", [*range(40), 215, 259])
def test_what_readers_hold_is_at_least_as_bad_as_the_latest_report(seed, frequency):
    history = History(seed, frequency)
    history.look()
    reader = Reader({name: history.latest(row) for row, name in enumerate(NAMES)})
    for _ in range(STEPS):
        for change in history.look(history.advance()).changes:
            reader.read(change)
        assert [name for row, name in enumerate(NAMES) if reader.held[name] < history.latest(row)] == []


@pytest.mark.parametrize("frequency", ["monthly", "weekly"])
@pytest.mark.parametrize("seed", range(15))
def test_nothing_untrue_is_announced_and_looking_again_finds_nothing_new(seed, frequency):
    history = History(seed, frequency)
    history.look()
    for _ in range(STEPS):
        reviewed = history.look(history.advance())
        counts = np.c_[history.values, history.so_far]
        for change in reviewed.changes:
            if change.kind != "forecast" and change.location in NAMES:
                rank = history.rank(counts[NAMES.index(change.location), history.periods.index(change.period)])
                assert rank <= RANKS[change.after] if change.kind == "fall" else rank >= RANKS[change.after]
        again = history.look()
        assert (again.changes, again.ledger.as_json()) == ((), reviewed.ledger.as_json())


@pytest.mark.parametrize(("frequency", "calm"), [("monthly", 1), ("weekly", 4)])
@pytest.mark.parametrize("seed", range(15))
def test_with_reports_in_order_exactly_the_moves_of_the_alert_level_are_announced(seed, frequency, calm):
    history = History(seed, frequency, messy=False)
    history.values[:3] = 10
    history.look()
    announced = []
    for _ in range(STEPS):
        history.advance()
        changes = [change for change in history.look().changes if change.kind in ("observed", "fall", "correction")]
        announced += [(change.location, change.period, RANKS[change.after]) for change in changes]
    expected = []
    for name, counts in zip(NAMES, history.values, strict=False):
        reports = [(period, history.rank(n)) for period, n in zip(history.periods, counts, strict=False) if n >= 0]
        levels = [max(rank for _, rank in reports[max(end - calm, 0) : end]) for end in range(1, len(reports) + 1)]
        moves = zip(reports[1:], pairwise(levels), strict=True)
        expected += [(name, period, after) for (period, _), (before, after) in moves if after != before]
    assert sorted(announced) == sorted(expected)


@pytest.mark.parametrize("seed", range(15))
def test_every_forecast_rise_is_announced_or_covered_by_a_warning_as_high_and_as_soon(seed):
    history, warnings = History(seed, "monthly", messy=False), []
    history.look()
    for _ in range(STEPS):
        history.advance()
        reviewed = history.look()
        warnings += [change for change in reviewed.changes if change.kind == "forecast"]
        origin = history.periods[-2]
        for row, name in enumerate(NAMES):
            said = history.script[name]
            top = max(map("lmh".index, said))
            rising = not np.isnan(history.values[row, -3:]).all() and top > history.latest(row)
            assert rising == any((c.kind, c.location) == ("forecast", name) for c in reviewed.present)
            period = history.calendar.shift(origin, 1 + said.index("lmh"[top]))
            covers = [
                w for w in warnings if w.location == name and RANKS[w.after] >= top and origin <= w.period <= period
            ]
            assert covers or not rising
