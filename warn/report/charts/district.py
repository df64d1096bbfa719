"""A small chart of one district: recent values, usual, last year, the forecast and the class lines."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from warn.base.arrays import Floats, Ints
from warn.base.text import clipped
from warn.core.periods import RECENT_SHOWN
from warn.core.risk.scale import NO_CLASS
from warn.maps.palette import INK
from warn.report.charts.drawing import (
    DOTS_PER_INCH,
    FORECAST,
    GREY,
    LAST_YEAR,
    USUAL,
    Counts,
    draw_key,
    draw_scales,
    label,
    mark,
    png,
)
from warn.report.phrases import Phrases
from warn.rule.changes import Change
from warn.situations.places import PlaceNow

WIDTH, HEIGHT = 640, 380
"""Twice the size that it is shown at."""
LONGEST_CLASS_NAME = 12
LETTER = 0.022
"""The room for one letter, as a share of the chart's width."""


def draw_chart(phrases: Phrases, district: PlaceNow, change: Change | None) -> bytes:
    """The escalation's value, or else the latest report, is marked with the figure that the text gives."""
    _, chart, row, latest = phrases.words.gettext, phrases.briefing.district_chart, district.row, district.latest
    assert latest, "only a district with a report has a card"
    period, rank = (change.period, phrases.rank_of(change.after)) if change else (latest.period, district.rank)
    is_warning, column = change is not None and change.kind == "forecast", chart.history.columns[period]
    last = latest.column if is_warning else max(latest.column, column)
    first = max(min(last + 1 - RECENT_SHOWN[chart.history.panel.calendar.frequency], column - 1), 0)
    ahead = last + np.flatnonzero(chart.forecast_ranks[row, last:] != NO_CLASS)
    columns = np.arange(first, ahead.max(initial=last) + 1)
    periods, now, marked = chart.periods[first : columns[-1] + 1], last - first, column - first

    counts = Counts(phrases, chart, row, slice(first, last + 1))
    values, usual, cuts = counts.likely, chart.usual[row, columns], chart.cuts[row, columns]
    last_year, forecast = chart.years_before(row, columns, 1), chart.spreads[row, ahead]
    spreads = np.vstack([[values[-1]] * 3, forecast[~np.isnan(forecast[:, 1])]])
    shown = np.concatenate([values, usual, spreads[:, 1], cuts[marked, : max(rank, 0)]])
    bottom = np.nanmin([*shown, *spreads.ravel(), 0])
    needed = np.nanmax(shown) - bottom or 1
    # A wide range or last year's epidemic may be cut off at the top. Otherwise all other lines would look flat.
    headroom = 1.18 if len(spreads) > 1 else 1.35  # This leaves room for the marked value and a classifier's squares.
    wanted = np.nanmax([*spreads.ravel(), *last_year, bottom]) - bottom
    top = bottom + np.clip(1.04 * wanted, headroom * needed, 1.8 * needed)

    figure = Figure(figsize=(WIDTH / DOTS_PER_INCH, HEIGHT / DOTS_PER_INCH), dpi=DOTS_PER_INCH, facecolor="white")
    letters = max(len(phrases.badges[each].name) for each in range(len(phrases.classes)))
    width = 0.82 - LETTER * min(letters, LONGEST_CLASS_NAME)
    axes = figure.add_axes((0.125, 0.115, width, 0.77), xlim=(-0.5, len(periods) - 0.5), ylim=(bottom, top))
    axes.set_axis_off()
    _draw_classes(axes, phrases, cuts)
    draw_scales(axes, phrases, periods, now)
    key = {}
    for name, line, colour, dashes in ((_("Usual"), usual, USUAL, "--"), (_("Last year"), last_year, LAST_YEAR, "-")):
        if not np.isnan(line).all():
            axes.plot(line, color=colour, lw=0.9, ls=dashes)
            key[name] = colour
    key = counts.draw(axes, width=1.3, dot=2.2) | key
    if ahead.size:
        key[_("Estimate") if phrases.briefing.is_elapsed(periods[-1]) else _("Forecast")] = FORECAST
        _draw_forecast(axes, phrases, chart.forecast_ranks[row, ahead], [now, *(ahead - first)], spreads)
    draw_key(axes, key)

    if is_warning:
        for projection in (each for each in district.projections if each.period == period):
            if projection.spread:
                mark(axes, marked, projection.spread[1], phrases.value(projection), FORECAST)
    elif observation := chart.history.observation(row, column):
        counts.mark(axes, marked, phrases.value(observation))
    return png(figure)


def _draw_forecast(axes: Axes, phrases: Phrases, ranks: Ints, steps: list[int], spreads: Floats) -> None:
    """`steps` and `spreads` start at the latest report. A model with no values gets its classes as squares."""
    axes.axvline(steps[0], color=GREY, lw=0.5, ls=":")
    if len(spreads) > 1:
        axes.fill_between(steps, spreads[:, 0], spreads[:, 2], color=FORECAST, alpha=0.25, lw=0)
        axes.plot(steps, spreads[:, 1], "o", color=FORECAST, lw=1.3, ls=(0, (2, 1)), ms=2.2, markevery=slice(1, None))
    else:
        colours, near_top = [phrases.badges[rank].colour for rank in ranks], [0.94] * len(ranks)
        axes.scatter(steps[1:], near_top, 34, colours, marker="s", ec=INK, lw=0.5, transform=axes.get_xaxis_transform())


def _draw_classes(axes: Axes, phrases: Phrases, cuts: Floats) -> None:
    """Colour a band for each class, and name it on the right. `cuts` is periods × thresholds."""
    bottom, top = axes.get_ylim()
    edges = np.arange(len(cuts) + 1) - 0.5
    lines = np.vstack([cuts, cuts[-1]])
    bands = np.pad(lines, ((0, 0), (1, 1)), constant_values=((0, 0), (bottom, top))).clip(bottom, top)
    line_height = (top - bottom) / max(11, cuts.shape[1] + 1)
    # Seasonal thresholds change in every period, so the class names are listed as a key, and not beside their bands.
    as_key = phrases.history.scale.scheme == "endemic"
    height = bottom - line_height / 2
    for rank in range(cuts.shape[1] + 1):
        badge, lower, upper = phrases.badges[rank], bands[:, rank], bands[:, rank + 1]
        axes.fill_between(edges, lower, upper, step="post", color=badge.colour, alpha=0.09 if rank else 0.3, lw=0)
        if rank:
            axes.step(edges, lines[:, rank - 1], where="post", color=badge.colour, lw=0.7 if as_key else 0.9)
        if as_key or lower[-1] < top:
            height = max(height + line_height, bottom if as_key else (lower[-1] + upper[-1]) / 2)
            axes.plot(1.025, height, "s", ms=4, color=badge.colour, clip_on=False, transform=axes.get_yaxis_transform())
            label(axes, edges[-1], height, clipped(badge.name, LONGEST_CLASS_NAME), nudge=(8.5, 0))
