"""What the channels that send over HTTP share."""

from collections.abc import Iterator
from contextlib import contextmanager

from warn.base.secrets import Secret
from warn.errors import DeliveryError, InputError, SourceDownError
from warn.net.http import Reply, Session
from warn.net.settings import public_name

# These refuse the message itself, or say that the address is gone. Every other status, a refused token or a
# missing page included, is something that an operator can fix, and the alert should still arrive when they have.
_REFUSED_FOR_GOOD = (400, 410, 413, 415, 422)


def recipient_at(url: Secret) -> str:
    return f"{public_name(url)} ({url.fingerprint})"


@contextmanager
def delivery_session(timeout: float) -> Iterator[Session]:
    """One try at a delivery, in which no answer, or a secret that is not set, is a failure for now."""
    try:
        with Session(timeout) as session:
            yield session
    except (InputError, SourceDownError) as error:
        raise DeliveryError(str(error)) from None


def delivery_error(reply: Reply, reason: object = None) -> DeliveryError:
    permanent = reply.status in _REFUSED_FOR_GOOD
    return DeliveryError(reply.explain(reason), permanent=permanent, retry_after=reply.retry_after)
