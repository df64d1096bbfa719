"""The HTML report of `warn select`, as one file. Its plots are SVG, so the browser draws their text in any script."""

import base64
import io
import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib import rc_context
from matplotlib.figure import Figure

from warn.base.arrays import Floats
from warn.core.panel import Panel
from warn.evaluation.comparison import Comparison

WIDTH = 9.5
CALIBRATION_BINS = 10
LEAST_IN_BIN = 10
MOST_PERIOD_LABELS = 6
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7")
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "warn",
    "text.parse_math": False,
    "font.sans-serif": ["DejaVu Sans", "Arial"],
    "font.size": 10,
    "axes.titlesize": 11,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


@dataclass(frozen=True)
class Plot:
    title: str
    note: str
    svg: bytes


def render_page(comparison: Comparison, title: str) -> str:
    environment = Environment(
        loader=PackageLoader("warn"), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    return environment.get_template("select.html").render(
        title=title, comparison=comparison, plots=draw_plots(comparison)
    )


def draw_plots(comparison: Comparison) -> list[Plot]:
    """Draw every plot for which there is data."""
    drawers: list[tuple[str, Callable[[Comparison, Figure], str | None]]] = [
        ("Skill by horizon", _skill),
        ("Observed against predicted", _observed_against_predicted),
        ("Calibration", _calibration),
        ("Cross-correlations", _cross_correlations),
    ]
    plots = []
    with rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        for title, draw in drawers:
            figure, svg = Figure((WIDTH, 3.8), layout="constrained"), io.BytesIO()
            if note := draw(comparison, figure):
                figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
                plots.append(Plot(title, note, svg.getvalue()))
    return plots


def _leaders(comparison: Comparison) -> list[str]:
    """Give the default model, then the other models that lead at the first horizon, each with its best settings."""
    best = {comparison.default_model: comparison.default_model}
    for name in next(iter(comparison.results.values())).ranking:
        if name not in comparison.baselines:
            best.setdefault(comparison.tournament.candidates[name].model.name, name)
    return list(best.values())[: len(_COLOURS)]


def _skill(comparison: Comparison, figure: Figure) -> str:
    horizons = list(comparison.results)
    looks = [(name, colour, "o-") for name, colour in zip(_leaders(comparison), _COLOURS, strict=False)]
    looks += [(name, "#666666", line) for name, line in zip(comparison.baselines, ("s--", "^:"), strict=False)]
    titles = {"rps": "RPS (lower is better)", "rise_f1": "Rise F1 (higher is better)"}
    for axes, (key, title) in zip(figure.subplots(1, 2), titles.items(), strict=True):
        for name, colour, line in looks:
            scores = [getattr(each.ranking.get(name), key, None) for each in comparison.results.values()]
            axes.plot(horizons, np.array(scores, dtype=float), line, color=colour, label=name, clip_on=False)
        axes.set(title=title, xlabel="Horizon", xticks=horizons)
        axes.set_ylim(bottom=0)
    figure.legend(handles=list(figure.axes[0].lines), loc="outside lower center", ncols=3)
    return "The leading models, and the baselines in grey."


def _observed_against_predicted(comparison: Comparison, figure: Figure) -> str | None:
    horizon, result = next(iter(comparison.results.items()))
    # The chosen model is drawn if it gives values, and otherwise the best one that does.
    names = (name for name in (result.choice(comparison.default_model), *result.ranking) if name in result.ranking)
    name = next((name for name in names if result.ranking[name].rmse is not None), None)
    if name is None:
        return None
    panel, cells = comparison.tournament.truth.panel, result.entrants[name]
    timeline, scatter = figure.subplots(1, 2, width_ratios=(3, 2))

    scored = np.flatnonzero(result.rows.any(axis=1)).tolist()
    periods = [panel.calendar.shift(comparison.tournament.origins[index], horizon) for index in scored]
    places = [panel.periods.index(period) for period in periods]
    combine, combined = (np.sum, "Total") if panel.is_count else (np.mean, "Mean")
    for label, values, colour in (("Observed", cells.value, "#1b232c"), ("Predicted", cells.median, _COLOURS[0])):
        heights = [combine(values[index, result.rows[index]]) for index in scored]
        timeline.plot(places, heights, "o:", color=colour, label=label, linewidth=1)
    step = math.ceil(len(periods) / MOST_PERIOD_LABELS)
    timeline.set_xticks(places[::step], periods[::step])
    timeline.set(title=f"{combined} over districts", ylabel=panel.target)
    timeline.legend()

    observed, predicted = cells.value[result.rows], cells.median[result.rows]
    # The points are drawn as a bitmap, because a nation's points would make an SVG file very large.
    scatter.plot(observed, predicted, ".", color=_COLOURS[0], alpha=0.35, markeredgewidth=0, rasterized=True)
    ends = [min(observed.min(), predicted.min()), max(observed.max(), predicted.max())]
    scatter.plot(ends, ends, color="#666666", linewidth=1)
    if panel.is_count:
        timeline.set_ylim(bottom=0)
        scatter.set(xscale="symlog", yscale="symlog")
        for axis in (scatter.xaxis, scatter.yaxis):
            axis.set_major_formatter("{x:,.0f}")
    scatter.set(title="Each district and period", xlabel="Observed", ylabel="Predicted")
    figure.set_dpi(150)
    return f"The median forecast of {name} at horizon {horizon}, in the periods that were forecast."


def _calibration(comparison: Comparison, figure: Figure) -> str:
    classes = comparison.tournament.truth.scale.classes
    for rank, axes in enumerate(figure.subplots(1, len(classes) - 1, squeeze=False, sharey=True)[0], 1):
        axes.plot([0, 1], [0, 1], color="#666666", linewidth=1)
        for name, colour in zip(_leaders(comparison), _COLOURS, strict=False):
            cells = [each.cells(name) for each in comparison.results.values() if name in each.entrants]
            forecast = np.concatenate([[], *(each.probabilities[:, rank:].sum(axis=1) for each in cells)])
            happened = np.concatenate([[], *(each.observed_ranks >= rank for each in cells)])
            axes.plot(*reliability(forecast, happened), "o-", color=colour, label=name, markersize=4)
        title = classes[rank] + (" or above" if rank < len(classes) - 1 else "")
        axes.set(title=title, xlabel="Forecast probability")
    figure.axes[0].set_ylabel("Share that happened")
    figure.legend(handles=list(figure.axes[0].lines)[1:], loc="outside lower center", ncols=3)
    return f"All horizons. Honest probabilities lie on the diagonal. A point needs {LEAST_IN_BIN} forecasts."


def reliability(forecast: Floats, happened: Floats) -> tuple[Floats, Floats]:
    """Give the mean probability and the share that happened, in each bin with enough forecasts."""
    bins = np.minimum(forecast * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
    counts = np.bincount(bins)
    full = counts >= LEAST_IN_BIN
    return np.bincount(bins, forecast)[full] / counts[full], np.bincount(bins, happened)[full] / counts[full]


def _cross_correlations(comparison: Comparison, figure: Figure) -> str:
    panel = comparison.tournament.truth.panel
    lags = range(min(max(panel.calendar.per_year // 2, 12), len(panel.periods) // 2) + 1)
    table = cross_correlations(panel, lags)
    figure.set_figheight(1.1 + 0.36 * len(table))
    axes = figure.subplots()
    axes.pcolormesh(np.array(list(table.values())), cmap="RdBu_r", vmin=-1, vmax=1, edgecolors="white")
    for row, correlations in enumerate(table.values()):
        for lag in np.flatnonzero(~np.isnan(correlations)):
            value = correlations[lag]
            colour = "white" if abs(value) > 0.6 else "black"
            text = f"{value:z.2f}".replace("0.", ".")
            axes.text(lag + 0.5, row + 0.5, text, ha="center", va="center", size=min(9, 170 / len(lags)), color=colour)
    axes.set_xticks(np.array(lags) + 0.5, list(map(str, lags)))
    axes.set_yticks(np.arange(len(table)) + 0.5, [name[:30] for name in table])
    axes.set_xlabel("Periods earlier")
    axes.invert_yaxis()
    axes.spines[:].set_visible(False)
    return (
        f"The correlation of {panel.target} with each variable some periods earlier, within districts, over all "
        "the data. Much of it comes from shared seasons, so it describes the data and is not forecast skill."
    )


def cross_correlations(panel: Panel, lags: Sequence[int]) -> dict[str, Floats]:
    """Correlate the target with each variable at each lag, after taking out each district's own mean."""

    def centred(values: Floats) -> pd.DataFrame:
        frame = pd.DataFrame(values.T)
        # Without this, the rounding errors of a constant would look like real changes.
        return (frame - frame.mean()).round(12)

    def correlation(now: pd.DataFrame, before: pd.DataFrame) -> float:
        pairs = pd.DataFrame({"now": now.to_numpy().ravel(), "before": before.to_numpy().ravel()})
        return float(pairs.corr().to_numpy()[0, 1])

    target = centred(np.log1p(panel.values) if panel.is_count else panel.values)
    variables = {panel.target: target} | {name: centred(values) for name, values in panel.covariates.items()}
    return {
        name: np.array([correlation(target, values.shift(lag)) for lag in lags]) for name, values in variables.items()
    }
