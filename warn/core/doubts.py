"""Something in the data that may be wrong, and that a person should look at."""

import json
import shlex
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any, Literal

DoubtKind = Literal[
    "impossible", "jump", "population", "population unit", "running totals", "zeros", "early zeros", "step",
    "incomplete", "dated ahead", "silent", "renamed", "kept", "total", "other",
]  # fmt: skip
CUT_SHORT = "cut short"
"""The cause of the doubt about a file whose end may be missing."""
DATED_AHEAD = "dated ahead"
"""The cause of the doubt about cases in a period that has not begun."""


@dataclass(frozen=True)
class Doubt:
    """One cause for doubt. The rest of the data is still used."""

    cause: str
    """A key that stays the same from pull to pull while the fault lasts, so that people are told once."""
    message: str
    """What is wrong, where (file and row), and how to fix it."""
    locations: tuple[str, ...] = ()
    """The districts that it is about, as the source spells them. Empty if it is about none in particular."""
    periods: tuple[str, ...] = ()
    """The labels of the periods that it is about. Empty if it is about none in particular."""
    kind: DoubtKind = "other"
    """Chooses the sentence that readers get in their own language."""

    def explained(self, job: str) -> str:
        """The message with the job's name in its commands, and with the way to end the doubt if the data is right."""
        message = self.message.replace("warn withdraw JOB", f"warn withdraw {shlex.quote(job)}").rstrip(".")
        return (
            f"{message}. If nothing is wrong, add {json.dumps(self.cause, ensure_ascii=False)} to the job's `checked`."
        )

    def as_data(self, job: str) -> dict[str, Any]:
        """For webhooks and monitors."""
        cells = {"locations": list(self.locations), "periods": list(self.periods)}
        return {"kind": self.kind, "cause": self.cause, "message": self.explained(job), **cells}


def unchecked(doubts: Iterable[Doubt], checked: Collection[str]) -> list[Doubt]:
    """The doubts that the job does not list as `checked`: first those about no period in particular, then the newest.

    Doubts with one cause become one, as when a source names the rows and a check says how they are read.
    """
    by_cause: dict[str, Doubt] = {}
    for doubt in doubts:
        if earlier := by_cause.get(doubt.cause):
            locations = tuple(dict.fromkeys((*earlier.locations, *doubt.locations)))
            message, periods = f"{earlier.message} {doubt.message}", (*earlier.periods, *doubt.periods)
            doubt = Doubt(doubt.cause, message, locations, periods, doubt.kind)
        by_cause[doubt.cause] = doubt
    left = (doubt for cause, doubt in by_cause.items() if cause not in checked)
    return sorted(left, key=lambda doubt: max(doubt.periods, default="9999"), reverse=True)
