"""Lag windows: a panel turned into the rows that a t−k model learns from and forecasts with."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from warn.base.arrays import Bools, Floats, Ints
from warn.core.panel import Panel, carry_forward, last_reported
from warn.errors import InputError
from warn.forecasting import SILENT_AFTER
from warn.methods.expansion import lagged
from warn.models.papers.horizons import too_little
from warn.models.papers.settings import SEASON, WindowModel

LEAST_ROWS = 10


def to_log(values: Floats) -> Floats:
    """log(1 + value), mirrored below zero for targets such as temperature."""
    logs: Floats = np.sign(values) * np.log1p(np.abs(values))
    return logs


def from_log(logs: Floats) -> Floats:
    values: Floats = np.sign(logs) * np.expm1(np.abs(logs))
    return values


def row_means(values: Floats) -> Floats:
    """Districts × 1. NaN, without a warning, for a district with no value."""
    counts = (~np.isnan(values)).sum(axis=1, keepdims=True)
    means: Floats = np.nansum(values, axis=1, keepdims=True) / np.where(counts, counts, np.nan)
    return means


def bridge_gaps(values: Floats) -> Floats:
    """A late value is taken to be the last one reported, until the series counts as silent."""
    age = np.arange(values.shape[1]) - last_reported(values)
    return np.where(age < SILENT_AFTER, carry_forward(values), np.nan)


def current_variables(panel: Panel, names: tuple[str, ...] | None, notes: list[str]) -> dict[str, Floats]:
    """The named variables, or all, with short gaps bridged, less those that have stopped arriving."""
    variables = {}
    for name, values in panel.variables.items():
        if names is None or name in names:
            bridged = carry_forward(values) if name == "population" else bridge_gaps(values)
            if np.isnan(bridged[:, -1]).all():
                notes.append(f"{name} was left out of the model: it has no value in the last {SILENT_AFTER} periods")
            else:
                variables[name] = bridged
    return variables


def check_names(panel: Panel, **keys: tuple[str, ...] | None) -> None:
    for key, names in keys.items():
        if unknown := [name for name in names or () if name not in (*panel.variables, SEASON)]:
            raise InputError(f"model.{key}: the data has no {unknown[0]!r}; it has {', '.join(panel.variables)}")


@dataclass(frozen=True)
class Rows:
    """One horizon's training rows, oldest first, and every district's row at the origin. No value is missing."""

    X: Floats
    y: Floats
    districts: Ints
    periods: Ints
    """The panel column of each training row's outcome."""
    latest: Floats
    variables: tuple[str, ...]
    """The variable behind each column."""
    names: tuple[str, ...]
    """Such as "rainfall[t-2]", where t is the origin."""
    categorical: Bools

    @property
    def coded(self) -> list[int]:
        """The categorical columns."""
        return [int(column) for column in np.flatnonzero(self.categorical)]

    def columns(self, kept: Bools) -> "Rows":
        indices = np.flatnonzero(kept)
        return replace(
            self,
            X=self.X[:, kept],
            latest=self.latest[:, kept],
            variables=tuple(self.variables[index] for index in indices),
            names=tuple(self.names[index] for index in indices),
            categorical=self.categorical[kept],
        )


