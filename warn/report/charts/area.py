"""An area's curve: its total over the last year and its outlook, against the usual range and earlier years."""

import numpy as np
from matplotlib.figure import Figure

from warn.report.charts.drawing import DOTS_PER_INCH, FORECAST, LAST_YEAR, USUAL, Counts, draw_key, draw_scales, png
from warn.report.overview import AreaNow
from warn.report.phrases import Phrases

WIDTH, HEIGHT = 3.7, 1.75
"""In inches. The picture is drawn for a phone, and at a higher resolution than a district's for larger screens."""
RESOLUTION = 1.5 * DOTS_PER_INCH
EARLIER_YEARS = 5
YEARS_OF_YEARLY_DATA = 12
OLDER_YEAR = "#c9ced4"


def draw_curve(phrases: Phrases, now: AreaNow) -> bytes:
    _, area, forecast = phrases.words.gettext, now.area, phrases.figures.forecast
    per_year, origin = forecast.panel.calendar.per_year, len(area.values) - 1
    first = max(origin - (per_year if per_year > 1 else YEARS_OF_YEARLY_DATA), 0)
    totals = now.outlook.by_horizon if now.outlook else {}
    periods = forecast.panel.timeline(len(area.usual) - origin - 1)[first:]
    steps, values, (low, high) = np.arange(len(periods)), area.values[first:], area.usual_range[:, first:]
    earlier = []
    for years_back in range(1, EARLIER_YEARS + 1 if per_year > 1 else 0):
        columns = first + steps - years_back * per_year
        line = np.where((columns >= 0) & (columns <= origin), area.values.take(columns, mode="clip"), np.nan)
        if not np.isnan(line).all():
            earlier.append(line)

    counts = Counts(phrases, values, area.rows, first)
    needed = np.nanmax([*counts.likely, *high, *(total.median for total in totals.values()), 1])
    # An earlier epidemic, or the far end of the range, may be cut off, so that this year does not look flat.
    wanted = [0, *np.ravel(earlier), *(total.upper_80 for total in totals.values())]
    top = np.clip(1.04 * np.nanmax(wanted), 1.18 * needed, 2 * needed)
    figure = Figure(figsize=(WIDTH, HEIGHT), dpi=RESOLUTION, facecolor="white")
    axes = figure.add_axes((0.12, 0.115, 0.8, 0.765), xlim=(-0.5, len(periods) - 0.5), ylim=(0, top))
    axes.set_axis_off()
    draw_scales(axes, phrases, periods, origin - first, gap=per_year // 2 if len(periods) < 2 * per_year else 0)

    key = {}
    if not np.isnan(high).all():
        axes.fill_between(steps, low, high, color=USUAL, alpha=0.2, lw=0)
        axes.plot(area.usual[first:], color=USUAL, lw=0.8, ls="--")
        key[_("Usual range")] = USUAL
    for years_back, line in reversed(list(enumerate(earlier))):
        axes.plot(line, color=OLDER_YEAR if years_back else LAST_YEAR, lw=0.6 if years_back else 0.8, zorder=1)
        key[_("Earlier years")] = LAST_YEAR
    key = counts.draw(axes, width=1.5, dot=0 if per_year > 12 else 2.2) | key
    if totals:
        # A period that is not forecast stays empty, so that no line runs through it.
        lower, median, upper = ranges = np.full((3, len(periods)), np.nan)
        ranges[:, origin - first] = counts.likely[-1]
        for horizon, total in totals.items():
            ranges[:, origin - first + horizon] = total.lower_80, total.median, total.upper_80
        # A horizon that follows a gap has no band leading up to it, so its range is drawn as a bar.
        alone = [origin - first + horizon for horizon in totals if horizon > 1 and horizon - 1 not in totals]
        axes.fill_between(steps, lower, upper, color=FORECAST, alpha=0.16, lw=0)
        axes.vlines(alone, lower[alone], upper[alone], color=FORECAST, lw=2.2, alpha=0.3)
        dotted = alone if per_year > 12 else None
        axes.plot(median, "o", color=FORECAST, lw=1.3, ls=(0, (2, 1)), ms=2.2, markevery=dotted)
        key[_("Estimate") if phrases.figures.is_elapsed(periods[-1]) else _("Forecast")] = FORECAST
    draw_key(axes, key)
    if now.value is not None:
        counts.mark(axes, periods.index(now.period), phrases.words.number(now.value))
    return png(figure)
