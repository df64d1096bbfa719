"""The last question: how far can the warnings and the outlook be trusted?"""

from collections import Counter
from collections.abc import Collection

from warn.evaluation.outcomes import Outcomes, WarningOutcome
from warn.evaluation.outlooks import both_spans
from warn.report.language import Words
from warn.report.phrases import Phrases
from warn.report.view import RecordSummary
from warn.situations.places import PlaceNow


def track_record(phrases: Phrases, locations: Collection[str]) -> RecordSummary | None:
    """How the warnings that these readers got of some districts turned out. None while nothing can be judged."""
    recent, wanted, lowest = phrases.briefing.recent_outcomes, set(locations), phrases.edition.warned_from
    if lowest is None:
        return None

    def is_theirs(location: str, risk: str | None) -> bool:
        # A class that the job no longer has is counted for readers who hear of every class.
        return location in wanted and max(phrases.rank_of(risk), 1) >= lowest

    own = Outcomes(
        [each for each in recent.judged if is_theirs(each.warning.location, each.warning.after)],
        [rise for rise in recent.rises if is_theirs(phrases.history.locations[rise.row], rise.after)],
    )
    if not own.rises and all(each.outcome == "open" for each in own.judged):
        return None
    _ = phrases.words.gettext
    introduction = _("Warnings for your districts, %(periods)s:", periods=record_span(phrases))
    warned = sum(rise.lead is not None for rise in own.rises)
    foreseen = [(_("Rises that were foreseen"), phrases.words.share(warned, len(own.rises)))] if own.rises else []
    warnings = count_outcomes(phrases.words, own) if own.judged else []
    return RecordSummary(introduction, [*warnings, *foreseen])


def record_span(phrases: Phrases) -> str:
    briefing = phrases.briefing
    return phrases.span(max(briefing.record_since, briefing.first_origin), phrases.forecast.origin)


def outlook_record(phrases: Phrases, area: PlaceNow) -> str:
    """How the outlooks for an area turned out. Empty until a total is complete."""
    _, number = phrases.words.gettext, phrases.words.number
    found = both_spans(phrases.briefing.outlook_record, area.location)
    if not (judged := found.total() - found["incomplete"]):
        return ""
    return _(
        "Past outlooks (%(name)s): %(share)s totals came in the likely range, %(above)s above it, %(below)s below.",
        name=phrases.area_name(area.location),
        share=phrases.words.share(found["inside"], judged),
        above=number(found["above"]),
        below=number(found["below"]),
    )


def count_outcomes(words: Words, outcomes: Outcomes) -> list[tuple[str, str]]:
    """These are counts. A share would be too high, as a warning can come true at once but fails only at its end."""
    counts = Counter(each.outcome for each in outcomes.judged)
    return [(name, words.number(counts[outcome])) for outcome, name in outcome_names(words).items()]


def outcome_names(words: Words) -> dict[WarningOutcome, str]:
    _ = words.gettext
    return {"came_true": "✓\xa0" + _("Came true"), "did_not": "✗\xa0" + _("Did not"), "open": _("Still open")}
