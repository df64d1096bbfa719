"""A lasting step in the counts, as when a case definition changes."""

import numpy as np

from warn.base.arrays import Floats, running_sum, zero_if_missing
from warn.core.doubts import Doubt
from warn.core.risk.ordinary_year import COLLAPSE
from warn.intake.checks.screening import Screening

LEAST_STEP, LEAST_CASES = 1.5, 50
STEADY = 1.35
"""An epidemic rises and falls. After a step, nearly all quarters are within this ratio of one multiple."""
YEARS_SHOWN = 5
"""After this many years, usual has caught up by itself."""


def lasting_step(screening: Screening, since: str) -> None:
    panel = screening.given
    per_year, length = panel.calendar.per_year, len(panel.periods)
    first = max(length - YEARS_SHOWN * per_year, 2 * per_year)
    starts = [at for at in range(first, length - screening.year + 1) if panel.periods[at - per_year] >= since]
    if not starts:
        return
    # A district that joins or leaves is no step.
    values = screening.values[:, first - 2 * per_year :]
    totals = zero_if_missing(screening.values[np.isnan(values).mean(axis=1) < 0.05]).sum(axis=0)

    def strays(start: int, periods: int) -> tuple[float, Floats]:
        """The step at a column, and how far the totals of some periods stray from it. Both are logarithms."""
        two_before, year_before = totals[start - 2 * per_year : start].reshape(2, per_year)
        after = _logged_ratios(totals[start:], np.resize(year_before, length - start), periods)
        step = float(np.median(after))
        return step, np.abs([*(after - step), *_logged_ratios(year_before, two_before, periods)])

    def is_step(start: int) -> bool:
        step, gaps = strays(start, max(per_year // 4, 1))
        is_large = abs(step) >= np.log(LEAST_STEP) and totals[start - per_year : start].sum() >= LEAST_CASES
        # Usual follows a collapse by itself, and that is more often an elimination than a new way of counting.
        return bool(is_large and step > np.log(COLLAPSE) and np.percentile(gaps, 95) <= np.log(STEADY))

    if steps := list(filter(is_step, starts)):
        start = min(steps, key=lambda start: np.mean(strays(start, 1)[1] ** 2))
        step, _ = strays(start, 1)
        period = panel.periods[start]
        message = (
            f"Since {period}, the counts have been about {np.exp(step):.2g} times those of the year before that, in "
            f'every season. If the case definition or the reporting changed then, set since = "{period}" under [risk].'
        )
        screening.doubt(Doubt(f"step {period[:4]}", message, kind="step"))


def _logged_ratios(after: Floats, before: Floats, periods: int) -> Floats:
    later, earlier = running_sum(np.stack([after, before]), periods)[:, periods - 1 :] + 1
    return np.asarray(np.log(later / earlier))
