"""What stays in use of a source that the job no longer names, as when it has moved to a new file."""

from collections.abc import Sequence

import numpy as np

from warn.base.arrays import Bools, Floats, Ints
from warn.core.district_index import DistrictIndex
from warn.core.doubts import Doubt
from warn.core.panel import SILENT_AFTER
from warn.intake.placing import UNMATCHED, Placed, spread_values
from warn.job.settings import Job
from warn.store.observations import SourceValues, ValuesByPeriod

CLOSE_SHARE, CLOSE_CASES = 0.25, 2
"""A new export often revises the newest counts, so values within this share plus this many cases still agree."""


def is_continued(former: SourceValues, current: list[SourceValues], target: str) -> bool:
    """Whether the job's sources go on from the former one. If they cover most of its periods, they replace it."""
    periods, covered = former.reported(target), {period for layer in current for period in layer.reported(target)}
    return 2 * len(covered.intersection(periods)) < len(periods) and max(periods) <= max(covered, default="")


def carry_over_districts(known: DistrictIndex, former: SourceValues, rows: Ints, target: str) -> None:
    """Add the districts that reported to the former source until its end. They may only be late in the new one."""
    recent = np.array([former.values[target][period] for period in sorted(former.reported(target))[-SILENT_AFTER:]])
    for index in np.flatnonzero((rows == UNMATCHED) & ~np.isnan(recent).all(axis=0)):
        rows[index] = known.add(former.source.districts[index])


def values_still_used(
    former: SourceValues, rows: Ints, current: Sequence[Placed], count: int, job: Job, *, is_continued: bool
) -> tuple[ValuesByPeriod, list[Doubt]]:
    """The former source's values where the `current` sources have none. `count` is the number of districts."""
    kept: ValuesByPeriod = {}
    doubts = []
    for name, by_period in former.values.items():
        present = {period for _, found in current for period in found.get(name, {})}
        if not present:
            if is_continued and name == "population":
                kept[name] = by_period
            continue
        periods = sorted(present | set(by_period))
        ours, theirs = (spread_values(placed, name, count, periods) for placed in ([(rows, former.values)], current))
        far_apart = _are_far_apart(ours, theirs)
        used = _cells_still_used(theirs, np.isin(periods, list(present)), same_series=not far_apart)
        # A value for every district, such as one station's, is used only where every district may use it.
        allowed = np.where(rows[:, None] >= 0, used[rows.clip(0)], used.all(axis=0))
        kept[name] = {
            p: np.where(allowed[:, at], by_period[p], np.nan) for at, p in enumerate(periods) if p in by_period
        }
        history = np.flatnonzero((used & ~np.isnan(ours)).any(axis=0))
        if far_apart and name == job.risk.target and len(history):
            doubts.append(_different_history(former.source.label, periods[history[-1]]))
    return kept, doubts


def _are_far_apart(former: Floats, current: Floats) -> bool:
    """Whether most of the values that both have differ by more than a revision would explain."""
    larger = np.maximum(np.abs(former), np.abs(current))
    return bool(2 * (np.abs(former - current) > CLOSE_SHARE * larger + CLOSE_CASES).sum() > (larger > 0).sum())


def _cells_still_used(current: Floats, given: Bools, *, same_series: bool) -> Bools:
    """Districts × periods. `given` marks the periods that the present sources have, even if only as blanks.

    The history before a district's first present value is always kept. If the former source is the `same_series`,
    it also fills whole periods that the present sources lack.
    """
    earlier = ~np.logical_or.accumulate(~np.isnan(current), axis=1)
    return np.asarray(earlier | ~given if same_series else earlier)


def _different_history(label: str, last: str) -> Doubt:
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
