"""The second question: where should teams go?"""

import math

import numpy as np

from warn.report.figures import roughly
from warn.report.links import district_page
from warn.report.overview import Overview
from warn.report.phrases import Phrases
from warn.report.view import Priority

_ARROWS = {"rising": "▲", "steady": "►", "falling": "▼", None: ""}


def list_priorities(phrases: Phrases, overview: Overview) -> list[Priority]:
    return [describe_district(phrases, overview, location) for location in overview.first_priorities]


def priorities_note(phrases: Phrases, overview: Overview) -> str:
    """How the list was ordered, or why it is empty."""
    _, figures, periods = phrases.words.gettext, phrases.figures, phrases.forecast_span()
    has_usual = not np.isnan(figures.priorities.usual).all()
    if not overview.first_priorities:
        return (
            _("No district is expected to be clearly above usual in %(periods)s.", periods=periods) if has_usual else ""
        )
    if has_usual:
        note = _(
            "Expected: the total for %(periods)s. Districts are ranked by how much of it is above usual.",
            periods=periods,
        )
    else:
        note = _(
            "Expected: the total for %(periods)s. Districts are ranked by it, as usual is not known.", periods=periods
        )
    if figures.spreads is None:
        note += " " + _("This model gives no counts, so the latest report is carried forward.")
    shown = (figures.latest(location) for location in overview.first_priorities)
    if any(latest and phrases.about(latest.value, latest.full) for latest in shown):
        note += " " + _("≈ is the count with late reports; the rate and the multiple of usual are based on it.")
    return note


def describe_district(phrases: Phrases, overview: Overview, location: str) -> Priority:
    figures, words = phrases.figures, phrases.words
    row, latest, classed = figures.rows[location], figures.latest(location), figures.classed(location)
    assert latest and classed, "only a district with a report is a priority"
    moving = None if latest.so_far else overview.direction(np.array([row]), figures.columns[latest.period])
    remarks = [words.short_period(latest.period)] * (latest.period != figures.forecast.origin)
    remarks += [words.gettext("so far")] * latest.so_far + [words.gettext("borrowed thresholds")] * latest.borrowed
    remarks += [words.gettext("shared out")] * latest.shared_out
    if classed.period != latest.period:
        remarks.append(words.gettext("class of %(period)s", period=words.short_period(classed.period)))
    elif latest.is_half_reported:
        remarks.append(words.gettext("so far"))
    rate, expected = figures.rate(location, latest), figures.expected_totals[row]
    return Priority(
        location=location,
        name=phrases.name(location),
        badge=phrases.class_of(classed),
        value=phrases.value(latest),
        full=phrases.about(latest.value, latest.full),
        remark=", ".join(remarks),
        rate="" if rate is None else words.number(rate, 1 if rate < 10 else 0),
        multiple=phrases.multiple(latest.likely_value, latest.usual),
        direction=phrases.direction(moving),
        arrow=_ARROWS[moving],
        expected="" if math.isnan(expected) else words.number(roughly(expected)),
        url=phrases.address(district_page(location)),
    )
