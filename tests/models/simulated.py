"""Simulated panels."""

import numpy as np

from warn.core.districts import District
from warn.core.panel import Panel
from warn.core.periods import Calendar


def panel_of(values, frequency="monthly", first_year=2000, target="disease_cases", **variables):
    values, calendar = np.array(values, dtype=float, ndmin=2), Calendar(frequency)
    periods = tuple(calendar.shift(calendar.label(first_year), step) for step in range(values.shape[1]))
    districts = tuple(District(f"d{row}", f"District {row}") for row in range(len(values)))
    grids = {name: np.broadcast_to(grid, values.shape).astype(float) for name, grid in variables.items()}
    return Panel(calendar, districts, periods, {target: values, **grids}, target)


def simulate(districts=20, periods=96, per_year=12, typical=20, seed=0):
    """Poisson counts around a season, a shared swing and each district's own."""
    random = np.random.default_rng(seed)
    swings = random.normal(0, 0.3, (districts + 1, periods))
    for period in range(1, periods):
        swings[:, period] += 0.8 * swings[:, period - 1]
    season = np.sin(2 * np.pi * np.arange(periods) / per_year)
    size = random.normal(np.log(typical), 0.5, (districts, 1))
    return random.poisson(np.exp(size + season + swings[1:] + swings[0] / 2)).astype(float)
