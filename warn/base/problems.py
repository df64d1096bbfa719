"""A failure of the service, which is reported and worked around."""

import traceback
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from warn.base.secrets import redact, redact_tokens
from warn.errors import WarnError

ProblemKind = Literal["failed run", "overdue", "undeliverable", "given up", "too large", "incomplete"]
SENT_IN_PART: tuple[ProblemKind, ...] = ("too large", "incomplete")
"""With these problems the alert itself arrived, so the job stays healthy."""


@dataclass(frozen=True)
class Problem:
    topic: str
    """What the problem is about, such as a source. The operator is told about each topic once."""
    message: str
    exit_code: int = 1
    stops_warnings: bool = False
    """False if bulletins still go out, as they do with a missing map or with old climate data."""
    kind: ProblemKind = "failed run"

    @classmethod
    def of(cls, topic: str, error: Exception, *, stops_warnings: bool = False) -> "Problem":
        if isinstance(error, WarnError):
            message = redact(str(error)) if _was_raised_outside(error) else redact_tokens(str(error))
            return cls(topic, message, error.exit_code, stops_warnings)
        message = f"{topic} failed unexpectedly: {type(error).__name__}: {redact(str(error))}"
        return cls(topic, message, 1, stops_warnings)


def _was_raised_outside(error: Exception) -> bool:
    """A host program's source or channel may raise our errors too, in words of its own."""
    modules = [frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_tb(error.__traceback__)]
    return bool(modules) and modules[-1].partition(".")[0] != "warn"


def exit_code(problems: Sequence[Problem]) -> int:
    return max((problem.exit_code for problem in problems), default=0)
