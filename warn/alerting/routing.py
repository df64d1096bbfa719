"""Who gets a bulletin, and what is in theirs. Pure."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from warn.channels.base import Channel
from warn.core.district_index import DistrictIndex
from warn.core.districts import District
from warn.rule.changes import Change, Reason


@dataclass(frozen=True)
class Recipient:
    key: str
    """Names it in the state and in messages, whatever the order of the channels."""
    channel: Channel
    address: str


def same_address(key: str, other: str) -> bool:
    return key.partition(" #")[0] == other.partition(" #")[0]


def successor(key: str, recipients: Collection[str], newcomers: Collection[str]) -> str | None:
    """Who takes over from a recipient that has left the job: the same address in another channel, or else the one
    newcomer on that kind of channel, as when a wrong address is fixed."""
    same = [other for other in recipients if same_address(key, other)]
    alike = [other for other in newcomers if other.split()[0] == key.split()[0]]
    return same[0] if same else alike[0] if len(alike) == 1 else None


def recipients_of(channels: Sequence[Channel]) -> dict[str, Recipient]:
    recipients: dict[str, Recipient] = {}
    for channel in channels:
        for address in dict.fromkeys(channel.recipients()):
            key = base = f"{channel.type} {address}" + (" (operator)" if channel.operator else "")
            copies = 1
            while key in recipients:  # one address in two channels, such as for two languages
                copies += 1
                key = f"{base} #{copies}"
            recipients[key] = Recipient(key, channel, address)
    return recipients


def readers_of(channels: Sequence[Channel]) -> dict[str, Recipient]:
    """The recipients of bulletins."""
    return {key: recipient for key, recipient in recipients_of(channels).items() if not recipient.channel.operator}


def followed(
    names: Sequence[str], districts: Sequence[District], aliases: Mapping[str, str]
) -> tuple[frozenset[str], list[str]]:
    """The locations that a channel's `districts` name, and the names that match none."""
    index = DistrictIndex(districts, aliases)
    found = {name: index.called(name) for name in names}
    return frozenset().union(*found.values()), [name for name in names if not found[name]]


@dataclass(frozen=True)
class Interest:
    """What a recipient wants to hear of. The default is everything."""

    classes: tuple[str, ...]
    locations: frozenset[str] | None = None
    lowest_rank: int = 1
    kinds: tuple[str, ...] = ("observed", "forecast")
    all_clear: bool = False

    @classmethod
    def of(cls, channel: Channel, classes: tuple[str, ...], locations: frozenset[str] | None) -> "Interest":
        lowest = max(classes.index(channel.lowest_class), 1) if channel.lowest_class else 1
        return cls(classes, locations, lowest, channel.kinds, channel.all_clear)

    @property
    def scope(self) -> dict[str, Any]:
        """As JSON, for `exceeds`."""
        locations = None if self.locations is None else sorted(self.locations)
        return {"locations": locations, "lowest_rank": self.lowest_rank, "kinds": list(self.kinds)}

    def exceeds(self, scope: Mapping[str, Any]) -> bool:
        """Whether this takes in escalations that an earlier scope left out."""
        before = scope["locations"]
        more_places = before is not None and (self.locations is None or not self.locations <= set(before))
        return more_places or self.lowest_rank < scope["lowest_rank"] or not set(self.kinds) <= set(scope["kinds"])

    def select(self, changes: Sequence[Change]) -> tuple[Change, ...]:
        return tuple(change for change in changes if self._covers(change))

    def reason(self, changes: Sequence[Change], *, is_new: bool, digest_due: bool) -> Reason | None:
        """Why a bulletin goes out, or None when none does."""
        if is_new:
            return "welcome"
        if any(self._is_news(change) for change in self.select(changes)):
            return "changes"
        return "digest" if digest_due else None

    def _covers(self, change: Change) -> bool:
        return (
            (self.locations is None or change.location in self.locations)
            and max(self._rank(change.before), self._rank(change.after)) >= self.lowest_rank
            and (("forecast" if change.kind == "forecast" else "observed") in self.kinds or self._is_all_clear(change))
        )

    def _is_news(self, change: Change) -> bool:
        """Falls are listed in a bulletin that goes out anyway, and cause one only as an all-clear."""
        return self._is_all_clear(change) if self._is_about_a_fall(change) else True

    def _is_about_a_fall(self, change: Change) -> bool:
        wrong_fall = change.kind == "correction" and self._rank(change.after) > self._rank(change.before)
        return change.kind == "fall" or wrong_fall

    def _is_all_clear(self, change: Change) -> bool:
        fell_to = min(self._rank(change.before), self._rank(change.after))
        return self.all_clear and self._is_about_a_fall(change) and fell_to < self.lowest_rank

    def _rank(self, name: str | None) -> int:
        return -1 if name is None else self.classes.index(name)
