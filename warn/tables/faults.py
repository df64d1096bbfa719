"""Saying where a fault is, in messages of bounded length."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from warn.errors import InputError


@contextmanager
def in_file(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}{', ' if str(error).startswith(('row', 'sheet ')) else ': '}{error}") from None


def quote(text: object) -> str:
    shown = str(text)
    return repr(shown if len(shown) <= 80 else shown[:79] + "…")


def some(items: Iterable[object], most: int = 5) -> str:
    names = list(map(str, items))
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
