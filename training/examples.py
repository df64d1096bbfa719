"""Training examples: the network's inputs at some origins of simulated panels, and what was reported next."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from training.chance import DISTRICTS, Chance
from training.epidemics import simulate_diseases
from training.reporting import simulate_reports
from warn.base.arrays import AnyFloats, Bools, Floats
from warn.models.network.inputs import LONGEST_LEAD_YEARS, make_inputs
from warn.models.transform import Transform

DISEASES = 100
"""The examples are made in lots, each from this many simulated diseases."""
PANELS_PER_DISEASE = 8
ORIGINS = 5
JUMP_RATIO, JUMP_CHANCE, MOST_JUMPS = 3, 0.15, 6
"""The first periods at over JUMP_RATIO times a district's two-year record are rare, and matter most. So each has this
chance to be an extra origin. That depends on the past alone, so it does not change what is likely to follow."""
DISTRICTS_KEPT = 8
"""The districts of one panel are much alike, so more of them would teach little."""
HORIZONS = 4
LONGEST_HORIZON = 52
FREQUENCIES = {12: 0.44, 52: 0.48, 1: 0.08}
"""The share of panels that are monthly, weekly and yearly, by the periods in a year."""


class Examples(NamedTuple):
    """In half precision, to save memory."""

    history: AnyFloats
    targets: AnyFloats
    outcomes: AnyFloats
    """Rows × horizons, less the anchor. NaN where nothing was reported."""


def make_lot(seed: int, lot: int) -> Examples:
    """The same seed and lot always give the same examples."""
    chance = Chance(seed, lot)
    diseases = simulate_diseases(chance, DISEASES)
    found = [each for disease in diseases for _ in range(PANELS_PER_DISEASE) if (each := _examples(chance, disease))]
    return Examples(*(np.concatenate(parts, dtype=np.float16) for parts in zip(*found, strict=True)))


def _examples(chance: Chance, disease: Floats) -> Examples | None:
    per_year = int(chance.choice(list(FREQUENCIES), p=list(FREQUENCIES.values())))
    districts = round(chance.log_uniform(6, DISTRICTS)) if chance.happens(0.8) else round(chance.log_uniform(0.7, 6))
    years = chance.uniform(4, 16) if chance.happens(0.7) else chance.uniform(1, 5) + 2 * (per_year == 1)
    weeks = int((years + 2) * 52)
    # The first two years of a simulation are skipped, because they still depend on how it was started.
    start = chance.integers(104, disease.shape[1] - weeks)
    values = simulate_reports(
        chance, disease[chance.permutation(DISTRICTS)[:districts], start : start + weeks], per_year
    )
    counts = not (values > np.floor(values)).any()
    if np.isnan(values).all() or (transform := Transform.suiting(values, power=0, counts=counts)).power:
        return None

    # Near horizons matter most, so they are drawn most often.
    horizons = np.arange(1, min(LONGEST_HORIZON, LONGEST_LEAD_YEARS * per_year) + 1)
    weights = (horizons + {52: 3, 12: 2, 1: 0}[per_year]) ** -{52: 1.3, 12: 2.0, 1: 2.0}[per_year]
    horizons = chance.choice(horizons, HORIZONS, replace=False, p=weights / weights.sum())
    origins = (chance.random(ORIGINS) ** 0.7 * (values.shape[1] - 1)).astype(int)
    jumps = _jumps(values, per_year)
    extra = np.flatnonzero(jumps.any(axis=0) & (chance.random(values.shape[1]) < JUMP_CHANCE))
    origins = np.append(origins, extra[:MOST_JUMPS])
    inputs = make_inputs(transform.forward(values), origins, horizons.tolist(), per_year, transform.counts)

    padded = np.pad(values, ((0, 0), (0, LONGEST_HORIZON)), constant_values=np.nan)
    reported = padded[:, origins[:, None] + horizons].transpose(1, 0, 2)
    # A count stands for every value that rounds to it. That gives smooth quantiles, even when most counts are zero.
    if transform.counts:
        scaled = np.log1p(reported + chance.uniform(-0.5, 0.5, reported.shape))
    else:
        scaled = transform.forward(reported)
    outcomes = scaled - inputs.anchor[..., None]
    has_past = (~np.isnan(values)).cumsum(axis=1)[:, origins].T > 0
    usable = has_past & ~np.isnan(outcomes).all(axis=-1)
    places = (chance.random(usable.shape) - jumps[:, origins].T).argsort(axis=1).argsort(axis=1)
    kept = usable & (places < np.where(np.arange(len(origins)) < ORIGINS, DISTRICTS_KEPT, DISTRICTS_KEPT / 2)[:, None])
    return Examples(inputs.history[kept], inputs.targets[kept], outcomes[kept])


def _jumps(values: Floats, per_year: int) -> Bools:
    before = pd.DataFrame(values.T).rolling(2 * per_year, min_periods=per_year).max().shift(3).to_numpy().T
    return np.asarray(values > JUMP_RATIO * before + 3)
