"""The alert rule, from a saved file to a delivered bulletin."""

import os
from datetime import UTC, datetime

import pytest
import time_machine

from tests.office import HIGH, LOW, MEDIUM, MONTHS, Office, brief
from warn.cycle import cache_folder, working_on
from warn.intake.pull import pull

pytestmark = pytest.mark.usefixtures("blank_charts")


def corrections(messages):
    return [(c["location"], c["time_period"], c["from"], c["to"]) for m in messages for c in m.data["corrections"]]


def test_a_first_run_examines_only_the_origin(tmp_path):
    office = Office(tmp_path)
    office.report("2019-11", A=HIGH)
    office.report("2019-12", A=HIGH, B=MEDIUM)
    assert office.escalations() == [("observed", "B", "2019-12", "low", "medium")]
    office.report("2020-01", A=HIGH, B=MEDIUM)
    assert office.escalations() is None


def test_unchanged_data_sends_nothing_and_forecasts_nothing(office):
    office.report("2020-01", A=HIGH)
    assert office.escalations() == [("observed", "A", "2020-01", "low", "high")]
    office.save()
    assert office.run() == []
    assert office.outcome.origin is None


def test_a_rise_in_a_skipped_month_is_announced_even_if_it_has_passed(office):
    for period in ("2020-01", "2020-02", "2020-03", "2020-04", "2020-05", "2020-06"):
        office.report(period, A=HIGH if period == "2020-01" else LOW)
    assert office.escalations() == [("observed", "A", "2020-01", "low", "high")]


def test_a_late_district_is_announced_when_it_reports(office):
    office.report("2020-01", only="BCD")
    office.report("2020-02", only="BCD")
    assert office.escalations() is None
    office.report("2020-01", only="A", A=MEDIUM)
    assert office.escalations() == [("observed", "A", "2020-01", "low", "medium")]


def test_a_district_that_reports_ahead_is_announced_at_once_and_only_once(office):
    office.report("2020-01", only="A", A=HIGH)
    assert office.escalations() == [("observed", "A", "2020-01", "low", "high")]
    assert office.outcome.origin == "2019-12"
    office.report("2020-01")
    assert office.escalations() is None


def test_a_report_from_ahead_of_a_first_run_is_not_lost(tmp_path):
    office = Office(tmp_path)
    office.report("2020-01", only="A", A=HIGH)
    assert office.escalations() == [("observed", "A", "2020-01", "low", "high")]
    office.report("2020-01")
    assert office.escalations() is None


def test_no_warning_names_a_period_that_the_district_has_reported(office):
    office.script = {"2019-12": {"A": "hlm"}}
    office.report("2020-01", only="A")
    assert office.escalations() == [("forecast", "A", "2020-03", "low", "medium")]


def test_a_corrected_typo_is_taken_back_and_can_be_announced_again(office):
    office.report("2020-01", A=1000)
    office.run()
    office.report("2020-01", A=10)
    assert corrections(office.run()) == [("A", "2020-01", "high", "low")]
    office.report("2020-01", A=110)
    assert office.escalations() == [("observed", "A", "2020-01", "low", "high")]


def test_a_revision_within_the_class_is_no_news(office):
    office.report("2020-01", A=HIGH)
    office.run()
    office.report("2020-01", A=HIGH + 50)
    assert office.escalations() is None


def test_a_cleared_cell_is_taken_back(office):
    office.report("2020-01", A=HIGH)
    office.run()
    office.report("2020-01", A="")
    assert corrections(office.run()) == [("A", "2020-01", "high", None)]


def test_lowering_the_month_before_reveals_a_rise(office):
    office.report("2020-01", A=HIGH)
    office.report("2020-02", A=HIGH)
    office.run()
    office.report("2020-01", A=LOW)
    [bulletin] = office.run()
    assert brief(bulletin.data["escalations"]) == [("observed", "A", "2020-02", "low", "high")]
    assert corrections([bulletin]) == [("A", "2020-01", "high", "low")]


