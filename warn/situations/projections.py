"""The forecast as readers get it: in whole numbers, and only for the periods that are still open."""

from dataclasses import dataclass

import numpy as np

from warn.base.arrays import Floats, Ints
from warn.core.risk.scale import NO_CLASS
from warn.forecasting import Forecast


@dataclass(frozen=True)
class Projection:
    """What is forecast for a district in one period."""

    period: str
    rank: int
    reached: tuple[float, ...]
    """The probability of each class or a higher one."""
    cuts: tuple[float, ...]
    spread: tuple[float, float, float] | None
    """The 10th percentile, the median and the 90th, from models that give values."""
    contributions: dict[str, float]


class Projections:
    """Every district's projections. Arrays are districts × horizons."""

    def __init__(self, forecast: Forecast) -> None:
        self.forecast, self._cuts = forecast, forecast.task.cuts
        self.spreads = _spreads(forecast)
        """Each has a last axis of three, as in `Projection.spread`. None if the model gives no values."""
        history, columns = forecast.history, forecast.task.columns
        rank_so_far = history.ranks[:, columns].clip(0)
        medians = np.nan if self.spreads is None else self.spreads[..., 1]
        # A count so far can still grow, so the forecast for its period is kept if that is the worse of the two.
        is_passed = (forecast.ranks == rank_so_far) & (medians <= history.values[:, columns])
        is_open = (columns > history.latest_columns[:, None]) & (forecast.ranks >= rank_so_far) & ~is_passed
        self.ranks: Ints = np.where(is_open, forecast.ranks, NO_CLASS)
        """NO_CLASS where no forecast is shown."""

    def of(self, row: int) -> list[Projection]:
        forecast, spreads = self.forecast, self.spreads
        return [
            Projection(
                period,
                rank,
                tuple(forecast.reached[row, step].tolist()),
                tuple(self._cuts[row, step].tolist()),
                None if spreads is None else tuple(spreads[row, step].tolist()),
                {name: float(values[row, step]) for name, values in forecast.prediction.contributions.items()},
            )
            for step, (period, rank) in enumerate(zip(forecast.periods, self.ranks[row].tolist(), strict=True))
            if rank != NO_CLASS
        ]


def _spreads(forecast: Forecast) -> Floats | None:
    """Counts are whole, and keep their class."""
    quantiles = [values for level in (0.1, 0.5, 0.9) if (values := forecast.quantile(level)) is not None]
    if not quantiles:
        return None
    exact = np.stack(quantiles, axis=-1)
    if not forecast.panel.is_count:
        return exact
    nearest, cuts = exact.round(), forecast.task.cuts[:, :, None]
    # If rounding carries a value across a threshold, it is rounded the other way. Adding zero turns -0.0 into 0.0.
    classes_gained = (nearest[..., None] >= cuts).sum(axis=-1) - (exact[..., None] >= cuts).sum(axis=-1)
    whole: Floats = nearest - np.sign(classes_gained) + 0.0
    return whole
