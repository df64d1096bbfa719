"""A receiver's limit on size never loses an alert."""

import json
import re
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from typing import ClassVar

import pytest

import warn
from tests.daemon.test_daemon import SOURCE, email, webhook
from tests.delivery.stored import LARGE, hook, job_with, mail, store
from tests.office import HIGH, LOW, MEDIUM, Office
from tests.processes import query
from tests.project.state_fixture import FIXTURES, channels
from tests.servers import Answer
from tests.slack import CHANNEL, TOKEN, SlackServer
from warn.cycle import dispatch
from warn.errors import DeliveryError
from warn.report.language import Words
from warn.report.short_form import short_form

LINK = "https://example.org/b.html"


def test_a_webhook_gets_the_short_form_with_every_escalation_under_the_same_id(state, web):
    web.largest_body = 12_000
    store(job := job_with(hook(web)), state, LARGE)
    assert dispatch(job, state) == []
    [data] = (request.json["data"] for request in web.accepted)
    assert [(e["location"], e["to"]) for e in data["escalations"]] == [(f"D{n}", "high") for n in range(50)]
    assert data["left_out"] == ["table", "pictures", "layout", "figures", "details"]
    assert data["text"].startswith(data["notice"])
    assert "this is a short form" in data["notice"]
    assert (data.keys() & {"html", "forecasts", "priorities"}, data["map_png_base64"]) == (set(), None)
    assert [request.status for request in web.requests] == [413, 200]
    assert len({request.headers["webhook-id"] for request in web.requests}) == 1


@pytest.mark.parametrize("is_announced", [True, False])
def test_a_short_mail_names_every_escalation_in_its_language(state, smtp, is_announced):
    smtp.largest_mail, smtp.announces_size = 10_000, is_announced
    store(job := job_with(mail(smtp, language="es")), state, LARGE)
    assert dispatch(job, state) == []
    [sent] = smtp.messages
    assert {part.get_content_type() for part in sent.walk() if not part.is_multipart()} == {"text/plain"}
    text = sent.get_body(["plain"]).get_content()
    assert text.startswith("El mensaje completo era demasiado grande")
    assert "2024-03, medio → alto: " + ", ".join(f"Place {n}" for n in range(50)) in text
    assert "Đà Nẵng moved up to high" in text
    assert (len(smtp.attempts) == 1) == is_announced
    assert ({each["Message-ID"] for each in smtp.attempts}, smtp.connections) == ({sent["Message-ID"]}, 1)


def test_the_short_form_of_a_real_bulletin_lists_each_kind_of_news(office):
    office.report("2020-01", A=HIGH, B=MEDIUM)
    office.run()
    office.script = {"2020-02": {"D": "lhl"}}
    office.report("2020-01", B=LOW)
    office.report("2020-02", A=10 * HIGH, C=HIGH)
    [whole] = office.run()
    epidemic = [{**area, "state": "epidemic"} for area in whole.data["areas"]]
    short = short_form(replace(whole, data={**whole.data, "areas": epidemic}), Words("en", office.job.calendar))
    assert set(short.text.split("\n\n")[1].splitlines()) == {
        "Area, 2020-02, at epidemic level: office",
        "Worsening, 2020-02, high → high: A",
        "Correction, 2020-01, medium → low: B",
        "Reported, 2020-02, low → high: C",
        "Forecast, 2020-04, low → high: D",
    }


def test_a_system_gets_no_short_form_because_that_has_no_forecasts(state):
    class SystemChannel(warn.CallbackChannel):
        for_people: ClassVar[bool] = False

    def refuse(message, _):
        received.append(message)
        raise DeliveryError("too large", too_large=True)

    received = []
    store(job := job_with(SystemChannel(function=refuse)), state, LARGE)
    assert len(dispatch(job, state)) == 1
    assert received == [LARGE]


def test_a_text_that_is_cut_ends_with_a_mark_and_the_link(state, web):
    web.largest_body = 12_000
    store(job := job_with(hook(web)), state, replace(LARGE, url=LINK))
    dispatch(job, state)
    data = web.accepted[0].json["data"]
    assert data["text"].endswith(f" …\n{LINK}")
    assert data["notice"].endswith(LINK)


def test_the_operator_is_told_once_and_the_job_stays_healthy(tmp_path, state, web, operator, command):
    (tmp_path / "job.toml").write_text(SOURCE + webhook(web) + webhook(operator, "operator = true"))
    job, web.largest_body = warn.load_job(tmp_path / "job.toml"), 600_000
    for _ in range(2):
        store(job, state, LARGE)
        assert dispatch(job, state) == []
    [told] = (request.json["data"]["text"] for request in operator.requests)
    assert all(words in told for words in ("HTTP 413", "short form", "was delivered", "resend job latest"))
    [report] = json.loads(command("status", "--json").stdout)["jobs"]
    assert (len(report["notes"]), report["problems"]) == (1, ["it has never run"])
    web.largest_body = 2_000_000
    assert command("resend", "job", "latest").exit_code == 0
    assert "left_out" not in web.accepted[-1].json["data"]
    assert (json.loads(command("status", "--json").stdout)["jobs"][0]["notes"], len(operator.requests)) == ([], 1)