def test_a_warning_is_repeated_only_when_the_rise_comes_sooner_or_higher(office):
    office.script = {"2020-01": {"A": "llm", "B": "lml", "C": "lhh"}, "2020-02": {"A": "mll", "B": "lhh", "C": "lmh"}}
    office.report("2020-01")
    assert office.escalations() == [
        ("forecast", "A", "2020-04", "low", "medium"),
        ("forecast", "B", "2020-03", "low", "medium"),
        ("forecast", "C", "2020-03", "low", "high"),
    ]
    office.report("2020-02")
    assert office.escalations() == [
        ("forecast", "A", "2020-03", "low", "medium"),
        ("forecast", "B", "2020-04", "low", "high"),
    ]


def test_a_warning_stands_until_the_origin_passes_its_period(office):
    office.script = {period: {"A": "hhh"} for period in ("2020-01", "2020-02", "2020-03")}
    sent = []
    for period in office.script:
        office.report(period)
        sent.append(office.escalations())
    assert sent == [[("forecast", "A", "2020-02", "low", "high")], None, [("forecast", "A", "2020-04", "low", "high")]]


def test_a_forecast_rise_is_announced_when_observed_and_then_no_longer_stands(office):
    office.script = {"2020-01": {"A": "llh"}, "2020-03": {"A": "llh"}}
    office.report("2020-01")
    office.run()
    office.report("2020-02", A=HIGH)
    assert office.escalations() == [("observed", "A", "2020-02", "low", "high")]
    office.report("2020-03")
    assert office.escalations() == [("forecast", "A", "2020-06", "low", "high")]


def test_a_district_silent_for_three_periods_is_not_forecast(office):
    office.script = {period: {"A": "hhh"} for period in ("2020-03",)}
    for period in ("2020-01", "2020-02", "2020-03"):
        office.report(period, only="BCD")
    assert office.escalations() is None


def test_data_stored_by_a_pull_is_forecast_by_the_next_cycle(office):
    office.report("2020-01", A=HIGH)
    with working_on(office.job, office.state) as db:
        assert pull(db, office.job, office.job.now(), cache_folder(office.job, office.state))[0].changed
    assert office.escalations() == [("observed", "A", "2020-01", "low", "high")]


def test_the_bulletin_of_a_cycle_with_new_thresholds_says_so_once(office):
    for period in ("2019-11", "2019-12"):
        office.report(period, A=40)
    office.run()
    office.settings["risk"] = {"thresholds": [30, 100]}
    office.report("2020-01", A=40, B=HIGH)
    [bulletin] = office.run()
    assert {(e["location"], e["time_period"], e["to"], e["new_thresholds"]) for e in bulletin.data["escalations"]} == {
        ("A", "2020-01", "medium", True),
        ("B", "2020-01", "high", True),
    }
    assert bulletin.text.count("The thresholds have changed") == 1
    assert office.escalations() is None
    office.report("2020-02", C=HIGH)
    assert [each["new_thresholds"] for each in office.run()[0].data["escalations"]] == [False]


def test_raising_the_thresholds_sends_no_correction(office):
    office.report("2020-01", A=HIGH)
    office.run()
    office.settings["risk"] = {"thresholds": [500, 1000]}
    assert office.run() == []
    office.report("2020-01", A=HIGH + 1)
    assert office.run() == []


def test_a_new_recipient_alone_gets_the_current_situation(office):
    office.script = {"2020-01": {"B": "lhh"}}
    office.report("2020-01", A=HIGH)
    announced = office.escalations()
    office.channels.append(office.channel(newcomer := [], "newcomer"))
    assert office.run() == []
    assert [brief(message.data["escalations"]) for message in newcomer] == [announced]
    office.run()
    assert len(newcomer) == 1


def test_a_count_so_far_is_announced_at_once_and_is_final_only_when_the_content_changes(tmp_path):
    with time_machine.travel("2020-01-15") as clock:
        office = Office(tmp_path)
        office.run()
        office.report("2020-01", A=HIGH)
        [bulletin] = office.run()
        assert [(e["location"], e["to"], e["so_far"]) for e in bulletin.data["escalations"]] == [("A", "high", True)]
        assert "A rose to high (Jan 2020, so far)" in bulletin.subject
        assert "A (so far, 200 cases" in bulletin.text
        assert bulletin.data["origin"] == "2019-12"
        clock.move_to("2020-02-03")
        office.save()
        assert (office.run(), office.outcome.origin) == ([], "2019-12")  # A new month brings the site up to date.
        office.report("2020-01", A=HIGH + 30)
        assert (office.run(), office.outcome.origin) == ([], "2020-01")


