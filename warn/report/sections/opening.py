"""The subject and the first lines. Many readers will see nothing else."""

from collections import Counter
from collections.abc import Sequence

from warn.core.areas import EPIDEMIC, EVERYWHERE
from warn.report.language import capital, one_line
from warn.report.moves import by_district, is_undone, observation_of, split_seasonal
from warn.report.phrases import Phrases
from warn.report.sections import counts
from warn.report.sections.areas import early_total, state_in, state_name, unreported_outbreaks
from warn.report.sections.changes import kind_of
from warn.report.sections.doubts import doubt_cautions, doubts_behind
from warn.report.states import state_badge
from warn.rule.changes import Change
from warn.situations.places import PlaceNow, is_clear_change

NAME_IN_SUBJECT = 40
OUTBREAKS_IN_SUBJECT = 3


def subject(phrases: Phrases, changes: Sequence[Change], headline: str) -> str:
    """The area's state, then the largest outbreaks. Here and below, `changes` are about districts, worst first."""
    words, _, briefing = phrases.words, phrases.words.gettext, phrases.briefing
    # An epidemic in one area matters more than the whole job's lower state.
    own, *others = phrases.followed.areas
    lead = own if own.class_name == EPIDEMIC else next((now for now in others if now.class_name == EPIDEMIC), own)
    follows_area = own.location in phrases.edition.areas
    is_unjudged = briefing.review.is_unjudged and lead.is_reporting
    clauses = _area_clauses(phrases, lead) if follows_area and (lead.class_name or is_unjudged) else []
    of_counts = [*counts.clauses(phrases, "deaths"), *counts.clauses(phrases, "case"), *counts.corrected(phrases)]
    if clauses and (lead.rank > 0 or (is_unjudged and not changes)) and (largest := _largest_outbreaks(phrases, lead)):
        # A small district's rise must not be the headline of an epidemic, so rises are only counted.
        clauses = [clauses[0], largest, *clauses[1:], *_counted(phrases, changes)]
    elif (named := [*_named_rises(phrases, changes), *_named_corrections(phrases, changes)]) or of_counts:
        clauses += _counted(phrases, changes) if clauses and lead.class_name == EPIDEMIC else named
    elif not clauses:
        clauses = [f"{headline} ({words.short_period(phrases.forecast.origin)})"]
    elif lead.rank < 1 or any(change.is_escalation for change in changes):
        clauses.append(headline[:1].lower() + headline[1:])
    # They come before all but a state above usual, because a long subject is cut.
    place = int(follows_area and lead.rank > 0)
    clauses[place:place] = of_counts
    if any(change.new_thresholds for change in changes if change.is_escalation):
        clauses.append(_("thresholds changed"))
    if doubts_behind(phrases, changes):
        clauses.append(_("data in doubt"))
    if briefing.overdue:
        clauses.append(_("data is overdue"))
    return f"{one_line(briefing.job.heading)}: {'; '.join(clauses)}"


def _named_rises(phrases: Phrases, changes: Sequence[Change]) -> list[str]:
    """The worst reported escalation and the worst forecast one, and how many more there are. None is seasonal."""
    rises = [change for change in split_seasonal(changes)[0] if change.location not in phrases.situation.dismissed]
    # The list is reversed so that the worst of each kind is written last, and stays in the dictionary.
    leading = {change.kind == "forecast": change for change in reversed(rises)}.values()
    clauses = [_named_rise(phrases, change) for change in rises if change in leading]
    if others := len(by_district(rises).keys() - by_district(leading).keys()):
        clauses.append(phrases.words.ngettext("%(count)s more district", "%(count)s more districts", others))
    return clauses


def headline(phrases: Phrases, changes: Sequence[Change], highest: Sequence[str]) -> str:
    """If nothing is new, it says how many districts are in the `highest` class, so that nobody assumes safety."""
    said = [*counts.counted(phrases), *_counted(phrases, changes)] or [
        phrases.words.gettext("no new warnings"),
        *_falls(phrases, changes),
        *highest,
    ]
    return capital("; ".join(said))