def test_a_failed_upload_is_told_once_and_never_repeats_the_alert(state, operator):
    with SlackServer() as slack:
        slack.errors["files.getUploadURLExternal"] = "missing_scope"
        bot = {"type": "slack", "token": TOKEN, "channel": CHANNEL, "api_url": slack.api_url}
        job = job_with(bot, hook(operator, operator=True))
        for _ in range(2):
            store(job, state)
            assert dispatch(job, state, all_pending=True) == []
    [told] = (request.json["data"]["text"] for request in operator.requests)
    assert all(words in told for words in ("files:write", "was delivered"))
    assert len(slack.posts) == 2


def test_if_no_form_fits_the_operator_hears_at_once_and_the_whole_goes_when_it_can(state, web, operator):
    web.largest_body = 100
    store(job := job_with(hook(web), hook(operator, operator=True)), state, LARGE)
    assert len(dispatch(job, state)) == 1
    assert "even in its short form" in operator.requests[0].json["data"]["text"]
    web.largest_body = 2_000_000
    assert dispatch(job, state, all_pending=True) == []
    assert "left_out" not in web.accepted[0].json["data"]
    assert [request.json["type"] for request in operator.requests] == ["service.problem", "service.recovered"]


def test_a_restart_goes_on_with_the_short_form(tmp_path, state, web):
    def copy_the_state_as_a_kill_would_leave_it(request):
        shutil.copytree(state, tmp_path / "killed")
        web.respond = lambda request: Answer()
        return Answer()

    web.largest_body, web.respond = 200_000, copy_the_state_as_a_kill_would_leave_it
    store(job := job_with(hook(web)), state, LARGE)
    dispatch(job, state)
    dispatch(job, tmp_path / "killed", all_pending=True)
    assert [request.status for request in web.requests] == [413, 200, 200]
    assert web.requests[1].body == web.requests[2].body
    assert len({request.headers["webhook-id"] for request in web.requests}) == 1


def test_a_message_that_the_first_release_stored_has_a_short_form(tmp_path, state):
    def receive(message, delivery_id):
        if message.html:
            raise DeliveryError("too large", too_large=True)
        received[delivery_id] = message

    state.mkdir()
    shutil.copy(FIXTURES / "state-0.1.0/warn.db", state)
    with closing(sqlite3.connect(state / "warn.db")) as db, db:
        db.execute("update messages set content = json_set(content, '$.map_url', 'https://example.org/map.png')")
    pending, received = query(tmp_path, "select id from deliveries where status = 'pending'"), {}
    dispatch(job_with(*channels(*[receive] * 3)), state, all_pending=True, notices=False)
    assert pending
    for (delivery_id,) in pending:
        assert re.search("short form.*https://example.org/bulletin.html", received[delivery_id].data["notice"])


def test_test_channels_meets_the_limits_that_the_stored_bulletin_would(tmp_path, state, smtp, web, command):
    (tmp_path / "job.toml").write_text(SOURCE + email(smtp) + webhook(web))
    store(job := warn.load_job(tmp_path / "job.toml"), state, LARGE)
    dispatch(job, state)
    assert command("test-channels").exit_code == 0
    assert len(smtp.raw[1]) == pytest.approx(len(smtp.raw[0]), rel=0.005)
    assert len(web.requests[1].body) == pytest.approx(len(web.requests[0].body), rel=0.005)
    assert b"moved up" not in web.requests[1].body + smtp.raw[1]
    smtp.largest_mail, web.largest_body = 400_000, 200_000
    done = command("test-channels")
    assert done.exit_code == 1
    assert [line.endswith("would go in its short form") for line in done.stdout.splitlines()] == [True, True]
    smtp.largest_mail, web.largest_body = 2_000, 5_000
    assert command("test-channels").stdout.count("even in its short form") == 2


def test_test_channels_makes_a_bulletin_if_there_is_none_and_records_nothing(tmp_path, web, command):
    Office(tmp_path)
    (tmp_path / "job.toml").write_text(f'{SOURCE}[model]\nname = "seasonal"\n{webhook(web)}')
    web.largest_body = 15_000
    assert "TOO LARGE: HTTP 413" in command("test-channels").stdout
    assert not (tmp_path / "state").exists()
