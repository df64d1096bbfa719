"""Districts, and how two spellings of one are recognised."""

import re
import unicodedata
from collections.abc import Hashable
from dataclasses import dataclass
from functools import lru_cache

_NUMBER = re.compile(r"\d+")
# Letters with a stroke or no dot are not letter + accent in Unicode.
_PLAIN_LETTERS = str.maketrans("đðøłı", "ddoli")


@dataclass(frozen=True)
class District:
    location: str
    """Its code, or its name where the data has no codes."""
    name: str
    longitude: float | None = None
    latitude: float | None = None
    parent: str | None = None
    """The location of the area that it lies in, such as its province."""
    parent_name: str | None = None
    """Given only where `parent` is a code."""


def fold(name: str) -> str:
    """The name without case, accents, spacing or punctuation."""
    letters = unicodedata.normalize("NFKD", name.casefold()).translate(_PLAIN_LETTERS)
    # Only Latin-style accents go: in Thai or Devanagari the marks are vowels.
    kept = "".join(c for c in letters if unicodedata.category(c)[0] in "LNM" and not "\u0300" <= c <= "\u036f")
    return kept or name


@lru_cache(maxsize=50_000)
def spelling(text: str) -> Hashable:
    """A key that is equal for two spellings of one name or code. So 01 matches 1, but 1.11 does not match 11.1."""
    return fold(_NUMBER.sub("0", text)), tuple(number.lstrip("0") for number in _NUMBER.findall(text))
