"""A channel for programs that embed warn: it calls their function."""

from collections.abc import Callable
from inspect import iscoroutine
from typing import Literal

from warn.channels.base import Channel
from warn.channels.message import Message
from warn.errors import DeliveryError
from warn.net.safeguards import quoted, within
from warn.net.settings import Seconds


class CallbackChannel(Channel):
    type: Literal["callback"] = "callback"
    function: Callable[[Message, str], object]
    """Called in a thread of its own with the message and the delivery id. To return is to accept."""
    name: str = "callback"
    """Tells a job's callbacks apart, from one run to the next."""
    timeout: Seconds = 60

    def recipients(self) -> list[str]:
        return [self.name]

    def send(self, message: Message, recipient: str, delivery_id: str) -> None:
        try:
            outcome = within(self.timeout, lambda: self.function(message, delivery_id))
        except DeliveryError:
            raise
        except Exception as error:
            raise DeliveryError(f"the callback failed: {quoted(repr(error))}") from error
        if iscoroutine(outcome):  # its body never ran
            outcome.close()
            raise DeliveryError("the callback must be a plain function, not an async one")