class Windows:
    """Makes each horizon's rows. `own` stands in for the target as a feature, and `outcome` is what is learnt."""

    def __init__(self, model: WindowModel, panel: Panel, own: Floats, outcome: Floats) -> None:
        check_names(panel, features=model.features, categorical=model.categorical)
        self.model, self.panel, self.outcome = model, panel, outcome
        self.notes: list[str] = []
        self.known = ~np.isnan(bridge_gaps(own))
        prepared = replace(panel, variables=panel.variables | {panel.target: own})
        self.variables = current_variables(prepared, model.features, self.notes)

    def rows(self, horizon: int, *, spare: int = 0, back: int | None = None) -> Rows:
        """Rows for every target period, or only for the one that lies `back` periods before the origin.

        The history must have `spare` periods more than the least that can be learnt from.
        """
        window = self._window(horizon, spare + (back or 0), single=back is not None)
        first = int(self.known.any(axis=0).argmax()) + window - 1
        usable = self.known[:, :-horizon] & ~np.isnan(self.outcome[:, horizon:])
        usable[:, :first] = False
        if back is not None:
            usable[:, np.arange(usable.shape[1]) != usable.shape[1] - 1 - back] = False
        origins, districts = np.nonzero(usable.T)
        if len(origins) < LEAST_ROWS:
            raise too_little(
                self.model.name, horizon, f"{LEAST_ROWS} reports that each follow an earlier one", len(origins)
            )
        if len(origins) > self.model.max_rows:
            kept = np.sort(np.random.default_rng(0).choice(len(origins), self.model.max_rows, replace=False))
            origins, districts = origins[kept], districts[kept]

        # The rows at the origin ride along after the training rows.
        everyone = np.arange(len(self.outcome))
        cells = np.append(districts, everyone), np.append(origins, np.full(len(everyone), len(self.panel.periods) - 1))
        variables, names, columns = zip(*self._columns(window, horizon, *cells), strict=True)
        table = np.column_stack(columns)
        categorical = np.isin(variables, self.model.categorical)
        informative = _fill_gaps(table, len(origins), categorical)
        X, latest = np.split(table, [len(origins)])
        targets = origins + horizon
        rows = Rows(X, self.outcome[districts, targets], districts, targets, latest, variables, names, categorical)
        # With nothing that varies, the constant column lets a model learn the base rate.
        return rows.columns(informative if informative.any() else np.arange(len(names)) == len(names) - 1)

    def _window(self, horizon: int, spare: int, single: bool) -> int:
        history = len(self.panel.periods) - int(np.append(self.known.any(axis=0), True).argmax())
        districts = max(int(self.known.any(axis=1).sum()), 1)
        if single and districts < LEAST_ROWS:
            raise too_little(self.model.name, horizon, f'{LEAST_ROWS} districts, or else family = "all"', districts)
        besides_window = horizon + spare + math.ceil(LEAST_ROWS / districts) - 1
        wanted = horizon if self.model.window == "horizon" else self.model.window
        window = max(min(wanted, history - besides_window), 1) if self.model.window == "horizon" else wanted
        if history < window + besides_window:
            needed = f"{window + besides_window} periods of history for a window of {window}"
            raise too_little(self.model.name, horizon, needed, history)
        if window < wanted:
            self.notes.append(
                f"Horizon {horizon} uses a window of {window}: "
                f"one of {wanted} needs {wanted + besides_window} periods, and the data has {history}"
            )
        return window

    def _columns(self, window: int, horizon: int, districts: Ints, origins: Ints) -> Iterator[tuple[str, str, Floats]]:
        for variable, values in self.variables.items():
            lags = lagged(values.T, window)
            for lag in range(window):
                yield variable, f"{variable}[t-{lag}]" if lag else f"{variable}[t]", lags[origins, districts, lag]
        if self.panel.calendar.per_year > 1 and SEASON in (self.model.features or (SEASON,)):
            angle = 2 * np.pi * self.panel.seasons(horizon)[origins + horizon] / self.panel.calendar.per_year
            yield SEASON, f"{SEASON}[sin]", np.sin(angle)
            yield SEASON, f"{SEASON}[cos]", np.cos(angle)
        yield "constant", "constant", np.zeros(len(origins))


def _fill_gaps(table: Floats, training: int, categorical: Bools) -> Bools:
    """Fills each column's gaps with its usual training value, in place. Returns the columns that vary in training."""
    varies = []
    for column, has_codes in zip(table.T, categorical, strict=True):
        missing = np.isnan(column)
        seen = column[:training][~missing[:training]]
        varies.append(len(seen) > 0 and np.ptp(seen) > 1e-9 * np.abs(seen).max())
        if varies[-1] and missing.any():
            codes, counts = np.unique(seen, return_counts=True)
            column[missing] = codes[counts.argmax()] if has_codes else np.median(seen)
    return np.array(varies)
