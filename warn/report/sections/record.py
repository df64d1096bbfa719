"""The last question: how far can the warnings and the outlook be trusted?"""

from collections import Counter

from warn.evaluation.outcomes import Outcomes, WarningOutcome
from warn.evaluation.outlooks import both_spans
from warn.report.language import Words
from warn.report.phrases import Phrases
from warn.report.view import RecordSummary


def track_record(phrases: Phrases) -> RecordSummary | None:
    """How the warnings about the readers' own districts turned out. None while there is no outcome and no rise."""
    (judged, rises), rows = phrases.briefing.recent_outcomes, {now.row for now in phrases.followed.districts}
    judged = [each for each in judged if phrases.history.rows[each.warning.location] in rows]
    own = Outcomes(judged, [rise for rise in rises if rise.row in rows])
    if not own.rises and all(each.outcome == "open" for each in judged):
        return None
    periods = [*(each.warning.origin for each in judged), *(phrases.history.periods[rise.column] for rise in own.rises)]
    _, first = phrases.words.gettext, min(*periods, phrases.forecast.origin)
    introduction = _("Warnings for your districts, %(periods)s:", periods=phrases.span(first, phrases.forecast.origin))
    foreseen = [(_("Rises that were foreseen"), share_foreseen(phrases.words, own))] if own.rises else []
    return RecordSummary(introduction, [*count_outcomes(phrases.words, own), *foreseen])


def outlook_record(phrases: Phrases) -> str:
    """How the outlooks for the readers' own area turned out. Empty until a total is complete."""
    _, number, area = phrases.words.gettext, phrases.words.number, phrases.followed.areas[0]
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


def share_foreseen(words: Words, outcomes: Outcomes) -> str:
    rises = outcomes.rises
    return words.share(sum(rise.lead is not None for rise in rises), len(rises)) if rises else ""


def outcome_names(words: Words) -> dict[WarningOutcome, str]:
    _ = words.gettext
    return {"came_true": "✓\xa0" + _("Came true"), "did_not": "✗\xa0" + _("Did not"), "open": _("Still open")}