def test_a_count_so_far_lowers_no_class_and_reaches_no_model(tmp_path):
    with time_machine.travel("2020-01-08") as clock:
        office = Office(tmp_path)
        office.channels = [office.channel(office.inbox, "desk", all_clear=True)]
        office.settings["model"] = {"name": "pooled"}
        office.report("2019-12", A=HIGH)
        [first] = office.run()
        office.report("2020-01", A=MEDIUM)
        clock.move_to("2020-01-09")
        office.channels.append(office.channel(newcomer := [], "newcomer"))
        assert office.run() == []
    assert newcomer[0].data["forecasts"] == first.data["forecasts"]
    assert newcomer[0].data["alert_levels"] == {"A": "high"}


def test_a_count_so_far_that_ends_lower_is_corrected(tmp_path):
    with time_machine.travel("2020-01-15") as clock:
        office = Office(tmp_path)
        office.report("2020-01", A=HIGH)
        office.run()
        clock.move_to("2020-02-03")
        office.report("2020-01", A=LOW)
        assert corrections(office.run()) == [("A", "2020-01", "high", "low")]


def test_a_period_saved_on_its_last_day_is_announced_at_once_and_is_final_from_the_next(tmp_path):
    with time_machine.travel("2020-01-31 12:00"):
        office = Office(tmp_path)
        office.report("2020-01", A=HIGH)
        assert office.escalations() == [("observed", "A", "2020-01", "low", "high")]
    with time_machine.travel("2020-02-01 12:00"):
        assert (office.run(), office.outcome.origin) == ([], "2020-01")


def test_a_clock_set_back_sends_no_false_correction(office):
    office.report("2020-01", A=HIGH)
    office.run()
    with time_machine.travel("2020-01-10"):
        assert [message for message in office.run(expect=1) if message.type == "bulletin.issued"] == []
        assert "clock" in office.outcome.problems[0].message
    office.run()
    assert office.outcome.changes == ()


def test_a_broken_model_does_not_silence_a_running_job(office):
    office.script = {"2020-01": "fail"}
    office.report("2020-01", A=HIGH)
    [bulletin] = office.run(expect=1)
    assert ("observed", "A", "2020-01", "low", "high") in brief(bulletin.data["escalations"])
    assert "the model broke" in office.outcome.problems[0].message


def test_unusable_boundaries_do_not_stop_the_alert_and_are_reported_until_fixed(office):
    office.settings["boundaries"] = {"path": str(office.folder / "gone.geojson")}
    office.report("2020-01", A=HIGH)
    [bulletin] = office.run(expect=2)
    assert "no map" in bulletin.text
    assert str(office.folder) not in bulletin.text
    assert office.run(expect=2) == []


def test_a_backlog_from_long_ago_is_announced_if_the_district_is_still_up(office):
    months = [f"2020-0{number}" for number in range(1, 8)]
    for period in months:
        office.report(period, only="CD")
    office.run()
    for period in months:
        office.report(period, A=HIGH, B=HIGH if period == "2020-01" else LOW)
    assert office.escalations() == [("observed", "A", "2020-01", "low", "high")]
    office.report("2020-08", A=HIGH)
    assert office.run() == []


def test_an_old_revision_takes_back_an_alert_but_raises_none(office):
    for number in range(1, 8):
        office.report(f"2020-0{number}", A=HIGH if number == 1 else LOW)
        office.run()
    office.report("2020-01", A=LOW, B=HIGH)
    [bulletin] = office.run()
    assert (corrections([bulletin]), bulletin.data["escalations"]) == ([("A", "2020-01", "high", "low")], [])


def test_a_partial_count_is_never_promoted_and_never_replaces_a_whole_one(tmp_path):
    with time_machine.travel("2020-01-03") as clock:
        office = Office(tmp_path)
        office.channels = [office.channel(office.inbox, "desk", all_clear=True)]
        office.report("2019-12", A=HIGH)
        office.report("2020-01", A=1)
        office.run()
        clock.move_to("2020-02-03")
        del office.cases["A", "2020-01"]
        office.save()
        assert office.run() == []
        # An old export comes back, with its old date.
        office.report("2019-12", A=3)
        os.utime(office.file, (datetime(2019, 12, 10, tzinfo=UTC).timestamp(),) * 2)
        assert office.run() == []


