"""`warn replay`, on simulated data."""

import json
import os
import re
from collections import Counter
from datetime import UTC, datetime, time, timedelta

import numpy as np
import pandas as pd
import pytest
import time_machine

import warn
from tests import processes
from tests.office import HIGH, LOW, MONTHS, Office, Scripted
from tests.servers import HttpServer
from warn.core.districts import District
from warn.core.panel import Panel
from warn.core.periods import Calendar
from warn.intake.pull import pull
from warn.onboarding.demo import simulate_boundaries, simulate_cases
from warn.replays.account import account
from warn.replays.running import run_replay
from warn.replays.span import choose_periods
from warn.report.charts import area
from warn.store.database import open_state

WEEKS = Calendar("weekly")


@pytest.fixture(autouse=True)
def no_pictures(monkeypatch):
    """They take most of a cycle's time, and the tests of the bulletin cover them."""
    monkeypatch.setattr("warn.maps.draw.draw_map", lambda *_, **__: None)
    monkeypatch.setattr(area, "draw_curve", lambda *_: None)


def replay(job, folder, first=None, last=None, out="out"):
    return run_replay(job, folder / "state", first, last, folder / out, lambda *_: None)


def files_in(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("calendar", "last", "length", "replayed"), [(MONTHS, "2021-02", 50, 6), (WEEKS, "2021-W02", 165, 6)]
)
def test_a_replay_says_what_live_cycles_said(tmp_path, calendar, last, length, replayed):
    """The span crosses a New Year, and a week 53. The data goes on after it, with all that could leak."""
    end = calendar.shift(last, 2)
    data = simulate_cases(simulate_boundaries(6), end, length, epidemic=True)
    periods = calendar.span(calendar.shift(last, 1 - replayed), last)
    is_first, is_second, is_third = (data.location == f"SIM-0{number}" for number in (1, 2, 3))
    data.loc[is_first & (data.time_period >= periods[2]), "disease_cases"] *= 4
    data.loc[is_second & (data.time_period < periods[3]), "population"] = np.nan
    data.loc[is_first & (data.time_period == end), "disease_cases"] = 10**7
    data = data[~(is_third & (data.time_period < periods[4]))]

    def job_up_to(period):
        source = warn.FrameSource(function=lambda: data[data.time_period <= period])
        return warn.make_job("island", source=[source], frequency=calendar.frequency, horizons=[1, 2])

    def just_after(period):
        return time_machine.travel(datetime.combine(calendar.last_day(period) + timedelta(1), time(6), UTC), tick=False)

    # A replay knows that its counts are whole. The live job learns that from an earlier export.
    with just_after(before := calendar.shift(periods[0], -1)), open_state(tmp_path / "live") as db:
        pull(db, job := job_up_to(before), job.now(), cache=None)
    live = []
    for period in periods:
        with just_after(period):
            live.append(warn.run_cycle(job_up_to(period), tmp_path / "live"))
    cycles = replay(job_up_to(end), tmp_path, periods[0], last).cycles

    assert {change.kind for outcome in live for change in outcome.changes} >= {"observed", "forecast"}
    assert [set(each.outcome.changes) for each in cycles] == [set(outcome.changes) for outcome in live]
    texts = [each.outcome.text and each.outcome.text.replace("REPLAY – ", "") for each in cycles]
    # Nobody could have marked a replay's alerts, so it does not list them as unmarked.
    assert texts == [outcome.text and re.sub(r"\nFollow-up\n-+\n.*\n", "", outcome.text) for outcome in live]


def test_the_command_sends_nothing_and_changes_no_state(tmp_path):
    office = Office(tmp_path)
    office.report("2020-01", A=HIGH)
    with HttpServer() as server:
        (tmp_path / "job.toml").write_text(
            f'public_url = "https://example.org/live"\nheartbeat = "{server.url}"\n'
            '[model]\nname = "persistence"\n[[source]]\ntype = "file"\npath = "cases.csv"\n'
            f'[[channel]]\ntype = "webhook"\nurl = "{server.url}"\n'
        )
        warn.run_cycle(warn.load_job(tmp_path / "job.toml"), office.state)
        requests, state = len(server.requests), files_in(office.state)
        office.report("2020-02", B=HIGH)
        done = processes.warn(tmp_path, "replay", "job", "--from", "Jan 2020", "--out", tmp_path / "out")
        assert len(server.requests) == requests > 0
    assert files_in(office.state) == state
    assert done.stdout.strip() == str(tmp_path / "out" / "index.html")
    assert "2/2  2020-02  B rose to high" in done.stderr and "Bulletins: 2 " in done.stderr
    files = files_in(tmp_path / "out")
    assert b"Periods reported" in files["reporting.html"] and b">On time" not in files["reporting.html"]
    pages = [content.decode() for name, content in files.items() if name.endswith(("index.html", "bulletin.html"))]
    assert len(pages) >= 3 and all("REPLAY" in page for page in pages)
    assert not any(b"example.org/live" in content for content in files.values())


