"""Saying where a fault is, in messages of bounded length."""

from collections.abc import Iterator
from contextlib import contextmanager

from warn.base.text import clipped
from warn.errors import InputError


@contextmanager
def in_file(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}{', ' if str(error).startswith(('row', 'sheet ')) else ': '}{error}") from None


def quote(text: object) -> str:
    return repr(clipped(str(text), 80))
