"""What readers get of unusual and seasonal rises, and when there is nothing to judge by."""

import numpy as np
import pytest

from tests.models.simulated import panel_of
from tests.office import HIGH, LOW, MONTHS, Office
from warn.api import make_job
from warn.errors import InputError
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
    [doubt] = office.run()[0].data["doubts"]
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