def test_the_account_counts_warnings_and_rises(tmp_path):
    office = Office(tmp_path)
    office.script = {"2019-12": {"A": "lhl", "B": "hll"}, "2020-03": {"D": "llm"}}
    for period, cases in {"2020-01": {}, "2020-02": {"A": HIGH}, "2020-03": {"C": HIGH}}.items():
        office.report(period, **cases)
    lines = account(result := replay(office.job, tmp_path, "2019-12"))
    assert "Came true 1, ✗\xa0Did not 1, Still open 1" in result.front_page.read_text()
    assert lines[1:5] == [
        "Bulletins: 3 would have gone to a reader who follows every district.",
        "Epidemic: not judged, as that needs counts from two earlier years.",
        "Warnings: of 3, 1 came true, 1 did not, and 1 remained open.",
        "Rises: of 2, 1 had a warning (typically 2 periods ahead), 1 had none, and 0 came before any forecast.",
    ]
    assert not office.state.exists() and not office.inbox


def test_the_account_names_a_provinces_epidemic_when_the_whole_has_none(tmp_path):
    data = pd.DataFrame(
        [
            (period, place, parent, 200 if (place, period) == ("A", "2019-12") else cases)
            for period in MONTHS.span("2016-01", "2019-12")
            for place, parent, cases in (("A", "North", 10), ("B", "South", 5000))
        ],
        columns=["time_period", "location", "parent", "disease_cases"],
    )
    source = warn.FrameSource(function=lambda: data, columns={"parent": "parent", "disease_cases": "disease_cases"})
    lines = account(replay(warn.make_job("two", source=[source], model=Scripted()), tmp_path, "2019-11"))
    assert "Epidemic: none was called for all districts together. Called in 1 area: North." in lines


@pytest.mark.parametrize(
    ("calendar", "last", "length", "gap"),
    [(MONTHS, "2021-02", 50, None), (WEEKS, "2021-W02", 165, None), (MONTHS, "2021-02", 50, "2020-10")],
    ids=["monthly", "weekly", "a month with no reports"],
)
def test_a_backtest_and_a_replay_judge_the_same_warnings_alike(tmp_path, calendar, last, length, gap):
    data = simulate_cases(simulate_boundaries(12), last, length)
    data["disease_cases"] *= np.random.default_rng(0).integers(1, 4, len(data))
    source = warn.FrameSource(function=lambda: data[data.time_period != gap])
    job = warn.make_job("island", source=[source], frequency=calendar.frequency, horizons=[1, 2])
    first = calendar.shift(last, -11)
    replayed, backtested = replay(job, tmp_path, first, last), warn.backtest(job, first=first, last=last)

    outcomes = Counter(judged.outcome for judged in replayed.warnings if judged.warning.period < last)
    leads = [rise.lead for rise in replayed.rises if rise.lead]
    assert outcomes["came_true"] and outcomes["did_not"] and 0 < len(leads) < len(replayed.rises)
    expected = {
        "forecast_alerts": len(replayed.warnings),
        "came_true": outcomes["came_true"] / (outcomes["came_true"] + outcomes["did_not"]),
        "rises": len(replayed.rises),
        "announced": len(leads) / len(replayed.rises),
        "lead_time": sum(leads) / len(leads),
    }
    assert {name: backtested.details["alerts"][name] for name in expected} == expected


@pytest.mark.parametrize(
    ("first", "last", "told"),
    [
        ("2019-12", "2019-12", "none was called"),
        ("2019-12", "2020-01", "called in 2020-01"),
        ("2020-01", "2020-01", "already under way in 2020-01"),
    ],
)
def test_the_account_says_when_an_epidemic_was_called(tmp_path, first, last, told):
    office = Office(tmp_path, months=48)
    office.report("2020-01", **dict.fromkeys("ABCD", HIGH))
    assert f"Epidemic: {told}." in account(replay(office.job, tmp_path, first, last))


