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
    """It is called in its own thread, with the message and the delivery id. If it returns, the message is delivered."""
    name: str = "callback"
    """Each callback of a job needs its own name, which must stay the same from one run to the next."""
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
        if iscoroutine(outcome):  # An async function has not run yet.
            outcome.close()
            raise DeliveryError("the callback must be a plain function, not an async one")
