"""One model's run over the origins."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from warn.core.risk.scale import NO_CLASS
from warn.errors import InputError
from warn.evaluation.cells import Cells, Truth
from warn.evaluation.rolling import roll
from warn.evaluation.workers import Workers
from warn.forecasting import Forecast
from warn.plan import Plan


@dataclass(frozen=True)
class Trial:
    cells: Cells
    """Origins × districts × horizons."""
    skipped: dict[str, str]
    """The origins that could not be forecast, and why: mostly too little data before them."""
    features: Counter[str]
    """At how many origins each feature was selected."""
    shortfall: str | None
    """What the model said at the last origin where it forecast nothing for some horizon."""


def run_trial(
    truth: Truth,
    origins: Sequence[str],
    plan: Plan,
    workers: Workers | None = None,
    watch: Callable[[Forecast], None] | None = None,
) -> Trial:
    """`watch` sees each forecast in turn; only its scores are kept: a nation's quantiles would fill the memory."""
    cells, skipped, features = [], {}, Counter[str]()
    shortfall = None
    for origin, result in roll(truth.panel, origins, replace(plan, risk=truth.risk), workers or Workers()):
        if isinstance(result, InputError):
            skipped[origin], shortfall = str(result), f"from {origin}: {result}"
            cells.append(truth.unanswered(origin, plan.horizons))
            continue
        cells.append(truth.judge(result))
        features.update(dict.fromkeys(result.prediction.features, 1))
        if (result.classes == NO_CLASS).all(axis=0).any() and result.prediction.notes:
            shortfall = f"from {origin}: {'; '.join(result.prediction.notes)}"
        if watch:
            watch(result)
    return Trial(Cells.stack(cells), skipped, features, shortfall)
