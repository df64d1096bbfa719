"""One card for each district that moved up, or is forecast to."""

from collections.abc import Iterable
from dataclasses import replace

from warn.bulletin.figures import Figures, Outlook, Reading
from warn.bulletin.phrases import Phrases
from warn.bulletin.reasons import explain
from warn.bulletin.view import Card, Event, Row
from warn.core.risk.scale import NO_CLASS
from warn.rule.changes import Change

FEATURED_OF_EACH_KIND = 3
OUTLOOK_ROWS = 4


def worst_first(figures: Figures, changes: Iterable[Change]) -> list[Change]:
    """By class; then reported, forecast and already over; then by chance, and by distance past the threshold."""

    def severity(change: Change) -> tuple[int, bool, float, float, str, str]:
        level = figures.level_of(change.after)
        reading = figures.reading(change.location, change.period) if change.kind == "observed" else None
        excess = reading.value - reading.cuts[level - 1] if reading and reading.level > 0 else 0.0
        return -level, figures.is_undone(change), -(change.probability or 2), -excess, change.period, change.location

    return sorted(changes, key=severity)


def by_district(changes: Iterable[Change]) -> dict[str, list[Change]]:
    districts: dict[str, list[Change]] = {}
    for change in changes:
        districts.setdefault(change.location, []).append(change)
    return districts


def featured(districts: dict[str, list[Change]]) -> list[str]:
    """The few that are shown in full: the worst of each kind, so that many reported rises hide no forecast."""
    chosen: list[str] = []
    for kind in ("observed", "forecast"):
        chosen += [place for place, changes in districts.items() if changes[0].kind == kind][:FEATURED_OF_EACH_KIND]
    return list(dict.fromkeys([*chosen, *districts]))[: 2 * FEATURED_OF_EACH_KIND]


def build_card(phrases: Phrases, changes: list[Change]) -> Card:
    """From one district's escalations, worst first."""
    figures, location = phrases.figures, changes[0].location
    by_period = {outlook.period: outlook for outlook in figures.outlooks(location)}
    events, why = [], ""
    for change in changes:
        if change.kind == "observed":
            events.append(_observed_event(phrases, change))
        else:
            why = why or explain(phrases, location, by_period[change.period], figures.level_of(change.after))
            events.append(_forecast_event(phrases, change, by_period[change.period], why))
    warned = {change.period for change in changes}
    shown = [by_period[period] for period in sorted(sorted(by_period, key=lambda p: p not in warned)[:OUTLOOK_ROWS])]
    rule = phrases.words.gettext("A class is named once its chance reaches %(chance)s.", chance=phrases.needed_chance)
    level = figures.level_of(changes[0].after)
    return Card(
        location,
        phrases.name(location),
        f"{phrases.name(location)} ({', '.join(phrases.time_and_chance(changes[0]))})",
        phrases.badges[level],
        events,
        why,
        [phrases.outlook_row(outlook, level) for outlook in shown],
        rule if any(outlook.expected_level != outlook.level for outlook in shown) else "",
    )


def _observed_event(phrases: Phrases, change: Change) -> Event:
    figures, _ = phrases.figures, phrases.words.gettext
    level = figures.level_of(change.after)
    row = Row(phrases.words.short_period(change.period), phrases.badges[level])
    details, remarks = [], _threshold_remarks(phrases, change)
    if reading := figures.reading(change.location, change.period):
        row = replace(row, value=phrases.value(reading), threshold=phrases.threshold(reading, level))
        previous = figures.previous(change.location, change.period)
        details.append(_reported(phrases, reading, previous, level))
        remarks += _lowered_threshold(phrases, previous, reading, level)
        if later := figures.later(change):
            remarks.append(_latest(phrases, later))
    headline = _("Rose from %(before)s to %(after)s in %(period)s.", **_move(phrases, change))
    return Event(headline, details + remarks, row, phrases.badge(change.before), " ".join(remarks))


