"""One model's run over the origins."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from warn.errors import TooLittleDataError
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
    """The origins with too little data before them, and the model's reason."""
    features: Counter[str]
    """At how many origins each feature was selected."""


def run_trial(
    truth: Truth,
    origins: Sequence[str],
    plan: Plan,
    workers: Workers | None = None,
    watch: Callable[[Forecast], None] | None = None,
) -> Trial:
    """`watch` sees each forecast in turn; only its scores are kept: a nation's quantiles would fill the memory."""
    cells, skipped, features = [], {}, Counter[str]()
    for origin, result in roll(truth.panel, origins, plan, workers or Workers()):
        if isinstance(result, TooLittleDataError):
            skipped[origin] = str(result)
            cells.append(truth.unanswered(origin, plan.horizons))
            continue
        cells.append(truth.judge(result))
        features.update(dict.fromkeys(result.prediction.features, 1))
        if watch:
            watch(result)
    return Trial(Cells.stack(cells), skipped, features)