def test_adding_or_renaming_classes_moves_nobody(office):
    office.report("2020-01", A=HIGH)
    office.run()
    office.settings = {"risk": {"classes": ["calm", "alert", "alarm"]}, "model": {"name": "persistence"}}
    office.report("2020-02", A=HIGH, B=HIGH)
    office.run()
    assert [(c.location, c.after, c.new_thresholds) for c in office.outcome.changes] == [("B", "alarm", True)]
    office.settings["risk"] = {"classes": ["none", "calm", "alert", "alarm"], "thresholds": [2, 55, 100]}
    assert office.run() == []


def test_a_file_that_is_first_read_while_the_clock_is_behind_is_read_again(office):
    office.report("2020-01", A=HIGH)
    with time_machine.travel("2020-01-10"):
        assert office.escalations() == [("observed", "A", "2020-01", "low", "high")]
    office.run()
    assert (office.outcome.origin, office.outcome.changes) == ("2020-01", ())


def test_a_late_upward_revision_of_many_months_is_announced(office):
    months = MONTHS.span("2020-01", "2020-08")
    for period in months:
        office.report(period)
    office.run()
    for period in months:
        office.report(period, A=HIGH)
    assert [(kind, place, to) for kind, place, _, _, to in office.escalations()] == [("observed", "A", "high")]


def test_a_backlog_that_fills_months_read_as_zero_is_announced(office):
    office.source = {"absent": "zero"}
    months = MONTHS.span("2020-01", "2020-08")
    for period in months:
        office.report(period, only="BCD")
    office.run()
    for period in months:
        office.report(period, A=HIGH)
    assert [(kind, place, to) for kind, place, _, _, to in office.escalations()] == [("observed", "A", "high")]


@pytest.mark.parametrize("name", ["E", "Kec. A"], ids=["new", "respelt"])
def test_a_districts_first_report_is_announced_and_starts_from_no_class(office, name):
    office.report("2020-01", only=[name, *"BCD"], **{name: 900})
    [bulletin] = office.run()
    assert brief(bulletin.data["escalations"]) == [("observed", name, "2020-01", None, "high")]
    assert "Rose to high, January 2020" in bulletin.text


@pytest.mark.parametrize("scheme", ["incidence", "endemic"])
def test_borrowed_thresholds_raise_an_alert_but_never_show_a_district_as_low(tmp_path, scheme):
    office = Office(tmp_path)
    office.settings["risk"], office.populations["E"] = {"scheme": scheme}, ""
    office.channels = [office.channel(office.inbox, "desk", digest=True)]
    office.report("2020-01")
    office.run()
    for period, cases in (("2020-02", 1), ("2020-03", 900), ("2020-04", 1)):
        office.report(period, only="ABCDE", E=cases)
        office.run()
    quiet, alert, calm = office.inbox[1:]
    assert [(e["from"], e["to"], e["borrowed_thresholds"]) for e in alert.data["escalations"]] == [(None, "high", True)]
    assert "E (900 cases, borrowed thresholds)" in alert.text
    assert [(fall["location"], fall["to"]) for fall in calm.data["falls"]] == [("E", None)]
    for bulletin in (quiet, calm):
        assert "Reported, but no class: E (1)" in bulletin.text
        assert "E" not in {row["location"] for row in bulletin.data["forecasts"]}


def test_a_high_district_is_announced_again_each_time_that_it_doubles(office):
    sent = []
    for period, cases in zip(MONTHS.span("2020-01", "2020-06"), (200, 390, 400, 150, 790, 2000), strict=True):
        office.report(period, A=cases)
        sent.append([kind for kind, *_ in office.escalations() or []])
    assert sent == [["observed"], [], ["worsening"], [], [], ["worsening"]]
    assert "A worsened (2,000, Jun 2020)" in office.inbox[-1].subject


