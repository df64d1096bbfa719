"""The subject and the first lines: all that many readers will see."""

from collections.abc import Sequence

from warn.bulletin.cards import by_district
from warn.bulletin.language import capital, one_line
from warn.bulletin.phrases import Phrases
from warn.bulletin.view import Listing
from warn.rule.changes import Change

NAME_IN_SUBJECT = 40


def subject(phrases: Phrases, changes: Sequence[Change], headline: str) -> str:
    """Names the worst district of each kind. `changes` come worst first, here and below."""
    words, _, situation = phrases.words, phrases.words.gettext, phrases.figures.situation
    rises = [change for change in changes if change.is_escalation]
    leading = {change.kind: change for change in reversed(rises)}
    clauses = [_named_rise(phrases, change) for change in rises if change in leading.values()]
    if others := len(by_district(rises).keys() - by_district(leading.values()).keys()):
        clauses.append(words.ngettext("%(count)s more district", "%(count)s more districts", others))
    corrected = list(by_district(change for change in changes if change.kind == "correction"))
    if len(corrected) == 1:
        clauses.append(_("correction for %(name)s", name=one_line(phrases.name(corrected[0]), NAME_IN_SUBJECT)))
    elif corrected:
        clauses.append(_corrections(phrases, len(corrected)))
    if not clauses:
        clauses = [f"{headline} ({words.short_period(situation.forecast.origin)})"]
    if any(change.new_thresholds for change in rises):
        clauses.append(_("thresholds changed"))
    if situation.overdue:
        clauses.append(_("data is overdue"))
    return f"{one_line(situation.job.heading)}: {'; '.join(clauses)}"


def headline(phrases: Phrases, changes: Sequence[Change], highest: Sequence[str]) -> str:
    """With no news it adds who is in the `highest` class, so that no news does not read as no danger."""
    ngettext = phrases.words.ngettext
    count = {
        kind: len(by_district(change for change in changes if _kind(phrases, change) == kind))
        for kind in ("observed", "estimate", "forecast", "correction")
    }
    clauses = {
        "observed": ngettext("%(count)s district moved up", "%(count)s districts moved up", count["observed"]),
        "estimate": ngettext(
            "%(count)s district is estimated to have risen",
            "%(count)s districts are estimated to have risen",
            count["estimate"],
        ),
        "forecast": ngettext(
            "%(count)s district is forecast to rise", "%(count)s districts are forecast to rise", count["forecast"]
        ),
        "correction": _corrections(phrases, count["correction"]),
    }
    said = [clause for kind, clause in clauses.items() if count[kind]]
    if not said:
        said = [phrases.words.gettext("no new warnings"), *_falls(phrases, changes), *highest]
    return capital("; ".join(said))


def summary(phrases: Phrases, rises: Sequence[Change]) -> list[Listing]:
    """One line for each class and kind of rise."""
    words, _ = phrases.words, phrases.words.gettext
    lines: dict[tuple[int, str], list[Change]] = {}
    for change in rises:
        lines.setdefault((phrases.figures.level_of(change.after), _kind(phrases, change)), []).append(change)
    listings = []
    for (level, kind), changes in lines.items():
        badge = phrases.badges[level]
        heading = {
            "observed": _("Rose to %(risk)s", risk=badge.name),
            "estimate": _("Estimated to have reached %(risk)s", risk=badge.name),
            "forecast": _("Forecast to reach %(risk)s", risk=badge.name),
        }[kind]
        one_period = len({change.period for change in changes}) == 1
        entries = []
        for worst, *_rest in by_district(changes).values():
            facts = phrases.time_and_chance(worst)[one_period:]
            entries.append(phrases.name(worst.location) + (f" ({', '.join(facts)})" if facts else ""))
        listings.append(
            Listing(f"{heading}, {words.period(changes[0].period)}" if one_period else heading, entries, badge)
        )
    return listings


def cautions(phrases: Phrases, changes: Sequence[Change]) -> list[str]:
    """What a reader must know before trusting anything below."""
    words, _, situation = phrases.words, phrases.words.gettext, phrases.figures.situation
    said = []
    if situation.overdue:
        said.append(
            _(
                "Data is overdue: the latest is for %(period)s. Figures for periods that have ended since are "
                "estimates, and a rise may have gone unseen.",
                period=words.period(situation.forecast.origin),
            )
        )
    for source in situation.stale_sources:
        label = one_line(source.label)
        if source.cause == "down":
            cause = _("The source %(name)s could not be reached.", name=label)
        else:
            cause = _("The source %(name)s gave data that could not be used.", name=label)
        if source.last_read:
            day = words.day(source.last_read.astimezone(situation.job.zone).date())
            said.append(cause + " " + _("Its data as read on %(day)s is used.", day=day))
        else:
            said.append(cause + " " + _("This bulletin has no data from it."))
    if any(change.new_thresholds for change in changes):
        said.append(_("The thresholds have changed. Moves that come from this alone are marked."))
    return said


def _kind(phrases: Phrases, change: Change) -> str:
    return "estimate" if change.kind == "forecast" and phrases.figures.is_elapsed(change.period) else change.kind


def _named_rise(phrases: Phrases, change: Change) -> str:
    _, parts = phrases.words.gettext, _who_and_what(phrases, change)
    clause = {
        "observed": _("%(name)s rose to %(risk)s", **parts),
        "estimate": _("%(name)s estimated %(risk)s", **parts),
        "forecast": _("%(name)s forecast %(risk)s", **parts),
    }[_kind(phrases, change)]
    return f"{clause} ({', '.join(phrases.time_and_chance(change))})"


def _falls(phrases: Phrases, changes: Sequence[Change]) -> list[str]:
    words = phrases.words
    falls = [change for change in changes if change.kind == "fall" and not phrases.figures.is_undone(change)]
    if (count := len(by_district(falls))) > 1:
        return [words.ngettext("%(count)s district moved down", "%(count)s districts moved down", count)]
    return [
        words.gettext("%(name)s fell to %(risk)s", **_who_and_what(phrases, lowest)) + phrases.relapse(lowest)
        for lowest in falls[-1:]
    ]


def _who_and_what(phrases: Phrases, change: Change) -> dict[str, str]:
    return {
        "name": one_line(phrases.name(change.location), NAME_IN_SUBJECT),
        "risk": phrases.words.risk(change.after or ""),
    }


def _corrections(phrases: Phrases, count: int) -> str:
    return phrases.words.ngettext("correction for %(count)s district", "corrections for %(count)s districts", count)
