import json
from datetime import UTC, date, datetime

import numpy as np
import pytest
from pydantic import ValidationError

from tests.servers import HANG, Answer
from tests.shared import shared
from tests.sources.pulling import Puller
from tests.sources.services import CASES, PARENTS, PEOPLE, TOKEN, UNITS, Dhis2, dhis2_error
from warn.api import make_job
from warn.core.periods import Calendar
from warn.errors import InputError, SourceDownError
from warn.intake.assembly import assemble
from warn.intake.pull import problems_of, pull
from warn.store.database import scratch_state

A, B, C = UNITS


@pytest.fixture
def dhis2():
    with Dhis2() as server:
        server.data = {(CASES, f"{year}{month:02d}", A): month for year in range(2020, 2025) for month in (1, 3, 4)}
        server.data |= {(CASES, "202403", B): "84.0", (PEOPLE, "2024", A): 1000, (PEOPLE, "2024", B): 2000}
        yield server


@pytest.fixture
def puller(dhis2):
    columns = {"disease_cases": CASES, "population": PEOPLE}
    keys = {"url": dhis2.url, "token": TOKEN, "columns": columns, "level": 2, "absent": "zero", "start": 2020}
    return Puller("dhis2", keys)


def cases(puller, period):
    return [puller.values.get((unit, period, "disease_cases")) for unit in UNITS]


def years_asked(dhis2):
    years = {int(periods[0][:4]) for periods in dhis2.queries}
    dhis2.requests.clear()
    return sorted(years)


@pytest.mark.parametrize(("absent", "filled"), [("zero", 0), ("missing", None)])
def test_an_absent_row_is_zero_only_if_stated_and_some_district_reported(puller, absent, filled):
    puller.keys["absent"] = absent
    batch = puller.pull()
    assert cases(puller, "2024-03") == [3, 84, filled]
    assert cases(puller, "2024-02") == cases(puller, "2024-04") == [None] * 3  # nobody reported; not finished
    assert [puller.values.get((unit, "2024", "population")) for unit in UNITS] == [1000, 2000, None]
    assert {district.location: district.name for district in batch.districts} == UNITS
    assert [feature["id"] for feature in json.loads(batch.boundaries)["features"]] == [A, B]


def parents_in(batch):
    return {district.location: (district.parent, district.parent_name) for district in batch.districts}


@pytest.mark.parametrize("boundaries", [True, False])
def test_every_unit_gets_its_parent(puller, boundaries):
    puller.keys["boundaries"] = boundaries
    assert parents_in(puller.pull()) == PARENTS


@pytest.mark.parametrize("bad_cell", [False, True])
def test_a_source_stored_without_parents_gains_them_though_no_value_changed(dhis2, puller, bad_cell):
    if bad_cell:
        dhis2.data[CASES, "202403", C] = -1
    puller.pull()
    released = {key: puller.request.memory[key] for key in ("reading", "years", "boundaries_due")}
    before = dict(puller.values)
    dhis2.requests.clear()
    assert parents_in(puller.pull(memory=released)) == PARENTS
    assert (puller.values, years_asked(dhis2)) == (before, [2023, 2024])


@pytest.mark.parametrize("answer", [403, 503, Answer(body={"organisationUnits": [{"parent": 1}]})])
def test_the_values_are_kept_when_the_parents_fail_and_the_next_pull_gets_them(dhis2, puller, answer):
    usual = dhis2.respond
    dhis2.respond = lambda request: answer if request.path.endswith("Units.json") else usual(request)
    batch = puller.pull()
    assert ["the parents were not fetched" in str(problem) for problem in batch.problems] == [True]
    assert cases(puller, "2024-03") == [3, 84, 0] and batch.boundaries
    dhis2.respond = usual
    assert parents_in(puller.pull()) == PARENTS
    assert puller.pull() is None


def test_parents_that_come_late_reach_the_stored_districts(dhis2, puller):
    job, now = make_job("dengue", source=[{"type": "dhis2", **puller.keys}]), datetime(2024, 4, 20, tzinfo=UTC)
    usual = dhis2.respond
    dhis2.respond = lambda request: 403 if request.path.endswith("Units.json") else usual(request)
    with scratch_state() as db:
        assert len(problems_of(pull(db, job, now, None))) == 1
        before = assemble(db, job, now.date()).panel
        dhis2.respond = usual
        assert not problems_of(pull(db, job, now, None))
        after = assemble(db, job, now.date()).panel
    assert set(parents_in(before).values()) == {(None, None)} and parents_in(after) == PARENTS
    np.testing.assert_equal(after.values, before.values)


