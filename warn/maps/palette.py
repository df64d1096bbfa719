"""The colours of the risk classes, shared by maps, charts and bulletins."""

# Green, yellow, red. Each is darker than the last, so the order survives grey print and colour blindness.
_RAMP = ((0xB9, 0xE5, 0xCB), (0xED, 0xB4, 0x14), (0xCC, 0x2D, 0x27))

NO_DATA = "#f1f1f1"
"""Maps hatch it as well, because a plain grey would print like one of the classes."""
INK = "#1b1f24"


def class_colours(count: int) -> tuple[str, ...]:
    """One colour for each class, lowest first."""
    return tuple(_along_ramp(index / max(count - 1, 1)) for index in range(count))


def ink_on(colour: str) -> str:
    """The text colour that is easier to read on this background."""
    red, green, blue = ((channel / 255) ** 2.2 for channel in bytes.fromhex(colour[1:]))
    return INK if 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.2 else "#ffffff"


def _along_ramp(share: float) -> str:
    step = int(share > 0.5)
    weight = 2 * share - step
    return "#" + bytes(round(a + (b - a) * weight) for a, b in zip(_RAMP[step], _RAMP[step + 1], strict=True)).hex()
