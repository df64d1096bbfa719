"""Finding fonts for names in any script."""

import unicodedata
from functools import cache
from pathlib import Path

from matplotlib.font_manager import findfont, findSystemFonts, fontManager
from matplotlib.ft2font import FT2Font

FAMILY = "DejaVu Sans"
"""It comes with matplotlib, and covers Latin, Greek, Cyrillic, Arabic, Hebrew and Lao."""

_fonts: list[FT2Font] = []


def font_families(text: str) -> list[str] | None:
    """The font families that are needed to draw this text, or None if no installed font has one of its letters."""
    if not all(map(_family_with, text)):
        return None
    # A script's own font comes first, because letters do not join up across two fonts.
    return [*sorted({family for family in map(_family_with, text) if family and family != FAMILY}), FAMILY]


@cache
def _family_with(letter: str) -> str | None:
    if not _fonts:
        _fonts.append(FT2Font(findfont(FAMILY)))
    for font in _fonts:
        if font.get_char_index(ord(letter)):
            return font.family_name
    script = unicodedata.name(letter, "?").split()[0].lower()

    def preference(path: str) -> tuple[bool, bool, bool, bool, str]:
        name = Path(path).stem.lower()
        return "regular" not in name, script not in name, "notosans" not in name, "cjk" not in name, name

    # Ask the system, because matplotlib's own list lacks any font that was installed after its first run.
    for path in sorted(findSystemFonts(), key=preference):
        try:
            font = FT2Font(path)
            if font.scalable and font.get_char_index(ord(letter)):
                fontManager.addfont(path)
                _fonts.append(font)
                return font.family_name
        except (OSError, RuntimeError):
            continue
    return None