def test_the_account_names_the_periods_in_which_no_epidemic_could_be_called(tmp_path):
    lines = account(replay(Office(tmp_path, last="2020-01", months=25).job, tmp_path, "2019-12"))
    assert "Epidemic: none was called. Not judged, for lack of reports or of earlier years: 2019-12." in lines


def test_the_bulletins_are_left_when_the_site_fails(tmp_path, monkeypatch):
    monkeypatch.setattr("warn.report.site.building.build_site", None)
    result = replay(Office(tmp_path).job, tmp_path, "2019-12")
    assert "bulletin.html" in result.front_page.read_text()
    assert any(line.startswith("Problem in 2019-12: the site") for line in account(result))


def test_a_later_census_and_a_later_bad_cell_are_not_seen(tmp_path):
    rows = [f"{period},{place},{LOW}" for period in MONTHS.span("2018-01", "2020-01") for place in "ABCD"]
    (tmp_path / "cases.csv").write_text("\n".join(["time_period,location,disease_cases", *rows[:-1], "2020-01,D,x\n"]))
    census = pd.DataFrame({"time_period": "2020", "location": list("ABCD"), "population": 1000})
    sources = [{"type": "file", "path": tmp_path / "cases.csv"}, warn.FrameSource(function=lambda: census)]
    result = replay(warn.make_job("census", source=sources, model={"name": "persistence"}), tmp_path, "2019-12")
    before, after = (each.outcome for each in result.cycles)
    assert (before.changes, {change.after for change in after.changes}) == ((), {"high"})
    assert ("could not be read" in before.text, "could not be read" in after.text) == (False, True)
    assert any(line.startswith("Classes: for 2019-12 ") for line in account(result))


def test_a_value_for_a_whole_year_is_not_seen_before_the_year_ends(tmp_path):
    seen = {}

    class Watching(Scripted):
        def predict(self, task):
            seen.setdefault(task.panel.periods[-1], "vaccinated" in task.panel.variables)
            return super().predict(task)

    yearly = pd.DataFrame({"time_period": "2019", "location": list("ABCD"), "vaccinated": 0.5})
    job = Office(tmp_path).job.extended(sources=[warn.FrameSource(function=lambda: yearly)], model=Watching())
    replay(job, tmp_path, "2019-11")
    assert (seen["2019-11"], seen["2019-12"]) == (False, True)


def test_a_file_of_names_alone_is_known_from_the_start(tmp_path):
    office = Office(tmp_path)
    office.report("2020-01", A=HIGH)
    (tmp_path / "places.csv").write_text("location,location_name,latitude,longitude\nA,Ashford,1,2\n")
    places = warn.make_job("places", source=[{"type": "file", "path": tmp_path / "places.csv"}]).sources
    [only] = replay(office.job.extended(sources=places), tmp_path, "2020-01").cycles
    assert "Ashford rose to high" in only.subject


def test_a_replay_follows_a_boundary_change(tmp_path):
    office = Office(tmp_path)
    office.settings = {"boundary_change": [{"old": "D", "new": ["E", "F"], "from": "2020-01"}]}
    office.report("2020-01", only="ABCEF", E=HIGH)
    before, after = (each.outcome for each in replay(office.job, tmp_path, "2019-12").cycles)
    assert (before.problems, after.problems, before.changes) == ((), (), ())
    assert [change.location for change in after.changes if change.after == "high"] == ["E"]


def test_a_replay_reads_the_history_of_a_former_source(office, tmp_path):
    office.cases, office.file = {}, tmp_path / "moved.csv"
    office.report("2020-01", A=HIGH)
    cycles = replay(office.job, tmp_path, "2019-12").cycles
    assert [(each.outcome.origin, len(each.outcome.changes)) for each in cycles] == [("2019-12", 0), ("2020-01", 1)]


def test_periods_that_cannot_be_forecast_are_told_and_passed_over(tmp_path):
    office = Office(tmp_path, last="2020-01", months=13)
    office.settings = {"risk": {"scheme": "endemic", "count": False}}
    result = replay(office.job, tmp_path, "2019-08")
    assert (result.cycles[0].outcome.origin, result.cycles[-1].outcome.origin) == (None, "2020-01")
    assert any(line.startswith("Problem in 2019-08") for line in account(result))
    with pytest.raises(warn.InputError, match=r"no period could be replayed\. At 2019-02: .*the endemic scheme"):
        replay(office.job, tmp_path, last="2019-02", out="other")
    assert not (tmp_path / "other").exists()


