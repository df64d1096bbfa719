"""Other people's text, made fit to show."""

import re
from collections.abc import Iterable

# Line breaks and other controls, the marks that would reverse the text after a name, and halves of characters.
_CONTROLS = re.compile(r"[\x00-\x20\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]+")


def plain(text: str) -> str:
    """Unable to start a line or a mail header of its own, or to steer a terminal."""
    return _CONTROLS.sub(" ", text).strip()


def clipped(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


def some(items: Iterable[object], most: int = 5) -> str:
    names = list(map(str, items))
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
