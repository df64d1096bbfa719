"""The escalation rule over random histories of reports, gaps and revisions."""

from itertools import pairwise

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.office import HIGH, LOW, MEDIUM, MONTHS, POPULATION, Scripted
from warn.core.districts import District
from warn.core.panel import Panel
from warn.core.risk.scale import build_scale
from warn.core.risk.settings import Risk
from warn.forecasting import forecast_at
from warn.plan import Plan
from warn.rule.review import review

PERIODS = MONTHS.span("2020-01", "2023-12")
NAMES = {LOW: "low", MEDIUM: "medium", HIGH: "high"}
RANKS = {"low": 0, "medium": 1, "high": 2}
value = st.sampled_from([LOW, MEDIUM, HIGH, np.nan])
step = st.tuples(
    st.lists(value, max_size=4),  # district A's new periods
    st.lists(st.tuples(st.integers(0, 3), value), max_size=2),  # revisions, by periods before the last origin
    st.text("lmh", min_size=3, max_size=3),
)


def look(series, said, ledger):
    """Review district A's series, beside two districts that always report."""
    values = np.vstack([series, np.full((2, len(series)), LOW)]).astype(float)
    variables = {"disease_cases": values, "population": np.full(values.shape, float(POPULATION))}
    panel = Panel(MONTHS, tuple(District(name, name) for name in "ABC"), tuple(PERIODS[: len(series)]), variables)
    plan = Plan(Scripted(script={panel.origin(): {"A": said}}), Risk(probability=0.5))
    return review(forecast_at(panel, panel.origin(), plan), panel, build_scale(panel, plan.risk), ledger)


def history(steps):
    """Each cycle's series, forecast and review, after a first run on four low months."""
    series = [LOW] * 4
    ledger = look(series, "lll", None).ledger
    for new, revisions, said in steps:
        for back, revised in revisions:
            if len(series) - 1 - back > 0:
                series[-1 - back] = revised
        series += new
        reviewed = look(series, said, ledger)
        ledger = reviewed.ledger
        yield list(series), said, reviewed


def rises(series):
    reported = [(period, cases) for period, cases in zip(PERIODS, series, strict=False) if not np.isnan(cases)]
    return {period: NAMES[after] for (_, before), (period, after) in pairwise(reported) if after > before}


@settings(max_examples=250)
@given(st.lists(step, max_size=9))
def test_readers_believe_exactly_the_rises_that_the_data_holds(steps):
    believed = {}
    for series, _, reviewed in history(steps):
        for change in reviewed.changes:
            known = believed.setdefault(change.period, set())
            if change.kind == "observed":
                assert change.after not in known, "announced twice"
                known.add(change.after)
            elif change.kind == "correction":
                still = rises(series).get(change.period)
                known -= {name for name in known if still is None or RANKS[name] > RANKS[still]}
        highest = {period: max(names, key=RANKS.get) for period, names in believed.items() if names}
        assert highest == rises(series)


@settings(max_examples=150)
@given(st.lists(step, max_size=9))
def test_looking_again_finds_nothing_new(steps):
    for series, said, reviewed in history(steps):
        again = look(series, said, reviewed.ledger)
        assert again.changes == ()
        assert again.ledger == reviewed.ledger


@settings(max_examples=150)
@given(st.lists(step, max_size=9))
def test_every_forecast_rise_is_announced_or_covered_by_a_warning_as_high_and_as_soon(steps):
    warnings = []
    for series, said, reviewed in history(steps):
        warnings += [change for change in reviewed.changes if change.kind == "forecast"]
        recent = [cases for cases in series[-3:] if not np.isnan(cases)]
        top = max("lmh".index(letter) for letter in said)
        rising = bool(recent) and top > RANKS[NAMES[recent[-1]]]
        assert rising == any(change.kind == "forecast" for change in reviewed.situation)
        if rising:
            origin, period = PERIODS[len(series) - 1], PERIODS[len(series) + said.index("lmh"[top])]
            assert any(RANKS[warning.after] >= top and origin <= warning.period <= period for warning in warnings)
