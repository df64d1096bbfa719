"""Marks: what the office found about an alert."""

import csv
import io
from datetime import UTC, datetime, timedelta

import pytest
import time_machine

import warn
from tests import processes
from tests.office import HIGH, LOW, MEDIUM, MONTHS, Office, brief
from warn.intake.histories import stored_history
from warn.report.links import district_page
from warn.store.database import open_state

pytestmark = pytest.mark.usefixtures("blank_charts")
HOSTILE = '=1+1 <script>alert("x")</script> *bold* <!channel>\nBcc: x@example.org'


def priorities(message):
    return [each["location"] for each in message.data["priorities"]]


def days_later(days):
    return time_machine.travel(datetime.now(UTC) + timedelta(days))


def test_unmarked_alerts_are_listed_oldest_first_and_marked_ones_with_their_note(office):
    office.report("2020-01", C=HIGH)
    [first] = office.run()
    assert "Not looked at" not in first.text
    with days_later(2):
        office.report("2020-02", A=HIGH, C=HIGH)
        office.run()
    with days_later(4):
        office.report("2020-03", A=HIGH, B=HIGH, C=HIGH)
        [message] = office.run()
        listed = message.text.partition("Not looked at yet (2): ")[2].splitlines()[0]
        assert listed.index("C (since") < listed.index("A (since") and "B" not in listed
        office.mark("c", "Verified", note="Confirmed", by="Duty officer")
        assert len(office.inbox) == 4
        assert "typically 4 days" in office.page() and "Confirmed" in office.page(district_page("C"))
        office.report("2020-04", A=HIGH, B=HIGH, C=HIGH, D=HIGH)
        [message] = office.run()
    assert "C: verified (Duty officer, " in message.text and "). Confirmed" in message.html
    assert [(mark["location"], mark["status"], mark["by"]) for mark in message.data["marks"]] == [
        ("C", "verified", "Duty officer")
    ]


def test_a_mark_ends_with_its_episode(office):
    for period, cases in (("2020-01", HIGH), ("2020-02", LOW), ("2020-03", HIGH)):
        office.report(period, A=cases)
        sent = office.run()
        if period != "2020-03":  # The second mark goes to the episode that is over.
            office.mark("A", "responding", note=f"of {period}")
    assert sent[0].data["marks"] == []
    assert all(text in office.page(district_page("A")) for text in ("of 2020-01", "of 2020-02", "Not looked at yet"))


def test_a_dismissed_district_leaves_the_priorities_and_the_actions_until_it_worsens(office):
    office.settings["actions"] = {"high": "Send a team."}
    office.report("2020-01", A=HIGH)
    [message] = office.run()
    assert priorities(message) == ["A"] and "Send a team." in message.text
    office.mark("A", "dismissed")
    assert "Send a team." not in office.page(district_page("A"))
    office.report("2020-02", A=HIGH, B=MEDIUM)
    [message] = office.run()
    assert priorities(message) == ["B"] and "Send a team." not in message.text
    office.report("2020-03", A=3 * HIGH, B=MEDIUM)
    [message] = office.run()
    assert brief(message.data["escalations"]) == [("worsening", "A", "2020-03", "high", "high")]
    assert priorities(message)[0] == "A" and message.data["marks"] == [] and "Send a team." in message.text


def test_a_dismissed_district_is_announced_when_it_moves_higher(office):
    office.report("2020-01", A=MEDIUM)
    office.run()
    office.mark("A", "dismissed")
    office.report("2020-02", A=HIGH)
    [message] = office.run()
    assert brief(message.data["escalations"]) == [("observed", "A", "2020-02", "medium", "high")]
    assert priorities(message) == ["A"]


