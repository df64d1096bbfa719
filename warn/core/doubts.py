"""Something in the data that may be wrong, and that a person should look at."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Doubt:
    """One cause for doubt. It stops nothing: the rest of the data is used."""

    cause: str
    """A key that stays the same from pull to pull while the fault lasts, so that people are told once."""
    message: str
    """What is wrong, where (file and row), and how to fix it."""
    locations: tuple[str, ...] = ()
    """The districts that it is about, as the source spells them. Empty if it is about none in particular."""
    periods: tuple[str, ...] = ()
    """The labels of the periods that it is about. Empty if it is about none in particular."""
