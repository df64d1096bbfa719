"""Hostile names, crowded bulletins and broken templates: the alert must still arrive, and read as it should."""

import json
import re
from pathlib import Path

import pytest

from tests.report.situations import (
    RECORD,
    changes_in,
    crowded,
    every_form,
    hostile,
    make_briefing,
    make_job,
    message_for,
    ordinary,
    slack_text,
    table_of,
)
from tests.slack import slack_faults
from warn.channels.message import CURVE, MAP, TABLE
from warn.errors import InputError
from warn.report.compose import compose
from warn.report.edition import Edition
from warn.rule.changes import Change


def assert_fits(message):
    sent = message.with_notice(message.late_notice).with_notice(message.superseded_notice)
    assert len(sent.html.encode()) < 80_000
    assert len(message.blocks) <= 47
    assert slack_faults({"text": "x", "blocks": sent.blocks}) == []


def test_hostile_names_stay_text():
    message = message_for(hostile())
    for name in [
        "<i>x",
        "<!channel>",
        "=1+1",
        r"$\frac$",
        "../x",
        "Bcc: x y",
        "{{ 7*7 }} %(name)s",
        '" src="cid:map.png',
    ]:
        assert all(name in form for form in every_form(message)), name
    assert "<i>" not in message.html
    assert message.subject.isprintable()
    assert "\ny" not in message.text
    assert "mrkdwn" not in json.dumps(message.blocks)
    assert {"'=1+1", "Bcc: x\ny"} < {row["name"] for row in table_of(message)}
    assert set(message.files) == {MAP, CURVE, TABLE}
    assert_fits(message)


@pytest.mark.usefixtures("no_pictures")
@pytest.mark.parametrize("language", ["en", "es", "fr", "id", "pt"])
def test_500_escalations_fit_600_words_gmail_and_slack_and_are_all_in_the_table(language):
    job = make_job(actions={"high": ["Send a team. " * 5] * 2}, public_url="https://example.org")
    briefing = crowded(500, job=job, outcomes=RECORD)
    corrections = [Change("correction", f"D{i}", "2024-05", "high", "low") for i in range(500)]
    message = message_for(briefing, [*changes_in(briefing), *corrections], language=language)
    assert_fits(message)
    assert len(message.data["escalations"]) == 625
    assert sum(row["change"] == "rise" for row in table_of(message)) == 625
    assert all(len(form.split()) <= 600 for form in every_form(message))
    assert "…" not in slack_text(message)


@pytest.mark.usefixtures("no_pictures")
def test_many_classes_and_long_names_fit():
    classes = [f"level {i}" for i in range(20)]
    job = make_job(
        title="T" * 500,
        risk={"classes": classes, "thresholds": list(range(10, 200, 10))},
        actions={name: ["Act"] for name in classes},
    )
    briefing = make_briefing({f"{i}" + "ệ<" * 2000: ([0, i], [0] * 3) for i in range(10, 210)}, job=job)
    message = message_for(briefing)
    assert_fits(message)
    assert len(message.subject) <= 250


