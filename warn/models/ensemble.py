"""The default model: the pretrained network and `pooled`, as one distribution.

Their errors differ. The network knows how epidemics go, and `pooled` knows this job's districts and climate.
"""

from dataclasses import replace

import numpy as np

from warn.base.arrays import Floats, blocks
from warn.core.panel import carry_forward, last_reported
from warn.core.prediction import LEVELS, Prediction, Task, level_index
from warn.models.baselines import forecast_baseline
from warn.models.network.forecast import area_surprise, network_quantiles
from warn.models.pooled.forecast import forecast_pooled
from warn.models.transform import Transform

NETWORK_PARTS = 2
"""The network has this many times the weight of `pooled`. It did better on panels that `pooled` was not tuned on."""
PERIODS_WITH_CASES = 12
"""A district needs this many periods with cases before the network gets its full weight there."""
JUMP_RATIOS = (2, 6)
"""As a count goes from the first to the second of these multiples of its two-year record, `pooled` takes over."""
FEW_YEARS = 8
"""With fewer yearly values than this, both models lack data, so persistence gets half of the network's weight."""


def forecast_ensemble(task: Task) -> Prediction:
    panel, completed, per_year = task.panel, task.completed, task.panel.calendar.per_year
    pooled, transform = forecast_pooled(task), Transform.suiting(panel.values, power=0, counts=panel.is_count)
    assert pooled.quantiles is not None
    if transform.power:
        return pooled  # The network has never seen a measurement, such as temperature.
    network = network_quantiles(task, transform)
    # Where the network's training would mislead it, `pooled` takes its place.
    recent = carry_forward(transform.forward(completed.values[:, -2 * per_year - 2 :]))
    jumped, latest = _jumped(recent)[:, None, None], recent[:, -1:, None]
    trust = _evidence_for_network(completed.values, per_year)[:, None, None] * (1 - jumped)
    has_few_years = per_year == 1 and (~np.isnan(panel.values)).any(axis=0).sum() < FEW_YEARS
    persistence = forecast_baseline(task, follows_season=False).quantiles if has_few_years else None
    # An error that the whole area has been making is likely to go on, so it adds to each forecast's variance.
    widening = float(np.hypot(1, area_surprise(completed.values, per_year, transform)))
    ceiling = transform.ceiling(completed.values)

    quantiles = np.empty(network.shape)
    for rows in blocks(len(network), network[0].size):
        regression = transform.forward(pooled.quantiles[rows])
        regression += jumped[rows] * _room_to_grow(regression, latest[rows])
        members = [regression, *[regression + trust[rows] * (network[rows] - regression)] * NETWORK_PARTS]
        if persistence is not None:
            members[-1] = transform.forward(persistence[rows])
        quantiles[rows] = transform.outcomes(np.minimum(_widened(_mixture(members), widening), ceiling))

    prediction = Prediction.from_quantiles(quantiles, task)
    # Only `pooled` sees the climate, so that reason counts by its share.
    parts = pooled.contributions | {"climate": pooled.contributions["climate"] / (1 + NETWORK_PARTS)}
    contributions = _reasons(parts, np.log1p(quantiles[..., level_index(0.5)]))
    has_reported = last_reported(panel.values)[:, -1] >= 0
    return replace(prediction, contributions=contributions, notes=pooled.notes).only(has_reported)


def _evidence_for_network(values: Floats, per_year: int) -> Floats:
    """From 0 to 1 for each district: whether the network has enough data.

    With under a year of reports, it leans toward the size of a typical simulated district. With hardly any cases, it
    waits for an epidemic, because every simulated disease arrives in the end.
    """
    reports, with_cases = (~np.isnan(values)).sum(axis=1), (values > 0).sum(axis=1)
    shares: Floats = np.minimum(reports / per_year, with_cases / min(PERIODS_WITH_CASES, per_year)).clip(max=1) ** 2
    return shares


def _jumped(recent: Floats) -> Floats:
    """From 0 to 1 for each district: whether its latest count is far above those of the last two years.

    The network has learned that such a count is often a typo, but a missed outbreak is worse than a false one.
    """
    jump = np.nan_to_num(recent[:, -1] - np.fmax.reduce(recent[:, :-1], axis=1, initial=np.nan))
    return np.asarray(np.interp(jump, np.log(JUMP_RATIOS), (0, 1)))


def _room_to_grow(quantiles: Floats, latest: Floats) -> Floats:
    """What to add so that the 80% range reaches 1.5 times the latest count. Its upper half at most doubles in width.

    After a calm history, `pooled` is too sure that a first outbreak will fade.
    """
    median, upper = (quantiles[..., [level_index(level)]] for level in (0.5, 0.9))
    stretch = np.nan_to_num((latest + np.log(1.5) - upper) / np.maximum(upper - median, 0.01)).clip(0, 1)
    return np.asarray(stretch * (quantiles - median).clip(0))


def _mixture(members: list[Floats]) -> Floats:
    """The quantiles of all their samples together. Where the members disagree, the range covers them all."""
    samples = np.sort(np.concatenate(members, axis=-1, dtype=np.float32))  # Single precision sorts twice as fast.
    return np.asarray(samples.take((LEVELS * (samples.shape[-1] - 1)).round().astype(int), axis=-1), dtype=float)


def _widened(quantiles: Floats, factor: float) -> Floats:
    """The ends of the distribution stay, because a wider far tail would only inflate the mean."""
    median = quantiles[..., level_index(0.5), None]
    return (median + (quantiles - median) * factor).clip(quantiles[..., :1], quantiles[..., -1:])


def _reasons(parts: dict[str, Floats], centre: Floats) -> dict[str, Floats]:
    """Bring `pooled`'s reasons to the ensemble's centre. The gap is shared by their size, so no reason is made up."""
    sizes = {name: np.abs(parts[name]) for name in ("recent", "season", "nearby")}
    sizes["recent"] += 0.05  # Where no reason stands out, the network followed the district's own counts.
    share = (centre - sum(parts.values())) / sum(sizes.values())
    return parts | {name: parts[name] + share * size for name, size in sizes.items()}
