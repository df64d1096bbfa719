"""One address on several channels: each keeps its own history through edits, reordering and new names."""

import re
import shutil
import sqlite3
import time
from contextlib import closing

import pytest

import warn
from tests.delivery.shared_address import OPERATORS, READERS, STATE, mail_to, office_in_working_folder
from tests.delivery.stored import job_with
from tests.office import HIGH, Office
from tests.processes import query
from tests.project.state_fixture import FIXTURES
from warn.cycle import dispatch, update
from warn.delivery.recipients import recipients_of

pytestmark = pytest.mark.usefixtures("blank_charts")


class DeskChannel(warn.CallbackChannel):
    def recipients(self):
        return ["desk"]


class SharedAddress(Office):
    """Its channels all have the address "desk". `got[name]` has the reason and the districts of each bulletin."""

    def __init__(self, folder):
        super().__init__(folder)
        self.got, self.down = {}, set()

    def route(self, **channels):
        self.channels = [self._channel(name, routing) for name, routing in channels.items()]

    def _channel(self, name, routing):
        def receive(message, _):
            if name in self.down:
                raise warn.DeliveryError("down")
            if message.type == "bulletin.issued":
                places = sorted({change["location"] for change in message.data["escalations"]})
                self.got.setdefault(name, []).append((message.data["reason"], *places))

        return DeskChannel(function=receive, name=name, **routing)

    def bulletins(self, expect=0):
        self.got = {}
        self.run(expect)
        return self.got


NORTH, SOUTH = {"districts": ["A"]}, {"districts": ["B", "C"]}


@pytest.fixture
def office(tmp_path):
    """North's bulletin about A is still pending."""
    office = SharedAddress(tmp_path)
    office.route(north=NORTH, south=SOUTH)
    assert office.bulletins() == {"north": [("welcome",)], "south": [("welcome",)]}
    office.down = {"north"}
    office.report("2020-01", A=HIGH, B=HIGH, D=HIGH)
    assert office.bulletins(expect=1) == {"south": [("changes", "B")]}
    office.down = set()
    return office


@pytest.mark.parametrize(
    ("channels", "news"),
    [
        ({"south": SOUTH, "north": NORTH}, {}),
        ({"south": {"districts": ["B"]}, "north": NORTH}, {}),
        ({"south": {"districts": ["B", "C", "D"]}, "north": NORTH}, {"south": [("welcome", "B", "D")]}),
        ({"east": {"districts": ["D"]}, "south": SOUTH, "north": NORTH}, {"east": [("welcome", "D")]}),
        ({"north": NORTH}, {}),
        ({"north": {"districts": ["A", "B", "C"]}}, {}),
        ({"north": {"districts": ["A", "B", "D"]}}, {"north": [("changes", "A"), ("welcome", "A", "B", "D")]}),
    ],
    ids=["swapped", "narrowed", "widened", "added", "removed", "merged", "merged and widened"],
)
def test_an_edit_concerns_only_the_channel_that_was_edited(office, channels, news):
    office.route(**channels)
    assert office.bulletins() == {"north": [("changes", "A")], **news}
    assert office.bulletins() == {}


@pytest.mark.parametrize(
    ("channels", "news"),
    [
        ({"upper": NORTH, "lower": SOUTH}, {}),
        ({"lower": SOUTH, "upper": NORTH}, {}),
        ({"lower": {"districts": ["B"]}, "upper": NORTH}, {}),
        ({"everything": {}, "lower": SOUTH, "upper": NORTH}, {"everything": [("welcome", "A", "B", "D")]}),
        ({"french": {**NORTH, "language": "fr"}, "south": SOUTH, "upper": NORTH}, {"french": [("welcome", "A")]}),
    ],
    ids=["renamed", "swapped", "narrowed", "added", "added in another language"],
)
def test_a_renamed_channel_keeps_what_waits_for_it_and_gets_no_first_bulletin_again(office, channels, news):
    office.route(**channels)
    assert office.bulletins() == {"upper": [("changes", "A")], **news}
    office.report("2020-02", A=HIGH, B=HIGH, C=HIGH, D=HIGH)
    assert "upper" not in office.bulletins()


@pytest.mark.parametrize("waits", [0, 1])
def test_channels_that_0_1_0_cannot_tell_apart_keep_their_places(tmp_path, waits):
    office = SharedAddress(tmp_path)
    office.route(one={"language": "fr"}, two={})
    office.down = {("one", "two")[waits]}
    office.run(expect=1)
    with closing(sqlite3.connect(office.state / "warn.db")) as db, db:  # It numbered them, and stored no language.
        db.execute("update recipients set language = null")
        for table in ("recipients", "deliveries"):
            db.execute(f"update {table} set recipient = replace(replace(recipient, ' #one', ''), '#two', '#2')")
    office.route(french={"language": "fr"}, english={})
    assert office.bulletins() == {("french", "english")[waits]: [("welcome",)]}


