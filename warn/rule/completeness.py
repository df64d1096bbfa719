"""How complete the newest periods' totals are, judging by how earlier totals grew after they were first stored."""

import numpy as np

from warn.base.arrays import Floats, nan_percentile
from warn.core.panel import VINTAGE_DEPTH, Panel

SETTLED_AFTER = 2
"""A total shows how much was missing once it is this many periods older."""
LEAST_PERIODS = 3
NEARLY_COMPLETE = 0.85


def completeness(panel: Panel) -> Floats:
    """For each period, the share of its final total that is usually known at its age. It is 1 when nearly all is."""
    shares, last = np.ones(len(panel.periods)), len(panel.periods) - 1
    if not panel.vintages:
        return shares
    # A bulletin goes out when an origin first appears, so the first pull of each origin is the one to learn from.
    firsts = {vintage.newest: vintage for vintage in reversed(panel.vintages)}
    for age in range(min(VINTAGE_DEPTH, panel.vintages[-1].newest + 1)):
        known = []
        for newest, vintage in firsts.items():
            if age <= newest <= last - SETTLED_AFTER:
                then, now = vintage.values[:, age], panel.values[:, newest - age]
                both = ~np.isnan(then + now)
                known += [then[both].sum() / now[both].sum()] if now[both].sum() > 0 else []
        if len(known) >= LEAST_PERIODS and (share := nan_percentile(np.array(known), 50)) < NEARLY_COMPLETE:
            shares[panel.vintages[-1].newest - age] = share
    return shares