def test_a_dismissed_episode_leaves_the_baseline_and_lowers_only_its_own_thresholds(tmp_path):
    office = Office(tmp_path, months=36)
    office.settings["risk"] = {"scheme": "endemic"}
    office.run()
    for period in MONTHS.span("2020-01", "2023-12"):
        office.report(period, A=500)
        if period == "2020-12":
            office.run()

    def history():
        with open_state(office.state) as db:
            return stored_history(db, office.job)

    office.run()
    before = history()
    office.mark("A", "dismissed")
    after, june = history(), before.columns["2024-06"]
    assert after.usual.values[0, june] == pytest.approx(LOW, rel=0.05) and before.usual.values[0, june] > 2 * LOW
    assert (after.cuts[0, 12:] <= before.cuts[0, 12:]).all() and after.cuts[0, june, 0] < before.cuts[0, june, 0]
    assert (after.cuts[1:, 12:] == before.cuts[1:, 12:]).all()


def test_a_warning_can_be_marked_and_its_report_is_then_a_new_alert(office):
    office.script["2020-01"] = {"A": "hhh"}
    office.report("2020-01")
    office.run()
    office.mark("A", "dismissed")
    office.report("2020-02", A=HIGH)
    [message] = office.run()
    assert priorities(message) == ["A"] and message.data["marks"] == []


@pytest.mark.parametrize("aliases", [{}, {"A": "Alder"}])
def test_a_mark_follows_a_respelt_district(office, aliases):
    office.report("2020-01", A=HIGH)
    office.run()
    office.mark("A", "verified", note="Confirmed")
    name, office.file, office.settings["aliases"] = aliases.get("A", "a"), office.folder / "new.csv", aliases
    office.cases = {(name if place == "A" else place, period): n for (place, period), n in office.cases.items()}
    office.report("2020-02", only=[name, *"BCD"], **{name: HIGH, "B": HIGH})
    [message] = office.run()
    assert [(mark["location"], mark["note"]) for mark in message.data["marks"]] == [(name, "Confirmed")]


@pytest.mark.parametrize(
    ("place", "status", "note", "message"),
    [
        ("A", "closed", "", "'closed' is not a status; write one of verified, responding, dismissed"),
        ("Nowhere", "verified", "", "has no district or area 'Nowhere'"),
        ("B", "verified", "", "'B' has had no alert"),
        ("A", "verified", "x" * 501, "shorten it to 500"),
    ],
)
def test_a_wrong_mark_is_refused(office, place, status, note, message):
    office.report("2020-01", A=HIGH)
    office.run()
    with pytest.raises(warn.InputError, match=message):
        office.mark(place, status, note=note)
    assert processes.query(office.folder, "select * from marks") == []


def test_marks_are_only_added_stay_text_and_survive_a_backup(tmp_path):
    office = Office(tmp_path, months=36)
    (tmp_path / "job.toml").write_text('[[source]]\ntype = "file"\npath = "cases.csv"\n[model]\nname = "persistence"')
    office.report("2020-01", A=HIGH)
    processes.warn(tmp_path, "forecast", "--now")
    assert "A: the alert of " in processes.warn(tmp_path, "mark", "job", "A", "verified", "--note", HOSTILE).stdout
    processes.warn(tmp_path, "mark", "job", "A", "dismissed", "--by", HOSTILE)
    processes.warn(tmp_path, "mark", "job", "ALL", "responding")
    processes.warn(tmp_path, "backup", tmp_path / "copy.db")
    processes.warn(tmp_path, "restore", tmp_path / "copy.db")
    rows = list(csv.DictReader(io.StringIO(processes.warn(tmp_path, "export", "job", "marks").stdout)))
    assert [(row["kind"], row["location"], row["status"], row["days"]) for row in rows] == [
        ("district", "A", "verified", "0"),
        ("district", "A", "dismissed", "0"),
        ("area", "all", "responding", "0"),
    ]
    assert rows[0]["note"] == rows[1]["by"] == "'" + HOSTILE.replace("\n", " ")
    office.report("2020-02", A=HIGH, B=HIGH)
    processes.warn(tmp_path, "forecast", "--now")
    pages = [page.read_text() for page in (tmp_path / "state/bulletins").rglob("*.html")]
    assert sum("&lt;script&gt;alert" in page for page in pages) >= 3 and not any("<script>al" in p for p in pages)
