"""The changes of class that a bulletin can announce."""

from dataclasses import dataclass
from typing import Literal

Reason = Literal["changes", "welcome", "digest"]
"""Why a bulletin goes out. "welcome" is the current situation, for a first run or a new recipient."""
ChangeKind = Literal["observed", "forecast", "correction", "fall"]


@dataclass(frozen=True)
class Change:
    kind: ChangeKind
    """The escalations are "observed" and "forecast"; a "fall" is an observed move down.

    A "correction" takes back an observed move: `before` is the class that was announced, `after` the class now. They
    are the same when revised data puts the rise in an earlier period, and `after` is higher when a fall was wrong.
    """
    location: str
    period: str
    before: str
    after: str | None
    """None only in a correction, when the value itself was withdrawn."""
    probability: float | None = None
    """For a forecast: the probability of reaching that class."""
    new_thresholds: bool = False
    """The job's thresholds changed, and the data alone would not have caused this."""

    @property
    def is_escalation(self) -> bool:
        return self.kind in ("observed", "forecast")
