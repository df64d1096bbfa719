"""Putting an edition's parts in order."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from warn.channels.message import CURVE, MAP, TABLE
from warn.report.language import capital, one_line
from warn.report.links import FRONT_PAGE
from warn.report.moves import by_district, split_seasonal
from warn.report.phrases import Phrases
from warn.report.sections import counts, marks, notes, opening
from warn.report.sections.areas import alarms, summarise_area
from warn.report.sections.boundary_changes import boundary_notes
from warn.report.sections.cards import build_card
from warn.report.sections.doubts import doubt_listings
from warn.report.sections.lists import DistrictLists
from warn.report.sections.priorities import list_priorities, priorities_note
from warn.report.sections.record import outlook_record, track_record
from warn.report.view import Bulletin, Card, Group, Picture
from warn.rule.changes import Change


def build_bulletin(
    phrases: Phrases,
    changes: Sequence[Change],
    charts: Mapping[str, str | None],
    files: Collection[str],
    url: str | None,
) -> Bulletin:
    """`changes` are about districts, worst first. `charts` has each full card's district, and its picture if any."""
    _, job = phrases.words.gettext, phrases.briefing.job
    locations = [now.location for now in phrases.followed.districts]
    rises, seasonal = split_seasonal(changes)
    lists, has_map = DistrictLists(phrases), MAP in files
    groups = _groups(phrases, rises, charts)
    given, escalated = {(group.badge, *group.actions) for group in groups}, by_district(rises)
    areas = [summarise_area(phrases, now) for now in phrases.followed.areas if phrases.is_count]
    lowest = phrases.badges[0].name
    headline = opening.headline(phrases, changes, lists.highest())
    return Bulletin(
        title=one_line(job.heading),
        subject=opening.subject(phrases, changes, headline),
        area=areas[0] if areas else None,
        alarms=alarms(phrases, *phrases.followed.areas) if areas else [],
        curve=Picture(CURVE, _("Chart of the total against usual and earlier years")) if CURVE in files else None,
        other_areas=areas[1:],
        area_actions=list(
            dict.fromkeys(
                f"{capital(each.badge.name)}: {action}"
                for each in areas[1:]
                for action in each.actions
                if action not in areas[0].actions
            )
        ),
        priorities=list_priorities(phrases),
        priorities_note=priorities_note(phrases) if areas else "",
        priority_cards=[_card(phrases, place, [], charts) for place in charts if place not in escalated],
        leading="; ".join([*counts.clauses(phrases, "case"), *opening.named_rises(phrases, changes)]),
        headline=headline,
        dateline=notes.dateline(phrases),
        cautions=opening.cautions(phrases, changes),
        summary=[
            *counts.listings(phrases),
            *opening.summary(phrases, rises),
            *opening.seasonal_line(phrases, seasonal),
        ],
        tally=lists.tally(),
        corrections=[*lists.corrections(changes), *counts.corrections(phrases)],
        unmarked=marks.unmarked(phrases),
        marks=marks.marked(phrases),
        groups=groups,
        value_heading=phrases.value_heading,
        map=Picture(MAP, _("Map: %(title)s", title=notes.map_words(phrases).title)) if has_map else None,
        map_notes=notes.map_notes(phrases, locations) if has_map else [notes.why_no_map(phrases)],
        standing=lists.standing(changes),
        # A class's actions are given only once, with its escalations if it has any.
        already=[
            replace(line, actions=[]) if (line.badge, *line.actions) in given else line for line in lists.already(rises)
        ],
        already_heading=_("Already above %(risk)s", risk=lowest),
        falls=lists.falls(changes),
        unreported=lists.unreported() + doubt_listings(phrases, locations),
        record=track_record(phrases),
        outlook_record=outlook_record(phrases),
        notes=[*boundary_notes(phrases, locations), *notes.reading_notes(phrases)],
        credits=notes.source_credits(phrases),
        table=TABLE,
        url=url,
        site_url=phrases.address(FRONT_PAGE),
    )


def _card(phrases: Phrases, location: str, changes: list[Change], charts: Mapping[str, str | None]) -> Card:
    card = build_card(phrases, location, changes)
    if file := charts.get(location):
        alt = phrases.words.gettext("Chart of recent reports and the forecast for %(name)s", name=card.name)
        return replace(card, chart=Picture(file, alt))
    return card


def _groups(phrases: Phrases, rises: Sequence[Change], charts: Mapping[str, str | None]) -> list[Group]:
    _ = phrases.words.gettext
    kinds: dict[tuple[int, bool], list[Card]] = {}
    for location, changes in by_district(rises).items():
        # A district that has just reached the highest class is listed as rising, even if it then worsened.
        worsened = all(change.kind == "worsening" for change in changes)
        card = _card(phrases, location, changes, charts)
        kinds.setdefault((phrases.rank_of(changes[0].after), worsened), []).append(card)
    note = _(
        "Forecasts give the expected number and its likely range. A chance of %(chance)s is enough for a warning, "
        "even if that number is under the threshold.",
        chance=phrases.needed_chance,
    )
    groups: list[Group] = []
    for (rank, worsened), cards in sorted(kinds.items(), key=lambda kind: kind[0], reverse=True):
        badge, others = phrases.badges[rank], [card for card in cards if card.location not in charts]
        groups.append(
            Group(
                heading=_("Worsening") if worsened else _("Rising to %(risk)s", risk=badge.name),
                badge=badge,
                actions=[] if any(group.badge == badge for group in groups) else _actions(phrases, rises, rank),
                cards=[card for card in cards if card.location in charts],
                others=others,
                note=note if any(event.row.range for card in others for event in card.events) else "",
            )
        )
    return groups


def _actions(phrases: Phrases, rises: Sequence[Change], rank: int) -> list[str]:
    own = [c for c in rises if phrases.rank_of(c.after) == rank and c.location not in phrases.situation.dismissed]
    are_forecasts = {change.kind == "forecast" for change in own}
    return phrases.actions(rank, reported=False in are_forecasts, forecast=True in are_forecasts)
