"""A page for each district."""

from collections.abc import Iterator

from markupsafe import Markup

from warn.core.areas import EVERYWHERE
from warn.core.risk.scale import NO_CLASS
from warn.evaluation.outcomes import Judged, Outcomes, first_warned
from warn.history.episodes import find_episodes
from warn.report.language import capital
from warn.report.sections.boundary_changes import inherited_history
from warn.report.sections.cards import latest_facts
from warn.report.sections.counts import deaths_alarm
from warn.report.sections.reasons import explain, explain_level
from warn.report.site.announcements import AnnouncementTables
from warn.report.site.charts import Limits, both_charts
from warn.report.site.district_table import DistrictTable
from warn.report.site.episodes import EpisodeTables
from warn.report.site.marks import MarkTables
from warn.report.site.paths import steps
from warn.report.site.reporting import describe_doubt
from warn.report.site.site import ROOT, Site
from warn.report.site.tables import badge_cell, number_cell, table, text_cell
from warn.report.site.warnings import warnings_table
from warn.situations.places import PlaceNow


def district_pages(site: Site, districts: DistrictTable, marks: MarkTables) -> Iterator[tuple[str, bytes]]:
    """Each page with its address."""
    phrases, outcomes = site.phrases, site.briefing.outcomes or Outcomes([], [])
    limits = Limits([phrases.badges[rank] for rank in range(1, len(phrases.classes))], steps)
    recent, history = both_charts(phrases, site.briefing.district_chart, limits)
    found = find_episodes(site.history)
    episodes = EpisodeTables(site, found, phrases.badges, first_warned(found, outcomes, site.history))
    announcements = AnnouncementTables(site, of_areas=False)
    warnings: dict[str, list[Judged]] = {}
    for judged in outcomes.judged:
        warnings.setdefault(judged.warning.location, []).append(judged)

    for now in site.followed.districts:
        row, location, described = now.row, now.location, districts.described[now.row]
        area = now.parent if now.parent in site.area_names else EVERYWHERE
        page = site.render(
            "district.html",
            ROOT,
            name=site.names[row],
            area_name=site.area_names[area],
            area_address=site.area_addresses[area],
            badge=described.badge if described else phrases.badges[NO_CLASS],
            remarks=districts.remarks[row],
            doubts=[describe_doubt(site, doubt) for doubt in site.doubts.get(location, ())],
            alarm=capital(deaths_alarm(phrases, now)),
            marks=marks.of(now),
            ahead=_higher_forecast(site, now),
            priority=districts.priority_number(location),
            **_opening(site, now),
            recent=recent.figure(row),
            forecast=_forecast_table(site, now),
            why=_why(site, now),
            history=history and history.figure(row),
            announced=announcements.of(location, ROOT),
            episodes=episodes.of(row),
            warnings=warnings_table(site, warnings.get(location, ()), ROOT, with_names=False),
        )
        yield site.addresses[row], page


def _opening(site: Site, now: PlaceNow) -> dict[str, object]:
    phrases, _, location, latest = site.phrases, site.words.gettext, now.location, now.latest
    if latest is None:
        return {
            "latest": _("No recent data"),
            "facts": [_("Not forecast. No data does not mean low risk.")],
            "actions": [],
        }
    facts = latest_facts(phrases, location, latest, max(now.rank, latest.rank, 1))
    facts += inherited_history(phrases, location)
    if not now.is_reporting:
        facts.insert(0, _("Not forecast. No data does not mean low risk."))
    elif latest.period < site.origin:
        facts.insert(0, _("No report for %(period)s", period=site.words.period(site.origin)) + ".")
    rank = max(now.level, now.forecast_rank) if now.is_reporting else NO_CLASS
    is_wanted = rank >= 0 and location not in site.situation.dismissed
    actions = phrases.actions(rank, reported=now.level >= rank, forecast=now.level < rank) if is_wanted else []
    return {"latest": phrases.latest(latest), "facts": facts, "actions": actions}


def _higher_forecast(site: Site, now: PlaceNow) -> str:
    """The heading names a higher forecast, so that a low report is not taken for safety."""
    if now.forecast_rank <= max(now.rank, 0):
        return ""
    return site.words.gettext("but forecast %(risk)s", risk=site.phrases.badges[now.forecast_rank].name)


def _forecast_table(site: Site, now: PlaceNow) -> Markup:
    """The chances are those of the highest class that is forecast, or else of the first class above the lowest."""
    _, rank = site.words.gettext, max(now.forecast_rank, 1)
    rows = [
        [
            text_cell(row.period),
            badge_cell(row.badge),
            number_cell(row.value, None, row.range and f"({row.range})"),
            number_cell(row.chance),
            number_cell(row.threshold),
        ]
        for row in [site.phrases.projection_row(projection, rank) for projection in now.projections]
    ]
    chance = _("Chance of %(risk)s", risk=site.phrases.badges[rank].name)
    expected = "" if site.situation.projections.spreads is None else _("Expected (range)")
    return table([_("Period"), _("Class"), expected, chance, _("Threshold")], rows)


def _why(site: Site, now: PlaceNow) -> str:
    """The reasons for the first period in which the highest forecast class is reached."""
    if not now.projections:
        return ""
    worst = max(now.projections, key=lambda projection: projection.rank)
    why = (
        explain(site.phrases, now.location, worst, worst.rank) if worst.rank > 0 else explain_level(site.phrases, worst)
    )
    if now.latest and now.latest.so_far and not now.latest.full:
        why += " " + site.words.gettext("The forecast does not use the count so far, and may be too low.")
    return why
