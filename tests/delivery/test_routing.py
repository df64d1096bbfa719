"""Who hears of what: bulletins by interest, and trouble with the service."""

import pytest
import time_machine

import warn
from tests.office import HIGH, MEDIUM, Office, brief, month
from tests.servers import HttpServer

pytestmark = pytest.mark.usefixtures("blank_charts")


def subscriber(office, **routing):
    """The inbox of a further channel, emptied of its first bulletin."""
    inbox = []
    office.channels.append(office.channel(inbox, f"reader {len(office.channels)}", **routing))
    office.run()
    inbox.clear()
    return inbox


def places(inbox):
    return [[change[1] for change in brief(message.data["escalations"])] for message in inbox]


def types(inbox):
    return [message.type for message in inbox]


def test_a_channel_hears_only_of_its_districts_classes_and_kinds(office):
    routes = [{"districts": ["a"]}, {"districts": ["D"]}, {"lowest_class": "high"}, {"kinds": ["forecast"]}]
    inboxes = [subscriber(office, **route) for route in [*routes, {"kinds": ["observed"]}]]
    office.script = {"2020-01": {"C": "mmm"}}
    office.report("2020-01", A=MEDIUM, B=HIGH)
    office.run()
    assert [places(inbox) for inbox in inboxes] == [[["A"]], [], [["B"]], [["C"]], [["A", "B"]]]


def test_a_misspelt_district_in_a_channel_is_an_error_not_silence(office):
    office.channels.append(office.channel([], "east", districts=["A", "Bee"]))
    office.run(expect=2)
    assert "'Bee'" in office.outcome.problems[0].message


def test_a_digest_comes_once_a_period(office):
    digest = subscriber(office, digest=True)
    office.report("2020-01")
    assert office.run() == []
    office.report("2020-01", A=11)
    office.run()
    assert [message.data["origin"] for message in digest] == ["2020-01"]


def test_an_all_clear_goes_to_those_who_ask_and_is_taken_back_if_wrong(office):
    clear = subscriber(office, all_clear=True)
    for period, cases in [("2020-01", HIGH), ("2020-02", MEDIUM), ("2020-03", 7), ("2020-03", MEDIUM)]:
        office.report(period, A=cases)
        office.run()
    assert [(len(m.data["falls"]), len(m.data["corrections"])) for m in clear] == [(0, 0), (1, 0), (0, 1)]
    # The desk saw the fall in no bulletin, but the district is above its alert level again.
    assert [[rise["to"] for rise in message.data["escalations"]] for message in office.inbox] == [
        [],
        ["high"],
        ["medium"],
    ]


def test_each_channel_reads_its_own_language(office):
    spanish = subscriber(office, language="es")
    office.report("2020-01", A=HIGH)
    [english] = office.run()
    assert "January" in english.text
    assert "enero" in spanish[0].text


def test_the_operator_hears_once_of_each_cause_and_again_on_recovery(tmp_path):
    office = Office(tmp_path, last=month())
    operator = subscriber(office, operator=True)
    office.file.unlink()
    for _ in range(4):
        assert office.run(expect=1) == []
    office.save()
    office.run()
    assert types(operator) == ["service.problem", "service.recovered"]
    assert "cases.csv" in operator[0].text


def test_with_no_operator_readers_hear_of_repeated_failure_but_not_its_details(tmp_path):
    office = Office(tmp_path, last=month())
    office.run()
    office.file.unlink()
    assert [types(office.run(expect=1)) for _ in range(4)] == [[], [], ["service.problem"], []]
    assert str(tmp_path) not in office.inbox[-1].text
    office.save()
    assert types(office.run()) == ["service.recovered"]


def test_readers_are_not_told_of_failure_while_warnings_still_reach_them(tmp_path):
    office = Office(tmp_path, last=month())
    office.settings["boundaries"] = {"path": str(tmp_path / "gone.geojson")}
    assert [types(office.run(expect=2)) for _ in range(4)] == [["bulletin.issued"], [], [], []]


def test_overdue_data_is_announced_once_though_nothing_else_changes(tmp_path):
    with time_machine.travel("2020-01-05") as clock:
        office = Office(tmp_path)
        office.run()
        sent = []
        for day in ("2020-03-31", "2020-04-02", "2020-05-02"):
            clock.move_to(day)
            sent.append(types(office.run()))
        office.report("2020-04")
        sent.append(types(office.run()))
    assert sent == [[], ["service.problem"], [], ["service.recovered"]]


def test_the_operator_hears_of_an_alert_that_was_refused(tmp_path):
    def refuse(message, delivery_id):
        raise warn.DeliveryError("no such mailbox", permanent=True)

    office = Office(tmp_path, last=month())
    operator = subscriber(office, operator=True)
    office.channels.append(warn.CallbackChannel(function=refuse, name="closed"))
    office.run(expect=1)
    assert "no such mailbox" in operator[0].text
    office.channels.pop()
    office.run()
    assert [notice.data["causes"][0]["kind"] for notice in operator] == ["undeliverable", "given up"]


def test_the_heartbeat_stops_while_runs_fail(office):
    with HttpServer() as monitor:
        office.settings["heartbeat"] = f"{monitor.url}/ping"
        office.run()
        office.file.unlink()
        office.run(expect=1)
    assert len(monitor.requests) == 1


@pytest.mark.parametrize("narrow", [{"districts": ["A"]}, {"lowest_class": "high"}, {"kinds": ["observed"]}])
def test_a_channel_that_is_widened_hears_of_the_warnings_that_it_missed(office, narrow):
    inbox = subscriber(office, **narrow)
    office.script = {"2020-01": {"B": "mmm"}}
    office.report("2020-01")
    office.run()
    office.channels[1] = office.channel(inbox, "reader 1")
    office.run()
    office.channels[1] = office.channel(inbox, "reader 1", **narrow)
    office.run()
    assert places(inbox) == [["B"]]


def test_a_channel_whose_districts_have_all_gone_silent_is_a_problem(office):
    subscriber(office, districts=["A"])
    for period in ("2020-01", "2020-02", "2020-03"):
        office.report(period, only="BCD")
    office.run(expect=1)
    assert "no district that callback reader 1 follows has reported" in office.outcome.problems[0].message


def test_a_reader_whose_only_district_was_misspelt_catches_up_when_it_is_fixed(office):
    inbox = subscriber(office, districts=["A"])
    office.channels[1] = office.channel(inbox, "reader 1", districts=["Aa"])
    office.report("2020-01", A=HIGH)
    office.run(expect=2)
    office.channels[1] = office.channel(inbox, "reader 1", districts=["A"])
    office.run()
    assert places(inbox) == [["A"]]


def test_secret_files_of_one_name_are_different_recipients(office):
    office.channels = [{"type": "webhook", "url": {"file": f"{folder}/url"}} for folder in ("north", "south")]
    assert len({recipient for channel in office.job.channels for recipient in channel.recipients()}) == 2