def cautions(phrases: Phrases, changes: Sequence[Change]) -> list[str]:
    """What a reader must know before trusting anything below."""
    words, _, briefing = phrases.words, phrases.words.gettext, phrases.briefing
    said = []
    if briefing.overdue:
        said.append(
            _(
                "Data is overdue: the latest is for %(period)s. Figures for periods that have ended since are "
                "estimates, and a rise may have gone unseen.",
                period=words.period(phrases.forecast.origin),
            )
        )
    for source in briefing.stale_sources:
        label = one_line(source.label)
        if source.cause == "down":
            cause = _("The source %(name)s could not be reached.", name=label)
        else:
            cause = _("The source %(name)s gave data that could not be used.", name=label)
        if source.last_read:
            day = phrases.day(source.last_read)
            said.append(cause + " " + _("Its data as read on %(day)s is used.", day=day))
        else:
            said.append(cause + " " + _("This bulletin has no data from it."))
    if briefing.is_no_better:
        said.append(_("The recent forecasts have been no better than a simple baseline. Treat them with caution."))
    if any(change.new_thresholds for change in changes):
        said.append(_("The thresholds have changed, so some of these moves may not come from new data."))
    return said + doubt_cautions(phrases, changes)


def _area_clauses(phrases: Phrases, lead: PlaceNow) -> list[str]:
    """The leading area with its total, then the other areas that are in epidemic or have just been raised."""
    clauses = [capital(early_total(phrases, lead) or _area_clause(phrases, lead)), unreported_outbreaks(phrases, lead)]
    if lead.location != EVERYWHERE or lead.class_name != EPIDEMIC:
        others = [now for now in phrases.followed.areas if now is not lead and now.location != EVERYWHERE]
        moved = {change.location for change in phrases.edition.changes if change.is_about_state}
        notable = [now for now in others if now.class_name == EPIDEMIC or (now.rank > 0 and now.location in moved)]
        if names := [phrases.area_name(now.location) for now in notable if now.class_name == notable[0].class_name]:
            clauses.append(state_in(phrases, state_badge(phrases.words, notable[0].class_name).name, names))
    return [clause for clause in clauses if clause]


def _area_clause(phrases: Phrases, now: PlaceNow) -> str:
    _, state, period = phrases.words.gettext, state_name(phrases, now), phrases.words.short_period(now.period)
    if now.class_name == EPIDEMIC:
        state = state.replace(name := state_badge(phrases.words, EPIDEMIC).name, name.upper())
    if now.location != EVERYWHERE:
        state = state_in(phrases, state, [one_line(phrases.area_name(now.location), NAME_IN_SUBJECT)])
    latest = now.latest
    assert latest, "only an area with a report has a state"
    if latest.so_far and now.is_below_its_state:
        return _("%(state)s, reports still incomplete (%(period)s)", state=state, period=period)
    amount, multiple = phrases.total(now.likely), phrases.multiple(now.likely, latest.usual)
    if latest.full and (latest.so_far or latest.full.value != latest.value):
        amount = _("about %(amount)s (%(value)s reported)", amount=amount, value=phrases.words.number(latest.value))
    if not multiple:
        return f"{', '.join(filter(None, (state, amount, phrases.direction(now.direction))))} ({period})"
    return _(
        "%(state)s, %(amount)s, %(multiple)s usual (%(period)s)",
        state=state,
        amount=amount,
        multiple=multiple,
        period=period,
    )


