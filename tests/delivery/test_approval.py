"""Sign-off: a bulletin waits, is never lost, and is neither sent nor published until it is approved."""

import json
from datetime import UTC, datetime, timedelta

import pytest
import time_machine

import warn
from tests import processes
from tests.office import HIGH, LOW, MEDIUM, Office, brief, month
from tests.servers import HttpServer
from warn.delivery.courier import has_messages_due
from warn.store.database import open_state

pytestmark = pytest.mark.usefixtures("blank_charts")


class Approving(Office):
    def __init__(self, folder):
        super().__init__(folder)
        self.requests = []

        def receive(message, _):
            self.requests += [message] if message.type == "bulletin.waiting" else []

        operator = warn.CallbackChannel(function=receive, name="chief", operator=True)
        self.channels = [self.channel(self.inbox, "desk", approval=True), operator]

    def approve(self, edition=None):
        before = len(self.inbox)
        assert warn.approve(self.job, edition, state=self.state).exit_code == 0
        return self.inbox[before:]

    @property
    def edition(self):
        return self.requests[-1].data["command"].split()[-1]

    def public(self):
        return {path: path.read_bytes() for path in (self.state / "bulletins").rglob("*") if path.is_file()}


@pytest.fixture
def office(tmp_path):
    office = Approving(tmp_path)
    assert office.run() == [] and office.public() == {}
    assert [message.data["reason"] for message in office.approve()] == ["welcome"]
    return office


def test_a_bulletin_goes_to_the_operator_first_and_changes_nothing_public(office):
    before = office.public()
    office.report("2020-01", A=HIGH)
    assert office.run() == office.run() == [] and office.outcome.bulletin is None
    assert office.public() == before
    [_, request] = office.requests
    assert request.subject.startswith("For approval: ") and "A rose to high" in request.subject
    assert request.text.startswith(
        f"Not sent yet. To send it to callback desk, run: warn approve office {office.edition}"
    )
    [message] = office.approve(office.edition)
    assert request.text.endswith(message.text) and "A rose to high" in office.page()
    assert office.edition in office.page("bulletins.html")
    assert office.approve(office.edition) == office.approve() == []


def test_a_newer_bulletin_carries_the_news_and_the_old_name_is_refused(office):
    office.script |= {"2020-01": {"C": "lhh", "D": "hll"}, "2020-02": {"C": "hhl"}}
    office.report("2020-01", A=HIGH)
    office.run()
    old = office.edition
    office.report("2020-02", B=MEDIUM)
    office.run()
    with pytest.raises(warn.InputError, match=f"(?s)has replaced {old}.*warn approve office {office.edition}"):
        office.approve(old)
    [message] = office.approve(office.edition)
    assert brief(message.data["escalations"]) == [
        ("forecast", "C", "2020-03", "low", "high"),
        ("observed", "A", "2020-01", "low", "high"),
        ("observed", "B", "2020-02", "low", "medium"),
    ]
    assert not (office.state / "bulletins/office" / old).exists()


@pytest.mark.parametrize(
    ("fixed", "expected"), [(LOW, []), (MEDIUM, [[("observed", "A", "2020-01", "low", "medium")]])]
)
def test_an_unsent_alert_is_put_right_and_not_corrected(office, fixed, expected):
    office.report("2020-01", A=HIGH)
    office.run()
    office.report("2020-01", A=fixed)
    office.run()
    sent = office.approve()
    assert [brief(message.data["escalations"]) for message in sent] == expected
    assert not any(message.data["corrections"] for message in sent)
    assert not any(b"rose to high" in content for content in office.public().values())


def test_a_sent_alert_is_corrected_only_with_approval(office):
    office.report("2020-01", A=HIGH)
    office.run()
    office.approve()
    office.report("2020-01", A=LOW)
    assert office.run() == []
    assert brief(office.approve()[0].data["corrections"]) == [("correction", "A", "2020-01", "high", "low")]


def test_the_operator_is_asked_again_each_day(office):
    office.report("2020-01", A=HIGH)
    office.run()
    for hours, requests in ((5, 2), (24, 3), (30, 3), (49, 4)):
        with time_machine.travel(datetime.now(UTC) + timedelta(hours=hours)):
            with open_state(office.state) as db:
                assert has_messages_due(db, office.state, office.job) == (len(office.requests) < requests)
            office.run()
        assert len(office.requests) == requests
    assert office.requests[-1].text.startswith("Readers have been waiting for this since")


def test_other_channels_do_not_wait_but_the_site_does(office):
    office.channels.append(office.channel(staff := [], "staff"))
    office.run()
    before = office.page(), office.page("bulletins.html")
    office.report("2020-01", A=HIGH)
    assert office.run() == [] and "A rose to high" in staff[-1].subject
    assert (office.page(), office.page("bulletins.html")) == before
    assert not (office.state / "bulletins/office" / office.edition).exists()


def test_a_fixed_address_takes_over_the_bulletin_and_still_waits(office):
    office.report("2020-01", A=HIGH)
    office.report("2020-02")
    office.run()
    office.channels[0] = office.channel(office.inbox, "fixed", approval=True)
    assert office.run() == []
    told = [rise for message in office.approve() for rise in brief(message.data["escalations"])]
    assert ("observed", "A", "2020-01", "low", "high") in told


def test_approval_needs_an_operator(office):
    office.channels.pop()
    with pytest.raises(warn.InputError, match="approval needs someone to ask"):
        office.run()


def test_status_shows_it_and_resend_cannot_send_it(tmp_path):
    Office(tmp_path, last=month())
    with HttpServer() as readers, HttpServer() as operator:
        channels = ((readers, "approval"), (operator, "operator"))
        text = "".join(f'[[channel]]\ntype = "webhook"\nurl = "{each.url}"\n{key} = true\n' for each, key in channels)
        (tmp_path / "job.toml").write_text(f'[[source]]\ntype = "file"\npath = "cases.csv"\n{text}')
        processes.warn(tmp_path, "forecast", "--now")
        [waiting] = json.loads(processes.warn(tmp_path, "status", "--json").stdout)["jobs"][0]["waiting"]
        assert f"To send it, run `{waiting['command']}`" in processes.warn(tmp_path, "status").stdout
        assert [(r.json["type"], r.json["data"]["command"]) for r in operator.requests] == [
            ("bulletin.waiting", waiting["command"])
        ]
        for bulletin in ("latest", waiting["bulletin"]):
            processes.warn(tmp_path, "resend", "job", bulletin, expect=2)
        assert "there is no bulletin 'x'" in processes.warn(tmp_path, "approve", "job", "x", expect=2).stderr
        assert readers.requests == []
        assert "Approved" in processes.warn(tmp_path, *waiting["command"].split()[1:]).stdout
        assert [request.json["type"] for request in readers.requests] == ["bulletin.issued"]
