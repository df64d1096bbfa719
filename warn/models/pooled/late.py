"""Late reports: how much the newest values usually grow after they are first stored."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from warn.base.arrays import Floats, Ints
from warn.core.panel import VINTAGE_DEPTH, Panel

SETTLING = 2
"""A value shows how much was missing once it is this many periods older."""
LEAST_PERIODS = 3
LEAST_GROWTH = 1.03
BORROWED_CASES = 5
"""A district's own growth is blended with this many cases' worth of the whole area's."""

Stage = tuple[int, int]
"""A value's age in periods, and the times that it has been revised. One already topped up has less still to come."""


@dataclass(frozen=True)
class Completed:
    values: Floats
    """Districts × periods, with the newest raised to what they are expected to become."""
    doubt: Floats
    """For each district, the standard deviation of the logarithm of that correction."""
    notes: tuple[str, ...] = ()


def complete(panel: Panel) -> Completed:
    values, doubt, notes = panel.values.copy(), np.zeros(len(panel.districts)), []
    last = len(panel.periods) - 1
    if not panel.vintages or panel.vintages[-1].newest != last:
        return Completed(values, doubt)
    history, revisions = _replay(panel)
    for age in range(min(VINTAGE_DEPTH, last + 1)):
        column = last - age
        for revised in np.unique(revisions[column]):
            settled = {c: then for c, then in history[age, int(revised)].items() if c <= column - SETTLING}
            if len(settled) >= LEAST_PERIODS:
                growth, error = _growth(np.array(list(settled.values())), panel.values[:, list(settled)].T)
                short = (revisions[column] == revised) & (growth >= LEAST_GROWTH)
                values[short, column] = (values[short, column] * growth[short]).round()
                doubt[short] = np.maximum(doubt[short], np.hypot(error, np.log(growth[short]) / 4) / (1 + age))
        reported, expected = np.nansum(panel.values[:, column]), np.nansum(values[:, column])
        if expected > reported:
            notes.append(
                f"Going by earlier revisions, about {reported / expected:.0%} of the cases of {panel.periods[column]} "
                "have been reported so far. The forecast allows for the rest."
            )
    return Completed(values, doubt, tuple(notes))


def _replay(panel: Panel) -> tuple[dict[Stage, dict[int, Floats]], dict[int, Ints]]:
    """Each period's values as they stood at each stage, and how often each has been revised by now."""
    nothing = np.full(len(panel.districts), np.nan)
    history: dict[Stage, dict[int, Floats]] = defaultdict(dict)
    latest: dict[int, Floats] = {}
    revisions: dict[int, Ints] = defaultdict(lambda: np.zeros(len(panel.districts), dtype=np.int64))
    for vintage in panel.vintages:
        for age, values in enumerate(vintage.values.T[: vintage.newest + 1]):
            column = vintage.newest - age
            revisions[column] += np.abs(values - latest.get(column, nothing)) > 0
            latest[column] = values
            for revised in np.unique(revisions[column]):
                stage = history[age, int(revised)]
                stage[column] = np.where(revisions[column] == revised, values, stage.get(column, nothing))
    return history, revisions


def _growth(then: Floats, now: Floats) -> tuple[Floats, float]:
    """From periods × districts: each district's usual growth, and the error that is left after allowing for it.

    Medians, so that a corrected typo or one slow month is not taken for a habit.
    """
    paired = ~np.isnan(then + now)
    before, after = then.sum(axis=1, where=paired), now.sum(axis=1, where=paired)
    if (before > 0).sum() < LEAST_PERIODS:
        return np.ones(then.shape[1]), 0.0
    area = np.median(after[before > 0] / before[before > 0])
    growth = np.full(then.shape[1], area)
    known = paired.sum(axis=0) >= LEAST_PERIODS
    # A district that is never revised borrows nothing, however late the others are.
    ratios = np.where((now == then) & (then > 0), 1, (now + BORROWED_CASES * area) / (then + BORROWED_CASES))
    growth[known] = np.nanmedian(ratios[:, known], axis=0)
    errors = np.abs(np.log1p(now) - np.log1p(then * growth))[paired & (now > 0)]
    return growth, float(1.5 * np.median(errors)) if errors.size else 0.0
