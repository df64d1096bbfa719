"""An alert that is never sent goes to no reader of other districts, and never ends in silence or as a recovery."""

import logging

import pytest

import warn
from tests.daemon.test_daemon import SOURCE, webhook
from tests.delivery.stored import store
from tests.office import HIGH, Office, month
from tests.processes import query
from tests.sources.services import TOKEN, Dhis2DataEntry
from warn.cycle import dispatch

pytestmark = pytest.mark.usefixtures("blank_charts")


def refusing(name, **routing):
    def refuse(message, _):
        raise warn.DeliveryError("no such user", permanent=True)

    return warn.CallbackChannel(function=refuse, name=name, **routing)


@pytest.fixture
def office(tmp_path, caplog):
    """North's alert about A was refused, and the operator knows. North has now been taken out of the job."""
    caplog.set_level(logging.INFO, "warn")
    office = Office(tmp_path, last=month(-1))
    office.operator = []
    office.channels = [office.channel(office.operator, "operator", operator=True), refusing("north", districts=["A"])]
    office.report(month(-1), A=HIGH)
    office.run(expect=1)
    assert office.operator.pop().type == "service.problem"
    del office.channels[1]
    return office


@pytest.mark.parametrize(
    ("routing", "new_data"),
    [({"districts": ["B"]}, True), ({"districts": ["B"]}, False), ({"districts": ["A"], "kinds": ["forecast"]}, True)],
)
def test_a_newcomer_who_follows_something_else_inherits_nothing(office, caplog, routing, new_data):
    [(subject,)] = query(office.folder, "select subject from deliveries join messages on message = messages.id limit 1")
    office.channels.append(office.channel(office.inbox, "south", **routing))
    if new_data:
        office.report(month())
    assert [message.data["escalations"] for message in office.run()] == [[]]
    [notice] = office.operator
    [cause] = notice.data["causes"]
    assert (notice.type, cause["kind"]) == ("service.problem", "given up")
    assert f'north (no longer in the job) will not get "{subject}"' in cause["detail"]
    assert cause["detail"] in caplog.text


@pytest.mark.parametrize(("new_data", "logged"), [(True, "callback fixed gets"), (False, "takes the place of")])
def test_a_fixed_address_gets_the_alert_once_whoever_else_is_added(office, caplog, new_data, logged):
    office.channels += [
        office.channel(office.inbox, "fixed", districts=["A"]),
        office.channel([], "south", districts=["B"]),
    ]
    if new_data:
        office.report(month())
    assert [rise["location"] for message in office.run() for rise in message.data["escalations"]] == ["A"]
    assert logged in caplog.text
    assert office.operator == []


def test_a_dismissed_alert_is_named_and_is_no_recovery(tmp_path, state, web, operator, command):
    (tmp_path / "job.toml").write_text(SOURCE + webhook(web) + webhook(operator, "operator = true"))
    web.script = [410]
    store(job := warn.load_job(tmp_path / "job.toml"), state)
    dispatch(job, state)
    assert command("resend", "job", "--dismiss").exit_code == 0
    refused, dismissed = (request.json["data"]["causes"] for request in operator.accepted)
    assert [cause["kind"] for cause in refused + dismissed] == ["undeliverable", "given up"]
    assert web.requests[0].json["data"]["subject"] in dismissed[0]["detail"]


@pytest.mark.parametrize("resend_first", [False, True])
def test_a_newer_push_closes_a_refused_one(tmp_path, state, operator, command, caplog, resend_first):
    caplog.set_level(logging.INFO, "warn")
    with Dhis2DataEntry() as dhis2:
        keys = f'url = "{dhis2.url}"\ntoken = "{TOKEN}"\ndata_element = "riskClass01"\nid_scheme = "code"\n'
        channels = f'[[channel]]\ntype = "dhis2"\n{keys}' + webhook(operator, "operator = true")
        (tmp_path / "job.toml").write_text(SOURCE + channels)
        store(job := warn.load_job(tmp_path / "job.toml"), state)
        assert len(dispatch(job, state)) == 1
        dhis2.units[0]["code"] = "DN"
        store(job, state)
        if resend_first:
            assert command("resend", "job").exit_code == 0
            assert "to send again: 0" in caplog.text
        assert dispatch(job, state) == []
    assert caplog.text.count("a newer forecast replaces") == 1
    pushes = query(tmp_path, "select status from deliveries where recipient like 'dhis2%' order by message")
    assert pushes == [("cancelled",), ("sent",)]
    assert [request.json["type"] for request in operator.accepted] == ["service.problem", "service.recovered"]
