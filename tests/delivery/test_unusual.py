"""What readers get of unusual and seasonal rises, and when there is nothing to judge by."""

import numpy as np
import pytest

from tests.models.simulated import panel_of
from tests.office import HIGH, LOW, MONTHS, Office
from warn.api import make_job
from warn.core.risk.settings import Risk
from warn.errors import InputError
from warn.history.districts import DistrictHistory
from warn.intake.checks import screen

pytestmark = pytest.mark.usefixtures("blank_charts")


def test_an_unusual_rise_leads_and_a_larger_seasonal_one_is_announced_in_one_line(tmp_path):
    office = Office(tmp_path, months=48)
    office.cases |= {("A", f"{year}-01"): 5 * HIGH for year in range(2016, 2020)}
    office.save()
    office.run()
    office.report("2020-01", A=4 * HIGH, B=60)
    [bulletin] = office.run()
    assert {each["location"]: each["unusual"] for each in bulletin.data["escalations"]} == {"A": False, "B": True}
    assert "B rose to medium" in bulletin.subject and "A rose" not in bulletin.subject
    assert "Moving up, but not unusual for the season: A (high, Jan 2020)" in bulletin.text
    assert "Rising to high" not in bulletin.text


def test_an_outbreaks_first_year_sends_a_bulletin_for_each_period_with_cases(tmp_path):
    office = Office(tmp_path, last="2020-04", months=4)
    office.settings = {"risk": {"scheme": "endemic"}, "model": {"name": "ensemble"}}
    office.run()
    office.report("2020-05", A=300)
    [bulletin] = office.run()
    assert bulletin.subject.startswith("office: Usual level not known, 330 cases, rising (May 2020); worst: A 300")
    assert (bulletin.data["priorities"][0]["location"], office.run()) == ("A", [])


def test_a_line_in_cases_or_as_a_rate_needs_no_usual_and_can_be_passed_twice(tmp_path):
    office = Office(tmp_path, months=3)
    office.settings = {"risk": {"epidemic": {"rate": 100}}}
    rises = []
    for period, cases in zip(MONTHS.span("2020-01", "2020-04"), (369, 370, LOW, 370), strict=True):
        office.report(period, A=cases)
        office.run()
        rises += [change.period for change in office.outcome.changes if change.kind == "area"]
    assert rises == ["2020-02", "2020-04"]
    assert "the epidemic level that your office set, which is now 400 cases" in office.inbox[-1].text


def test_a_step_that_has_lasted_a_year_suggests_since_and_since_ends_the_doubt(tmp_path):
    office = Office(tmp_path, last="2020-12", months=72)
    office.cases = {(place, period): 2 * LOW if period >= "2018-07" else LOW for place, period in office.cases}
    office.save()
    [bulletin] = office.run()
    [doubt] = bulletin.data["doubts"]
    assert "! Data in doubt: The way of counting may have changed" in bulletin.text
    assert doubt["kind"] == "step" and 'since = "2018-07"' in doubt["message"]
    office.settings = {"risk": {"since": "2018-07"}}
    office.channels = [office.channel(office.inbox, "new desk")]
    data = office.run()[0].data
    assert (data["doubts"], data["areas"][0]["usual"]) == ([], 80)
    office.settings = {"risk": {"since": "2018-W07"}}
    with pytest.raises(InputError, match="2018-W07"):
        office.job  # noqa: B018


@pytest.mark.parametrize("frequency", ["monthly", "weekly"])
@pytest.mark.parametrize("years", [1.1, 3.5])
def test_a_step_is_found_in_noisy_counts_and_an_epidemic_is_no_step(frequency, years):
    per_year, job = 12 if frequency == "monthly" else 52, make_job("steps", source=[{"type": "file", "path": "x.csv"}])
    time = np.arange(9 * per_year) / per_year
    level, since = 300 / per_year * np.exp(-np.cos(2 * np.pi * time)), time - (9 - years)

    def kinds(multiple):
        counts = np.random.default_rng(0).poisson(level * multiple, (8, len(time))).astype(float)
        return [doubt.kind for doubt in screen(panel_of(counts, frequency), job).doubts]

    assert (kinds(1 + (since >= 0)), kinds(1 + 4 * np.exp(-((4 * since - 2) ** 2)))) == (["step"], [])
    assert "step" not in kinds(since < 0)


def test_new_thresholds_bring_no_warning_of_the_class_that_they_took_a_district_out_of(tmp_path):
    office = Office(tmp_path)
    office.report("2020-01", A=HIGH)
    office.run()
    office.script, office.settings = {"2020-01": {"A": "hhh", "B": "hhh"}}, {"risk": {"thresholds": [300, 400]}}
    assert office.escalations() == [("forecast", "B", "2020-02", "low", "high")]


def test_a_backlog_in_one_district_is_announced_with_a_doubt(tmp_path):
    office = Office(tmp_path, months=36)
    office.run()
    office.report("2020-01", A=600)
    [rise] = office.run()[0].data["escalations"]
    assert (rise["to"], rise["doubts"]) == ("high", ["jump 2020-01"])


def test_a_first_case_is_not_seasonal_and_has_no_multiple_of_usual(tmp_path):
    office = Office(tmp_path, months=60)
    office.cases = dict.fromkeys(office.cases, 0)
    office.settings = {"risk": {"scheme": "value", "thresholds": [1, 10]}}
    office.save()
    office.run()
    office.report("2020-01", A=1, B=0, C=0, D=0)
    [first] = office.run()
    assert [each["unusual"] for each in first.data["escalations"]] == [True] and "×" not in first.subject
    office.report("2020-02", A=3, B=0, C=0, D=0)
    [second] = office.run()
    assert "Usual is under 1." in second.text


def test_the_reason_for_a_state_gives_the_periods_that_were_judged_together(tmp_path):
    office = Office(tmp_path, months=48)
    office.run()
    office.report("2020-01", A=50)
    office.report("2020-02", A=HIGH)
    assert "This is unusual (310 cases in Jan 2020 – Feb 2020, against a usual 80), and large" in office.run()[0].text


def test_an_area_that_leaves_epidemic_level_says_if_it_is_still_raised(tmp_path):
    office = Office(tmp_path, months=48)
    office.settings = {"risk": {"epidemic": {"cases": 200}}}
    office.report("2020-01", A=HIGH)
    office.run()
    office.report("2020-02", A=150)
    assert office.run()[0].subject.startswith("office: Below epidemic level, but still raised, 180 cases")


def test_an_offices_own_line_does_not_make_a_short_history_usual(tmp_path):
    office = Office(tmp_path, last="2020-04", months=4)
    office.settings = {"risk": {"scheme": "endemic", "epidemic": {"cases": 1000}}, "model": {"name": "ensemble"}}
    office.run()
    office.report("2020-05", A=300)
    assert office.run()[0].subject.startswith("office: Below epidemic level, 330 cases, rising")


def test_a_line_as_a_rate_needs_a_population():
    with pytest.raises(InputError, match=r"risk\.epidemic\.rate needs a population"):
        DistrictHistory(panel_of([[5] * 40]), Risk(epidemic={"rate": 5}))
