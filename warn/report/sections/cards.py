"""A card for each district that has an escalation, or that is among the first priorities."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from warn.core.risk.methods import RobustLimits
from warn.core.risk.scale import NO_CLASS
from warn.core.risk.unusual import WINDOWS
from warn.history import Observation
from warn.report.links import district_page
from warn.report.moves import later_report, observation_of
from warn.report.phrases import Phrases
from warn.report.sections.boundary_changes import inherited_history
from warn.report.sections.counts import deaths_sentence
from warn.report.sections.doubts import doubts_beside
from warn.report.sections.reasons import explain
from warn.report.view import Card, Event, Row
from warn.rule.changes import Change
from warn.situations.places import PlaceNow
from warn.situations.projections import Projection

MOST_CARDS = 6
PRIORITY_CARDS = 3
OUTLOOK_ROWS = 4


def featured(escalated: Iterable[str], priorities: Sequence[PlaceNow]) -> list[str]:
    """The districts that get a full card: the first priorities that are on alert, then the worst escalations."""
    on_alert = [now.location for now in priorities[:PRIORITY_CARDS] if now.level > 0]
    return list(dict.fromkeys([*on_alert, *escalated]))[:MOST_CARDS]


def build_card(phrases: Phrases, location: str, changes: list[Change]) -> Card:
    """From one district's escalations, worst first. A priority may have none."""
    now = phrases.situation.district[location]
    by_period = {projection.period: projection for projection in now.projections}
    events, why = [], ""
    for change in changes:
        if change.kind == "forecast":
            why = why or explain(phrases, location, by_period[change.period], phrases.rank_of(change.after))
            events.append(_forecast_event(phrases, change, by_period[change.period], why))
        else:
            events.append(_observed_event(phrases, change))
    warned = {change.period for change in changes}
    warned_first = sorted(by_period, key=lambda period: period not in warned)
    shown = [by_period[period] for period in sorted(warned_first[:OUTLOOK_ROWS])]
    rule = phrases.words.gettext("A class is named once its chance reaches %(chance)s.", chance=phrases.needed_chance)
    rank = phrases.rank_of(changes[0].after) if changes else now.level
    name, history = phrases.name(location), inherited_history(phrases, location)
    *events, last = events or [_ongoing_event(phrases, location, rank)]
    return Card(
        location,
        name,
        f"{name} ({', '.join(phrases.time_and_chance(changes[0]))})" if changes else name,
        phrases.badges[rank],
        [*events, replace(last, details=[*last.details, *history], remark=" ".join([last.remark, *history]).strip())],
        why,
        [phrases.projection_row(projection, rank) for projection in shown],
        rule if any(projection.expected_rank != projection.rank for projection in shown) else "",
        phrases.address(district_page(location)),
    )


def _ongoing_event(phrases: Phrases, location: str, rank: int) -> Event:
    latest = phrases.situation.district[location].latest
    assert latest, "only a district with a report is a priority"
    period, full = phrases.words.short_period(latest.period), phrases.about(latest)
    row = Row(period, phrases.badges[rank], value=phrases.value(latest), full=full)
    return Event(phrases.latest(latest), latest_facts(phrases, location, latest, rank), row, phrases.badges[rank], "")


def latest_facts(phrases: Phrases, location: str, latest: Observation, rank: int) -> list[str]:
    """What a reader needs to judge a district's latest report, with the threshold of one class."""
    facts = [*_usual(phrases, latest), phrases.threshold_sentence(latest, rank), *_borrowed(phrases, latest)]
    facts += filter(None, [deaths_sentence(phrases, phrases.situation.district[location])])
    return facts + doubts_beside(phrases, location, latest.period)


def _observed_event(phrases: Phrases, change: Change) -> Event:
    now, _ = phrases.situation.district[change.location], phrases.words.gettext
    rank = phrases.rank_of(change.after)
    period = phrases.words.short_period(change.period) + (" (" + _("so far") + ")" if change.so_far else "")
    row, previous = Row(period, phrases.badges[rank]), None
    details, remarks = [], []
    if observation := observation_of(phrases.situation, change):
        full = phrases.about(observation)
        row = replace(row, value=phrases.value(observation), full=full, threshold=phrases.threshold(observation, rank))
        previous = now.previous(observation)
        details += [_reported(phrases, observation, previous, rank), *_usual(phrases, observation)]
        remarks += _lowered_threshold(phrases, previous, observation, rank) + _borrowed(phrases, observation)
        if later := later_report(phrases.situation, change):
            remarks.append(phrases.latest(now.latest or later))
    remarks += doubts_beside(phrases, change.location, change.period)
    move = _move(phrases, change)
    if change.earlier_value is not None:
        earlier = phrases.words.number(change.earlier_value, 0 if phrases.is_count else 2)
        headline = _(
            "Worsened to %(after)s in %(period)s, against an earlier level of %(before)s.",
            **move | {"before": earlier, "after": row.value},
        )
        remark = " ".join([_("Up from %(value)s.", value=earlier), *remarks])
        return Event(headline, details + remarks, row, phrases.badge(change.before), remark)
    if change.before is None or (previous and previous.rank >= rank):
        # There is no step from the report before, as in a first report or after a revision.
        headline = _("Reported as %(after)s in %(period)s.", **move)
    else:
        headline = _("Rose from %(before)s to %(after)s in %(period)s.", **move)
    return Event(headline, details + remarks, row, phrases.badge(change.before), " ".join(remarks))