def test_a_worsening_is_measured_from_the_first_bulletin_and_must_be_more_than_chance(tmp_path):
    office = Office(tmp_path)
    office.populations["B"] = 10_000
    office.report("2019-11", A=HIGH)
    office.report("2019-12", A=500, B=7)
    office.run()
    office.report("2020-01", A=900, B=16)
    assert office.escalations() is None
    office.report("2020-02", A=1000, B=30)
    assert [(kind, place) for kind, place, *_ in office.escalations()] == [("worsening", "A"), ("worsening", "B")]


def test_a_mistyped_worsening_is_taken_back_and_hides_no_real_one(office):
    for period, cases in (("2020-01", HIGH), ("2020-02", 21_000)):
        office.report(period, A=cases)
        office.run()
    office.report("2020-02", A=210)
    assert corrections(office.run()) == [("A", "2020-02", "high", "high")]
    office.report("2020-03", A=450)
    assert office.escalations() == [("worsening", "A", "2020-03", "high", "high")]


def test_an_epidemic_more_than_a_year_ago_does_not_hide_the_next_in_a_district_that_stays_high(office):
    office.report("2020-01", A=5000)
    office.run()
    for period in MONTHS.span("2020-02", "2021-03"):
        office.report(period, A=HIGH)
    office.run()
    office.report("2021-04", A=900)
    assert ("worsening", "A", "2021-04", "high", "high") in office.escalations()


def test_an_alert_level_steps_down_only_after_calm_reports_and_to_the_highest_of_them(office):
    office.settings["risk"] = {"calm": 3}
    moves = []
    counts = (HIGH, LOW, HIGH, MEDIUM, LOW, LOW, LOW, MEDIUM)
    for period, cases in zip(MONTHS.span("2020-01", "2020-08"), counts, strict=True):
        office.report(period, A=cases)
        office.run()
        moves += [(change.period[-2:], change.kind, change.after) for change in office.outcome.changes]
    assert moves == [
        ("01", "observed", "high"),
        ("06", "fall", "medium"),
        ("07", "fall", "low"),
        ("08", "observed", "medium"),
    ]


def test_a_forecast_is_news_only_above_the_alert_level_which_newcomers_are_told(office):
    office.settings["risk"], office.script = {"calm": 3}, {"2020-02": {"A": "hhh"}}
    office.report("2020-01", A=HIGH)
    office.run()
    office.report("2020-02")
    office.channels.append(office.channel(newcomer := [], "newcomer"))
    assert office.run() == []
    assert "On alert since reaching high: A (10, now low)" in newcomer[0].text


def test_a_rise_that_came_and_went_in_a_recent_revision_is_told_as_over(office):
    for period in ("2020-01", "2020-02", "2020-03"):
        office.report(period)
    office.run()
    office.report("2020-02", A=HIGH)
    [bulletin] = office.run()
    assert "A rose to high (Feb 2020, now low)" in bulletin.subject
    office.report("2020-04", A=MEDIUM)
    assert office.escalations() == [("observed", "A", "2020-04", "low", "medium")]


@pytest.mark.parametrize("backlog", [True, False], ids=["backlog", "revision"])
def test_a_peak_before_the_latest_report_is_a_worsening_too(office, backlog):
    office.report("2020-01", A=HIGH)
    office.run()
    office.report("2020-02", A=HIGH)
    office.report("2020-03", A=HIGH)
    if not backlog:
        office.run()
    office.report("2020-02", A=2000)
    assert office.escalations() == [("worsening", "A", "2020-02", "high", "high")]
    office.report("2020-04", A=HIGH)
    assert office.escalations() is None


def test_several_announcements_about_one_period_get_one_correction(office):
    for cases in (MEDIUM, HIGH, 900, LOW):
        office.report("2020-01", A=cases)
        sent = office.run()
    assert corrections(sent) == [("A", "2020-01", "high", "low")]


def test_raising_the_thresholds_is_no_all_clear(office):
    office.channels = [office.channel(office.inbox, "desk", all_clear=True)]
    office.report("2020-01", A=HIGH)
    office.run()
    office.settings["risk"] = {"thresholds": [500, 1000]}
    assert office.run() == []
    assert [(change.kind, change.new_thresholds) for change in office.outcome.changes] == [("fall", True)]
