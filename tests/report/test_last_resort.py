"""Whatever fails after the rule, every escalation still goes out."""

import pytest

from tests.office import HIGH, MEDIUM, brief
from tests.report.situations import every_form


def fail(*_):
    raise RuntimeError("planted")


@pytest.mark.usefixtures("no_pictures")
@pytest.mark.parametrize(
    ("part", "fault"),
    [
        ("warn.situations.places.PlaceNow.direction", property(fail)),
        ("warn.situations.rank_priorities", fail),
        ("warn.situations.projections.Projections.__init__", fail),
        ("warn.report.phrases.Phrases.__init__", fail),
        ("warn.report.compose.payload", fail),
    ],
    ids=["direction", "priorities", "projections", "phrases", "payload"],
)
def test_a_cycle_sends_a_bare_list_of_every_escalation_and_sends_it_once(office, monkeypatch, part, fault):
    office.script["2020-01"] = {"C": "lhl"}
    office.report("2020-01", A=HIGH, B=MEDIUM)
    with monkeypatch.context() as patch:
        patch.setattr(part, fault)
        [message] = [each for each in office.run(expect=1) if each.type == "bulletin.issued"]
    assert any("bare list" in each.message and "planted" in each.message for each in office.outcome.problems)
    escalations = [
        ("forecast", "C", "2020-03", "low", "high"),
        ("observed", "A", "2020-01", "low", "high"),
        ("observed", "B", "2020-01", "low", "medium"),
    ]
    assert brief(message.data["escalations"]) == escalations
    for form in every_form(message):
        assert all("{}: {}, {}, {} → {}".format(*escalation) in form for escalation in escalations)
    assert [each for each in office.run() if each.type == "bulletin.issued"] == []