def test_a_replay_by_the_services_user_can_be_read_by_its_operator(office, tmp_path):
    umask = os.umask(0o077)
    try:
        folder = replay(office.job, tmp_path, first="2019-12").front_page.parent
    finally:
        os.umask(umask)
    paths = [folder, *folder.rglob("[!.]*")]
    assert {(path.is_dir(), path.stat().st_mode & 0o777) for path in paths} == {(True, 0o755), (False, 0o644)}


def test_only_an_earlier_replay_of_the_same_job_is_replaced(tmp_path):
    job, out = Office(tmp_path).job, tmp_path / "out"
    out.mkdir()
    (out / "notes.txt").write_text("mine")
    replay(job, tmp_path, "2019-11", "2019-11")
    [first] = out.glob("2019-11_*")
    (first / "remarks.txt").write_text("mine too")
    replay(job, tmp_path, "2019-12")
    assert [path.name for path in first.iterdir()] == ["remarks.txt"] and (out / "notes.txt").read_text() == "mine"
    assert len(list(out.glob("*/bulletin.html"))) == 1

    before = files_in(out)
    with pytest.raises(warn.InputError, match="not from a replay of other"):
        replay(job.model_copy(update={"name": "other"}), tmp_path)
    assert files_in(out) == before
    manifest = out / ".warn-replay.json"
    manifest.write_text(json.dumps({"job": job.name, "files": ["../cases.csv", *before.keys() - {"notes.txt"}]}))
    replay(job, tmp_path, "2019-12")
    assert (tmp_path / "cases.csv").exists()


@pytest.mark.parametrize(
    ("out", "message"),
    [
        ("state/bulletins", "state folder"),
        ("cases.csv", "not a folder"),
        ("cases.csv/a", "not a folder"),
        ("", "index"),
    ],
)
def test_a_wrong_folder_is_refused(tmp_path, out, message):
    (tmp_path / "index.html").write_text("the office's own page")
    with pytest.raises(warn.InputError, match=message):
        replay(Office(tmp_path).job, tmp_path, out=out)


def panel_of(calendar, first, last):
    periods = tuple(calendar.span(first, last))
    return Panel(calendar, (District("A", "A"),), periods, {"disease_cases": np.ones((1, len(periods)))})


PANELS = {
    "monthly": panel_of(MONTHS, "2018-03", "2021-06"),
    "weekly": panel_of(WEEKS, "2018-W10", "2021-W20"),
    "yearly": panel_of(Calendar("yearly"), "2010", "2020"),
}


@pytest.mark.parametrize(
    ("frequency", "first", "last", "span"),
    [
        ("monthly", None, None, ("2020-07", "2021-06")),
        ("monthly", None, "2019", ("2019-01", "2019-12")),
        ("monthly", "2018", "2030", ("2018-03", "2021-06")),
        ("monthly", "2019-3", "201905", ("2019-03", "2019-05")),
        ("monthly", "March 2019", "2019-05-17", ("2019-03", "2019-05")),
        ("monthly", "03/2021", None, ("2021-03", "2021-06")),
        ("weekly", None, None, ("2020-W22", "2021-W20")),
        ("weekly", "2020", "2020", ("2020-W01", "2020-W53")),
        ("weekly", "2019w5", "2019-30", ("2019-W05", "2019-W30")),
        ("weekly", "2019-06-03", "July 2019", ("2019-W23", "2019-W31")),
        ("yearly", None, None, ("2016", "2020")),
        ("yearly", "2012-05", "2014", ("2012", "2014")),
    ],
)
def test_periods_are_read_as_people_type_them(frequency, first, last, span):
    periods = choose_periods(PANELS[frequency], first, last)
    assert (periods[0], periods[-1]) == span


@pytest.mark.parametrize(
    ("frequency", "first", "last", "message"),
    [
        ("monthly", "last year", None, "--from: 'last year' is not a period; write it like 2024-03"),
        ("monthly", None, "2019-13", "--to: '2019-13' is not a period"),
        ("monthly", "2020-05", "2020-04", "--from 2020-05 is after --to 2020-04"),
        ("monthly", "2022", None, "--from 2022-01 is after the data, which runs from 2018-03 to 2021-06"),
        ("monthly", None, "2017", "--to 2017-12 is before the data"),
        ("weekly", "2019-08", None, "could be a week or a month; write 2019-W08 or Aug-2019"),
        ("weekly", "2019-W53", "2019-W53", "has no period"),
    ],
)
def test_a_wrong_period_is_explained(frequency, first, last, message):
    with pytest.raises(warn.InputError, match=message):
        choose_periods(PANELS[frequency], first, last)