def _forecast_event(phrases: Phrases, change: Change, projection: Projection, why: str) -> Event:
    now, _ = phrases.situation.district[change.location], phrases.words.gettext
    rank, latest = phrases.rank_of(change.after), now.latest
    assert latest, "only a district with a report has a projection"
    row = phrases.projection_row(projection, rank)
    move = _move(phrases, change) | {"chance": row.chance}
    if phrases.briefing.is_elapsed(change.period):
        headline = _("Estimated to have risen from %(before)s to %(after)s in %(period)s: %(chance)s chance.", **move)
    else:
        headline = _("Forecast to rise from %(before)s to %(after)s in %(period)s: %(chance)s chance.", **move)
    remarks = _borrowed(phrases, latest)
    remarks += doubts_beside(phrases, change.location, latest.period)
    details = [*_expected(phrases, projection, rank), phrases.latest(latest)]
    details += _lowered_threshold(phrases, latest, projection, rank) + remarks
    if latest.likely == 0 or (projection.spread and projection.spread[1] == 0):
        # A warning with no cases behind it looks like a mistake, so even a table's row gives its reason.
        remarks += [phrases.latest(latest), why]
    return Event(headline, details, row, phrases.badge(change.before), " ".join(remarks))


def _move(phrases: Phrases, change: Change) -> dict[str, str]:
    words = phrases.words
    return {
        "before": phrases.badge(change.before).name,
        "after": phrases.badge(change.after).name,
        "period": words.period(change.period),
    }


def _usual(phrases: Phrases, observation: Observation) -> list[str]:
    together = _judged_together(phrases, observation)
    if observation.usual is None or not phrases.is_count:
        return together
    return [phrases.words.gettext("Usual: %(value)s.", value=phrases.usual(observation.usual)), *together]


def _judged_together(phrases: Phrases, observation: Observation) -> list[str]:
    """One case can pass a threshold because of those just before it, and would look like a mistake without them."""
    history = phrases.history
    is_robust = isinstance(history.scale.method, RobustLimits)
    window = WINDOWS[history.panel.calendar.per_year][-1] if is_robust else history.risk.window
    first = max(observation.column + 1 - window, 0)
    total = np.nansum(history.reported[observation.row, first : observation.column + 1])
    if not (phrases.is_count and total > observation.value):
        return []
    since, amount = phrases.words.short_period(history.periods[first]), phrases.total(total)
    return [
        phrases.words.gettext(
            "The periods since %(period)s are also judged together: %(amount)s.", amount=amount, period=since
        )
    ]


def _borrowed(phrases: Phrases, observation: Observation) -> list[str]:
    _ = phrases.words.gettext
    return [_("It has no thresholds of its own, so those of the median district are used.")] * observation.borrowed


def _lowered_threshold(
    phrases: Phrases, earlier: Observation | None, figure: Observation | Projection, rank: int
) -> list[str]:
    """If the earlier report would be in the new class too, a lower threshold caused the rise, and this says so."""
    if not (earlier and NO_CLASS < earlier.rank < rank and earlier.value >= figure.cuts[rank - 1]):
        return []
    return [
        phrases.words.gettext(
            "The threshold is lower for this period: in %(period)s it was %(value)s.",
            period=phrases.words.short_period(earlier.period),
            value=phrases.threshold(earlier, rank),
        )
    ]


def _reported(phrases: Phrases, observation: Observation, previous: Observation | None, rank: int) -> str:
    _, amount = phrases.words.gettext, phrases.amount(observation)
    if previous:
        period = phrases.words.short_period(previous.period)
        text = _(
            "Reported: %(amount)s, after %(value)s in %(period)s.",
            amount=amount,
            value=phrases.with_full_count(previous),
            period=period,
        )
    else:
        text = _("Reported: %(amount)s.", amount=amount)
    full = phrases.full_count(observation)
    return " ".join([text, *full, phrases.threshold_sentence(observation, rank)]).strip()


def _expected(phrases: Phrases, projection: Projection, rank: int) -> list[str]:
    _, threshold = phrases.words.gettext, phrases.threshold_sentence(projection, rank)
    if projection.spread is None:
        return [threshold]
    expected = _(
        "Expected: %(amount)s (likely range %(range)s).",
        amount=phrases.amount(projection),
        range=phrases.range(projection),
    )
    sentences = [f"{expected} {threshold}"]
    needed, expected_rank = phrases.needed_chance, projection.expected_rank
    if expected_rank < rank:
        sentences.append(
            _("That is above the expected number, but a chance of %(chance)s is enough for a warning.", chance=needed)
        )
    elif expected_rank > rank:
        higher = phrases.badges[expected_rank].name
        sentences.append(
            _(
                "The expected number would be %(risk)s, but a warning of that needs a chance of %(chance)s.",
                risk=higher,
                chance=needed,
            )
        )
    return sentences
