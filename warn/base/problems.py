"""A failure that a run reports and then works around."""

from collections.abc import Sequence
from dataclasses import dataclass

from warn.base.secrets import redact
from warn.errors import WarnError


@dataclass(frozen=True)
class Problem:
    topic: str
    """What the problem is about, such as a source. The operator is told about each topic once."""
    message: str
    exit_code: int = 1
    stops_warnings: bool = False
    """False if bulletins still go out, as they do with a missing map or with old climate data."""

    @classmethod
    def of(cls, topic: str, error: Exception, *, stops_warnings: bool = False) -> "Problem":
        if isinstance(error, WarnError):
            return cls(topic, redact(str(error)), error.exit_code, stops_warnings)
        return cls(topic, redact(f"{topic} failed unexpectedly: {type(error).__name__}: {error}"), 1, stops_warnings)


def exit_code(problems: Sequence[Problem]) -> int:
    return max((problem.exit_code for problem in problems), default=0)
