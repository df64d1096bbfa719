"""What stays in use of a source that the job no longer names, as when it has moved to a new file."""

import numpy as np

from warn.base.arrays import Bools, Floats
from warn.core.doubts import Doubt
from warn.store.observations import SourceValues

CLOSE_SHARE = 0.25
"""A new export often revises the newest counts, so values within this share of each other still agree."""
CLOSE_CASES = 2


def is_continued(former: SourceValues, current: list[SourceValues], target: str) -> bool:
    """Whether the job's sources go on from the former one. If they cover most of its periods, they replace it."""
    periods, covered = former.reported(target), {period for layer in current for period in layer.reported(target)}
    return 2 * len(covered.intersection(periods)) < len(periods) and max(periods) <= max(covered, default="")


def are_far_apart(former: Floats, current: Floats) -> bool:
    """Whether most of the values that both have differ by more than a revision would explain."""
    larger = np.maximum(np.abs(former), np.abs(current))
    return bool(2 * (np.abs(former - current) > CLOSE_SHARE * larger + CLOSE_CASES).sum() > (larger > 0).sum())


def cells_still_used(current: Floats, given: Bools, *, same_series: bool) -> Bools:
    """Districts × periods. `given` marks the periods that the present sources have, even if only as blanks.

    The history before a district's first present value is always kept. The same series also fills whole periods that
    the present sources lack.
    """
    earlier = ~np.logical_or.accumulate(~np.isnan(current), axis=1)
    return np.asarray(earlier | ~given if same_series else earlier)


def different_history(label: str, last: str) -> Doubt:
    message = (
        f"The job no longer reads {label} as it did, and the values that it gave then are far from the present ones "
        f"where both have some. Those up to {last} are still used as history. If they are wrong, run "
        f"`warn withdraw JOB --to {last}`."
    )
    return Doubt(f"{label}: different history", message, periods=(last,))


def unmatched_history(label: str) -> Doubt:
    message = (
        f"None of the districts that {label} gave is in the job's present sources, so its history is not used. "
        "If they have new names or codes, list them under [aliases]."
    )
    return Doubt(f"{label}: unmatched history", message)
