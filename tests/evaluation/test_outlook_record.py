"""The outlook's track record, from real cycles to the bulletin, the site and a replay's account."""

import re
from dataclasses import replace
from typing import ClassVar

import numpy as np
import pytest

from tests.core.delayed import pulled
from tests.office import HIGH, LOW, Office, brief
from tests.report.situations import every_form
from tests.report.test_site import rows
from warn.core.prediction import LEVELS, Prediction
from warn.core.risk.settings import Risk
from warn.evaluation.outlooks import IssuedTotal, judge_outlooks
from warn.history.districts import DistrictHistory
from warn.plan import Model
from warn.replays.account import account
from warn.replays.running import run_replay
from warn.store.database import open_state, transaction

pytestmark = pytest.mark.usefixtures("blank_charts")


class Certain(Model):
    """Every district will be low, so a range holds just one total."""

    name: str = "certain"
    gives_outlook: ClassVar[bool] = True

    def predict(self, task):
        shape = (len(task.panel.districts), len(task.horizons), len(LEVELS))
        return Prediction.from_quantiles(np.full(shape, float(LOW)), task)


@pytest.fixture
def office(tmp_path):
    office = Office(tmp_path, months=36)
    office.settings = {"model": Certain(), "horizons": [1]}
    return office


def record(office):
    return rows(office, "warnings.html", "outlooks")


def counts(office):
    """Inside, above, below and incomplete, for the first row of the site's table."""
    return [int(number) for number in re.findall(r"\d+", record(office)[0])[:4]]


def report_half_a_year(office, **in_june):
    for month in range(1, 7):
        office.report(f"2020-0{month}", **in_june if month == 6 else {})


def test_the_bulletin_the_site_and_a_replay_count_the_same_totals(office, tmp_path):
    assert "no track record yet" in office.run()[0].text
    for month, cases in enumerate([LOW, LOW + 1, LOW + 2, LOW - 1, LOW, LOW], 1):
        office.report(f"2020-0{month}", A=cases)
        office.run()
    newcomer = []
    office.channels.append(office.channel(newcomer, "newcomer"))
    office.run()
    for form in every_form(newcomer[0]):
        assert "(All districts): 3 of 7 totals came in the likely range, 3 above it, 1 below." in form
        assert "no track record" not in form
    assert record(office)[0] == "All districts Short term 3 2 1 0"
    assert record(office)[1].startswith("All districts Half-year 0 1 0 0")
    replay = run_replay(office.job, office.state, "2019-12", None, tmp_path / "out", lambda *_: None)
    assert [line for line in account(replay) if line.startswith("Outlook")] == [
        "Outlook, short term: of 6 totals, 3 fell in the 80% range, 2 above it, 1 below, and 0 were incomplete.",
        "Outlook, half-year: of 1 total, 0 fell in the 80% range, 1 above it, 0 below, and 0 were incomplete.",
    ]


def test_readers_get_the_record_of_their_own_area(office):
    def run():
        header, *lines = office.file.read_text().splitlines()
        lines = [line + (",North" if line.split(",")[1] in "AB" else ",South") for line in lines]
        office.file.write_text("\n".join([f"{header},parent", *lines, ""]))
        office.run()

    names = ("time_period", "location", "disease_cases", "population", "parent")
    office.source["columns"] = {name: name for name in names}
    run()
    north, south = [], []
    office.channels += [
        office.channel(north, "n", districts=["North"]),
        office.channel(south, "s", districts=["South"]),
    ]
    office.report("2020-01", C=LOW + 1)
    run()
    assert "(North): 1 of 1 totals came in the likely range, 0 above" in " ".join(north[0].text.split())
    assert "(South): 0 of 1 totals came in the likely range, 1 above" in " ".join(south[0].text.split())


def test_a_missing_report_is_not_a_zero(office):
    office.run()
    office.report("2020-01", only="ABC")
    office.run()
    assert counts(office) == [0, 0, 0, 1]
    office.report("2020-01")
    office.run()
    assert counts(office) == [1, 0, 0, 0]


