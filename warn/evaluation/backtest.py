"""A backtest: one model refitted at each past origin, scored beside the baselines."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from warn.base.arrays import Ints
from warn.base.text import plain
from warn.core.panel import Panel
from warn.errors import InputError, TooLittleDataError
from warn.evaluation.alerts import COUNTED_KINDS, AlertRecord, AlertReplay
from warn.evaluation.cells import Truth, by_horizon, shared_rows
from warn.evaluation.rolling import run_model
from warn.evaluation.scores import Rises, Scores, count_rises, score, share
from warn.evaluation.text_tables import TextTable, figure, score_table
from warn.evaluation.workers import Workers
from warn.forecasting import Forecast
from warn.plan import Model, Plan
from warn.situations.priorities import PRIORITIES_SHOWN

PROBABILITIES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7)
"""The values of risk.probability that are tried beside the job's own."""

_SHOWN = ("rps", "accuracy", "macro_f1", "rise_recall", "rise_precision", "rise_f1", "crps", "coverage_80")


@dataclass(frozen=True)
class Backtest:
    plan: Plan
    origins: list[str]
    """Those that were forecast."""
    skipped: dict[str, str]
    scores: Scores
    horizons: dict[int, Scores]
    beside_baselines: dict[str, Scores]
    """The model and the baselines, on the cells that all of them forecast."""
    trade_off: dict[float, Rises]
    alerts: AlertRecord

    def as_json(self) -> dict[str, Any]:
        return {
            "model": self.plan.model.name,
            "origins": self.origins,
            "skipped": self.skipped,
            "scores": asdict(self.scores),
            "horizons": {horizon: asdict(scores) for horizon, scores in self.horizons.items()},
            "beside_baselines": {name: asdict(scores) for name, scores in self.beside_baselines.items()},
            "trade_off": [
                {"probability": probability, **asdict(rises)} for probability, rises in self.trade_off.items()
            ],
            "alerts": asdict(self.alerts),
        }

    def tables(self) -> list[TextTable]:
        name = self.plan.model.name
        compared = self.beside_baselines[name].cells
        origins = f"{len(self.origins)} origins, {self.origins[0]} to {self.origins[-1]}"
        by_horizon = {str(horizon): scores for horizon, scores in self.horizons.items()} | {"all": self.scores}
        return [
            score_table(
                f"Backtest of {name}: {origins}",
                "Model",
                self.beside_baselines,
                _SHOWN,
                f"Each on the same {compared:,} forecasts. Lower RPS and CRPS are better. "
                "A rise is a class above the one at the origin.",
            ),
            score_table(f"{name} by horizon", "Horizon", by_horizon, _SHOWN),
            self._trade_off_table(),
            self._alert_table(),
            self._escalation_table(),
            self._epidemic_table(),
        ]

    def _trade_off_table(self) -> TextTable:
        return TextTable(
            "Rises caught against false alarms",
            ["risk.probability", "Rises forecast", "False alarms", "Rise recall", "Rise precision", "Rise F1"],
            [
                [
                    f"{probability:g} (this job)" if probability == self.plan.risk.probability else f"{probability:g}",
                    f"{rises.warnings:,}",
                    f"{rises.false_alarms:,}",
                    figure(rises.recall, ".1%"),
                    figure(rises.precision, ".1%"),
                    figure(rises.f1, ".3f"),
                ]
                for probability, rises in self.trade_off.items()
            ],
            "Counted for every district, origin and horizon. The next table judges the warnings that are sent.",
        )

    def _alert_table(self) -> TextTable:
        alerts = self.alerts
        return TextTable(
            "The alert rule, replayed",
            ["Measure", "Value"],
            [
                ["Alerts per district-year", figure(alerts.alerts_per_district_year, ".2f")],
                ["  forecast", figure(share(alerts.forecast_alerts, alerts.district_years), ".2f")],
                ["  observed", figure(share(alerts.observed_alerts, alerts.district_years), ".2f")],
                ["  worsening", figure(share(alerts.worsening_alerts, alerts.district_years), ".2f")],
                ["Forecast alerts that came true", figure(alerts.came_true, ".1%")],
                [f"Rises announced beforehand, of {alerts.rises:,}", figure(alerts.announced, ".1%")],
                ["Mean lead time, in periods", figure(alerts.lead_time, ".1f")],
                [f"Excess cases held by the first {PRIORITIES_SHOWN} priorities", figure(alerts.excess_held, ".1%")],
            ],
            "As if the job had run at these origins only, with no delay in reporting. The priorities' excess is a "
            "share of that in the districts that hindsight would have chosen.",
        )

    def _escalation_table(self) -> TextTable:
        return TextTable(
            "Escalations by kind and year",
            ["Year", *(kind.capitalize() for kind in COUNTED_KINDS), "All"],
            [
                [str(year), *(f"{count:,}" for count in (*kinds.values(), sum(kinds.values())))]
                for year, kinds in self.alerts.escalations.items()
            ],
            "Each is counted in the year of the origin at which it would have been sent.",
        )

    def _epidemic_table(self) -> TextTable:
        epidemics = self.alerts.epidemics
        return TextTable(
            "Area epidemics",
            ["Area", "Called", "Peak", "Last period", "Cases", "Usual", "Year's cases when called"],
            [
                [plain(e.name), e.called, e.peak, e.last, f"{e.cases:,.0f}", f"{e.usual:,.0f}", f"{e.year_share:.0%}"]
                for e in epidemics
            ],
            "Cases are counted from the call on." if epidemics else "None was called between these origins.",
            text_columns=4,
        )


def run_backtest(
    panel: Panel,
    origins: Sequence[str],
    plan: Plan,
    baselines: Sequence[Model],
    workers: Workers,
    watch: Callable[[Forecast], None],
) -> Backtest:
    """`watch` sees each of the model's forecasts as it is made."""
    truth = Truth(panel, plan.risk)
    probabilities = sorted({*PROBABILITIES, plan.risk.probability})
    plans = {
        probability: replace(plan, risk=plan.risk.model_copy(update={"probability": probability}))
        for probability in probabilities
    }
    forecast_ranks: dict[float, list[Ints]] = {probability: [] for probability in probabilities}
    replay = AlertReplay(truth)

    def see(forecast: Forecast) -> None:
        watch(forecast)
        replay.see(forecast)
        for probability in probabilities:
            forecast_ranks[probability].append(replace(forecast, plan=plans[probability]).ranks)

    run = run_model(truth, origins, plan, workers, see)
    made = [origin for origin in origins if origin not in run.skipped]
    if not made:
        raise InputError(f"no origin could be forecast. At {origins[-1]}: {run.skipped[origins[-1]]}")
    cells = run.cells[np.isin(origins, made)]
    rows = cells.scorable
    if not rows.any():
        raise TooLittleDataError(f"no forecast from {made[0]} to {made[-1]} has an outcome yet; choose earlier origins")

    rivals = {plan.model.name: cells}
    for model in baselines:
        if model.name not in rivals:
            rival = run_model(truth, made, replace(plan, model=model)).cells
            if shared_rows([rival, *rivals.values()]).any():
                rivals[model.name] = rival
    shared = shared_rows(list(rivals.values()))
    return Backtest(
        plan,
        made,
        run.skipped,
        score(cells[rows]),
        {horizon: score(cells[some]) for horizon, some in by_horizon(rows, plan.horizons).items()},
        {name: score(rival[shared]) for name, rival in rivals.items()},
        {
            probability: count_rises(cells[rows], np.stack(forecast_ranks[probability])[rows])
            for probability in probabilities
        },
        replay.record(),
    )
