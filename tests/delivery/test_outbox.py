"""Delivery to real servers that fail."""

import gc
import ssl
import threading
import time
from datetime import timedelta

import pytest
import time_machine

from tests.daemon.test_daemon import SOURCE, webhook
from tests.office import HIGH, Office, month
from tests.processes import query
from tests.servers import Answer, HttpServer, SmtpServer
from warn.cycle import dispatch, update
from warn.daemon.runner import Runner
from warn.job.loading import load_job


@pytest.fixture
def hook():
    with HttpServer() as server:
        yield server


@pytest.fixture
def office(tmp_path, hook):
    office = Office(tmp_path, last=month(-2))
    office.channels.append({"type": "webhook", "url": hook.url})
    return office


def test_a_failed_delivery_backs_off_keeps_its_id_and_delays_no_other(office, hook):
    hook.script = [503, 503]
    with time_machine.travel(time.time(), tick=False) as clock:
        assert len(office.run(expect=1)) == 1
        tries = []
        for seconds in (4, 2, 9, 2, 1000):
            clock.shift(seconds)
            dispatch(office.job, office.state)
            tries.append(len(hook.requests))
    assert tries == [1, 2, 2, 3, 3]
    assert len({request.headers["webhook-id"] for request in hook.requests}) == 1


def test_retry_after_is_honoured_but_a_manual_run_tries_at_once(office, hook):
    hook.script = [Answer(429, headers={"Retry-After": "600"})] * 2
    with time_machine.travel(time.time(), tick=False) as clock:
        office.run(expect=1)
        office.run(expect=1)
        clock.shift(599)
        dispatch(office.job, office.state)
        assert len(hook.requests) == 2
        clock.shift(2)
        dispatch(office.job, office.state)
    assert len(hook.accepted) == 1


def test_a_clock_set_back_does_not_postpone_a_retry(office, hook):
    hook.script = [503]
    office.run(expect=1)
    with time_machine.travel(time.time() - 86400):
        dispatch(office.job, office.state)
    assert len(hook.accepted) == 1


def test_a_late_or_superseded_bulletin_says_so_and_the_next_does_not(office, hook):
    hook.script = [503]
    with time_machine.travel(time.time() - 7200) as clock:
        office.run(expect=1)
        clock.shift(timedelta(hours=2))
        office.report(month(-1), A=HIGH)
        office.run()
    old, new = (request.json["data"] for request in hook.accepted)
    assert "delayed" in old["text"].splitlines()[0]
    assert "newer" in old["notice"]
    assert "notice" not in new


def test_a_refused_address_is_kept_and_blocks_no_other(office, caplog):
    with SmtpServer() as smtp:
        smtp.refuse["gone@example.org"] = "550 no such user"
        mail = {"type": "email", "host": "127.0.0.1", "port": smtp.port, "security": "none", "from": "w@example.org"}
        office.channels = [{**mail, "to": ["gone@example.org", "here@example.org"]}]
        office.run(expect=1)
        caplog.clear()
        office.run()
    assert "gone@example.org is undeliverable" in caplog.text
    assert [message["To"] for message in smtp.messages] == ["here@example.org"]
    assert query(office.folder, "select status, attempts from deliveries") == [("undeliverable", 1), ("sent", 1)]


def test_the_forecast_its_changes_and_its_deliveries_commit_together(office, hook):
    office.run()
    query(office.folder, "create trigger fault before insert on deliveries begin select raise(abort, 'fault'); end")
    office.report(month(-1), A=HIGH)
    office.run(expect=1)
    assert query(office.folder, "select count(*) from forecasts union all select count(*) from changes") == [(1,), (0,)]
    query(office.folder, "drop trigger fault")
    office.run()
    assert hook.accepted[-1].json["data"]["escalations"][0]["location"] == "A"


def test_an_unset_secret_keeps_that_delivery_waiting_and_no_other(office, hook, monkeypatch):
    office.channels[1] = {"type": "webhook", "url": {"env": "WARN_TEST_HOOK"}}
    assert len(office.run(expect=1)) == 1
    monkeypatch.setenv("WARN_TEST_HOOK", hook.url)
    office.run()
    assert len(hook.accepted) == 1


def test_a_correction_never_overtakes_the_alert_that_it_corrects(office, hook):
    office.run()
    office.report(month(-1), A=HIGH)
    hook.script = [503]
    office.run(expect=1)
    office.report(month(-1), A=1)
    hook.script = [503]
    office.run(expect=1)
    office.run()
    assert [len(request.json["data"]["corrections"]) for request in hook.accepted[1:]] == [0, 1]


def test_alerts_that_wait_on_a_wrong_address_go_to_the_fixed_one(office, hook):
    office.channels[1] = {"type": "webhook", "url": f"{hook.url}/wrong"}
    hook.respond = lambda request: Answer(404 if request.path == "/wrong" else 200)
    office.report(month(-2), A=HIGH)
    office.run(expect=1)
    office.report(month(-1))
    office.channels[1] = {"type": "webhook", "url": f"{hook.url}/right"}
    office.run()
    assert [len(request.json["data"]["escalations"]) for request in hook.accepted] == [1, 0]


def test_removing_one_of_two_channels_to_an_address_keeps_the_others_alert(office, hook):
    office.channels = [{"type": "webhook", "url": hook.url, "name": place, "districts": [place]} for place in "AB"]
    office.run()
    office.report(month(-1), B=HIGH)
    office.report(month())
    hook.script = [503]
    office.run(expect=1)
    del office.channels[0]
    office.run()
    assert [e["location"] for request in hook.accepted for e in request.json["data"]["escalations"]] == ["B"]


def test_a_late_reported_rise_reaches_a_fixed_address_though_the_data_has_not_changed(office, hook):
    office.channels[1] = {"type": "webhook", "url": f"{hook.url}/wrong"}
    office.run()
    hook.script = [404]
    office.report(month(-3), A=HIGH)
    office.run(expect=1)
    office.channels[1] = {"type": "webhook", "url": f"{hook.url}/right"}
    office.run()
    assert [len(r.json["data"]["escalations"]) for r in hook.accepted if r.path == "/right"] == [1, 0]


def test_the_daemon_keeps_nothing_of_a_connection_once_it_has_sent(office, hook):
    def contexts():
        return sum(isinstance(found, ssl.SSLContext) for found in gc.get_objects())

    (office.folder / "job.toml").write_text(f"{SOURCE}{webhook(hook)}")
    job = load_job(office.folder / "job.toml")
    update(job, office.state)
    gc.collect()
    before = contexts()
    gc.disable()
    try:
        Runner(job, office.state, threading.Event()).send(after_cycle=True, cycle_pending=False)
        assert (len(hook.accepted), contexts()) == (1, before)
    finally:
        gc.enable()
