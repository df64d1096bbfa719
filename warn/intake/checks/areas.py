"""The check that needs each district's area. The boundaries may give those, so it runs after the others."""

import numpy as np

from warn.base.arrays import Floats, zero_if_missing
from warn.core.doubts import Doubt
from warn.core.panel import SILENT_AFTER, Panel
from warn.intake.checks.counts import FEWEST_PARTS
from warn.tables.tidy import FEWEST_CASES, FEWEST_PERIODS

NEAR = 0.1
"""A count is near the sum of the others if it differs by no more than this share."""
SMALL_SHARE = 0.25
"""A city may well have half of its area's cases. It is odd only in a district that had under this share before."""


def area_totals_in_districts(panel: Panel) -> list[Doubt]:
    """Find a district whose latest counts are those of all the other districts of its area together."""
    if not panel.is_count:
        return []
    parents, doubts = np.array([district.parent or "" for district in panel.districts]), []
    for parent in np.unique(parents).tolist():
        rows = np.flatnonzero(parents == parent)
        own = panel.values[rows]
        others = zero_if_missing(own).sum(axis=0) - own
        is_apart = np.abs(own - others) > NEAR * np.maximum(own, others)
        is_near_lately = ((own > 0) & ~is_apart)[:, -SILENT_AFTER:].any(axis=1)
        for at in np.flatnonzero(is_near_lately & (len(rows) > FEWEST_PARTS)).tolist():
            start = int(np.flatnonzero(is_apart[at]).max(initial=-1)) + 1
            before = slice(max(start - panel.calendar.per_year, 0), start)
            if _is_total(own[at, start:], others[at, start:], own[at, before], others[at, before]):
                doubts.append(_doubt(panel, int(rows[at]), start))
    return doubts


def _is_total(own: Floats, others: Floats, own_before: Floats, others_before: Floats) -> bool:
    if np.nansum(own) < FEWEST_CASES:
        return False
    # Two separate counts differ by chance far more than this, even if they follow the same epidemic.
    is_exact = np.nansum((own - others) ** 2) < 0.02 * np.nansum(own + others)
    was_small = np.nansum(own_before) < SMALL_SHARE * np.nansum(own_before + others_before)
    return bool(int(is_exact) + int(was_small) + int((own > 0).sum() >= FEWEST_PERIODS) >= 2)


def _doubt(panel: Panel, row: int, start: int) -> Doubt:
    district = panel.districts[row]
    area = f" of {district.parent_name or district.parent}" if district.parent else ""
    message = (
        f"Since {panel.periods[start]}, {district.name} has had about as many cases as all the other districts{area}. "
        "If their total was filed under it, correct its counts."
    )
    return Doubt(f"total {district.location}", message, (district.location,), panel.periods[start:], "total")
