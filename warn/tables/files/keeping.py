"""Lets the jobs of one round share the files that they open. It imports no numeric library.

The cells are kept in memory only, because a line list's details must never reach the state folder.
"""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

Result = TypeVar("Result")

_kept: ContextVar[dict[Hashable, Any] | None] = ContextVar("kept", default=None)


@contextmanager
def keeping_files(*, wanted: bool = True) -> Iterator[None]:
    token = _kept.set({} if wanted else None)
    try:
        yield
    finally:
        _kept.reset(token)


def once(key: Hashable, work: Callable[[], Result]) -> Result:
    """Inside `keeping_files`, the work is done only for the first call with this key."""
    if (kept := _kept.get()) is None:
        return work()
    if key not in kept:
        kept[key] = work()
    result: Result = kept[key]
    return result