@pytest.mark.usefixtures("no_pictures")
class TestOverrides:
    def test_a_channel_comes_before_the_job_and_either_can_extend_the_built_in(self, tmp_path):
        for folder, name, text in [
            ("job", "subject.txt", "job"),
            ("job", "bulletin.html", '{% extends "builtin/bulletin.html" %}{% block masthead %}Ministry{% endblock %}'),
            ("channel", "subject.txt", "\ufeff{{ bulletin.summary[0].entries[0].name }}\nBcc: x\n"),
        ]:
            (tmp_path / folder).mkdir(exist_ok=True)
            (tmp_path / folder / name).write_text(text, encoding="utf-8")
        message = message_for(ordinary(job=make_job(templates=tmp_path / "job")), templates=tmp_path / "channel")
        assert message.subject == "Aru Bcc: x"
        assert "Ministry" in message.html
        assert "412 cases" in message.html

    @pytest.mark.parametrize(
        ("name", "text", "cause"),
        [
            ("bulletin.html", "\n{% if %}", "bulletin.html, line 2"),
            ("bulletin.txt", "{{ bulletin.nothing }}", "nothing"),
            ("bulletin.txt", "{{ bulletin.__class__.__mro__ }}", "unsafe"),
            ("bulletin.txt", "{{ bulletin.summary.clear() }}", "unsafe"),
            ("bulletin.txt", '{% include "../secret" %}', "secret"),
            ("parts.html", "{{ 1 / 0 }}", "parts.html, line 1"),
            ("subject.txt", "", "no text"),
            ("bulletin.slack", "Hello", "Expecting value"),
            ("bulletin.slack", '{{ section("") }}', "1 to 3000"),
            ("bulletin.slack", "{% for i in range(48) %}\n{{ divider() }}\n{% endfor %}", "48 blocks"),
        ],
    )
    def test_a_broken_one_gives_way_to_the_built_in(self, tmp_path, name, text, cause):
        (tmp_path / "secret").write_text("hidden")
        (tmp_path / "own").mkdir()
        (tmp_path / "own" / name).write_text(text)
        briefing = ordinary()
        editions = [Edition("first", "changes", changes_in(briefing), templates=tmp_path / "own")] * 2
        messages, (problem,) = compose(briefing, editions)
        assert messages[0] == message_for(briefing)
        assert problem.exit_code == InputError.exit_code
        assert cause in problem.message

    def test_a_missing_folder_is_reported(self, tmp_path):
        _, (problem,) = compose(ordinary(), [Edition("first", "digest", (), templates=tmp_path / "none")])
        assert "does not exist" in problem.message


def test_an_alert_goes_out_without_pictures_that_fail(monkeypatch):
    def fail(*_):
        raise MemoryError

    monkeypatch.setattr("warn.maps.draw.prepare_map", fail)
    monkeypatch.setattr("warn.report.charts.area.draw_curve", fail)
    briefing = ordinary(placed=True, job=make_job(public_url="https://example.org"))
    (message,), problems = compose(briefing, [Edition("first", "changes", changes_in(briefing))])
    assert (list(message.files), message.map_url, len(problems)) == ([TABLE], None, 2)
    assert "cid:" not in message.html
    assert all("412 cases" in form and "could not be drawn" in form for form in every_form(message))


def test_editions_share_their_pictures():
    briefing = make_briefing({"Aru": ([1, 400], [1] * 3), "Bima": ([1, 1], [1] * 3)}, placed=True)
    first, second = compose(briefing, [Edition(name, "changes", changes_in(briefing)) for name in "ab"])[0]
    assert all(first.files[name] is second.files[name] for name in (MAP, "chart-area.png"))


@pytest.mark.usefixtures("no_pictures")
def test_a_fault_in_the_layout_still_sends_the_changes(monkeypatch):
    monkeypatch.setattr("warn.report.compose.build_bulletin", None)
    briefing = ordinary()
    (message,), (problem,) = compose(briefing, [Edition("first", "changes", changes_in(briefing))])
    assert "bare list" in problem.message
    assert all("forecast: Bima, 2024-08, low → high" in form for form in every_form(message))
    assert len(message.data["escalations"]) == 3


@pytest.mark.usefixtures("no_pictures")
def test_the_templates_in_the_manual_work(tmp_path):
    manual = (Path(__file__).parents[2] / "docs/bulletin.md").read_text(encoding="utf-8")
    examples = re.findall(r"```jinja\n(.*?)```", manual, re.DOTALL)
    for name, example in zip(["bulletin.html", "bulletin.slack"], examples, strict=True):
        (tmp_path / name).write_text(example)
    message = message_for(ordinary(), templates=tmp_path)
    assert "Provincial Health Office, Dengue" in message.html
    assert slack_text(message).splitlines()[:2] == ["Dengue", "Rose to high, June 2024: Aru (412 cases)"]
