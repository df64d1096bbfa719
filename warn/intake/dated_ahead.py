"""Cases in periods that have not begun. Their year is probably mistyped."""

from dataclasses import replace

import numpy as np

from warn.base.text import some
from warn.core.doubts import DATED_AHEAD, Doubt
from warn.core.periods import Calendar, number_of, year_of
from warn.store.observations import SourceValues


def with_likely_periods(
    layer: SourceValues, target: str, calendar: Calendar, running: str
) -> tuple[SourceValues, list[Doubt]]:
    """Read a count that is dated in the future as a count so far for the latest such month or week that has begun.

    So no outbreak is lost. A final value for that period still comes first, and a count so far never lowers a class.
    """
    so_far, label, doubts = dict(layer.so_far.get(target, {})), layer.source.label, []
    ahead = [p for p, counts in sorted(so_far.items()) if calendar.labels(p) and p > running and (counts > 0).any()]
    for period in ahead:
        number = number_of(period)
        likely = calendar.label(year_of(running) - (number > number_of(running)), number)
        districts = [layer.source.districts[row] for row in np.flatnonzero(~np.isnan(so_far[period]))]
        message = (
            f"In {label}, the rows of {some((district.name for district in districts), 10)} are dated {period}, "
            "which has not begun. "
            f"Where {likely} has no count, they are read as its counts so far. Correct their dates."
        )
        locations = tuple(district.location for district in districts)
        doubts.append(Doubt(f"{label}: {DATED_AHEAD}", message, locations, (likely,), "dated ahead"))
        so_far[likely] = np.fmax(so_far.get(likely, np.nan), so_far[period])
    return (replace(layer, so_far=layer.so_far | {target: so_far}) if ahead else layer), doubts
