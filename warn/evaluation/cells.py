"""Forecasts, together with what then happened. A cell is one district at one origin and horizon."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from warn.base.arrays import Bools, Floats, Ints
from warn.core.panel import Panel
from warn.core.risk.scale import NO_CLASS
from warn.core.risk.settings import Risk
from warn.forecasting import Forecast
from warn.history import Status
from warn.history.districts import DistrictHistory


@dataclass(frozen=True)
class Cells:
    """Arrays of one shape, which is origins × districts × horizons until some cells are picked out.

    `probabilities` has one more axis, for the classes.
    """

    origin_ranks: Ints
    """The rank of the class that was observed at the origin."""
    observed_ranks: Ints
    value: Floats
    """The observed value."""
    forecast_ranks: Ints
    probabilities: Floats
    median: Floats
    """This and the next two are NaN for a model that gives only classes."""
    crps: Floats
    covered: Floats
    """How much of the outcome lies in the central 80% range."""

    def __getitem__(self, index: Any) -> "Cells":
        return Cells(*(column[index] for column in vars(self).values()))

    @classmethod
    def stack(cls, origins: Sequence["Cells"]) -> "Cells":
        return cls(*(np.stack(columns) for columns in zip(*(vars(cells).values() for cells in origins), strict=True)))

    @property
    def scorable(self) -> Bools:
        """Whether there is both a forecast and an outcome."""
        return np.asarray((self.forecast_ranks != NO_CLASS) & (self.observed_ranks != NO_CLASS))


def shared_rows(models: Sequence[Cells]) -> Bools:
    """Give the cells on which every model can be scored. Scores from different cells cannot be compared."""
    return np.asarray(np.logical_and.reduce([cells.scorable for cells in models]))


def by_horizon(rows: Bools, horizons: Sequence[int]) -> dict[int, Bools]:
    """Split a mask of cells by horizon. A horizon with no cell is left out."""
    return {horizon: some for horizon in horizons if (some := rows & np.equal(horizons, horizon)).any()}


class Truth:
    """The observed values and classes of a panel. Forecasts from any of its origins are judged against them."""

    def __init__(self, panel: Panel, risk: Risk) -> None:
        self.panel, self.history = panel, DistrictHistory(panel, risk)
        self.scale = self.history.scale
        self.risk = risk.model_copy(update={"scheme": self.scale.scheme})
        """Its scheme is always set. Otherwise an early origin, which has less data, might choose another scheme."""
        self.values = np.where(self.history.status == Status.FINAL, self.history.values, np.nan)[
            :, : len(panel.periods)
        ]
        """A forecast is scored only on a count that was reported in full, and that can be true."""
        self.ranks = self.scale.classify(self.values)

    def judge(self, forecast: Forecast) -> Cells:
        prediction = forecast.prediction
        return self.cells(
            forecast.origin, forecast.task.horizons, forecast.ranks, prediction.probabilities, prediction.quantiles
        )

    def unanswered(self, origin: str, horizons: Sequence[int]) -> Cells:
        """Give the cells of an origin at which no forecast was made."""
        shape = (len(self.panel.districts), len(horizons))
        return self.cells(
            origin, horizons, np.full(shape, NO_CLASS), np.full((*shape, len(self.scale.classes)), np.nan)
        )

    def cells(
        self, origin: str, horizons: Sequence[int], ranks: Ints, probabilities: Floats, quantiles: Floats | None = None
    ) -> Cells:
        """Give one origin's cells, as districts × horizons."""
        start = self.panel.periods.index(origin)
        columns = start + np.array(horizons)
        ahead = columns >= len(self.panel.periods)
        columns[ahead] = start
        value = np.where(ahead, np.nan, self.values[:, columns])
        if quantiles is None:
            median = crps = covered = np.full(value.shape, np.nan)
        else:
            median = quantiles[..., quantiles.shape[-1] // 2].copy()
            crps, covered = crps_of(quantiles, value), _covered(quantiles, value)
        before = np.broadcast_to(self.ranks[:, [start]], value.shape)
        observed = np.where(ahead, NO_CLASS, self.ranks[:, columns])
        return Cells(before, observed, value, ranks, probabilities, median, crps, covered)


def crps_of(quantiles: Floats, value: Floats) -> Floats:
    """For evenly spaced quantiles, the CRPS is twice their mean pinball loss."""
    levels = (np.arange(quantiles.shape[-1]) + 0.5) / quantiles.shape[-1]
    error = np.sort(quantiles) - value[..., None]
    return np.asarray(2 * (error * ((error > 0) - levels)).mean(axis=-1))


def _covered(quantiles: Floats, value: Floats) -> Floats:
    """Give the share of each outcome that lies between the levels 10% and 90%. Honest forecasts average 0.8.

    A count often equals several quantiles, and then it covers a range of levels.
    """
    low, high = (quantiles < value[..., None]).mean(axis=-1), (quantiles <= value[..., None]).mean(axis=-1)
    overlap = high.clip(0.1, 0.9) - low.clip(0.1, 0.9)
    untied = ((low >= 0.1) & (low <= 0.9)).astype(float)
    return np.asarray(np.divide(overlap, high - low, out=untied, where=high > low))
