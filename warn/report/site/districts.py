"""A page for each district."""

from collections.abc import Iterator

import numpy as np
from markupsafe import Markup

from warn.base.arrays import Bools, Floats
from warn.core.risk.scale import NO_CLASS
from warn.report.sections.boundary_changes import inherited_history
from warn.report.sections.cards import latest_facts
from warn.report.sections.reasons import explain, explain_level
from warn.report.site.announcements import AnnouncementTables
from warn.report.site.charts import ChartData, Threshold, both_charts
from warn.report.site.districts_now import DistrictNow, DistrictsNow
from warn.report.site.episodes import EpisodeTables
from warn.report.site.reporting import describe_doubt
from warn.report.site.site import ROOT, Site
from warn.report.site.tables import badge_cell, number_cell, table, text_cell
from warn.report.site.warnings import warnings_table
from warn.rule.episodes import district_episodes
from warn.rule.outcomes import Judged, first_warned
from warn.rule.priorities import usual_around


def district_pages(site: Site, districts: DistrictsNow) -> Iterator[tuple[str, bytes]]:
    """Each page with its address."""
    phrases, reports = site.phrases, site.figures.reports
    recent, history = both_charts(phrases, _chart_data(site))
    found = district_episodes(reports)
    episodes = EpisodeTables(site, found, phrases.badges, first_warned(found, site.hindsight.past, reports))
    announcements = AnnouncementTables(site, of_areas=False)
    warnings: dict[str, list[Judged]] = {}
    for judged in site.hindsight.past.judged:
        warnings.setdefault(judged.warning.location, []).append(judged)

    for row, (district, now) in enumerate(zip(site.panel.districts, districts.each, strict=True)):
        location = district.location
        area = district.parent if district.parent in site.area_names else site.situation.areas[0].location
        page = site.render(
            "district.html",
            ROOT,
            name=site.names[row],
            area_name=site.area_names[area],
            area_address=site.area_addresses[area],
            badge=now.described.badge if now.described else phrases.badges[NO_CLASS],
            remarks=now.remarks,
            doubts=[describe_doubt(site, doubt) for doubt in site.doubts.get(location, ())],
            ahead=_higher_forecast(site, now),
            priority=districts.priority_number(location),
            **_opening(site, location, now),
            recent=recent.figure(row),
            forecast=_forecast_table(site, now),
            why=_why(site, location, now),
            history=history and history.figure(row),
            announced=announcements.of(location, ROOT),
            episodes=episodes.of(row),
            warnings=warnings_table(site, warnings.get(location, ()), ROOT, with_names=False),
        )
        yield site.addresses[row], page


def _chart_data(site: Site) -> ChartData:
    figures, forecast, reports = site.figures, site.figures.forecast, site.figures.reports
    ahead = max(len(reports.periods), forecast.task.columns[-1] + 1) - len(site.panel.periods)
    periods = site.panel.timeline(ahead)

    def widened(grid: Floats | Bools, fill: float = np.nan) -> Floats:
        room = ((0, 0), (0, len(periods) - grid.shape[1]))
        return np.pad(grid.astype(float), room, constant_values=fill)

    values, is_lower_bound = widened(reports.trusted_values()), widened(reports.lower_bounds, 0) > 0
    cuts = np.full((*values.shape, len(figures.classes) - 1), np.nan)
    cuts[:, forecast.task.columns] = forecast.task.cuts
    cuts[:, : len(reports.periods)] = site.situation.scale.cuts[:, : len(reports.periods)]
    spreads = np.full((*values.shape, 3), np.nan)
    if figures.spreads is not None:
        spreads[:, forecast.task.columns] = np.where(forecast.ranks[..., None] == NO_CLASS, np.nan, figures.spreads)
        # No forecast is drawn for a period that is reported, or whose count so far has already passed it.
        spreads[(values > spreads[..., 1]) | (~np.isnan(values) & ~is_lower_bound)] = np.nan
    badges = [site.phrases.badges[rank] for rank in range(1, len(figures.classes))]
    return ChartData(
        periods=periods,
        origin=forecast.origin_column,
        values=values,
        is_lower_bound=is_lower_bound,
        likely=widened(reports.completed.values),
        usual=usual_around(site.panel, forecast.plan.risk, 0, ahead).values,
        thresholds=[Threshold(badge.name, badge.colour, cuts[..., step]) for step, badge in enumerate(badges)],
        lower=spreads[..., 0],
        median=spreads[..., 1],
        upper=spreads[..., 2],
    )


def _opening(site: Site, location: str, now: DistrictNow) -> dict[str, object]:
    phrases, figures, _ = site.phrases, site.figures, site.words.gettext
    latest = figures.latest(location)
    if latest is None:
        return {
            "latest": _("No recent data"),
            "facts": [_("Not forecast. No data does not mean low risk.")],
            "actions": [],
        }
    alert_rank = figures.alert_rank(location)
    facts = latest_facts(phrases, location, latest, max(now.rank, latest.rank, 1))
    facts += inherited_history(phrases, location)
    if now.described is None:
        facts.insert(0, _("Not forecast. No data does not mean low risk."))
    elif latest.period < figures.forecast.origin:
        facts.insert(0, _("No report for %(period)s", period=site.words.period(figures.forecast.origin)) + ".")
    rank = max(alert_rank, now.forecast_rank) if now.described else NO_CLASS
    return {"latest": phrases.latest(latest), "facts": facts, "actions": phrases.actions(rank) if rank >= 0 else []}


def _higher_forecast(site: Site, now: DistrictNow) -> str:
    """The heading names a higher forecast, so that a low report is not taken for safety."""
    if now.forecast_rank <= max(now.rank, 0):
        return ""
    return site.words.gettext("but forecast %(risk)s", risk=site.phrases.badges[now.forecast_rank].name)


def _forecast_table(site: Site, now: DistrictNow) -> Markup:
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
    expected = "" if site.figures.spreads is None else _("Expected (range)")
    return table([_("Period"), _("Class"), expected, chance, _("Threshold")], rows)


def _why(site: Site, location: str, now: DistrictNow) -> str:
    """The reasons for the first period in which the highest forecast class is reached."""
    if not now.projections:
        return ""
    worst = max(now.projections, key=lambda projection: projection.rank)
    why = explain(site.phrases, location, worst, worst.rank) if worst.rank > 0 else explain_level(site.phrases, worst)
    if (latest := site.figures.latest(location)) and latest.so_far:
        why += " " + site.words.gettext("The forecast does not use the count so far, and may be too low.")
    return why