def _forecast_event(phrases: Phrases, change: Change, outlook: Outlook, why: str) -> Event:
    figures, _ = phrases.figures, phrases.words.gettext
    level, latest = figures.level_of(change.after), figures.latest(change.location)
    assert latest, "only a district with a report has an outlook"
    row = phrases.outlook_row(outlook, level)
    move = _move(phrases, change) | {"chance": row.chance}
    if figures.is_elapsed(change.period):
        headline = _("Estimated to have risen from %(before)s to %(after)s in %(period)s: %(chance)s chance.", **move)
    else:
        headline = _("Forecast to rise from %(before)s to %(after)s in %(period)s: %(chance)s chance.", **move)
    remarks = _threshold_remarks(phrases, change)
    details = [*_expected(phrases, outlook, level), _latest(phrases, latest)]
    details += _lowered_threshold(phrases, latest, outlook, level) + remarks
    if latest.value == 0 or (outlook.spread and outlook.spread[1] == 0):
        # A warning with no cases behind it looks like a mistake, unless its reason goes wherever it does.
        remarks += [_latest(phrases, latest), why]
    return Event(headline, details, row, phrases.badge(change.before), " ".join(remarks))


def _move(phrases: Phrases, change: Change) -> dict[str, str]:
    words = phrases.words
    return {
        "before": words.risk(change.before),
        "after": words.risk(change.after or ""),
        "period": words.period(change.period),
    }


def _threshold_remarks(phrases: Phrases, change: Change) -> list[str]:
    _ = phrases.words.gettext
    return [_("This comes from the changed thresholds, not from new data.")] if change.new_thresholds else []


def _lowered_threshold(phrases: Phrases, earlier: Reading | None, figure: Reading | Outlook, level: int) -> list[str]:
    """Where the earlier report would be in the new class too, so that the rise is the threshold's doing."""
    if not (earlier and NO_CLASS < earlier.level < level and earlier.value >= figure.cuts[level - 1]):
        return []
    return [
        phrases.words.gettext(
            "The threshold is lower for this period: in %(period)s it was %(value)s.",
            period=phrases.words.short_period(earlier.period),
            value=phrases.threshold(earlier, level),
        )
    ]


def _reported(phrases: Phrases, reading: Reading, previous: Reading | None, level: int) -> str:
    _, amount = phrases.words.gettext, phrases.amount(reading)
    if previous:
        period = phrases.words.short_period(previous.period)
        text = _(
            "Reported: %(amount)s, after %(value)s in %(period)s.",
            amount=amount,
            value=phrases.value(previous),
            period=period,
        )
    else:
        text = _("Reported: %(amount)s.", amount=amount)
    return f"{text} {phrases.threshold_sentence(reading, level)}".strip()


def _latest(phrases: Phrases, latest: Reading) -> str:
    return phrases.words.gettext(
        "Latest report: %(amount)s in %(period)s (%(risk)s).",
        amount=phrases.amount(latest),
        period=phrases.words.short_period(latest.period),
        risk=phrases.badges[latest.level].name,
    )


def _expected(phrases: Phrases, outlook: Outlook, level: int) -> list[str]:
    _, threshold = phrases.words.gettext, phrases.threshold_sentence(outlook, level)
    if outlook.spread is None:
        return [threshold]
    expected = _(
        "Expected: %(amount)s (likely range %(range)s).", amount=phrases.amount(outlook), range=phrases.range(outlook)
    )
    sentences = [f"{expected} {threshold}"]
    needed, expected_level = phrases.needed_chance, outlook.expected_level
    if expected_level < level:
        sentences.append(
            _("That is above the expected number, but a chance of %(chance)s is enough for a warning.", chance=needed)
        )
    elif expected_level > level:
        higher = phrases.badges[expected_level].name
        sentences.append(
            _(
                "The expected number would be %(risk)s, but a warning of that needs a chance of %(chance)s.",
                risk=higher,
                chance=needed,
            )
        )
    return sentences
