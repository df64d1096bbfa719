"""A check can delay good news, never bad news. The histories are simulated, and made to trip every check on counts."""

from collections import Counter

import numpy as np
import pytest

import warn
from tests.models.simulated import panel_of
from tests.office import HIGH, LOW, MEDIUM, Office, brief
from tests.rule.reviewing import reviewed
from warn.core.risk.settings import Risk
from warn.intake.checks import screen
from warn.models.settings import Persistence
from warn.plan import Plan

RANKS = {None: -1, "low": 0, "medium": 1, "high": 2, "usual": 0, "raised": 1, "epidemic": 2}
JOB = warn.make_job("checks", source=[{"type": "file", "path": "unread.csv"}])
SEEDS, DISTRICTS, CYCLES, PARTS = 14, 5, 22, 6


def simulated(random, per_year):
    """Three years and then the cycles, of an endemic disease, a rare one, or one that arrives after years of none."""
    length, kind = 3 * per_year + CYCLES, random.choice(["endemic", "rare", "arrives", "grows"])
    level = np.tile(random.choice([20, 60, 150], (DISTRICTS, 1)) * (0.002 if kind == "rare" else 1.0), length)
    if kind in ("arrives", "grows"):
        start = length - CYCLES + random.integers(-per_year // 2, 4)
        level[:, :start] = 0
        level[:, start:] *= (1.25 ** np.arange(length - start)).clip(max=500) / 20 if kind == "grows" else 1
    for _ in range(5):
        rows, start = random.random(DISTRICTS) < 0.5, length - random.integers(CYCLES + 2)
        level[rows, start : start + random.integers(1, 5)] += random.choice([80, 300, 1500])
    counts, parts = random.poisson(level).astype(float), np.full(level.shape, float(PARTS))
    for _ in range(4):
        rows, start = random.random(DISTRICTS) < random.choice([0.3, 1]), length - random.integers(CYCLES)
        counts[rows, start : start + random.choice([1, 1, 2, 3, 9])] = 0
    lacking = random.random(level.shape) < 0.02
    counts[lacking], parts[lacking] = counts[lacking] // 3, 2
    counts[random.random(level.shape) < 0.01] = np.nan
    return counts, parts


def cycles(seed, frequency, *, revised):
    """Each cycle's review with the checks on and off, the escalations that only the second has, and the doubts.

    With `revised`, some of the newest zeros are filled in.
    """
    random = np.random.default_rng(seed)
    counts, parts = simulated(random, 12 if frequency == "monthly" else 52)
    scheme = {"scheme": "endemic"} if seed % 2 else {"scheme": "value", "thresholds": (55, 100)}
    risk = Risk(**scheme, calm=None if seed % 3 else 1)
    plan, end, on, off = Plan(Persistence(), risk), counts.shape[1] - CYCLES, None, None
    ever_held = set()
    while end <= counts.shape[1]:
        panel = panel_of(counts[:, :end].copy(), frequency)
        screening = screen(panel, JOB, dict(zip(panel.locations, parts[:, :end], strict=True)))
        on, off = reviewed(screening.panel(), plan, on and on.ledger), reviewed(panel, plan, off and off.ledger)
        is_held = np.isnan(screening.panel().values) & ~np.isnan(panel.values)
        ever_held |= {panel.locations[row] for row in np.nonzero(is_held)[0]}
        missing = escalations(off) - escalations(on)
        assert all(raised(on).get(place, 0) >= rank for place, rank in raised(off).items()), seed
        # A held count changes its own district's forecast, so its warnings may come at other times.
        warnings = {each for each in missing if each[0] == "forecast" and each[1] in ever_held}
        assert all(has_been_warned(on, location, name) for _, location, _, name in warnings), seed
        yield on, off, missing - warnings, screening.doubts
        newest = counts[:, end - 1]
        if revised and not np.nanmin([*newest, 1]) and random.random() < 0.5:
            newest[newest == 0] = random.choice([5, 70, 200, 2000], (newest == 0).sum())
        else:
            end += random.choice([1, 1, 1, 3])


def escalations(review):
    return {(c.kind, c.location, c.period, c.after) for c in review.changes if c.is_escalation}


def has_been_warned(review, location, name):
    """Whether readers hold this class already, as the district's level or as a warning that stands."""
    warned = [RANKS[each.after] for each in review.ledger.warnings if each.location == location]
    return max([review.ledger.levels[location], *warned]) >= RANKS[name]


def raised(review):
    """The rank that readers hold of each district and area that is above the lowest."""
    ranks = review.ledger.levels | {place: RANKS[state] for place, state in review.ledger.states_for_readers.items()}
    return {place: rank for place, rank in ranks.items() if rank > 0}


def corrections(review):
    return {(c.location, c.period) for c in review.changes if c.kind == "correction"}


@pytest.mark.parametrize("frequency", ["monthly", "weekly"])
def test_every_escalation_goes_out_in_the_same_cycle_and_only_good_news_waits(frequency):
    seen = Counter()
    for seed in range(SEEDS):
        for on, off, missing, doubts in cycles(seed, frequency, revised=False):
            assert not missing, seed
            assert corrections(on) <= corrections(off), seed
            is_waiting = raised(on) != raised(off)
            seen.update({doubt.kind for doubt in doubts} | {"held fall" if is_waiting else ""})
            assert doubts or not is_waiting, seed
    assert min(seen[each] for each in ("zeros", "incomplete", "held fall")) > 0 and seen["jump"]
    assert seen["early zeros"] or frequency == "weekly"


@pytest.mark.parametrize("frequency", ["monthly", "weekly"])
def test_when_zeros_are_filled_in_only_a_rise_back_to_what_readers_still_hold_is_left_out(frequency):
    left_out = 0
    for seed in range(SEEDS):
        before = {}
        for on, off, missing, _ in cycles(seed, frequency, revised=True):
            for kind, location, _, after in missing:
                assert kind != "forecast" and before[location] >= RANKS[after], seed
                left_out += 1
            assert corrections(on) <= corrections(off), seed
            before = raised(on)
    assert left_out


@pytest.fixture
def desk(tmp_path, blank_charts):
    """District A is high, and then every district shows 0. The desk wants all-clears."""
    office = Office(tmp_path)
    office.channels = [office.channel(office.inbox, "desk", all_clear=True)]
    office.report("2020-01", A=HIGH)
    office.run()
    office.report("2020-02", A=0, B=0, C=0, D=0)
    assert (office.run(), office.outcome.changes) == ([], ())
    return office


def told(office):
    office.run()
    return [(change.kind, change.period, change.before, change.after) for change in office.outcome.changes]


@pytest.mark.parametrize(
    ("count", "expected"),
    [
        (HIGH + 30, []),
        (3 * HIGH, [("worsening", "2020-02", "high", "high")]),
        (MEDIUM, [("fall", "2020-02", "high", "medium")]),
        (LOW, [("fall", "2020-02", "high", "low")]),
    ],
)
def test_zeros_that_are_filled_in_give_the_news_of_the_true_count(desk, count, expected):
    desk.report("2020-02", A=count, B=LOW, C=LOW, D=LOW)
    assert told(desk) == expected


def test_a_zero_stands_once_later_data_has_come_so_a_second_outbreak_is_news(desk):
    desk.report("2020-03", A=150, B=0, C=0, D=0)
    assert told(desk) == [("fall", "2020-02", "high", "low"), ("observed", "2020-03", "low", "high")]


def test_two_periods_of_zeros_that_are_filled_in_one_by_one_give_no_news(desk):
    desk.report("2020-03", A=0, B=0, C=0, D=0)
    assert told(desk) == []
    for period in ("2020-02", "2020-03"):
        desk.report(period, A=HIGH, B=LOW, C=LOW, D=LOW)
        assert told(desk) == []


def test_a_count_that_is_revised_to_a_held_zero_is_corrected_only_when_the_zero_stands(desk):
    desk.report("2020-02", A=HIGH, B=HIGH, C=LOW, D=LOW)
    assert told(desk) == [("observed", "2020-02", "low", "high")]
    desk.report("2020-02", A=0, B=0, C=0, D=0)
    assert told(desk) == []
    desk.report("2020-03", A=LOW, B=LOW, C=LOW, D=LOW)
    assert sorted(told(desk)) == [("correction", "2020-02", "high", "low"), ("fall", "2020-02", "high", "low")]


def test_a_partial_count_is_no_rise_below_what_readers_hold_and_no_fall_once_it_is_whole():
    plan, last, news = Plan(Persistence(), Risk(scheme="value", thresholds=(55, 100))), None, []
    whole = [(20, 6)] * 24 + [(200, 6)]
    for newest in ([], [(40, 2)], [(40, 2), (60, 3)], [(200, 6), (60, 3)], [(200, 6), (200, 6)]):
        counts, parts = np.array([*whole, *newest], dtype=float).T
        panel = panel_of(counts[None].copy())
        last = reviewed(screen(panel, JOB, {panel.locations[0]: parts}).panel(), plan, last and last.ledger)
        news += [(change.kind, change.after) for change in last.changes if not change.is_about_area]
    assert news == [("observed", "high")]


def test_a_long_run_of_zeros_gives_its_all_clear_after_two_periods(desk):
    desk.report("2020-03", A=0, B=0, C=0, D=0)
    assert told(desk) == []
    desk.report("2020-04", A=0, B=0, C=0, D=0)
    assert told(desk) == [("fall", "2020-02", "high", "low")]


def test_a_district_whose_fall_waits_gets_no_warning_of_a_class_that_it_never_left(desk):
    desk.script["2020-03"] = {"A": "mmm", "B": "mmm"}
    desk.report("2020-03", A=0, B=0, C=0, D=0)
    assert desk.escalations() == [("forecast", "B", "2020-04", "low", "medium")]


def test_a_held_zero_lowers_no_forecast(desk):
    desk.settings["model"] = {"name": "persistence"}
    desk.channels = [desk.channel(desk.inbox, "new desk")]
    data = desk.run()[0].data
    assert data["alert_levels"] == {"A": "high"}
    assert {row["class"] for row in data["forecasts"] if row["location"] == "A"} == {"high"}


def test_a_disease_that_arrives_after_years_of_none_stays_an_epidemic(tmp_path, blank_charts):
    office = Office(tmp_path, months=48)
    office.cases, office.settings = dict.fromkeys(office.cases, 0), {"risk": {"scheme": "endemic"}}
    for month in range(1, 9):
        office.report(f"2020-{month:02}", **dict.fromkeys("ABCD", 60 + month % 3))
        data = office.run()[0].data
        assert (data["areas"][0]["state"], data["corrections"], len(data["alert_levels"])) == ("epidemic", [], 4)
    assert [doubt["kind"] for doubt in data["doubts"]] == ["early zeros"]


def test_counts_that_never_fall_do_not_stop_a_job_that_has_run(tmp_path, blank_charts):
    office = Office(tmp_path, months=24)
    office.run()
    office.cases = {(place, period): 8 * int(period[-2:]) for place, period in office.cases}
    office.report("2020-01", A=900)
    [bulletin] = office.run()
    assert ("observed", "A", "2020-01", "medium", "high") in brief(bulletin.data["escalations"])
    assert "running totals" in [doubt["kind"] for doubt in bulletin.data["doubts"]]


def test_a_population_that_comes_to_be_believed_corrects_no_alert(tmp_path, blank_charts):
    panel = panel_of(np.full((3, 60), 200.0))
    panel.variables["population"] = np.where(np.arange(60) < 36, 1.2e6, 1.2e7) * np.ones((3, 1))
    panel.values[:, :36] = 10
    plan, last, kinds = Plan(Persistence(), Risk()), None, Counter()
    for period in panel.periods[35:]:
        last = reviewed(screen(panel.until(period), JOB).panel(), plan, last and last.ledger)
        kinds.update(change.kind for change in last.changes)
    assert (kinds["observed"], kinds["fall"], kinds["correction"]) == (3, 3, 0)
