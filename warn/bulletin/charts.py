"""A small chart of one district: recent values, the forecast fan and the class lines."""

import io
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from warn.base.arrays import Floats
from warn.base.text import clipped
from warn.bulletin.figures import Outlook
from warn.bulletin.phrases import Phrases
from warn.core.periods import Frequency
from warn.maps.fonts import font_families
from warn.maps.palette import INK
from warn.rule.changes import Change

HISTORY: dict[Frequency, int] = {"monthly": 13, "weekly": 26, "yearly": 8}
WIDTH, HEIGHT = 640, 380
"""Twice the size that it is shown at."""
FAN, GREY = "#1d5fa8", "#55606c"
LONGEST_CLASS_NAME = 12
LETTER = 0.022
"""A generous width for one letter, as a share of the chart's."""


def draw_chart(phrases: Phrases, change: Change) -> bytes:
    """The chart for an escalation, whose value is marked with the figure that the text gives."""
    figures, location = phrases.figures, change.location
    panel, row, outlooks = figures.panel, figures.rows[location], figures.outlooks(location)
    last = int(figures.last_columns[row, -1])
    first = max(min(last + 1 - HISTORY[panel.calendar.frequency], figures.columns.get(change.period, last) - 1), 0)
    periods = panel.calendar.span(panel.periods[first], max([panel.periods[last], *(o.period for o in outlooks)]))
    ahead = [periods.index(outlook.period) for outlook in outlooks]
    values = panel.values[row, first : last + 1]
    now = len(values) - 1

    cuts = np.full((len(periods), len(figures.classes) - 1), np.nan)
    cuts[: now + 1] = figures.situation.scale.cuts[row, first : last + 1]
    for step, outlook in zip(ahead[::-1], outlooks[::-1], strict=True):
        cuts[now + 1 : step + 1] = outlook.cuts  # periods between two horizons take the later one's
    spreads = np.array([[values[-1]] * 3, *(outlook.spread for outlook in outlooks if outlook.spread)])
    marked = periods.index(change.period)
    shown = np.concatenate([values, spreads[:, 1], cuts[marked, : figures.level_of(change.after)]])
    bottom = min(np.nanmin(shown), np.nanmin(spreads), 0)
    needed = np.nanmax(shown) - bottom or 1
    # A wide fan may run off the top, rather than flatten everything else.
    headroom = 1.18 if len(spreads) > 1 else 1.35  # for the marked value, and above it a classifier's squares
    top = bottom + np.clip(1.04 * (spreads.max() - bottom), headroom * needed, 1.8 * needed)

    figure = Figure(figsize=(WIDTH / 200, HEIGHT / 200), dpi=200, facecolor="white")
    letters = max(len(phrases.badges[level].name) for level in range(len(figures.classes)))
    width = 0.82 - LETTER * min(letters, LONGEST_CLASS_NAME)
    axes = figure.add_axes((0.125, 0.115, width, 0.79), xlim=(-0.5, len(periods) - 0.5), ylim=(bottom, top))
    axes.set_axis_off()  # Labels are placed directly: matplotlib's ticks would take most of the time.
    _draw_classes(axes, phrases, cuts)
    _draw_scales(axes, phrases, periods, now)
    axes.plot(values, color=INK, lw=1.3, marker="o", ms=2.2, clip_on=False)
    _label(axes, -0.5, top, phrases.value_heading, va="bottom", nudge=(0, 2))
    if outlooks:
        _draw_forecast(axes, phrases, outlooks, [now, *ahead], spreads)
    if change.kind == "observed":
        if reading := figures.reading(location, change.period):
            _mark(axes, marked, reading.value, phrases.value(reading), INK)
    elif spread := (outlook := outlooks[ahead.index(marked)]).spread:
        _mark(axes, marked, spread[1], phrases.value(outlook), FAN)
    stream = io.BytesIO()
    FigureCanvasAgg(figure).print_png(stream, pil_kwargs={"compress_level": 3})  # type: ignore[no-untyped-call]
    return stream.getvalue()


