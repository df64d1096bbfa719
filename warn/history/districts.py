"""The districts' history: each count's status, class and alert level."""

import math
from functools import cached_property

import numpy as np

from warn.base.arrays import Bools, Floats, Ints
from warn.core.boundary_changes.succession import estimated
from warn.core.late_reports import complete
from warn.core.late_reports.delays import SO_FAR_BELOW
from warn.core.panel import Panel, last_reported
from warn.core.risk.scale import NO_CLASS, Scale, build_scale, fit_to_show
from warn.core.risk.settings import Risk
from warn.core.risk.usual import Usual, learn_usual
from warn.core.risk.years import Years
from warn.history import History, Status


class DistrictHistory(History):
    def __init__(self, panel: Panel, risk: Risk, ahead: int = 0, origin: str | None = None) -> None:
        """Usual and the thresholds run on for `ahead` periods. By default the origin is the panel's own."""
        ahead = max(ahead, panel.periods_begun)
        self.panel, self.risk, self.places = panel, risk, panel.districts
        self.members = list(np.arange(len(panel.districts))[:, None])
        self.periods, self.origin = panel.timeline(ahead), panel.periods.index(origin or panel.origin())
        self.calm = risk.calm_for(panel.calendar.frequency)
        self._as_given = panel.as_given and DistrictHistory(panel.as_given, risk, ahead, self.periods[self.origin])
        # A check must not move a threshold, so both readings have those of the data as given.
        self.scale: Scale = self._as_given.scale if self._as_given else build_scale(panel, risk, ahead)
        self.classes, self.cuts, self.borrowed = self.scale.classes, self.scale.cuts, self.scale.borrowed
        self.completed = complete(panel)
        self._read_cells(ahead)
        ranks = self.scale.classify_for_alerts(self.reported)
        self.ranks = fit_to_show(ranks, self.borrowed | (self.status == Status.SO_FAR))

    def _read_cells(self, ahead: int) -> None:
        panel = self.panel
        self.values = np.pad(panel.values, ((0, 0), (0, ahead)), constant_values=np.nan)
        self.status = (~np.isnan(self.values)).astype(np.int8) * Status.FINAL
        if panel.successions:
            is_share = estimated(panel.locations, self.periods, panel.successions)
            self.status[is_share & (self.status == Status.FINAL)] = Status.SHARED_OUT
        for column, remainder in self.completed.remainders.items():
            self.status[remainder.shares < SO_FAR_BELOW, column] = Status.SO_FAR
        self._add(self.values, panel.so_far, Status.SO_FAR)
        self.reported = self.values.copy() if panel.impossible else self.values
        self._add(self.reported, panel.impossible, Status.IMPOSSIBLE)

    def _add(self, grid: Floats, by_period: dict[str, Floats], status: Status) -> None:
        for period, counts in by_period.items():
            column = self.columns[period]
            rows = np.isnan(grid[:, column]) & ~np.isnan(counts)
            grid[rows, column], self.status[rows, column] = counts[rows], status

    @property
    def as_given(self) -> "DistrictHistory":
        return self._as_given or self

    @cached_property
    def is_held(self) -> Bools:
        held = np.isnan(self.panel.values) & ~np.isnan(self.as_given.panel.values)
        return np.pad(held, ((0, 0), (0, len(self.periods) - held.shape[1])))

    @cached_property
    def usual(self) -> Usual:
        if self._as_given:
            return self._as_given.usual
        years = Years(self.panel, len(self.periods) - len(self.panel.periods), self.risk.left_out)
        return learn_usual(self.panel.baseline.values, years, counts=self.panel.is_count)

    @cached_property
    def latest_columns(self) -> Ints:
        last = last_reported(self.panel.values)[:, -1]
        rows, columns = np.nonzero(self.status == Status.IMPOSSIBLE)
        np.maximum.at(last, rows, columns)
        return last

    def regraded(self, risk: Risk) -> "DistrictHistory":
        """The same data in the classes of other settings."""
        return DistrictHistory(self.panel, risk, len(self.periods) - len(self.panel.periods), self.periods[self.origin])

    def with_known(self, forecasts: Floats, column: int) -> Floats:
        """Districts × any number of forecasts for one period. A count replaces them, or raises them if it is so far."""
        known, is_so_far = self.values[:, [column]], self.status[:, [column]] == Status.SO_FAR
        return np.where(is_so_far | np.isnan(known), np.fmax(forecasts, known), known)

    def rank_of(self, row: int, period: str, value: float) -> int:
        """The class that a final count would have in a district and period."""
        column = self.columns.get(period)
        cuts = [math.nan] if column is None else self.cuts[row, column].tolist()
        return NO_CLASS if math.isnan(value + cuts[0]) else sum(1 for cut in cuts if value >= cut)

    def likely_rank(self, row: int, period: str) -> int:
        """The highest class that late reports are expected to give, in this period or a later one."""
        columns = (column for column in self.completed.remainders if self.periods[column] >= period)
        return max((self.rank_of(row, self.periods[at], self.likely[row, at]) for at in columns), default=NO_CLASS)

    def class_name(self, row: int, period: str, rank: int) -> str | None:
        """None where there is no class to show: borrowed thresholds never show a district in the lowest class."""
        borrowed = self.borrowed[row, self.columns.get(period, self.end - 1)]
        return None if rank == NO_CLASS or (borrowed and rank == 0) else self.classes[rank]