def test_absent_must_be_stated(puller):
    del puller.keys["absent"]
    with pytest.raises(ValidationError, match='absent = "zero" or absent = "missing"'):
        puller.pull()


@pytest.mark.parametrize(("absent", "rows"), [("zero", 936), ("missing", 707)])
def test_the_recorded_replies(dhis2, puller, absent, rows):
    dengue = shared("reference/replies/dhis2_analytics_weekly_dengue.json").read_bytes()
    people = shared("reference/replies/dhis2_analytics_population.json").read_bytes()
    dhis2.answer = lambda request: Answer(body=dengue if CASES in request.target else people)
    puller.keys |= {"absent": absent, "boundaries": False, "start": 2023}
    batch = puller.pull(calendar=Calendar("weekly"))
    assert sum(name == "disease_cases" for *_, name in puller.values) == rows
    assert batch.table.disease_cases.sum() == sum(float(row[3]) for row in json.loads(dengue)["rows"])
    assert puller.values["vBWtCmNNnCG", "2024-W08", "disease_cases"] == 57
    assert puller.values["VWGSudnonm5", "2024", "population"] == 272115
    assert len(batch.districts) == 18


@pytest.mark.parametrize(
    ("calendar", "given", "period"),
    [
        (Calendar("weekly"), "2020W53", "2020-W53"),
        (Calendar("weekly", "sunday"), "2024SunW8", "2024-W08"),
        (Calendar("yearly"), "2023", "2023"),
    ],
)
def test_other_periods(dhis2, puller, calendar, given, period):
    dhis2.data |= {(CASES, given, B): 7, (PEOPLE, "2023", A): 900}
    puller.pull(calendar=calendar)
    assert cases(puller, period) == [0, 7, 0]


def test_late_reports_and_a_count_corrected_to_zero_are_seen(dhis2, puller):
    puller.pull()
    assert years_asked(dhis2) == [2020, 2021, 2022, 2023, 2024]
    assert puller.pull() is None
    assert years_asked(dhis2) == [2023, 2024]
    dhis2.data |= {(CASES, "202303", C): 9, (CASES, "202403", B): 0}
    puller.pull()
    assert (cases(puller, "2023-03"), cases(puller, "2024-03")) == ([3, 0, 9], [3, 0, 0])


def test_a_long_stop_leaves_no_year_half_read(dhis2, puller):
    puller.pull()
    puller.pull(today=date(2027, 6, 1))
    assert cases(puller, "2024-04") == [4, 0, 0]


def test_changing_absent_reads_everything_again(puller):
    puller.pull()
    puller.keys["absent"] = "missing"
    puller.pull()
    assert cases(puller, "2020-01") == [1, None, None]


def test_too_many_records_split_the_request(dhis2, puller):
    dhis2.limit = 2
    puller.keys |= {"parent": "provinceAAA"}
    assert not puller.pull().problems
    assert (cases(puller, "2024-03"), cases(puller, "2020-04")) == ([3, 84, 0], [4, 0, 0])
    assert dhis2.asked(dhis2.requests[1])["ou"] == ["LEVEL-2", "provinceAAA"]
    assert dhis2.requests[-2].query["filter"] == ["level:eq:2", "path:like:provinceAAA"]
    assert dhis2.requests[-1].query == {"level": ["2"], "parent": ["provinceAAA"]}


@pytest.mark.parametrize("answer", [504, 524, dhis2_error("E7131"), HANG])
def test_a_query_that_times_out_is_split_and_later_ones_stay_small(dhis2, puller, clock, answer):
    usual = dhis2.answer

    def slow(request):
        """A period takes 10 seconds, and the limit is 60."""
        seconds = 10 * len(dhis2.asked(request)["pe"]) if "analytics" in request.path else 0
        clock.now += min(seconds, 60)
        return answer if seconds > 60 else usual(request)

    dhis2.answer = slow
    puller.keys |= {"timeout": 1 if answer == HANG else 60, "start": 2022}
    assert not puller.pull().problems
    assert (cases(puller, "2024-03"), cases(puller, "2022-04")) == ([3, 84, 0], [4, 0, 0])
    assert [len(periods) for periods in dhis2.queries if len(periods[0]) > 4] == [3, 12, 1, 2, 4, 4, 1, 4, 4, 4]


