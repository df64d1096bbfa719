"""Class thresholds for every district and period."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from warn.base.arrays import Bools, Floats, Ints, nan_percentile, running_sum, zero_if_missing
from warn.base.text import some
from warn.core.panel import Panel
from warn.core.risk.methods import Scheme, ThresholdMethod
from warn.core.risk.settings import CASES, Risk
from warn.errors import InputError

NO_CLASS = -1
NAMES_SHOWN = 10
_IF_SET = {"since", "window"}
"""A grading has these only if they are set, so that one that was stored without them is still the same."""


@dataclass(frozen=True)
class Scale:
    method: ThresholdMethod
    classes: tuple[str, ...]
    cuts: Floats
    """Districts × timeline × (classes - 1): the least target value in each higher class. NaN where unknown."""
    borrowed: Bools
    """Districts × timeline: where a district has no thresholds of its own, so that `cuts` has the median district's."""
    floor: float = 0
    notes: tuple[str, ...] = ()
    """What the operator should know: which reporting districts have no thresholds of their own, and why."""

    @property
    def scheme(self) -> Scheme:
        return self.method.scheme

    def classify(self, values: Floats) -> Ints:
        """The rank of each cell by the district's own thresholds. Models learn from these, and are scored on them."""
        return np.where(self.borrowed[:, : values.shape[1]], NO_CLASS, self.classify_for_alerts(values))

    def classify_for_alerts(self, values: Floats) -> Ints:
        """The rank of each cell, with borrowed thresholds too. `values` starts at the panel's first period."""
        cuts = self.cuts[:, : values.shape[1]]
        ranks = np.zeros(values.shape, dtype=np.int64)
        for cut in np.moveaxis(cuts, -1, 0):
            ranks += values >= cut
        return np.where(np.isnan(values) | np.isnan(cuts[..., 0]), NO_CLASS, ranks)


def fit_to_show(ranks: Ints, is_unsure: Bools) -> Ints:
    """A count so far, or one with borrowed thresholds, can raise an alert but never shows the lowest class."""
    return np.where(is_unsure & (ranks == 0), NO_CLASS, ranks)


def grading_of(risk: Risk, scale: Scale) -> dict[str, Any]:
    """The settings that define the classes. They are stored with each forecast."""
    grading = risk.model_dump(mode="json", exclude={"probability", "calm", "epidemic", "every_case", *_IF_SET})
    grading |= risk.model_dump(mode="json", include=_IF_SET, exclude_defaults=True)
    grading |= {"version": scale.method.version} if scale.method.version else {}
    return grading | {"scheme": scale.scheme, "thresholds": list(scale.method.thresholds), "floor": scale.floor}


def with_grading(risk: Risk, grading: dict[str, Any]) -> Risk:
    settings = {name: value for name, value in grading.items() if name != "version"}
    return Risk.model_validate({**risk.model_dump(exclude=_IF_SET), **settings})


def choose_scheme(panel: Panel, risk: Risk) -> Scheme:
    """The default rates are meant for the default target, so another target gets them only if the job asks."""
    if risk.scheme:
        return risk.scheme
    if risk.thresholds:
        return "incidence" if panel.target == CASES else "value"
    if panel.target != CASES or panel.population is None:
        return "endemic"
    reporting = ~np.isnan(panel.values).all(axis=1)
    populated = (panel.population[reporting] > 0).any(axis=1)
    return "incidence" if 2 * populated.sum() >= reporting.sum() else "endemic"


def choose_floor(panel: Panel, risk: Risk, method: ThresholdMethod) -> float:
    """Rates or values that the user set get no floor unless it is asked for: one case of cholera matters."""
    if risk.floor is not None:
        return risk.floor
    is_set_by_user = risk.thresholds and method.scheme != "endemic"
    return method.default_floor if panel.is_count and not is_set_by_user else 0


def build_scale(panel: Panel, risk: Risk, ahead: int = 0) -> Scale:
    """Thresholds for the panel's periods and `ahead` more."""
    if risk.epidemic.rate and panel.population is None:
        raise InputError("risk.epidemic.rate needs a population. Add a population column, or set cases or multiple")
    if (risk.window > 1 or risk.every_case) and not panel.is_count:
        raise InputError(
            f"risk.window and risk.every_case need counts. If {panel.target} is one, set risk.count = true"
        )
    method = risk.method_for(choose_scheme(panel, risk))
    cuts, floor = method.cuts(panel, ahead), choose_floor(panel, risk, method)
    if panel.dismissed and method.scheme == "endemic":
        # A mark can only lower its own district's thresholds, so it never stops an escalation.
        rows = np.isin(panel.locations, [location for location, _, _ in panel.dismissed])
        cuts[rows] = np.fmin(cuts, method.cuts(panel.baseline, ahead))[rows]
    if floor:
        np.maximum(cuts, floor * np.arange(1, len(risk.classes)), out=cuts)
    unknown = np.isnan(cuts[..., 0])
    borrowed = unknown & ~unknown.all(axis=0)
    if (columns := np.flatnonzero(borrowed.any(axis=0))).size:
        cuts[:, columns] = np.where(borrowed[:, columns, None], nan_percentile(cuts[:, columns], 50), cuts[:, columns])
    if risk.window > 1:
        cuts = (cuts - _cases_before(panel, risk.window, ahead)[..., None]).clip(0)

    last, notes = len(panel.periods) - 1, []
    if unknown[:, last].all():
        notes.append(_no_earlier_year(panel))
    if (borrowers := np.flatnonzero(borrowed[:, last] & ~np.isnan(panel.values[:, last]))).size:
        names = some((panel.districts[row].name for row in borrowers), NAMES_SHOWN)
        notes.append(f"The median district's thresholds are used for {names}: {method.lacking}.")
    return Scale(method, risk.classes, cuts, borrowed, floor, tuple(notes))


def _cases_before(panel: Panel, window: int, ahead: int) -> Floats:
    """The cases known in the other periods of each period's window. A period needs only the rest of a threshold."""
    length = len(panel.periods)
    counts = panel.laid_out(panel.so_far, max(ahead, panel.periods_begun))[:, : length + ahead]
    counts[:, :length] = np.fmax(counts[:, :length], panel.values)
    counts = zero_if_missing(counts)
    return np.asarray(running_sum(counts, window) - counts)


def _no_earlier_year(panel: Panel) -> str:
    return (
        f"the endemic scheme compares {panel.periods[-1]} with the same time in earlier years, and there is no "
        f"value to compare with (the data starts in {panel.periods[0]}). Give more than a year of data, or a "
        'population column, or set risk.scheme = "value" with thresholds of your own'
    )
