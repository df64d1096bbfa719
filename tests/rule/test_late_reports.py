"""The rule on counts that are still coming in."""

from collections import Counter

import numpy as np
import pytest

from tests.core.delayed import pulled
from tests.models.simulated import simulate
from tests.office import Scripted
from tests.rule.reviewing import reviewed as review_of
from warn.core.risk.settings import Risk
from warn.history import Status
from warn.history.areas import AreaHistory
from warn.history.districts import DistrictHistory
from warn.plan import Plan
from warn.rule.ledger import Ledger, Told
from warn.situations.places import PlaceNow

pytestmark = pytest.mark.usefixtures("blank_charts")

RISK = Risk(scheme="value", thresholds=(55, 100))


def reviews(full, shares, first=24, seed=None):
    """A review of each export from column `first` on. Delays are already known at the first one."""
    ledger = None
    for end in range(first, np.shape(full)[-1] + 1):
        panel = pulled(np.atleast_2d(full)[:, :end], shares, seed=seed)
        reviewed = review_of(panel, Plan(Scripted(), RISK), ledger)
        ledger = reviewed.ledger
        yield DistrictHistory(panel, RISK), reviewed


def areas_of(panel, told=None):
    return AreaHistory(DistrictHistory(panel, RISK), told=told)


def state(panel, told=None):
    return areas_of(panel, told).states_at(len(panel.periods) - 1)["all"]


def told(full, shares):
    """Each change after the first review, with the number of the export that brought it."""
    _, *later = reviews(full, shares)
    return [
        (at, c.kind, c.period, c.after)
        for at, (_, reviewed) in enumerate(later, 1)
        for c in reviewed.changes
        if not c.is_about_area
    ]


@pytest.mark.parametrize("shares", [[0.1], [0.4], [0.04, 0.4, 0.7]])
def test_a_steady_outbreak_gets_no_all_clear_and_no_correction(shares):
    assert {kind for _, kind, *_ in told([150] * 30, shares)} <= {"observed"}


def test_a_real_fall_is_told_once_its_period_is_nearly_complete():
    assert told([300] * 25 + [10] * 3, [0.4]) == [(3, "fall", "2002-02", "low")]


def test_a_fall_waits_while_the_cases_to_come_are_expected_to_undo_it():
    assert told([300] * 25 + [80, 200, 200], [0.4]) == []


def test_a_rise_is_told_once_and_only_when_the_reported_count_shows_it():
    assert told([10] * 25 + [120] * 4, [0.1, 0.5]) == [
        (3, "observed", "2002-02", "medium"),
        (4, "observed", "2002-02", "high"),
    ]


def test_readers_hold_at_least_every_count_since_the_last_complete_one():
    kinds = Counter()
    for reports, reviewed in reviews(simulate(8, 50, typical=70), [0.2, 0.6, 0.8], seed=0):
        held = [reviewed.ledger.districts[location].level for location in reports.panel.locations]
        assert (held >= reports.ranks[:, -2:].max(axis=1)).all()
        kinds.update(change.kind for change in reviewed.changes)
    assert kinds["observed"] > 10 and kinds["fall"] > 10 and not kinds["correction"]


def test_a_state_can_start_on_the_low_end_of_an_estimate_but_not_end_on_it():
    starting = areas_of(pulled([100] * 46 + [200, 400], [0.2, 0.5]))
    assert starting.states_at(47) == {"all": "epidemic"} and starting.rests_on_estimate(starting.observation(0, 47))
    assert state(pulled([100] * 48, [0.25])) == "usual"
    ending = [state(pulled([100] * 44 + [400] * 3 + [100] * n, [0.75])) for n in (1, 2)]
    assert ending == ["epidemic", "usual"]


@pytest.mark.parametrize(("newest", "kept"), [(168, "epidemic"), (100, "usual")])
def test_a_state_that_was_told_lasts_while_late_reports_are_expected_to_keep_it_going(newest, kept):
    panel = pulled([100] * 46 + [newest] * 2, [0.5])
    assert state(panel) != "epidemic"
    assert state(panel, {"all": "epidemic"}) == kept