def _draw_forecast(axes: Axes, phrases: Phrases, outlooks: list[Outlook], steps: list[int], spreads: Floats) -> None:
    """`steps` and `spreads` start at the latest report. A model with no values gets its classes as squares."""
    _ = phrases.words.gettext
    heading = _("Estimate") if phrases.figures.is_elapsed(outlooks[-1].period) else _("Forecast")
    _label(axes, axes.get_xlim()[1], axes.get_ylim()[1], heading, va="bottom", ha="right", nudge=(0, 2), colour=FAN)
    axes.axvline(steps[0], color=GREY, lw=0.5, ls=":")
    if len(spreads) > 1:
        axes.fill_between(steps, spreads[:, 0], spreads[:, 2], color=FAN, alpha=0.25, lw=0)
        axes.plot(steps, spreads[:, 1], "o", color=FAN, lw=1.3, ls=(0, (2, 1)), ms=2.2, markevery=slice(1, None))
    else:
        colours, near_top = [phrases.badges[outlook.level].colour for outlook in outlooks], [0.94] * len(outlooks)
        axes.scatter(steps[1:], near_top, 34, colours, marker="s", ec=INK, lw=0.5, transform=axes.get_xaxis_transform())


def _draw_classes(axes: Axes, phrases: Phrases, cuts: Floats) -> None:
    bottom, top = axes.get_ylim()
    edges = np.arange(len(cuts) + 1) - 0.5
    lines = np.vstack([cuts, cuts[-1]])
    bands = np.pad(lines, ((0, 0), (1, 1)), constant_values=((0, 0), (bottom, top))).clip(bottom, top)
    line_height = (top - bottom) / max(11, cuts.shape[1] + 1)
    # Seasonal thresholds jump about, so their names make a key rather than sit beside their bands.
    as_key = phrases.figures.situation.scale.scheme == "endemic"
    height = bottom - line_height / 2
    for level in range(cuts.shape[1] + 1):
        badge, lower, upper = phrases.badges[level], bands[:, level], bands[:, level + 1]
        axes.fill_between(edges, lower, upper, step="post", color=badge.colour, alpha=0.09 if level else 0.3, lw=0)
        if level:
            axes.step(edges, lines[:, level - 1], where="post", color=badge.colour, lw=0.7 if as_key else 0.9)
        if as_key or lower[-1] < top:
            height = max(height + line_height, bottom if as_key else (lower[-1] + upper[-1]) / 2)
            axes.plot(1.025, height, "s", ms=4, color=badge.colour, clip_on=False, transform=axes.get_yaxis_transform())
            _label(axes, edges[-1], height, clipped(badge.name, LONGEST_CLASS_NAME), nudge=(8.5, 0))


def _draw_scales(axes: Axes, phrases: Phrases, periods: list[str], now: int) -> None:
    bottom, top = axes.get_ylim()
    for tick in MaxNLocator(4, steps=[1, 2, 5, 10], integer=phrases.figures.whole).tick_values(bottom, top):
        if bottom <= tick <= top:
            _label(axes, -0.5, tick, phrases.words.compact(float(tick)), ha="right", nudge=(-2.5, 0))
    axes.axhline(bottom, color=GREY, lw=0.6, clip_on=False)
    # Counted from the latest report, and a third of the width apart at least, so that labels cannot touch.
    gap = len(periods) // 3 + 1
    steps = range(now % gap, len(periods), gap)
    axes.plot(steps, [bottom] * len(steps), ls="", marker=3, ms=2, mew=0.6, color=GREY, clip_on=False)
    for step in steps:
        _label(axes, step, bottom, phrases.words.short_period(periods[step]), ha="center", va="top", nudge=(0, -4))


def _mark(axes: Axes, step: int, value: float, text: str, colour: str) -> None:
    axes.plot(step, value, marker="o", ms=5, color=colour, mec="white", mew=0.8, clip_on=False)
    plate = {"boxstyle": "round,pad=0.15", "fc": "white", "lw": 0, "alpha": 0.85}
    style: dict[str, Any] = {"ha": "center", "size": 8.5, "weight": "bold", "color": colour, "bbox": plate}
    axes.annotate(text, (step, value), (0, 6.5), textcoords="offset points", **style)


def _label(
    axes: Axes,
    x: float,
    y: float,
    text: str,
    nudge: tuple[float, float],
    ha: str = "left",
    va: str = "center",
    colour: str = GREY,
) -> None:
    if families := font_families(text):
        style: dict[str, Any] = {"ha": ha, "va": va, "size": 7.5, "color": colour, "family": families}
        axes.annotate(text, (x, y), nudge, textcoords="offset points", annotation_clip=False, parse_math=False, **style)
