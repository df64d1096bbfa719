"""A district's history and forecast, as a figure that an analyst can change and save."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator
from numpy.typing import NDArray

from warn.core.risk.scale import are_counts, build_scale
from warn.forecasting import Forecast
from warn.maps.fonts import FAMILY, font_families
from warn.maps.palette import INK, class_colours
from warn.report.charts.drawing import FORECAST, USUAL
from warn.report.language import Words, capital, one_line
from warn.rule.priorities import usual_around
from warn.rule.reports import Reports

SIZE = (9, 4.5)
"""In inches."""


def draw_history(forecast: Forecast, row: int, reports: Reports, words: Words, years: int | None) -> Figure:
    """`years` limits how far back it goes. It does not use pyplot, so the host program's state stays as it is."""
    _, panel, calendar = words.gettext, reports.panel, reports.panel.calendar
    origin = forecast.origin_column
    periods = calendar.span(panel.periods[0], max(reports.periods[-1], forecast.periods[-1]))
    ahead = len(periods) - len(panel.periods)
    days = np.array([calendar.first_day(period) for period in periods], dtype="datetime64[D]")
    values = np.pad(reports.values[row], (0, len(periods) - len(reports.periods)), constant_values=np.nan)
    is_lower_bound = np.pad(reports.lower_bounds[row], (0, len(periods) - len(reports.periods)))
    first = max(int(np.isfinite(values).argmax()), origin - years * calendar.per_year if years else 0)
    shown = slice(first, None)

    figure = Figure(figsize=SIZE, layout="constrained", facecolor="white")
    axes = figure.add_subplot()
    heading = _("Cases") if panel.counts_cases else capital(one_line(panel.target.replace("_", " ")))
    final = np.where(is_lower_bound, np.nan, values)
    axes.plot(days[shown], final[shown], color=INK, lw=1.3, marker="o", ms=2.2, label=heading, zorder=3)
    if is_lower_bound[shown].any():
        so_far = np.where(is_lower_bound, values, np.nan)
        axes.plot(days[shown], so_far[shown], "^", mfc="white", mec=INK, label=capital(_("so far")), zorder=3)
    usual = usual_around(panel, forecast.plan.risk, first, ahead).values[row]
    if np.isfinite(usual[shown]).any():
        axes.plot(days[shown], usual[shown], color=USUAL, lw=1.2, ls="--", label=_("Usual"))
    _draw_forecast(axes, forecast, row, days[forecast.task.columns], words)
    scale = build_scale(panel.trusted(), forecast.plan.risk, ahead)
    kind = capital(_("borrowed thresholds")) if scale.borrowed[row, origin] else _("Threshold")
    colours = class_colours(len(scale.classes))
    for name, colour, cuts in zip(scale.classes[1:], colours[1:], scale.cuts[row, shown].T, strict=True):
        label = f"{kind}: {words.risk(name)}"
        axes.plot(days[shown], cuts, drawstyle="steps-mid", color=colour, lw=1.2, label=label, zorder=1)

    _draw_scales(axes, words, counts=are_counts(panel.values))
    name = one_line(panel.districts[row].name)
    title = axes.set_title(name if font_families(name) else one_line(panel.locations[row]), loc="left", weight="bold")
    legend = figure.legend(loc="outside lower center", ncols=4, frameon=False)
    for text in (title, axes.set_ylabel(heading), *legend.get_texts()):
        text.set(parse_math=False, family=font_families(text.get_text()) or FAMILY)
    return figure


def _draw_forecast(axes: Axes, forecast: Forecast, row: int, days: NDArray[np.datetime64], words: Words) -> None:
    """A model that gives no values gets a square in the colour of each class that it forecasts."""
    _, ranks = words.gettext, forecast.ranks[row]
    lower, median, upper = (forecast.quantile(level) for level in (0.1, 0.5, 0.9))
    if lower is not None and median is not None and upper is not None:
        if np.isfinite(median[row]).any():
            axes.plot(days, median[row], color=FORECAST, lw=1.3, marker="o", ms=3, label=_("Forecast"), zorder=3)
            axes.vlines(days, lower[row], upper[row], color=FORECAST, lw=3, alpha=0.3, label=_("Likely range (80%%)"))
        return
    classes, near_top = forecast.scale.classes, axes.get_xaxis_transform()
    for rank, (name, colour) in enumerate(zip(classes, class_colours(len(classes)), strict=True)):
        if len(when := days[ranks == rank]):
            label = _("Forecast") + ": " + words.risk(name)
            axes.plot(when, np.full(len(when), 0.96), "s", mfc=colour, mec=INK, transform=near_top, label=label)


def _draw_scales(axes: Axes, words: Words, *, counts: bool) -> None:
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=counts))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: words.compact(float(value))))
    if counts:
        axes.set_ylim(bottom=0)
    axes.margins(x=0.015)
    axes.grid(axis="y", color="#e4e7ea", lw=0.6)
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