def test_a_backlog_that_is_falling_is_not_told_as_a_rise_to_medium_and_then_back_in_time_to_high():
    panel = pulled([10] * 24 + [300, 150], [0.4])
    *_, complete, so_far = panel.periods
    ledger = Ledger(so_far, so_far, so_far, {panel.locations[0]: Told(0, so_far)})
    reviewed = review_of(panel, Plan(Scripted(), RISK), ledger)
    assert [
        (change.period, change.before, change.after) for change in reviewed.changes if not change.is_about_area
    ] == [(complete, "low", "high")]


def test_a_count_so_far_holds_the_level_at_its_own_class_and_no_higher():
    changes = told([300] * 25 + [10, 75, 75, 200, 200], [0.76, 0.8])
    assert [(kind, after) for _, kind, _, after in changes] == [("fall", "medium"), ("observed", "high")]


def good_news(panel):
    """Each way in which a first review of this panel tells readers that numbers are falling."""
    districts, areas = DistrictHistory(panel, RISK), areas_of(panel)
    district, area = PlaceNow(districts, 0), PlaceNow(areas, 0)
    said = {
        "falling": "falling" in (district.direction, area.direction),
        "the epidemic's end": area.class_name != "epidemic",
        "a fall": any(change.kind == "fall" for change in review_of(panel, Plan(Scripted(), RISK), None).changes),
    }
    return {what for what, is_said in said.items() if is_said}


@pytest.mark.parametrize("exports", [1, 2, 3, 4])
@pytest.mark.parametrize(
    ("frequency", "ordinary", "shares"),
    [("weekly", 170, [0.04, 0.5, 0.85]), ("weekly", 170, [0.1, 0.1, 0.2, 0.9]), ("monthly", 40, [0.1, 0.8])],
)
def test_a_new_job_gives_no_good_news_in_a_steady_epidemic(frequency, ordinary, shares, exports):
    assert not good_news(pulled([40] * ordinary + [300] * 8, shares, exports=exports, frequency=frequency))


@pytest.mark.parametrize(
    ("frequency", "ordinary", "news"),
    [
        ("weekly", 170, {"falling"}),
        ("monthly", 40, {"falling", "the epidemic's end"}),
    ],
)
def test_a_prompt_job_shows_a_fall_from_its_second_export_on(frequency, ordinary, news):
    first, second = (pulled([40] * ordinary + [300] * 8 + [30], [1], exports=n, frequency=frequency) for n in (1, 2))
    assert not good_news(first) and good_news(second) >= news


def test_a_first_export_shows_an_older_fall_and_any_rise():
    assert "the epidemic's end" in good_news(pulled([40] * 40 + [300] * 8 + [30] * 2, [1], exports=1))
    rising = areas_of(pulled([40] * 47 + [300], [1], exports=1))
    now = PlaceNow(rising, 0)
    assert (now.class_name, now.direction, now.latest.status) == ("epidemic", "rising", Status.FINAL)


@pytest.mark.parametrize("late_exports", [2, 3, 4, 5, 6])
def test_a_prompt_job_gives_no_good_news_once_it_has_seen_that_reports_have_become_late(late_exports):
    panel = pulled([40] * 40 + [300] * 8, lambda newest, lag: [0.1 if newest >= 48 - late_exports else 1], exports=30)
    assert not good_news(panel)


def test_a_rise_is_not_told_again_when_the_count_that_ended_it_is_later_taken_for_a_count_so_far():
    def moves(panel, ledger):
        reviewed = review_of(panel, Plan(Scripted(), RISK), ledger)
        return [(c.kind, c.after) for c in reviewed.changes if not c.is_about_area], reviewed.ledger

    history, ledger = [10] * 40 + [70], None
    for counts, expected in ((history, ("observed", "medium")), ([*history, 8], ("fall", "low"))):
        found, ledger = moves(pulled(counts, [1]), ledger)
        assert found == [expected]
    for _ in range(2):
        found, ledger = moves(pulled([*history, 80], [0.1]), ledger)
        assert found == []
    assert moves(pulled([*history, 80], [1]), ledger)[0] == [("correction", "medium"), ("observed", "medium")]