def test_a_message_that_was_put_off_under_its_old_name_is_due_as_soon_as_it_has_the_new_one(office):
    """The daemon may look at the outbox before the first cycle of the edited job has ended."""
    office.route(upper=NORTH, lower=SOUTH)
    office.got = {}
    dispatch(office.job, office.state, all_pending=True, notices=False)
    assert query(
        office.folder, "select id from deliveries where status = 'pending' and next_try > ?", time.time() + 600
    )
    update(office.job, office.state)
    dispatch(office.job, office.state)
    assert office.got == {"upper": [("changes", "A")]}


def test_callbacks_whose_names_differ_only_after_a_hash_share_an_address(tmp_path):
    office = Office(tmp_path)
    office.run()
    office.channels = [office.channel(office.inbox, "desk #north")]
    assert office.run() == []


def slack(**keys):
    return {"type": "slack", "token": "x", "channel": "#alerts", **keys}


def test_a_key_comes_from_the_type_the_address_and_the_name():
    callback = warn.CallbackChannel(function=print, name="desk")
    job = job_with(slack(name="north"), slack(name="sud-est"), slack(operator=True), slack(channel="#other"), callback)
    assert list(recipients_of(job)) == [
        "slack #alerts #north",
        "slack #alerts #sud-est",
        "slack #alerts (operator)",
        "slack #other",
        "callback desk",
    ]


@pytest.mark.parametrize("names", [({}, {}), ({"name": "north"}, {}), ({"name": "north"}, {"name": "north"})])
def test_channels_that_share_an_address_each_need_a_name_of_their_own(names):
    first, second = (slack(**name) for name in names)
    with pytest.raises(warn.InputError, match=r"channels 1 and 3 send to slack #alerts\. Give each .* different name"):
        job_with(first, slack(channel="#other"), second)


def test_a_channel_that_a_program_adds_is_checked_too():
    job = job_with(warn.CallbackChannel(function=print))
    with pytest.raises(warn.InputError, match="channels 1 and 2 send to callback callback"):
        job.extended(channels=[warn.CallbackChannel(function=repr)])


@pytest.mark.parametrize("name", ["", "2", "two\nlines"])
def test_a_name_starts_with_a_letter_and_is_on_one_line(name):
    with pytest.raises(warn.InputError, match=r"channel\[1\].name: must start with a letter"):
        job_with(slack(name=name))


@pytest.mark.parametrize("step", [1, -1], ids=["in the same order", "reversed"])
def test_names_that_are_added_after_0_2_0_lose_nothing_and_repeat_nothing(tmp_path, smtp, monkeypatch, step):
    monkeypatch.chdir(tmp_path)
    office = office_in_working_folder()
    office.state.mkdir()
    shutil.copy(FIXTURES / STATE, office.state / "warn.db")
    pending = {identifier for (identifier,) in query(tmp_path, "select id from deliveries where status = 'pending'")}
    office.report("2020-01", A=HIGH, B=HIGH)
    office.channels = [
        mail_to(address, smtp) | keys | {"name": name, "from": f"{name}@example.org"}
        for address, channels in {"desk@example.org": READERS, "it@example.org": OPERATORS}.items()
        for name, keys in channels.items()
    ][::step]
    office.run()
    bulletins = [mail for mail in smtp.messages if mail["To"] == "desk@example.org"]
    assert {mail["Message-ID"].strip("<").split("@")[0] for mail in bulletins} == pending
    assert sorted((mail["From"].split("@")[0], *news_in(mail)) for mail in bulletins) == [
        ("everything", "id", "A, B"),
        ("nord", "fr", "A"),
        ("north", "id", "A"),
        ("south", "id", "B"),
        ("sur", "es", "B"),
    ]
    # The operators hear of the short forms, and not again of the overdue data.
    notices = query(tmp_path, 'select content from messages where content like \'%"kind": "overdue"%\'')
    assert len(notices) == len(OPERATORS)

    smtp.messages.clear()
    office.report("2020-02", A=HIGH, B=HIGH, D=HIGH)
    office.run()
    assert [mail["From"] for mail in smtp.messages] == ["everything@example.org"]


def news_in(mail):
    """The language in which the bulletin was composed, and the districts that its short form lists as reported."""
    text = mail.get_content()
    months = {"id": "Januari 2020", "fr": "janvier 2020", "es": "enero de 2020"}
    [language] = (language for language, month in months.items() if month in text)
    return language, re.findall(r"2020-01, \w+ → \w+: ([A-D, ]+)", text)[0]
