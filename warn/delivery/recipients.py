"""A job's recipients, and who takes the place of one whose key has left the job."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from sqlite_utils import Database

from warn.base.settings import Language
from warn.channels.base import Channel, without_name
from warn.delivery.routing import Interest
from warn.job.settings import Job
from warn.store import outbox
from warn.store.database import transaction


@dataclass(frozen=True)
class Recipient:
    key: str
    """What it is called in the state and in messages."""
    channel: Channel
    address: str
    language: Language


def recipients_of(job: Job) -> dict[str, Recipient]:
    recipients = (
        Recipient(channel.key_of(address), channel, address, channel.language or job.language)
        for channel in job.channels
        for address in channel.recipients()
    )
    return {recipient.key: recipient for recipient in recipients}


def readers_among(recipients: dict[str, Recipient]) -> dict[str, Recipient]:
    """The recipients of bulletins."""
    return {key: recipient for key, recipient in recipients.items() if not recipient.channel.operator}


def people_and_operators(job: Job) -> tuple[list[Recipient], list[Recipient]]:
    """Give all recipients who can read a notice, and those of them who run the service."""
    people = [recipient for recipient in recipients_of(job).values() if recipient.channel.for_people]
    return people, [recipient for recipient in people if recipient.channel.operator]


def follow_renames(db: Database, job: Job, interests: Mapping[str, Interest]) -> None:
    """A key that has left the job gives its history and its waiting messages to a new key at the same address.

    That happens when a channel gets a name, or another one. If there is a choice, the new key is the one that follows
    the same news, then the one with the same language, and then the first in the job.
    """
    recipients, stored = recipients_of(job), outbox.stored_recipients(db, job.name)
    left = sorted(stored.keys() - recipients.keys())
    new_keys = [key for key in recipients if key not in stored or stored[key].scope is None]

    def differences(pair: tuple[str, str]) -> tuple[bool, bool, bool]:
        before, interest = stored[pair[0]], interests.get(pair[1])
        follows_less = follows_more = False
        if interest and before.scope:
            follows_less, follows_more = not interest.includes(before.scope), interest.exceeds([before.scope])
        return follows_less, follows_more, before.language != recipients[pair[1]].language

    pairs = [(old, new) for old in left for new in with_address_of(old, new_keys)]
    with transaction(db):
        while pairs:
            old, new = min(pairs, key=differences)
            outbox.rename_recipient(db, job.name, old, new)
            pairs = [pair for pair in pairs if old not in pair and new not in pair]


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
    return [other for other in others if without_name(other) == without_name(key)]
