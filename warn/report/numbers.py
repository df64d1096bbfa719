"""Rounding figures for readers, so that none seems more exact than it is, or on the wrong side of a threshold."""

import math

MOST_DECIMALS = 6


def roughly(value: float) -> float:
    """Round to two digits, because a forecast is not known more exactly."""
    return float(f"{round(value):.2g}")


def rounded_usual(usual: float) -> float:
    return round(usual, 1 if usual < 10 else 0)


def times_usual(value: float, usual: float | None) -> float:
    """Of usual as it is shown. Under one case counts as one, so that a single case is no large multiple."""
    return value / max(rounded_usual(usual or 0), 1)


def must_exceed(cut: float) -> bool:
    """Whether a class starts just above a round number, as "over 100" does, rather than at it."""
    return 0 < cut - round(cut, MOST_DECIMALS) <= 2e-9 * max(abs(cut), 1)


def decimals_for(value: float, cuts: tuple[float, ...]) -> int:
    """Enough decimals for three digits, and for the value to be seen on its true side of every threshold."""

    def agrees(cut: float, decimals: int) -> bool:
        shown, line = round(value, decimals), round(cut, decimals)
        return (shown > line if must_exceed(cut) else shown >= line) == (value >= cut)

    size = min((abs(number) for number in (value, *cuts) if number and not math.isnan(number)), default=1)
    least = min(max(2 - math.floor(math.log10(size)), 1), MOST_DECIMALS)
    known = [cut for cut in cuts if not math.isnan(cut)]
    return next((d for d in range(least, MOST_DECIMALS) if all(agrees(cut, d) for cut in known)), MOST_DECIMALS)
