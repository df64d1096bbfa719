"""A small chart of one district: recent values, usual, last year, the forecast and the class lines."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from warn.base.arrays import Floats
from warn.base.text import clipped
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
from warn.report.figures import HISTORY, Projection
from warn.report.phrases import Phrases
from warn.rule.changes import Change

WIDTH, HEIGHT = 640, 380
"""Twice the size that it is shown at."""
LONGEST_CLASS_NAME = 12
LETTER = 0.022
"""The room for one letter, as a share of the chart's width."""


def draw_chart(phrases: Phrases, location: str, change: Change | None) -> bytes:
    """The escalation's value, or else the latest report, is marked with the figure that the text gives."""
    figures, _ = phrases.figures, phrases.words.gettext
    calendar, row, projections = figures.panel.calendar, figures.rows[location], figures.projections(location)
    latest, classed = figures.latest(location), figures.classed(location)
    assert latest and classed, "only a district with a report has a card"
    period, rank = (change.period, figures.rank_of(change.after)) if change else (latest.period, classed.rank)
    last = max(figures.columns[latest.period], figures.columns[period] if change and change.so_far else 0)
    first = max(min(last + 1 - HISTORY[calendar.frequency], figures.columns.get(period, last) - 1), 0)
    reported = figures.reports.periods[first : last + 1]
    projections = [projection for projection in projections if projection.period >= reported[-1]]
    periods = calendar.span(reported[0], max([reported[-1], *(projection.period for projection in projections)]))
    ahead = [periods.index(projection.period) for projection in projections]
    counts = Counts(phrases, figures.reports.values[row, first : last + 1], [row], first)
    values, now = counts.likely, len(reported) - 1
    usual, last_year = figures.usual[row, first : first + len(periods)], _last_year(phrases, row, first, len(periods))

    cuts = np.full((len(periods), len(figures.classes) - 1), np.nan)
    cuts[: now + 1] = figures.situation.scale.cuts[row, first : last + 1]
    for step, projection in zip(ahead[::-1], projections[::-1], strict=True):
        cuts[now + 1 : step + 1] = projection.cuts  # Periods between two horizons take the later one's thresholds.
    spreads = np.array([[values[-1]] * 3, *(projection.spread for projection in projections if projection.spread)])
    marked = periods.index(period)
    shown = np.concatenate([values, usual, spreads[:, 1], cuts[marked, : max(rank, 0)]])
    bottom = min(np.nanmin(shown), np.nanmin(spreads), 0)
    needed = np.nanmax(shown) - bottom or 1
    # A wide range or last year's epidemic may be cut off at the top. Otherwise all other lines would look flat.
    headroom = 1.18 if len(spreads) > 1 else 1.35  # This leaves room for the marked value and a classifier's squares.
    wanted = np.nanmax([spreads.max(), *last_year]) - bottom
    top = bottom + np.clip(1.04 * wanted, headroom * needed, 1.8 * needed)

    figure = Figure(figsize=(WIDTH / DOTS_PER_INCH, HEIGHT / DOTS_PER_INCH), dpi=DOTS_PER_INCH, facecolor="white")
    letters = max(len(phrases.badges[each].name) for each in range(len(figures.classes)))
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
    if projections:
        key[_("Estimate") if figures.is_elapsed(projections[-1].period) else _("Forecast")] = FORECAST
        _draw_forecast(axes, phrases, projections, [now, *ahead], spreads)
    draw_key(axes, key)
    if change and change.kind == "forecast":
        if marked in ahead and (spread := (projection := projections[ahead.index(marked)]).spread):
            mark(axes, marked, spread[1], phrases.value(projection), FORECAST)
    elif observation := figures.observation(location, period):
        counts.mark(axes, marked, "≥" * observation.so_far + phrases.value(observation))
    return png(figure)


def _last_year(phrases: Phrases, row: int, first: int, count: int) -> Floats:
    """The values one year before each of some columns. A yearly chart shows last year already, and gets none."""
    panel = phrases.figures.panel
    columns = first + np.arange(count) - panel.calendar.per_year
    known = (columns >= 0) & (columns < len(panel.periods)) & (panel.calendar.per_year > 1)
    return np.where(known, panel.values[row].take(columns, mode="clip"), np.nan)


def _draw_forecast(
    axes: Axes, phrases: Phrases, projections: list[Projection], steps: list[int], spreads: Floats
) -> None:
    """`steps` and `spreads` start at the latest report. A model with no values gets its classes as squares."""
    axes.axvline(steps[0], color=GREY, lw=0.5, ls=":")
    if len(spreads) > 1:
        axes.fill_between(steps, spreads[:, 0], spreads[:, 2], color=FORECAST, alpha=0.25, lw=0)
        axes.plot(steps, spreads[:, 1], "o", color=FORECAST, lw=1.3, ls=(0, (2, 1)), ms=2.2, markevery=slice(1, None))
    else:
        colours, near_top = [phrases.badges[each.rank].colour for each in projections], [0.94] * len(projections)
        axes.scatter(steps[1:], near_top, 34, colours, marker="s", ec=INK, lw=0.5, transform=axes.get_xaxis_transform())


def _draw_classes(axes: Axes, phrases: Phrases, cuts: Floats) -> None:
    """Colour a band for each class, and name it on the right. `cuts` is periods × thresholds."""
    bottom, top = axes.get_ylim()
    edges = np.arange(len(cuts) + 1) - 0.5
    lines = np.vstack([cuts, cuts[-1]])
    bands = np.pad(lines, ((0, 0), (1, 1)), constant_values=((0, 0), (bottom, top))).clip(bottom, top)
    line_height = (top - bottom) / max(11, cuts.shape[1] + 1)
    # Seasonal thresholds change in every period, so the class names are listed as a key, and not beside their bands.
    as_key = phrases.figures.situation.scale.scheme == "endemic"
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
