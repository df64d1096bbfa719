"""The inputs that come from all districts as one series.

Where cases are few, only this series shows the season and the growth: each district's own values are nearly all zero.
"""

import numpy as np

from warn.base.arrays import AnyFloats
from warn.models.network.grids import TINY, mean_over, product
from warn.models.network.past import OwnPast

MOST_DISTRICTS = 100
"""With more districts, the series is that of this many. The network has seen no larger totals of a rare disease."""


def area_past(past: OwnPast) -> OwnPast:
    """It is near the logarithm of the total. It is a mean of logarithms, so one mistyped count hardly moves it."""
    reporting, has_past = past.seen.sum(axis=1, keepdims=True), past.seen.any(axis=-1, keepdims=True)
    districts = has_past.sum(axis=1, keepdims=True, dtype=np.float32)
    # A district with no report counts as being as far from its level as the others are.
    departure = ((past.values - past.level) * past.seen).sum(axis=1, keepdims=True) / (reporting + TINY)
    mean = departure + past.level.sum(axis=1, keepdims=True) / (districts + TINY)
    total = np.log1p(np.expm1(mean.clip(0)) * districts.clip(max=MOST_DISTRICTS))
    return OwnPast(np.where(reporting > 0, total, np.nan), past.per_year)


def rates(past: OwnPast) -> AnyFloats:
    """The logarithms of a district's mean value, lately and always. They tell a rare disease from a very rare one."""
    spans = past.spans.lately
    return np.log(mean_over(past.values, past.seen, spans) + 0.2 / (product(past.seen, spans) + 1)) / 2 + 1
