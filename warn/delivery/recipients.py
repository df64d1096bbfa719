"""Giving each recipient a key that stays the same while the job's channels are edited or put in another order.

A key is the channel's type and the address. When several channels share an address, the further ones get a number. Each
channel then keeps the key that was stored with the settings most like its own.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import PurePath

from sqlite_utils import Database

from warn.base.fingerprints import fingerprint_of
from warn.channels.base import Channel
from warn.job.settings import Job
from warn.store.recipients import Profile, StoredRecipient, stored_recipients


@dataclass(frozen=True)
class Recipient:
    key: str
    """Its name in the state and in messages."""
    channel: Channel
    address: str


def recipients_of(db: Database, job: Job) -> dict[str, Recipient]:
    return assign_keys(job, stored_recipients(db, job.name))


def readers_among(recipients: dict[str, Recipient]) -> dict[str, Recipient]:
    """The recipients of bulletins."""
    return {key: recipient for key, recipient in recipients.items() if not recipient.channel.operator}


def people_and_operators(db: Database, job: Job) -> tuple[list[Recipient], list[Recipient]]:
    """Give all recipients who can read a notice, and those of them who run the service."""
    people = [recipient for recipient in recipients_of(db, job).values() if recipient.channel.for_people]
    return people, [recipient for recipient in people if recipient.channel.operator]


def assign_keys(job: Job, stored: Sequence[StoredRecipient] = ()) -> dict[str, Recipient]:
    """Without `stored`, the keys are those that a new state would give. Use them only to show, never to store."""
    sharing: dict[tuple[str, str], list[Channel]] = defaultdict(list)
    for channel in job.channels:
        for address in dict.fromkeys(channel.recipients()):
            sharing[f"{channel.type} {address}" + " (operator)" * channel.operator, address].append(channel)
    earlier: dict[str, list[StoredRecipient]] = defaultdict(list)
    for recipient in stored:
        earlier[_split(recipient.key)[0]].append(recipient)
    return {
        key: Recipient(key, channel, address)
        for (name, address), channels in sharing.items()
        for key, channel in zip(_keys(name, channels, earlier[name], job.risk.classes), channels, strict=True)
    }


def profile_of(channel: Channel) -> Profile:
    """The districts are listed one by one, so that a list with one more district is still like the old list."""
    settings = json.loads(json.dumps(channel.model_dump(exclude={"districts"}), default=_as_text, skipkeys=True))
    profile = {key: [fingerprint_of(value)[:8]] for key, value in settings.items()}
    return profile | {"districts": sorted(channel.districts or ())}


def successor(key: str, recipients: Collection[str], newcomers: Collection[str]) -> str | None:
    """Who takes over the waiting messages of a recipient that has left the job.

    It is the same address in another channel. Otherwise it is the only one of the `newcomers` on that kind of channel,
    which is what happens when a wrong address is fixed. The caller gives only those who follow what it followed.
    """
    if same_address := with_address_of(key, recipients):
        return min(same_address)
    same_type = [other for other in newcomers if other.split()[0] == key.split()[0]]
    return same_type[0] if len(same_type) == 1 else None


def with_address_of(key: str, others: Collection[str]) -> list[str]:
    return [other for other in others if _split(other)[0] == _split(key)[0]]


def _keys(name: str, channels: list[Channel], earlier: list[StoredRecipient], classes: Sequence[str]) -> list[str]:
    """A key for each of the channels that share one address."""
    if len(channels) == 1 and len(earlier) <= 1:
        return [earlier[0].key if earlier else name]
    profiles = [profile_of(channel) for channel in channels]
    order = [json.dumps(profile, sort_keys=True) for profile in profiles]

    def distance(place: int, old: StoredRecipient) -> tuple[float, bool]:
        if old.profile is not None:
            return _difference(profiles[place], old.profile), False
        # 0.1.0 stored only what a reader followed, and numbered the channels by their place in the job.
        return _scope_difference(channels[place], old, classes), _split(old.key)[1] != place + 1

    # The closest pairs are matched first. Ties are settled by the settings, so the channels' order does not matter.
    keys: dict[int, str] = {}
    pairs = [(distance(place, old), order[place], old.key, place) for place in range(len(channels)) for old in earlier]
    for *_, key, place in sorted(pairs):
        if place not in keys and key not in keys.values():
            keys[place] = key
    numbered = (name if number == 1 else f"{name} #{number}" for number in count(1))
    unused = (key for key in numbered if key not in keys.values())
    for place in sorted(set(range(len(channels))) - keys.keys(), key=order.__getitem__):
        keys[place] = next(unused)
    return [keys[place] for place in range(len(channels))]


def _difference(one: Profile, other: Profile) -> float:
    """Each setting adds from 0, if it is the same, to 1, if it has no item in common."""
    pairs = [(set(one[key]), set(other[key])) for key in sorted(one.keys() & other.keys())]
    return sum(len(ours ^ theirs) / len(ours | theirs) for ours, theirs in pairs if ours != theirs)


def _scope_difference(channel: Channel, old: StoredRecipient, classes: Sequence[str]) -> int:
    scope = old.scope
    assert scope, "a stored recipient has a profile or a scope"
    return int(
        (set(channel.districts or ()) != set(scope["locations"] or ()))
        + (channel.lowest_rank(classes) != scope["lowest_rank"])
        + sum((kind in channel.kinds) != (kind in scope["kinds"]) for kind in ("observed", "forecast"))
    )


def _split(key: str) -> tuple[str, int]:
    """A key's name and number. An address may hold a # too, as a Slack channel does."""
    name, _, number = key.rpartition(" #")
    return (name, int(number)) if " " in name and number.isdecimal() else (key, 1)


def _as_text(value: object) -> str:
    """Secrets and functions count only by their type. A path counts by its name, because the job's folder may move."""
    return value.name if isinstance(value, PurePath) else type(value).__name__
