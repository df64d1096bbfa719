"""What the charts share. Labels are placed directly, because matplotlib's ticks and legends are slow."""

import io
from collections.abc import Mapping
from typing import Any

from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from warn.bulletin.phrases import Phrases
from warn.maps.fonts import font_families

FORECAST, GREY, LAST_YEAR, USUAL = "#1d5fa8", "#55606c", "#7d8692", "#17805a"
DOTS_PER_INCH = 200
LETTER_POINTS = 4.4
"""A generous width for one letter of a label."""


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


def draw_scales(axes: Axes, phrases: Phrases, periods: list[str], now: int) -> None:
    bottom, top = axes.get_ylim()
    for tick in MaxNLocator(5, steps=[1, 2, 5, 10], integer=phrases.figures.whole).tick_values(bottom, top):
        if bottom <= tick <= top - 0.04 * (top - bottom):  # A higher label would touch the key.
            label(axes, -0.5, tick, phrases.words.compact(float(tick)), ha="right", nudge=(-2.5, 0))
    axes.axhline(bottom, color=GREY, lw=0.6, clip_on=False)
    # Counted from the latest report, and a third of the width apart at least, so that labels cannot touch.
    gap = len(periods) // 3 + 1
    steps = range(now % gap, len(periods), gap)
    axes.plot(steps, [bottom] * len(steps), ls="", marker=3, ms=2, mew=0.6, color=GREY, clip_on=False)
    for step in steps:
        label(axes, step, bottom, phrases.words.short_period(periods[step]), ha="center", va="top", nudge=(0, -4))


def mark(axes: Axes, step: int, value: float, text: str, colour: str) -> None:
    axes.plot(step, value, marker="o", ms=5, color=colour, mec="white", mew=0.8, clip_on=False)
    plate = {"boxstyle": "round,pad=0.15", "fc": "white", "lw": 0, "alpha": 0.85}
    style: dict[str, Any] = {"ha": "center", "size": 8.5, "weight": "bold", "color": colour, "bbox": plate}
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
    if families := font_families(text):
        style: dict[str, Any] = {"ha": ha, "va": va, "size": size, "color": colour, "family": families}
        axes.annotate(text, (x, y), nudge, textcoords="offset points", annotation_clip=False, parse_math=False, **style)
