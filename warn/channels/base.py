"""The channel protocol, and the routing keys that every channel has."""

from abc import abstractmethod
from typing import Annotated, ClassVar

from pydantic import Field

from warn.base.settings import JobPath, Language, OneOrMore, Settings
from warn.channels.message import Message
from warn.rule.changes import ESCALATION_KINDS, EscalationKind


class Channel(Settings):
    """A [[channel]] table that can send."""

    type: str
    districts: Annotated[OneOrMore, Field(min_length=1)] | None = None
    lowest_class: str | None = None
    kinds: Annotated[tuple[EscalationKind, ...], Field(min_length=1)] = ESCALATION_KINDS
    digest: bool = False
    all_clear: bool = False
    operator: bool = False
    """Hears of trouble with the service, and gets no bulletins."""
    language: Language | None = None
    templates: JobPath | None = None

    for_people: ClassVar[bool] = True
    """False for a channel that feeds a system: it gets every forecast, and no notices."""

    @abstractmethod
    def recipients(self) -> list[str]:
        """Who is sent to, and retried, separately. These are stored and shown: stable, and never a secret."""

    @abstractmethod
    def send(self, message: Message, recipient: str, delivery_id: str) -> None:
        """Make one attempt, in bounded time, and return only once it was accepted. Raises DeliveryError.

        `delivery_id` is the same on every attempt, and holds only letters, digits and underscores.
        """

    def advice(self, public_url: str | None) -> str | None:
        """What `warn test-channels` should tell the operator about this channel's limits."""
        return None