@pytest.mark.parametrize(("part", "requests"), [("respond", 6), ("answer", 5)])
def test_a_server_that_is_down_costs_few_requests(dhis2, puller, part, requests):
    """With "answer", only the analytics database is down."""
    setattr(dhis2, part, lambda request: 504)
    with pytest.raises(SourceDownError, match="504"):
        puller.pull(calendar=Calendar("weekly"), today=date(2024, 12, 20))
    assert len(dhis2.requests) == requests


def test_a_pull_that_runs_out_of_time_names_the_cure(dhis2, puller, clock):
    usual = dhis2.answer
    dhis2.answer = lambda request: clock.sleep(200) or usual(request)
    assert "raise `minutes`" in str(puller.pull().problems[0])
    assert cases(puller, "2024-03") == [3, 84, 0]


@pytest.mark.parametrize("calendar", ["ethiopian", "nepali", "thai", "persian", "coptic", "islamic", "julian"])
def test_another_calendar_is_refused_by_name(dhis2, puller, calendar):
    dhis2.calendar = calendar
    with pytest.raises(InputError, match=f"the {calendar.title()} calendar.*line list"):
        puller.pull()
    assert not dhis2.queries


@pytest.mark.parametrize(
    ("calendar", "name"), [("ethiopian", "Ethiopian"), ("nepali", "Nepali"), ("islamic", "Non-Gregorian")]
)
def test_a_hidden_calendar_is_found_from_the_servers_year(dhis2, puller, calendar, name):
    dhis2.hidden = ["/api/system/info"]
    assert not puller.pull().problems
    dhis2.calendar, puller.keys["calendar"] = calendar, "gregorian"
    with pytest.raises(InputError, match=f"the {name} calendar"):
        puller.pull()


def test_a_calendar_that_cannot_be_found_must_be_stated(dhis2, puller):
    dhis2.script = [403, dhis2_error("E7124")]
    with pytest.raises(InputError, match='calendar = "gregorian"'):
        puller.pull()
    dhis2.script, puller.keys["calendar"] = [403, dhis2_error("E7124")], "gregorian"
    assert not puller.pull().problems


@pytest.mark.parametrize("edited", [False, True])
@pytest.mark.parametrize("confirmed", [False, True])
def test_values_stored_under_wrong_dates_are_withdrawn(dhis2, puller, confirmed, edited):
    """0.1.0 never asked for the calendar. Values stay only if the server was Gregorian when they were read."""
    now = datetime(2024, 4, 20, tzinfo=UTC)
    job = make_job("dengue", source=[{"type": "dhis2", **puller.keys}])
    with scratch_state() as db:
        pull(db, job, now, None)
        if not confirmed:
            db.execute("update sources set memory = json_remove(memory, '$.dates_confirmed')")
        if edited:
            job = make_job("dengue", source=[{"type": "dhis2", **puller.keys, "parent": "provinceAAA"}])
        dhis2.calendar = "ethiopian"
        for _ in range(2):
            assert [(p.exit_code, p.stops_warnings) for p in problems_of(pull(db, job, now, None))] == [(2, True)]
        assert db.table("pulls").count == (1 if confirmed else 2)
        if not confirmed:
            with pytest.raises(InputError, match="no usable case data"):
                assemble(db, job, now.date())
            dhis2.calendar = "iso8601"
            pull(db, job, now, None)
        assert np.nansum(assemble(db, job, now.date()).panel.values) == 4 * 8 + 4 + 84


def test_zeros_are_left_to_the_store_which_guards_against_lost_rows(puller):
    batch = puller.pull()
    reported = batch.table.dropna(subset="disease_cases").groupby("location").size()
    assert batch.absent_is_zero
    assert (reported[B], cases(puller, "2020-01")) == (1, [1, 0, 0])


def test_an_empty_reply_erases_nothing_and_says_so(dhis2, puller):
    puller.pull()
    dhis2.data.clear()
    with pytest.raises(SourceDownError, match="2024 came back empty"):
        puller.pull()
    with pytest.raises(InputError, match="no monthly values"):
        puller.pull(memory={})


