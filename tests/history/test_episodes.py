"""Episodes and the outcomes of warnings, as `warn export` gives them after real cycles."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.models.simulated import panel_of
from tests.office import HIGH, LOW, MEDIUM
from warn.cli import exports
from warn.core.risk.settings import Risk
from warn.history.districts import DistrictHistory
from warn.history.episodes import find_episodes
from warn.intake.histories import stored_history
from warn.store.database import read_state
from warn.store.forecasts import warning_outcomes

pytestmark = pytest.mark.usefixtures("blank_charts")


def outcomes(office):
    with read_state(office.state) as db:
        table = exports.alerts(db, office.job, with_falls=False)
    assert table.query("kind != 'forecast'").outcome.isna().all()
    return dict(table.query("kind == 'forecast'")[["location", "outcome"]].to_numpy().tolist())


def episodes(office):
    with read_state(office.state) as db:
        table = exports.episodes(db, office.job)
    assert " ".join(table) == "location name start end highest_class peak_period peak_value cases first_warned"
    return table.drop(columns="name").astype(object).where(table.notna(), None).to_numpy().tolist()


def feed(office, period, **cases):
    office.report(period, **cases)
    office.run()


def test_a_warning_is_open_while_it_stands_and_a_missing_report_settles_nothing(office):
    office.script["2020-01"] = {"A": "lhl", "B": "hll", "C": "hll", "D": "hll"}
    feed(office, "2020-01")
    assert set(outcomes(office).values()) == {"open"}
    feed(office, "2020-02", only="ABC", A=HIGH, B=MEDIUM)
    assert outcomes(office) == {"A": "came_true", "B": "open", "C": "open", "D": "open"}
    feed(office, "2020-03", C=HIGH)
    feed(office, "2020-04", B=HIGH)
    assert outcomes(office) == {"A": "came_true", "B": "did_not", "C": "came_true", "D": "open"}
    feed(office, "2020-02", A=LOW)  # The high count was a typo, and D's report arrives at last.
    assert outcomes(office) == {"A": "did_not", "B": "did_not", "C": "came_true", "D": "did_not"}


def test_a_warning_is_judged_by_the_thresholds_of_its_own_time(office):
    office.script["2020-01"] = {"A": "hll"}
    feed(office, "2020-01")
    feed(office, "2020-02", A=HIGH)
    office.settings["risk"] = {"thresholds": [300, 600], "classes": ["calm", "busy", "grave"]}
    feed(office, "2020-03")
    assert outcomes(office) == {"A": "came_true"}


def test_higher_thresholds_do_not_turn_an_unwarned_rise_into_a_warned_one(office):
    office.script["2020-01"] = {"A": "mll"}
    feed(office, "2020-01")
    feed(office, "2020-02", A=HIGH)
    office.settings["risk"] = {"thresholds": [150, 600]}
    feed(office, "2020-03", B=HIGH)
    feed(office, "2020-04", B=HIGH, C=HIGH, D=MEDIUM)
    with read_state(office.state) as db:
        rises = warning_outcomes(db, "office", stored_history(db, office.job)).rises
    found = [("ABCD"[rise.row], *rise[2:]) for rise in rises]
    # B's rise is not judged, as the thresholds changed between the last forecast and its report.
    assert found == [("A", "high", None, "medium"), ("C", "medium", None, None)]
    assert episodes(office)[0][-1] == "2020-01"


def test_a_count_that_cannot_be_true_settles_no_warning_and_is_no_episode(office):
    office.script["2020-01"] = {"A": "hll"}
    feed(office, "2020-01")
    feed(office, "2020-02", A=9_999_999)
    assert (outcomes(office), episodes(office)) == ({"A": "open"}, [])


def test_episodes_have_their_span_peak_total_and_first_warning(office):
    office.report("2019-05", D=MEDIUM)
    office.script |= {"2020-01": {"A": "llh"}, "2020-02": {"A": "hhh"}}
    feed(office, "2020-01")
    feed(office, "2020-02", B=HIGH)
    feed(office, "2020-03", A=MEDIUM)
    feed(office, "2020-04", A=HIGH, B=MEDIUM)
    feed(office, "2020-05", A=MEDIUM, B=MEDIUM + 1)
    feed(office, "2020-06", only="ACD")
    assert episodes(office) == [
        ["A", "2020-03", "2020-05", "high", "2020-04", HIGH, HIGH + 2 * MEDIUM, "2020-01"],
        ["B", "2020-02", "2020-02", "high", "2020-02", HIGH, HIGH, None],
        ["B", "2020-04", None, "medium", "2020-05", MEDIUM + 1, 2 * MEDIUM + 1, None],
        ["D", "2019-05", "2019-05", "medium", "2019-05", MEDIUM, MEDIUM, None],
    ]


def test_a_quiet_job_has_no_episodes(office):
    assert (episodes(office), outcomes(office)) == ([], {})


@pytest.mark.parametrize("calm", [1, 4])
@given(st.lists(st.lists(st.sampled_from([-1, 0, 0, 0, 1, 2]), min_size=14, max_size=14), min_size=1, max_size=3))
def test_episodes_are_those_that_a_reader_would_mark_one_report_at_a_time(calm, grid):
    expected = []
    for row, ranks in enumerate(grid):
        seen, running = [], None
        for column, rank in [(column, rank) for column, rank in enumerate(ranks) if rank >= 0]:
            seen.append(rank)
            if rank and not running:
                expected.append(running := [row, column, column, False, rank])
            elif rank:
                running[2], running[4] = column, max(running[4], rank)
            elif running and not any(seen[-calm:]):
                running[3], running = True, None
    ranks = np.array(grid)
    panel, risk = (
        panel_of(np.where(ranks < 0, np.nan, 10.0 * ranks)),
        Risk(scheme="value", thresholds=(5, 15), calm=calm),
    )
    found = find_episodes(DistrictHistory(panel, risk, origin=panel.periods[0]))
    assert np.column_stack(found[:5]).tolist() == expected
    assert ranks[found.rows, found.peaks].tolist() == found.highest_ranks.tolist()
    assert found.totals.tolist() == [10 * ranks[row, a : b + 1].clip(0).sum() for row, a, b, *_ in expected]
