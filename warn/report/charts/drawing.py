"""What the charts share. Labels are placed directly, because matplotlib's ticks and legends are slow."""

import io
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from warn.maps.fonts import font_families
from warn.maps.palette import INK
from warn.report.charts.chart import Chart
from warn.report.language import capital
from warn.report.phrases import Phrases

FORECAST, GREY, LAST_YEAR, USUAL = "#1d5fa8", "#55606c", "#7d8692", "#17805a"
FULL_COUNT = "#8a3fa8"
LETTER_POINTS = 4.4
"""The room for one letter of a label. Most letters are narrower."""


class Counts:
    """A line of counts. It never ends in a fall to a count so far, and follows that count's estimate if it has one."""

    def __init__(self, phrases: Phrases, chart: Chart, row: int, shown: slice) -> None:
        self._phrases, self._values, self._so_far = phrases, chart.values[row, shown], chart.so_far[row, shown]
        found = {
            step: chart.history.full_count(row, shown.start + step) for step in np.flatnonzero(self._so_far).tolist()
        }
        self._estimates = {step: full for step, full in found.items() if full}
        self.likely = self._values.copy()
        self.likely[list(self._estimates)] = [full.value for full in self._estimates.values()]

    def draw(self, axes: Axes, width: float, dot: float) -> dict[str, str]:
        """Draw the line, and give the names and colours that it adds to the key."""
        _, steps, key = self._phrases.words.gettext, list(self._estimates), {self._phrases.value_heading: INK}
        line, so_far = self._values.copy(), np.flatnonzero(self._so_far).tolist()
        for step in so_far:
            ends_in_fall = self._so_far[step:].all() and not line[step] >= line[max(step - 1, 0)]
            if step in steps or ends_in_fall:
                line[step] = np.nan
        axes.plot(line, color=INK, lw=width, marker="o", ms=dot, clip_on=False)
        axes.plot(so_far, self._values[so_far], "o", ms=2.6, mfc="white", mec=INK, mew=0.6, clip_on=False, zorder=3)
        if len(so_far) > len(steps):
            key["○ " + capital(_("so far"))] = INK
        if not steps:
            return key
        joined = range(max(steps[0] - 1, 0), min(steps[-1] + 2, len(line)))
        axes.plot(joined, self.likely[joined], color=FULL_COUNT, lw=width)
        lower, upper = np.array([(full.lower, full.upper) for full in self._estimates.values()]).T
        axes.vlines(steps, lower, upper, color=FULL_COUNT, lw=2.2, alpha=0.35)
        return key | {_("With late reports"): FULL_COUNT}

    def mark(self, axes: Axes, step: int, text: str) -> None:
        """`text` is the reported count."""
        if full := self._estimates.get(step):
            mark(axes, step, full.value, f"{text} → ≈{self._phrases.words.number(full.value)}", FULL_COUNT, "right")
        elif not np.isnan(self._values[step]):
            mark(axes, step, self._values[step], "≥" * bool(self._so_far[step]) + text, INK)


def png(figure: Figure) -> bytes:
    stream = io.BytesIO()
    FigureCanvasAgg(figure).print_png(stream, pil_kwargs={"compress_level": 3})  # type: ignore[no-untyped-call]
    return stream.getvalue()


def draw_key(axes: Axes, entries: Mapping[str, str]) -> None:
    """A line of names above the chart, each in the colour of what it names."""
    letters = sum(len(text) + 2 for text in entries)
    width = axes.get_figure(root=True).get_figwidth() * 72  # type: ignore[union-attr]
    step, left = min(LETTER_POINTS, (width - 8) / letters), 4 - axes.get_position().x0 * width
    for text, colour in entries.items():
        where = (axes.get_xlim()[0], axes.get_ylim()[1])
        label(axes, *where, text, nudge=(left, 4), va="bottom", colour=colour, size=7.5 * step / LETTER_POINTS)
        left += (len(text) + 2) * step


def draw_scales(axes: Axes, phrases: Phrases, periods: list[str], now: int, gap: int = 0) -> None:
    """`now` is the position of the latest report, and `gap` is the number of periods between two labels."""
    bottom, top = axes.get_ylim()
    for tick in MaxNLocator(5, steps=[1, 2, 5, 10], integer=phrases.is_count).tick_values(bottom, top):
        if bottom <= tick <= top - 0.04 * (top - bottom):  # A higher label would touch the key.
            label(axes, -0.5, tick, phrases.words.compact(float(tick)), ha="right", nudge=(-2.5, 0))
    axes.axhline(bottom, color=GREY, lw=0.6, clip_on=False)
    # One label is at the latest report. They are about a third of the width apart, so that they cannot touch.
    gap = gap or len(periods) // 3 + 1
    steps = range(now % gap, len(periods), gap)
    axes.plot(steps, [bottom] * len(steps), ls="", marker=3, ms=2, mew=0.6, color=GREY, clip_on=False)
    for step in steps:
        label(axes, step, bottom, phrases.words.short_period(periods[step]), ha="center", va="top", nudge=(0, -4))


def mark(axes: Axes, step: int, value: float, text: str, colour: str, ha: str = "center") -> None:
    axes.plot(step, value, marker="o", ms=5, color=colour, mec="white", mew=0.8, clip_on=False)
    plate = {"boxstyle": "round,pad=0.15", "fc": "white", "lw": 0, "alpha": 0.85}
    style: dict[str, Any] = {"ha": ha, "size": 8.5, "weight": "bold", "color": colour, "bbox": plate}
    axes.annotate(text, (step, value), (0, 6.5), textcoords="offset points", **style)


def label(
    axes: Axes,
    x: float,
    y: float,
    text: str,
    nudge: tuple[float, float],
    ha: str = "left",
    va: str = "center",
    colour: str = GREY,
    size: float = 7.5,
) -> None:
    """`nudge` moves the text from (x, y), in points. Text that no installed font can draw is left out."""
    if families := font_families(text):
        style: dict[str, Any] = {"ha": ha, "va": va, "size": size, "color": colour, "family": families}
        axes.annotate(text, (x, y), nudge, textcoords="offset points", annotation_clip=False, parse_math=False, **style)
