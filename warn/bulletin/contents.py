"""Putting an edition's parts in order."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from warn.bulletin import notes, opening
from warn.bulletin.cards import build_card, by_district
from warn.bulletin.language import one_line
from warn.bulletin.phrases import Phrases
from warn.bulletin.rosters import Rosters
from warn.bulletin.view import Bulletin, Card, Group, Picture
from warn.channels.message import MAP, TABLE
from warn.rule.changes import Change


def build_bulletin(
    phrases: Phrases,
    changes: Sequence[Change],
    locations: Sequence[str],
    charts: Mapping[str, str | None],
    has_map: bool,
    url: str | None,
) -> Bulletin:
    """`changes` come worst first. `charts` has the featured districts, each with its picture's name if it has one."""
    _, job = phrases.words.gettext, phrases.figures.situation.job
    rises = [change for change in changes if change.is_escalation]
    rosters = Rosters(phrases, locations)
    groups = _groups(phrases, rises, charts)
    grouped = {group.badge for group in groups}
    lowest = phrases.badges[0].name
    headline = opening.headline(phrases, changes, rosters.highest())
    return Bulletin(
        title=one_line(job.heading),
        subject=opening.subject(phrases, changes, headline),
        headline=headline,
        dateline=notes.dateline(phrases),
        cautions=opening.cautions(phrases, changes),
        summary=opening.summary(phrases, rises),
        tally=rosters.tally(),
        corrections=rosters.corrections(changes),
        groups=groups,
        value_heading=phrases.value_heading,
        map=Picture(MAP, _("Map: %(title)s", title=notes.map_words(phrases).title)) if has_map else None,
        map_notes=notes.map_notes(phrases, locations) if has_map else [notes.why_no_map(phrases)],
        standing=rosters.standing(changes),
        already=[replace(line, actions=[]) if line.badge in grouped else line for line in rosters.already(changes)],
        already_heading=_("Already above %(risk)s", risk=lowest),
        falls=rosters.falls(changes),
        unreported=rosters.unreported(),
        record=notes.track_record(phrases),
        notes=notes.reading_notes(phrases),
        credits=list(dict.fromkeys(source.credit for source in job.sources if source.credit)),
        table=TABLE,
        url=url,
    )


def _groups(phrases: Phrases, rises: Sequence[Change], charts: Mapping[str, str | None]) -> list[Group]:
    _ = phrases.words.gettext
    levels: dict[int, list[Card]] = {}
    for changes in by_district(rises).values():
        card = build_card(phrases, changes)
        if file := charts.get(card.location):
            alt = _("Chart of recent reports and the forecast for %(name)s", name=card.name)
            card = replace(card, chart=Picture(file, alt))
        levels.setdefault(phrases.figures.level_of(changes[0].after), []).append(card)
    note = _(
        "Forecasts give the expected number and its likely range. A chance of %(chance)s is enough for a warning, "
        "even if that number is under the threshold.",
        chance=phrases.needed_chance,
    )
    groups = []
    for level, cards in levels.items():
        badge, others = phrases.badges[level], [card for card in cards if card.location not in charts]
        groups.append(
            Group(
                heading=_("Rising to %(risk)s", risk=badge.name),
                badge=badge,
                actions=phrases.actions(level),
                cards=[card for card in cards if card.location in charts],
                others=others,
                note=note if any(event.row.range for card in others for event in card.events) else "",
            )
        )
    return groups
