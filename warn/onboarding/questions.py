"""The questions that `warn init` asks when the evidence does not decide."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

JobKeys = dict[str, Any]
"""Keys of a job and its source. A key inside a table is written with a dot, as "columns.location"."""


@dataclass(frozen=True)
class Choice:
    label: str
    keys: JobKeys
    outcome: str = ""
    """What the data comes to with this answer, such as its total."""
    disease: str = ""
    """Set if this chooses one of several diseases, each of which could have a job."""

    def __str__(self) -> str:
        return f"{self.label}: {self.outcome}" if self.outcome else self.label


@dataclass(frozen=True)
class Question:
    key: str
    """The main key that the answer sets."""
    text: str
    choices: Sequence[Choice]
    """The most likely answer comes first."""
    several: bool = False
    """Whether several choices can be added together."""
    list_key: str | None = None
    """The key whose values are added together, if it is not the main key."""
    optional: bool = False
    """An offer. Without an answer the job is still right, so it runs."""

    @property
    def diseases(self) -> list[Choice]:
        """The choices that are diseases, if there are several."""
        found = [choice for choice in self.choices if choice.disease]
        return found if len(found) > 1 else []

    def can_add(self, choices: Sequence[Choice]) -> bool:
        return self.several and all(
            isinstance(choice.keys.get(self.list_key or self.key), str | list) for choice in choices
        )

    def keys_of(self, choices: Sequence[Choice]) -> JobKeys:
        if len(choices) == 1:
            return choices[0].keys
        key = self.list_key or self.key
        values = [choice.keys[key] for choice in choices]
        added = [item for value in values for item in ([value] if isinstance(value, str) else value)]
        return choices[0].keys | {key: list(dict.fromkeys(added))}


Answerer = Callable[[Question], Sequence[Choice]]
"""Gives the choices that a person made. No choice leaves the question open."""


def nobody(question: Question) -> Sequence[Choice]:
    return ()
