"""One address on several channels: each keeps its own history through edits, reordering and upgrades."""

import sqlite3
from contextlib import closing
from itertools import permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import warn
from tests.office import HIGH, Office
from warn.delivery.recipients import assign_keys, profile_of
from warn.store.recipients import StoredRecipient

pytestmark = pytest.mark.usefixtures("blank_charts")


class SharedAddress(Office):
    """Its channels all have the address "desk". `got[label]` has the reason and the districts of each bulletin."""

    def __init__(self, folder):
        super().__init__(folder)
        self.got, self.down = {}, set()

    def route(self, **channels):
        self.channels = [self._channel(label, routing) for label, routing in channels.items()]

    def _channel(self, label, routing):
        def receive(message, _):
            if label in self.down:
                raise warn.DeliveryError("down")
            if message.type == "bulletin.issued":
                places = sorted({change["location"] for change in message.data["escalations"]})
                self.got.setdefault(label, []).append((message.data["reason"], *places))

        return warn.CallbackChannel(function=receive, name="desk", **routing)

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


@pytest.mark.parametrize("order", [("north", "south"), ("south", "north")])
def test_keys_that_were_stored_by_position_carry_over(office, order):
    with closing(sqlite3.connect(office.state / "warn.db")) as db, db:  # This is how 0.1.0 left them.
        db.execute("update recipients set profile = null")
        db.execute("update jobs set fingerprint = null")
    office.route(**{label: {"north": NORTH, "south": SOUTH}[label] for label in order})
    assert office.bulletins() == {"north": [("changes", "A")]}


def job_with(channels):
    return warn.make_job("job", source=[{"type": "file", "path": "cases.csv"}], channel=list(channels))


def keys_of(channels, stored=()):
    """Each channel's key, in the order given."""
    return list(assign_keys(job_with(channels), stored))


def test_channels_that_0_1_0_cannot_tell_apart_keep_the_keys_of_their_places():
    channels = [{"type": "slack", "token": "x", "channel": "#1", "language": each} for each in ("fr", "es", "en")]
    scope = {"locations": None, "lowest_rank": 1, "kinds": ["observed", "forecast"]}
    keys = ["slack #1", "slack #1 #2", "slack #1 #3"]
    assert keys_of(channels, [StoredRecipient(key, None, scope) for key in keys]) == keys


routings = st.fixed_dictionaries(
    {"type": st.just("webhook"), "url": st.just("https://example.org/")},
    optional={
        "districts": st.sets(st.sampled_from("ABC"), min_size=1).map(sorted),
        "language": st.sampled_from(["es", "fr"]),
        "lowest_class": st.just("high"),
    },
)


@settings(max_examples=30)
@given(st.lists(routings, min_size=4, max_size=4, unique_by=lambda routing: str(sorted(routing.items()))))
def test_neither_the_order_nor_an_edit_of_one_channel_moves_a_key(four):
    *channels, edited = four
    first = assign_keys(job_with(channels))
    stored = [StoredRecipient(key, profile_of(recipient.channel), None) for key, recipient in first.items()]
    for order in permutations(range(3)):
        wanted = [list(first)[place] for place in order]
        assert keys_of(channels[place] for place in order) == wanted
        assert keys_of(([edited, *channels[1:]][place] for place in order), stored) == wanted
