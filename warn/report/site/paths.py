"""SVG paths for thousands of districts at once. Formatting each number in Python would be too slow."""

import numpy as np
from numpy.typing import ArrayLike

from warn.base.arrays import Bools, Floats, Ints

HEIGHT = 400
"""A chart runs from y = HEIGHT at its top to twice that at its foot, so that no point above it has a negative y.

Each period is two units wide, so that its middle is a whole number too.
"""
_NO_HEIGHT = -1


def joined_paths(owners: Ints, count: int, command: ArrayLike, x: Ints, between: ArrayLike, y: Ints) -> list[str]:
    """Give one path for each of `count` owners, from points that are sorted by owner.

    A point is written as `command`, `x`, `between` and `y`, such as "M12 34" or "H12V34". No number may be negative.
    """
    numerals = np.arange(max(x.max(initial=0), y.max(initial=0)) + 1).astype("S5")
    points = np.empty(len(owners), dtype="S1,S5,S1,S5")
    for field, part in zip(points.dtype.names or (), (command, numerals[x], between, numerals[y]), strict=True):
        points[field] = part
    text, ends = points.tobytes(), (owners.searchsorted(np.arange(count + 1)) * points.itemsize).tolist()
    # Short numerals are padded with zero bytes.
    return [text[ends[owner] : ends[owner + 1]].translate(None, b"\0").decode() for owner in range(count)]


def bars(shares: Floats, base: Floats) -> list[str]:
    """Rows × periods, as shares of the chart's height. Each bar starts at its row's `base`, and NaN has no bar."""
    floor = _heights(base)
    rows, x, _, after = _changes(shares, floor)
    outlines = joined_paths(rows, len(shares), "H", x, "V", after)
    return [outline and f"M0 {start}{outline}Z" for start, outline in zip(floor[:, 0].tolist(), outlines, strict=True)]


def bands(lower: Floats, upper: Floats) -> list[str]:
    """The space between two sets of bars. Fill it by the even-odd rule."""
    base = np.zeros((len(lower), 1))
    return list(map(str.__add__, bars(lower, base), bars(upper, base)))


def steps(shares: Floats) -> list[str]:
    """A level line across each period, broken where there is no value."""
    rows, x, before, after = _changes(shares, np.full((len(shares), 1), _NO_HEIGHT, dtype=np.int16))
    starts_line = before == _NO_HEIGHT
    command, between = _either(starts_line, b"M", b"H"), _either(starts_line, b" ", b"V")
    return joined_paths(rows, len(shares), command, x, between, np.where(after == _NO_HEIGHT, before, after))


def line(shares: Floats) -> list[str]:
    """A line through the middle of each period, broken where there is no value."""
    known = ~np.isnan(shares)
    rows, columns = np.nonzero(known)
    follows_a_value = np.pad(known[:, :-1], ((0, 0), (1, 0)))[known]
    command = _either(follows_a_value, b" ", b"M")
    return joined_paths(rows, len(shares), command, 2 * columns + 1, " ", _heights(shares[known]))


def _changes(shares: Floats, empty: Ints) -> tuple[Ints, Ints, Ints, Ints]:
    """Wherever a row's height changes: the row, x, and the heights before and after. NaN is drawn at `empty`."""
    is_missing = np.isnan(shares)
    # Most layers, such as the forecast, are empty in all but the last periods.
    first = int(np.append(is_missing.all(axis=0), False).argmin())
    y = np.hstack([empty, np.where(is_missing[:, first:], empty, _heights(shares[:, first:])), empty])
    is_change = y[:, 1:] != y[:, :-1]
    rows, columns = np.nonzero(is_change)
    return rows, 2 * (first + columns), y[:, :-1][is_change], y[:, 1:][is_change]


def _heights(shares: Floats) -> Ints:
    """What lies above the chart is drawn just outside it, so that it is not taken for a value at the top."""
    return np.asarray((HEIGHT * (2 - np.fmax(shares, 0).clip(max=1.1))).round(), dtype=np.int16)


def _either(condition: Bools, yes: bytes, no: bytes) -> ArrayLike:
    return np.where(condition, np.bytes_(yes), np.bytes_(no))
