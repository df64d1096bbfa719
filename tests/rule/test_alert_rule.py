"""The alert rule, from a saved file to a delivered bulletin."""

import os
from datetime import UTC, datetime

import time_machine

from tests.office import HIGH, LOW, MEDIUM, Office, brief
from warn.cycle import cache_folder, working_on
from warn.intake.pull import pull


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
    assert office.escalations() == []
    office.report("2020-01")
    assert office.escalations() == [("observed", "A", "2020-01", "low", "high")]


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


def test_a_move_caused_by_new_thresholds_is_labelled_and_one_caused_by_data_is_not(office):
    for period in ("2019-11", "2019-12"):
        office.report(period, A=40)
    office.run()
    office.settings["risk"] = {"thresholds": [30, 100]}
    office.report("2020-01", A=40, B=HIGH)
    [bulletin] = office.run()
    assert {(e["location"], e["time_period"], e["to"], e["new_thresholds"]) for e in bulletin.data["escalations"]} == {
        ("A", "2020-01", "medium", True),
        ("B", "2020-01", "high", False),
    }
    assert "threshold" in bulletin.text
    assert office.escalations() is None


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


def test_an_unfinished_period_counts_only_once_it_is_saved_after_its_end(tmp_path):
    with time_machine.travel("2020-01-15"):
        office = Office(tmp_path)
        office.report("2020-01", A=HIGH)
        assert office.escalations() == []
    with time_machine.travel("2020-02-03"):
        assert office.run() == []
        assert office.outcome.origin is None
        office.save()
        assert office.escalations() == [("observed", "A", "2020-01", "low", "high")]


def test_a_period_saved_on_its_last_day_counts_from_the_next(tmp_path):
    with time_machine.travel("2020-01-31 12:00"):
        office = Office(tmp_path)
        office.report("2020-01", A=HIGH)
        assert office.escalations() == []
    with time_machine.travel("2020-02-01 12:00"):
        assert office.escalations() == [("observed", "A", "2020-01", "low", "high")]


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
    assert [(c.location, c.after, c.new_thresholds) for c in office.outcome.changes] == [("B", "alarm", False)]
    office.settings["risk"] = {"classes": ["none", "calm", "alert", "alarm"], "thresholds": [2, 55, 100]}
    assert office.run() == []


def test_a_file_that_is_first_read_while_the_clock_is_behind_is_read_again(office):
    office.report("2020-01", A=HIGH)
    with time_machine.travel("2020-01-10"):
        office.run()
    office.run()
    assert [(change.location, change.period) for change in office.outcome.changes] == [("A", "2020-01")]
