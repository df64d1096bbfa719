"""Areas, from the job file to bulletins and exports."""

import io
import json
from itertools import pairwise

import pandas as pd
import pytest
import shapely
import time_machine

from tests.office import LOW, MONTHS, Office
from tests.processes import warn

pytestmark = pytest.mark.usefixtures("blank_charts")

PARENTS = {"A": "North", "B": "North", "C": "South", "D": "South"}


@pytest.fixture
def office(tmp_path, monkeypatch):
    """Three ordinary years, with parents from boundaries. Thresholds are so high that no district changes class."""
    monkeypatch.setattr("warn.maps.draw.draw_map", lambda data, *_: ",".join(data.locations).encode())
    office = Office(tmp_path, months=36)
    features = [
        {
            "type": "Feature",
            "properties": {"id": name, "region": parent},
            "geometry": shapely.geometry.mapping(shapely.box(x, 0, x + 1, 1)),
        }
        for x, (name, parent) in enumerate(PARENTS.items())
    ]
    (tmp_path / "map.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    office.settings = {
        "boundaries": {"path": str(tmp_path / "map.geojson"), "parent": "region"},
        "risk": {"thresholds": [5000, 9000]},
    }
    return office


def states(inbox):
    return [(m.data["origin"], m.data["reason"], m.data["areas"][0]["state"]) for m in inbox]


def test_an_epidemic_sends_a_bulletin_for_every_new_origin_and_for_its_end(office):
    office.channels.append(office.channel(no_areas := [], "plain", kinds=["observed", "forecast"]))
    office.run()
    for period, cases in zip(MONTHS.span("2020-01", "2020-06"), (LOW, 200, 210, LOW, LOW, LOW), strict=True):
        office.report(period, A=cases)
        office.run()
        office.report(period, D=LOW - 1)  # A revision is not a new origin.
        office.run()
    assert states(office.inbox) == [
        ("2019-12", "welcome", "usual"),
        ("2020-02", "changes", "epidemic"),
        ("2020-03", "epidemic", "epidemic"),
        ("2020-04", "changes", "usual"),
    ]
    assert office.inbox[1].subject.startswith(
        "office: AT EPIDEMIC LEVEL, 230 cases, 5.8× usual (Feb 2020); worst: A 200"
    )
    assert office.inbox[-1].subject.startswith("office: No longer at epidemic level")
    assert office.inbox[-1].data["areas"][0]["previous_state"] == "epidemic"
    assert all(message.data["escalations"] == [] for message in office.inbox)
    assert len(no_areas) == 1
    assert len(list(office.state.glob("bulletins/office/2020-03_*"))) == 1


def test_a_channel_that_follows_an_area_gets_its_own_totals_priorities_and_map(office):
    north, south, single = [], [], []
    for inbox, names in ((north, ["north"]), (south, ["South"]), (single, ["B"])):
        office.channels.append(office.channel(inbox, names[0], districts=names))
    office.run()
    office.report("2020-01", A=200, C=16, D=4)
    [everything] = office.run()
    assert [len(inbox) for inbox in (north, south, single)] == [2, 1, 1]
    [area] = north[1].data["areas"]
    assert {key: area[key] for key in ("location", "parent", "state", "previous_state", "value", "reporting")} == {
        "location": "North",
        "parent": "all",
        "state": "epidemic",
        "previous_state": "usual",
        "value": 210,
        "reporting": 2,
    }
    assert area["usual"] == pytest.approx(20)
    assert "AT EPIDEMIC LEVEL in North, 210 cases" in north[1].subject
    # C is above usual, but it is low and not unusual.
    assert [[first["location"] for first in m.data["priorities"]] for m in (north[1], everything)] == [["A"], ["A"]]
    assert (north[1].files["map.png"], everything.files["map.png"]) == (b"A,B", b"A,B,C,D")
    assert [area["location"] for area in everything.data["areas"]] == ["all", "North", "South"]


def test_an_areas_channel_still_hears_of_its_epidemic_while_the_boundaries_cannot_be_read(office):
    office.channels.append(office.channel(north := [], "north", districts=["North"]))
    office.run()
    (office.folder / "map.geojson").unlink()
    office.report("2020-01", A=200)
    office.run(expect=2)
    assert states(north)[1:] == [("2020-01", "changes", "epidemic")]


