"""A broken part of a bulletin is reported as recovered when it is fixed, and never before."""

import json

import pytest

from tests.office import HIGH, LOW, Office, month

pytestmark = pytest.mark.usefixtures("blank_charts")

BROKEN = "{{ nope.x }}"
PROBLEM, RECOVERED = "service.problem", "service.recovered"


class WatchedOffice(Office):
    """An office with an operator, and with data that is not overdue."""

    def __init__(self, folder):
        super().__init__(folder, last=month(-2))
        self.operator, self.templates = [], folder / "templates"
        self.templates.mkdir()
        self.channels.append(self.channel(self.operator, "operator", operator=True))

    def told(self, expect):
        """The types of the notices that one cycle sends to the operator."""
        self.operator.clear()
        self.run(expect)
        return [message.type for message in self.operator]

    def place_districts(self):
        features = [
            {"type": "Feature", "properties": {"name": name}, "geometry": {"type": "Point", "coordinates": [x, x % 2]}}
            for x, name in enumerate("ABCD")
        ]
        (self.folder / "places.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
        self.settings["boundaries"] = {"path": str(self.folder / "places.geojson")}


@pytest.fixture
def office(tmp_path):
    return WatchedOffice(tmp_path)


@pytest.mark.parametrize(
    ("owner", "name"), [("job", "bulletin.html"), ("channel", "bulletin.txt"), ("job", "notice.txt")]
)
def test_a_broken_template_is_a_problem_until_it_is_fixed(office, owner, name):
    (office.templates / name).write_text(BROKEN)
    if owner == "job":
        office.settings["templates"] = office.templates
    else:
        office.channels[0] = office.channel(office.inbox, "desk", templates=office.templates)
    assert [office.told(2), office.told(2)] == [[PROBLEM], []]
    (office.templates / name).write_text(f"An edit that does not help. {BROKEN}")
    assert office.told(2) == []
    (office.templates / name).write_text("Fixed.")
    assert [office.told(0), office.told(0)] == [[RECOVERED], []]
    assert office.outcome.origin is None
    assert len(office.inbox) == 1


def test_a_template_is_tried_when_it_is_edited_and_not_only_at_the_next_alert(office):
    office.settings["templates"] = office.templates
    assert office.told(0) == []
    (office.templates / "subject.txt").write_text("{% if bulletin.corrections %}{{ nope.x }}{% endif %}News")
    assert office.told(2) == [PROBLEM]
    assert "subject.txt, line 1" in office.operator[0].text
    del office.settings["templates"]
    assert office.told(0) == [RECOVERED]
    assert len(office.inbox) == 1


def test_a_template_that_fails_only_on_some_news_stays_a_problem_after_that_news(office):
    office.settings["templates"] = office.templates
    (office.templates / "subject.txt").write_text(
        "{% for line in bulletin.summary if line.entries[0].name == 'C' %}{{ nope.x }}{% endfor %}News"
    )
    assert office.told(0) == []
    office.report(month(-1), C=HIGH)
    assert office.told(2) == [PROBLEM]
    office.report(month(0), C=LOW)
    assert office.told(2) == []
    (office.templates / "subject.txt").unlink()
    assert office.told(0) == [RECOVERED]


@pytest.mark.parametrize(
    "part",
    ["warn.maps.draw.draw_map", "warn.report.charts.area.draw_curve", "warn.store.forecasts.warning_outcomes"],
)
def test_a_broken_part_is_a_problem_until_it_works_again(office, monkeypatch, part):
    def fail(*arguments, **keywords):
        raise MemoryError

    if "map" in part:
        office.place_districts()
    office.report(month(-2), A=HIGH)
    with monkeypatch.context() as patch:
        patch.setattr(part, fail)
        assert [office.told(1), office.told(1)] == [[PROBLEM], []]
        # Neither a cycle that fails earlier, nor a quiet month with nothing to draw, makes it forget.
        office.script = dict.fromkeys([month(-2)], "fail")
        assert RECOVERED not in office.told(1)
        office.script = {}
        office.report(month(-1))
        office.report(month(0))
        assert office.told(1) == []
    assert office.told(0) == [RECOVERED]
