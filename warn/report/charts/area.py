"""An area's curve: its total over the last year and its outlook, against the usual range and earlier years."""

import numpy as np
from matplotlib.figure import Figure

from warn.report.charts.drawing import FORECAST, LAST_YEAR, USUAL, Counts, draw_key, draw_scales, png
from warn.report.phrases import Phrases
from warn.situations.places import PlaceNow

WIDTH, HEIGHT = 3.7, 1.75
"""In inches. The picture is drawn for a phone, at a resolution that suits larger screens too."""
DOTS_PER_INCH = 300
EARLIER_YEARS = 5
YEARS_OF_YEARLY_DATA = 12
OLDER_YEAR = "#c9ced4"


def draw_curve(phrases: Phrases, now: PlaceNow) -> bytes:
    _, chart, row = phrases.words.gettext, phrases.briefing.area_chart, now.row
    per_year, origin = chart.history.panel.calendar.per_year, chart.history.origin
    first = max(origin - (per_year if per_year > 1 else YEARS_OF_YEARLY_DATA), 0)
    periods, usual, spreads = chart.periods[first:], chart.usual[row, first:], chart.spreads[row, first:].T.copy()
    steps, lowest = np.arange(len(periods)), np.minimum(usual, 0)
    low, high = (chart.history.usual.limit(side)[row, first:].clip(lowest) for side in (-1, 1))
    years = (chart.years_before(row, first + steps, back) for back in range(1, EARLIER_YEARS + 1))
    earlier = [line for line in years if not np.isnan(line).all()]

    last = now.early.column if now.early else origin
    counts = Counts(phrases, chart, row, slice(first, last + 1))
    needed = np.nanmax([*counts.likely, *high, *spreads[1], 1])
    # An earlier epidemic, or the far end of the range, may be cut off, so that this year does not look flat.
    wanted = [0, *np.ravel(earlier), *spreads[2]]
    top = np.clip(1.04 * np.nanmax(wanted), 1.18 * needed, 2 * needed)
    figure = Figure(figsize=(WIDTH, HEIGHT), dpi=DOTS_PER_INCH, facecolor="white")
    axes = figure.add_axes((0.12, 0.115, 0.8, 0.765), xlim=(-0.5, len(periods) - 0.5), ylim=(0, top))
    axes.set_axis_off()
    draw_scales(axes, phrases, periods, origin - first, gap=per_year // 2 if len(periods) < 2 * per_year else 0)

    key = {}
    if not np.isnan(high).all():
        axes.fill_between(steps, low, high, color=USUAL, alpha=0.2, lw=0)
        axes.plot(usual, color=USUAL, lw=0.8, ls="--")
        key[_("Usual range")] = USUAL
    for years_back, line in reversed(list(enumerate(earlier))):
        axes.plot(line, color=OLDER_YEAR if years_back else LAST_YEAR, lw=0.6 if years_back else 0.8, zorder=1)
        key[_("Earlier years")] = LAST_YEAR
    key = counts.draw(axes, width=1.5, dot=0 if per_year > 12 else 2.2) | key
    lower, median, upper = spreads
    if ahead := np.flatnonzero(~np.isnan(median)).tolist():
        spreads[:, origin - first] = counts.likely[-1]
        # A horizon that follows a gap has no band leading up to it, so its range is drawn as a bar.
        alone = [step for step in ahead if np.isnan(median[step - 1])]
        axes.fill_between(steps, lower, upper, color=FORECAST, alpha=0.16, lw=0)
        axes.vlines(alone, lower[alone], upper[alone], color=FORECAST, lw=2.2, alpha=0.3)
        dotted = alone if per_year > 12 else None
        axes.plot(median, "o", color=FORECAST, lw=1.3, ls=(0, (2, 1)), ms=2.2, markevery=dotted)
        key[_("Estimate") if phrases.briefing.is_elapsed(periods[-1]) else _("Forecast")] = FORECAST
    draw_key(axes, key)
    if marked := now.early or now.latest:
        counts.mark(axes, marked.column - first, phrases.words.number(marked.value))
    return png(figure)