def test_districts_that_were_silent_or_are_new_are_not_in_the_total(office):
    office.cases = {key: count for key, count in office.cases.items() if key[0] != "D" or key[1] < "2019-08"}
    office.save()
    office.run()
    office.report("2020-01", only="ABCDE")
    office.run()
    assert counts(office) == [1, 0, 0, 0]


def test_only_the_periods_of_the_jobs_horizons_count_and_an_origin_counts_once(office):
    office.settings["horizons"] = [1, 3]
    office.run()
    office.report("2019-12", A=LOW + 1)
    office.run()
    for period, cases in {"2020-01": LOW, "2020-02": LOW + 5, "2020-03": LOW}.items():
        office.report(period, A=cases)
    office.run()
    assert counts(office) == [1, 0, 0, 0]


def test_horizons_that_are_the_half_year_count_once_and_only_for_a_year(office):
    office.settings["horizons"] = [1, 2, 3, 4, 5, 6]
    office.run()
    report_half_a_year(office)
    office.run()
    assert len(record(office)) == 1 and counts(office) == [1, 0, 0, 0]
    for period in office.job.calendar.span("2020-07", "2021-06"):
        office.report(period, A=LOW + 1)
    office.run()
    assert counts(office) == [0, 1, 0, 0]


@pytest.mark.parametrize(
    ("silent", "old", "new", "expected"),
    [
        ("", "CD", {"C": 7, "D": 7, "E": 6}, [1, 0, 0, 0]),
        ("", "CD", {"C": 20}, [1, 0, 0, 0]),
        ("D", "CD", {"C": 20}, [0, 0, 0, 1]),
    ],
)
def test_successors_stand_in_only_if_they_cover_the_same_ground(office, silent, old, new, expected):
    # With equal counts, a district would be taken for the total of a split one's successors.
    office.cases = {key: LOW + "ABCD".index(key[0]) for key in office.cases if key[0] != silent or key[1] < "2019-08"}
    office.save()
    office.run()
    office.settings["boundary_change"] = [{"old": list(old), "new": list(new), "from": "2020-01"}]
    office.report("2020-01", only=set("ABCD") - set(old) | set(new), **new)
    office.run()
    assert counts(office) == expected


@pytest.mark.parametrize(("districts", "expected"), [(4, [0, 1, 0, 0]), (3, [0, 0, 0, 1])])
def test_an_earlier_releases_half_year_counts_if_it_covered_every_district(office, districts, expected):
    office.run()
    with open_state(office.state) as db, transaction(db):
        db.execute("delete from near_totals")
        db.execute("update area_forecasts set districts = ?", [districts])
    report_half_a_year(office, A=LOW + 1)
    office.run()
    assert counts(office) == expected


def test_a_total_waits_for_the_late_reports_that_are_expected():
    panel = pulled([1000] * 60, [0.9])
    total = IssuedTotal("all", "short term", panel.periods[-2], panel.periods[-1:], 950, 1050, panel.locations)
    earlier = total._replace(origin=panel.periods[-9], periods=panel.periods[-8:-7])
    late, prompt = (DistrictHistory(each, Risk()) for each in (panel, replace(panel, vintages=())))
    assert judge_outlooks([total, earlier], late)["all"]["short term"] == {"inside": 1, "incomplete": 1}
    assert judge_outlooks([total, earlier], prompt)["all"]["short term"] == {"inside": 1, "below": 1}


def test_an_old_forecast_that_cannot_be_read_does_not_stop_an_alert(office):
    office.run()
    office.report("2020-01")
    office.run()
    with open_state(office.state) as db, transaction(db):
        db.execute("update forecasts set grading = 'damaged' where origin = '2019-12'")
    office.report("2020-02", A=HIGH)
    [bulletin] = office.run(expect=1)
    assert ("observed", "A", "2020-02", "low", "high") in brief(bulletin.data["escalations"])
    assert "the track record" in [problem.topic for problem in office.outcome.problems]