def test_parents_from_a_column_are_exported_for_every_period_and_backtested(tmp_path):
    rows = [
        (period, name, parent, 300 if name == "A" and period >= "2019-10" else 10)
        for name, parent in PARENTS.items()
        for period in MONTHS.span("2016-01", "2019-12")
    ]
    pd.DataFrame(rows, columns=["month", "town", "region", "cases"]).to_csv(tmp_path / "cases.csv", index=False)
    columns = '{ time_period = "month", location = "town", parent = "region", disease_cases = "cases" }'
    (tmp_path / "job.toml").write_text(
        f'title = "Dengue"\n[[source]]\ntype = "file"\npath = "cases.csv"\ncolumns = {columns}'
    )
    alerts = json.loads(warn(tmp_path, "backtest", "job", "--from", "2019-06", "--json").stdout)["alerts"]
    assert [(found["location"], found["called"]) for found in alerts["epidemics"]] == [
        ("all", "2019-10"),
        ("North", "2019-10"),
    ]
    assert (alerts["escalations"]["2019"]["area"], alerts["escalations"]["2019"]["observed"]) == (2, 1)

    table = pd.read_csv(io.StringIO(warn(tmp_path, "export", "job", "areas").stdout), keep_default_na=False)
    assert list(table) == ["location", "name", "parent", "time_period", "value", "usual", "state", "basis"]
    assert len(table) == 3 * 48
    assert table.query("time_period == '2016-05'").iloc[0].tolist() == [
        "all",
        "Dengue",
        "",
        "2016-05",
        40,
        "",
        "",
        "reported",
    ]
    assert table.query("time_period == '2019-12'")[["location", "value", "state"]].to_numpy().tolist() == [
        ["all", 330, "epidemic"],
        ["North", 310, "epidemic"],
        ["South", 20, "usual"],
    ]


def test_an_area_that_is_always_late_still_hears_of_its_epidemic(office):
    office.channels.append(office.channel(north := [], "north", districts=["North"], kinds=["area"]))
    office.run()
    office.report("2020-01", only="AB", A=300)
    office.report("2020-01", only="CD")
    office.report("2020-02", only="CD")
    [everything] = office.run()
    assert north[1].subject.startswith(
        "office: AT EPIDEMIC LEVEL in North, 310 cases, 16× usual (Jan 2020); worst: A 300"
    )
    assert everything.subject.startswith(
        "office: AT EPIDEMIC LEVEL, reports still incomplete (Feb 2020); worst: A 300 (Jan 2020)"
    )


def test_an_epidemic_in_one_area_is_on_the_first_screen_of_the_whole(office):
    for period in MONTHS.span("2017-01", "2020-01"):
        office.report(period, C=5000, D=5000)
    office.settings["risk"] = {"thresholds": [50_000, 90_000]}
    office.run()
    office.report("2020-02", A=300, C=5000, D=5000)
    [bulletin] = office.run()
    assert (
        bulletin.subject
        == "office: AT EPIDEMIC LEVEL in North, 310 cases, 16× usual (Feb 2020); worst: A 300; data is overdue"
    )
    assert "Raised (new)\n! At epidemic level in North\n" in bulletin.text


def test_an_epidemic_that_was_a_typo_ends_and_one_whose_district_goes_silent_says_so(office):
    office.settings["risk"] = {}
    for cases in (500, LOW, 500):
        office.report("2020-01", A=cases)
        office.run()
    assert office.inbox[1].subject.startswith("office: No longer at epidemic level")
    for period in MONTHS.span("2020-02", "2020-04"):
        office.report(period, only="BCD")
        office.run()
    assert [state for *_, state in states(office.inbox[-3:])] == ["epidemic", "epidemic", "usual"]
    assert "no recent data in A" in office.inbox[-1].subject


def test_an_epidemic_goes_on_when_its_district_is_renamed(office):
    office.report("2020-01", A=500)
    for period in MONTHS.span("2020-02", "2020-06"):
        office.report(period, only="EBCD", E=500)
    assert states(office.run()) == [("2020-06", "welcome", "epidemic")]


def test_counts_so_far_that_already_make_an_epidemic_lead_the_subject(office):
    with time_machine.travel("2020-01-15"):
        office.settings["risk"] = {}
        office.report("2020-01", A=900)
        [bulletin] = office.run()
    assert bulletin.subject.startswith("office: Already 930 cases in Jan 2020, 23× usual; A rose to high (Jan 2020, so")


def test_a_newest_period_that_is_always_half_empty_is_no_fall_and_ends_no_epidemic(office):
    months = MONTHS.span("2019-12", "2020-09")
    for index, (before, newest) in enumerate(pairwise(months)):
        office.report(before, A=LOW if index < 6 else 60, B=LOW, C=LOW, D=LOW)
        office.report(newest, A=1, B=1, C=1, D=1)
        office.run()
    assert states(office.inbox)[-1] == ("2020-09", "epidemic", "epidemic")
    assert office.inbox[-1].subject.startswith(
        "office: AT EPIDEMIC LEVEL, about 94 cases (4 reported), 2.4× usual (Sept 2020)"
    )
    assert "usually only 7% is known by now" in office.inbox[-1].text  # It was 10%, and 4% in the epidemic.
    assert "falling" not in office.inbox[-1].text


def test_a_cleared_backlog_is_no_epidemic(office):
    behind = MONTHS.span("2020-01", "2020-08")
    office.run()
    for period in behind:
        office.report(period, **dict.fromkeys("ABCD", 2))
        office.run()
    for period in [*behind, "2020-09"]:
        office.report(period, **dict.fromkeys("ABCD", LOW))
    office.run()
    assert {state for *_, state in states(office.inbox)} == {"usual"}
    assert not [change for change in office.outcome.changes if change.is_about_area]