def test_a_population_that_vanishes_does_not_hold_back_cases(dhis2, puller):
    puller.pull()
    dhis2.data = {key: value for key, value in dhis2.data.items() if PEOPLE not in key} | {(CASES, "202403", C): 5}
    [problem] = puller.pull().problems
    assert "population for 2024 came back empty" in str(problem)
    assert (cases(puller, "2024-03"), puller.values[A, "2024", "population"]) == ([3, 84, 5], 1000)


@pytest.mark.parametrize(("failing", "part"), [("202201", "2022 and earlier"), ("geojson", "boundaries")])
def test_what_came_before_a_failure_is_kept_and_the_rest_follows(dhis2, puller, failing, part):
    usual = dhis2.respond
    dhis2.respond = lambda request: 503 if failing in request.target else usual(request)
    [problem] = puller.pull().problems
    assert part in str(problem)
    assert cases(puller, "2024-03") == [3, 84, 0]
    dhis2.respond = usual
    assert puller.pull().boundaries
    assert cases(puller, "2020-03") == [3, 0, 0]
    assert puller.pull() is None


@pytest.mark.parametrize(
    ("item", "period", "value"), [(CASES, "202403", -4), (CASES, "202403", "many"), (PEOPLE, "2024", "0")]
)
def test_an_impossible_value_is_named_until_fixed_and_the_others_are_used(dhis2, puller, item, period, value):
    dhis2.data[item, period, C] = value
    batch = puller.pull()
    [doubt] = batch.doubts
    assert "Centro in 2024" in doubt.message
    assert not batch.problems
    assert [list(cells) for cells in batch.unreadable.values()] == [[(C, *doubt.periods)]]
    assert puller.pull() is None
    assert cases(puller, "2024-03") == [3, 84, None if item == CASES else 0]
    assert (C, "2024", "population") not in puller.values


def test_a_fault_that_is_taken_back_restores_the_value(dhis2, puller):
    puller.pull()
    for value in (-1, "84.0"):
        dhis2.data[CASES, "202403", B] = value
        puller.pull()
    assert cases(puller, "2024-03") == [3, 84, 0]


@pytest.mark.parametrize(
    ("answer", "error", "cause"),
    [
        (401, InputError, "Tokens expire"),
        (Answer(302, headers={"Location": "/login"}), InputError, "login"),
        (Answer(body="<html>Log in</html>"), InputError, "login"),
        (dhis2_error("E7124", f"no valid dimension options for {TOKEN}"), InputError, r"E7124 no valid .* for \*\*\*"),
        (dhis2_error("E7131"), SourceDownError, "E7131"),
        (Answer(body='{"rows": [["a"'), SourceDownError, "cut short"),
        (Answer(body={"rows": [], "height": 9}), SourceDownError, "not a whole"),
        (Answer(body={"rows": [["1"]], "headers": []}), SourceDownError, "not a whole"),
        (500, SourceDownError, "HTTP 500"),
    ],
)
def test_errors(dhis2, puller, answer, error, cause):
    dhis2.answer = lambda request: answer
    with pytest.raises(error, match=cause):
        puller.pull()


def test_a_password_logs_in_and_its_echo_is_hidden(dhis2, puller):
    identity = puller.source.identity
    puller.keys |= {"token": None, "username": "admin", "password": "hunter22"}
    puller.keys["calendar"] = "gregorian"
    dhis2.respond = lambda request: Answer(403, request.headers["authorization"])
    with pytest.raises(InputError, match=r"Basic \*\*\*$"):
        puller.pull()
    assert dhis2.requests[0].headers["authorization"] == "Basic YWRtaW46aHVudGVyMjI="
    assert puller.source.identity == identity


def test_the_job_says_whether_the_target_is_a_count_and_a_change_reads_every_year_again(dhis2, puller):
    dhis2.data[CASES, "202003", B] = -1
    puller.keys |= {"columns": {"cholera": CASES}, "absent": "missing"}
    assert not puller.pull(target="cholera").doubts
    assert puller.pull(target_is_count=False) is None
    batch = puller.pull(target_is_count=True)
    assert [doubt.cause for doubt in batch.doubts] == ["cholera impossible"]
    assert batch.unreadable == {"cholera": {(B, "2020-03"): 0}}
