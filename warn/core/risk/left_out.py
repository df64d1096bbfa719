"""What a job does not want usual and the endemic limits to learn from."""

from typing import NamedTuple


class LeftOut(NamedTuple):
    years: tuple[int, ...] = ()
    before: str = ""
    """The first period that counts."""


NOTHING = LeftOut()
