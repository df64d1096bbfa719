"""What mail and HTTP share: a limit on total time, the certificates trusted, and quoting a server safely."""

import logging
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import TYPE_CHECKING, TypeVar

from warn.base.secrets import redact
from warn.base.text import clipped, plain

if TYPE_CHECKING:
    import ssl

Result = TypeVar("Result")

_LOGGERS_OF_URLS = ("apprise", "httpx", "httpcore.http11", "urllib3.connectionpool")
_LONGEST_QUOTE = 200
_withheld: ContextVar[list[logging.LogRecord]] = ContextVar("withheld")


def within(seconds: float, work: Callable[[], Result]) -> Result:
    """Raise TimeoutError when the time is up; the caller then closes the connection, which ends the work.

    Socket timeouts alone bound neither a name look-up nor a server that sends a byte at a time.
    """
    outcome: Future[Result] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=copy_context().run, args=(run,), daemon=True).start()
    return outcome.result(seconds)


@contextmanager
def library_logs_withheld() -> Iterator[list[logging.LogRecord]]:
    """Libraries log whole URLs, secrets included. A host program's own requests are logged as before."""
    for name in _LOGGERS_OF_URLS:
        logging.getLogger(name).addFilter(_may_be_logged)
    token = _withheld.set([])
    try:
        yield _withheld.get()
    finally:
        _withheld.reset(token)


def _may_be_logged(record: logging.LogRecord) -> bool:
    withheld = _withheld.get(None)
    if withheld is not None:
        withheld.append(record)
    return withheld is None


def trusted_certificates() -> "ssl.SSLContext":
    """The system's authorities, where an office adds its own, and the public ones, which a bare server may lack."""
    import ssl

    import certifi

    context = ssl.create_default_context()
    context.load_verify_locations(certifi.where())
    return context


def quoted(text: str, secrets: Iterable[str] = ()) -> str:
    """A server's words as one short line. Secrets go before the cut, which could leave half of one."""
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        text = text.replace(secret, "***")
    return clipped(plain(redact(text)), _LONGEST_QUOTE)
