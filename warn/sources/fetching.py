"""What the sources that fetch over HTTP share."""

import time
from collections.abc import Callable
from typing import Annotated, TypeVar

from pydantic import Field

from warn.core.periods import FIRST_YEAR, LAST_YEAR
from warn.errors import InputError, SourceDownError, WarnError
from warn.net.http import Reply, Session

Minutes = Annotated[float, Field(gt=0, le=600)]
Year = Annotated[int, Field(ge=FIRST_YEAR, le=LAST_YEAR)]
Result = TypeVar("Result")

YEARS_OF_HISTORY = 10
"""How far back to fetch when the job does not say."""
_TRIES = 3


class BusyError(SourceDownError):
    """The service asked to be left alone for `wait` seconds."""

    def __init__(self, message: str, wait: float) -> None:
        super().__init__(message)
        self.wait = wait


def failure(reply: Reply, reason: object = None) -> WarnError:
    message = reply.explain(reason)
    if not reply.busy:
        return InputError(message)
    return BusyError(message, reply.retry_after) if reply.retry_after else SourceDownError(message)


def patiently(session: Session, ask: Callable[[], Result]) -> Result:
    """Try again after a passing failure, for as long as the session has time to wait."""
    from tenacity import RetryCallState, Retrying, retry_if_exception_type

    def wait(state: RetryCallState) -> float:
        error = state.outcome and state.outcome.exception()
        return error.wait if isinstance(error, BusyError) else state.attempt_number

    def stop(state: RetryCallState) -> bool:
        return state.attempt_number == _TRIES or wait(state) >= session.time_left

    retry = retry_if_exception_type(SourceDownError)
    return Retrying(sleep=time.sleep, stop=stop, wait=wait, retry=retry, reraise=True)(ask)