def _largest_outbreaks(phrases: Phrases, now: PlaceNow) -> str:
    above = [
        each
        for each in phrases.situation.districts_in(now)
        if each.is_reporting and each.above_usual > 0 and is_clear_change(each.likely - each.above_usual, each.likely)
    ]
    above = [each for each in above if each.location not in phrases.situation.dismissed]
    largest = sorted(above, key=lambda each: -each.above_usual)[:OUTBREAKS_IN_SUBJECT]
    # A district whose excess is tiny beside the largest one is not named.
    named = [each for each in largest if each.above_usual >= largest[0].above_usual / 10]
    names = [
        f"{one_line(phrases.name(each.location), NAME_IN_SUBJECT)} "
        + (phrases.about(latest) or phrases.value(latest))
        + f" ({phrases.words.short_period(latest.period)})" * (latest.period != now.period)
        for each in sorted(named, key=lambda each: -each.likely)
        if (latest := each.latest)
    ]
    return phrases.words.gettext("worst: %(names)s", names=", ".join(names)) if names else ""


def _counted(phrases: Phrases, changes: Sequence[Change]) -> list[str]:
    """How many districts have each kind of news."""
    ngettext = phrases.words.ngettext
    seasonal = by_district(split_seasonal(changes)[1])
    counted = ((kind_of(phrases, c), c.location) for c in changes if c.location not in seasonal)
    count = Counter(kind for kind, _location in set(counted))
    for own in seasonal.values():
        count.update({"seasonal warning" if change.kind == "forecast" else "seasonal rise" for change in own})
    clauses = {
        "worsening": ngettext("%(count)s district worsened", "%(count)s districts worsened", count["worsening"]),
        "observed": ngettext("%(count)s district moved up", "%(count)s districts moved up", count["observed"]),
        "estimate": ngettext(
            "%(count)s district is estimated to have risen",
            "%(count)s districts are estimated to have risen",
            count["estimate"],
        ),
        "forecast": ngettext(
            "%(count)s district is forecast to rise", "%(count)s districts are forecast to rise", count["forecast"]
        ),
        "seasonal rise": ngettext("%(count)s seasonal rise", "%(count)s seasonal rises", count["seasonal rise"]),
        "seasonal warning": ngettext(
            "%(count)s seasonal warning", "%(count)s seasonal warnings", count["seasonal warning"]
        ),
    }
    return [*(clause for kind, clause in clauses.items() if count[kind]), *_named_corrections(phrases, changes)]


def _named_corrections(phrases: Phrases, changes: Sequence[Change]) -> list[str]:
    corrected = by_district(change for change in changes if change.kind == "correction")
    return counts.correction_for(phrases, [one_line(phrases.name(each), NAME_IN_SUBJECT) for each in corrected])


def _named_rise(phrases: Phrases, change: Change) -> str:
    _, parts = phrases.words.gettext, _who_and_what(phrases, change)
    clause = {
        "observed": _("%(name)s rose to %(risk)s", **parts),
        "worsening": _("%(name)s worsened", **parts),
        "estimate": _("%(name)s estimated %(risk)s", **parts),
        "forecast": _("%(name)s forecast %(risk)s", **parts),
    }[kind_of(phrases, change)]
    facts = phrases.time_and_chance(change)
    if change.kind == "worsening" and (observation := observation_of(phrases.situation, change)):
        facts.insert(0, phrases.value(observation))
    return f"{clause} ({', '.join(facts)})"


def _falls(phrases: Phrases, changes: Sequence[Change]) -> list[str]:
    words = phrases.words
    falls = [change for change in changes if change.kind == "fall" and not is_undone(phrases.situation, change)]
    if (count := len(by_district(falls))) > 1:
        return [words.ngettext("%(count)s district moved down", "%(count)s districts moved down", count)]
    if not falls:
        return []
    said, relapse = (
        words.gettext("%(name)s fell to %(risk)s", **_who_and_what(phrases, falls[-1])),
        phrases.relapse(falls[-1]),
    )
    return [f"{said} ({relapse})" if relapse else said]


def _who_and_what(phrases: Phrases, change: Change) -> dict[str, str]:
    return {
        "name": one_line(phrases.name(change.location), NAME_IN_SUBJECT),
        "risk": phrases.badge(change.after).name,
    }
