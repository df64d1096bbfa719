"""A lasting step in the counts, as when a case definition changes."""

import numpy as np

from warn.base.arrays import Floats, running_sum, zero_if_missing
from warn.core.doubts import Doubt
from warn.core.periods import periods_in_month
from warn.intake.checks.screening import Screening

LEAST_STEP, LEAST_CASES = 1.5, 50
STEADY = 1.35
"""An epidemic rises and falls. After a step, each month is within this ratio of one multiple of the year before."""
YEARS_SHOWN = 4
"""After this many years, usual has mostly caught up by itself."""


def lasting_step(screening: Screening, since: str) -> None:
    panel = screening.given
    per_year, length = panel.calendar.per_year, len(panel.periods)
    first = max(length - YEARS_SHOWN * per_year, 2 * per_year)
    starts = [start for start in range(first, length - screening.year + 1) if panel.periods[start - 1] >= since]
    if not starts:
        return
    # A district that joins or leaves is no step.
    values = screening.values[:, first - 2 * per_year :]
    totals = zero_if_missing(screening.values[np.isnan(values).mean(axis=1) < 0.05]).sum(axis=0)

    def logged_ratios(after: Floats, before: Floats) -> Floats:
        month = periods_in_month(per_year)
        later, earlier = running_sum(np.stack([after, before]), month)[:, month - 1 :] + 1
        return np.asarray(np.log(later / earlier))

    steps = []
    for start in starts:
        two_before, year_before = totals[start - 2 * per_year : start].reshape(2, per_year)
        ratios = logged_ratios(totals[start:], np.resize(year_before, length - start))
        step = float(np.median(ratios))
        if abs(step) >= np.log(LEAST_STEP) and year_before.sum() >= LEAST_CASES:
            steps.append((np.abs([*(ratios - step), *logged_ratios(year_before, two_before)]).max(), start, step))
    if steps and min(steps)[0] <= np.log(STEADY):
        _, start, step = min(steps)
        period = panel.periods[start]
        message = (
            f"Since {period}, the counts have been about {np.exp(step):.2g} times those of the year before that, in "
            f'every season. If the case definition or the reporting changed then, set since = "{period}" under [risk].'
        )
        screening.doubt(Doubt(f"step {period[:4]}", message, kind="step"))
