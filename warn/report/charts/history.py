"""A place's history and forecast, as a figure that an analyst can change and save."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator
from numpy.typing import NDArray

from warn.maps.fonts import FAMILY, font_families
from warn.maps.palette import INK, class_colours
from warn.report.charts.chart import Chart
from warn.report.charts.drawing import FORECAST, USUAL
from warn.report.language import Words, capital, one_line
from warn.report.phrases import value_heading

SIZE = (9, 4.5)
"""In inches."""


def draw_history(chart: Chart, row: int, words: Words, years: int | None) -> Figure:
    """`years` limits how far back it goes. It does not use pyplot, so the host program's state stays as it is."""
    _, history, origin = words.gettext, chart.history, chart.history.origin
    panel, calendar, values, so_far = history.panel, history.panel.calendar, chart.values[row], chart.so_far[row]
    days = np.array([calendar.first_day(period) for period in chart.periods], dtype="datetime64[D]")
    first = max(int(np.isfinite(values).argmax()), origin - years * calendar.per_year if years else 0)
    shown = slice(first, None)

    figure = Figure(figsize=SIZE, layout="constrained", facecolor="white")
    axes = figure.add_subplot()
    heading = value_heading(words, panel)
    final = np.where(so_far, np.nan, values)
    axes.plot(days[shown], final[shown], color=INK, lw=1.3, marker="o", ms=2.2, label=heading, zorder=3)
    if so_far[shown].any():
        axes.plot(
            days[shown],
            np.where(so_far, values, np.nan)[shown],
            "^",
            mfc="white",
            mec=INK,
            label=capital(_("so far")),
            zorder=3,
        )
    usual = chart.usual[row]
    if np.isfinite(usual[shown]).any():
        axes.plot(days[shown], usual[shown], color=USUAL, lw=1.2, ls="--", label=_("Usual"))
    _draw_forecast(axes, chart, row, days, words)
    kind = capital(_("borrowed thresholds")) if history.borrowed[row, origin] else _("Threshold")
    colours = class_colours(len(history.classes))
    for name, colour, cuts in zip(history.classes[1:], colours[1:], chart.cuts[row, shown].T, strict=True):
        label = f"{kind}: {words.risk(name)}"
        axes.plot(days[shown], cuts, drawstyle="steps-mid", color=colour, lw=1.2, label=label, zorder=1)

    _draw_scales(axes, words, counts=panel.is_count)
    name = one_line(history.places[row].name)
    title = axes.set_title(name if font_families(name) else one_line(history.locations[row]), loc="left", weight="bold")
    legend = figure.legend(loc="outside lower center", ncols=4, frameon=False)
    for text in (title, axes.set_ylabel(heading), *legend.get_texts()):
        text.set(parse_math=False, family=font_families(text.get_text()) or FAMILY)
    return figure


def _draw_forecast(axes: Axes, chart: Chart, row: int, days: NDArray[np.datetime64], words: Words) -> None:
    """A model that gives no values gets a square in the colour of each class that it forecasts."""
    _, ranks, has_values = words.gettext, chart.forecast_ranks[row], ~np.isnan(chart.spreads[row, :, 1])
    if has_values.any():
        days, (lower, median, upper) = days[has_values], chart.spreads[row, has_values].T
        axes.plot(days, median, color=FORECAST, lw=1.3, marker="o", ms=3, label=_("Forecast"), zorder=3)
        axes.vlines(days, lower, upper, color=FORECAST, lw=3, alpha=0.3, label=_("Likely range (80%%)"))
        return
    classes, near_top = chart.history.classes, axes.get_xaxis_transform()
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
