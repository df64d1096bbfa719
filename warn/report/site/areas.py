"""A page for each area, and the parts of it that the front page shows for the whole job."""

from collections.abc import Iterator, Sequence

import numpy as np
from markupsafe import Markup

from warn.base.arrays import Floats
from warn.core.panel import Panel, carry_forward, last_reported
from warn.report.figures import times_usual
from warn.report.overview import AreaNow
from warn.report.sections.areas import alarms, early_total, state_badge, summarise_area
from warn.report.site.announcements import AnnouncementTables
from warn.report.site.charts import ChartData, Threshold, both_charts
from warn.report.site.districts_now import DistrictsNow
from warn.report.site.episodes import EpisodeTables
from warn.report.site.paths import line
from warn.report.site.site import ROOT, Site
from warn.report.site.tables import badge_cell, name_cell, number_cell, table, text_cell
from warn.report.site.warnings import recent_warnings, warnings_table
from warn.rule.areas import RULES
from warn.rule.changes import STATES
from warn.rule.episodes import alert_levels, find_episodes
from warn.rule.priorities import PRIORITIES_SHOWN

NOTICEABLE_SHARE = 0.1
"""A total is drawn as incomplete if the districts that did not report would probably add this share to it."""


class AreaPages:
    """Its lists and charts are in the overview's order: the whole job first, then the other areas, worst first."""

    def __init__(self, site: Site, districts: DistrictsNow) -> None:
        self._site, self._districts, self._areas = site, districts, site.overview.areas
        # A rate or a measurement has no total and no state, so a bulletin gives no summary of it either.
        self.summaries = [summarise_area(site.phrases, now) if site.panel.is_count else None for now in self._areas]
        self.announcements = AnnouncementTables(site, of_areas=True)
        self.recent, self._history = both_charts(site.phrases, _chart_data(site, self._areas))

    def table(self) -> Markup:
        """The areas below the whole job."""
        site, _, rows = self._site, self._site.words.gettext, []
        for now, summary in list(zip(self._areas, self.summaries, strict=True))[1:]:
            location, multiple = now.area.location, times_usual(now.likely_value, now.usual)
            rows.append([name_cell(site.area_names[location], site.area_addresses[location], location)])
            if summary:
                remarks = (summary.direction, summary.late, early_total(site.phrases, now))
                rows[-1] += [
                    badge_cell(summary.badge, now.rank, ", ".join(filter(None, remarks))),
                    number_cell(" → ".join(filter(None, (summary.value, summary.full))), now.likely_value),
                    number_cell(summary.multiple if now.value is not None else "", round(multiple, 2)),
                ]
        headings = [_("Area"), _("State"), site.phrases.value_heading, _("× usual")]
        return table(headings if site.panel.is_count else headings[:1], rows)

    def pages(self) -> Iterator[tuple[str, bytes]]:
        site, locations, judged = self._site, self._site.panel.locations, recent_warnings(self._site)
        states = np.array([now.area.states for now in self._areas])
        values = np.array([now.area.values for now in self._areas])
        badges = {rank: state_badge(site.phrases, state) for rank, state in enumerate(STATES)}
        episodes = EpisodeTables(site, find_episodes(states, alert_levels(states, calm=1), values), badges)
        for index, now in enumerate(self._areas):
            is_whole = index == 0
            # The front page and the page of warnings already list the districts of the whole job.
            rows = [] if is_whole else now.area.rows.tolist()
            members = {locations[row] for row in rows}
            page = site.render(
                "area.html",
                ROOT,
                name=site.area_names[now.area.location],
                is_whole=is_whole,
                area=self.summaries[index],
                alarms=alarms(site.phrases, now, *(self._areas[1:] if is_whole else ())),
                recent=self.recent.figure(index),
                forecast=self._forecast_table(now),
                drivers=self._drivers(now),
                districts=self._districts.table(rows, ROOT, with_areas=False),
                history=self._history and self._history.figure(index),
                announced=self.announcements.of(now.area.location, ROOT),
                is_overtaken=bool(now.early),
                episodes=episodes.of(index),
                warnings=warnings_table(site, [each for each in judged if each.warning.location in members], ROOT),
            )
            yield site.area_addresses[now.area.location], page

    def _forecast_table(self, now: AreaNow) -> Markup:
        """It is left out if later counts already show an epidemic, because the model did not know of them."""
        phrases, number, _ = self._site.phrases, self._site.words.number, self._site.words.gettext
        rows = [
            [
                text_cell(phrases.when(total.periods[0])),
                number_cell(number(total.median), None, f"({number(total.lower_80)}–{number(total.upper_80)})"),
                number_cell("" if total.usual is None else phrases.usual(total.usual)),
            ]
            for total in (now.outlook.by_horizon.values() if now.outlook and not now.early else ())
        ]
        return table([_("Period"), _("Expected (range)"), _("Usual")], rows)

    def _drivers(self, now: AreaNow) -> list[tuple[str, str]]:
        """The name and address of the districts in which most of the area's cases above usual are expected."""
        site, ranked = self._site, self._site.figures.priorities.rows
        first = ranked[np.isin(ranked, now.area.rows)][:PRIORITIES_SHOWN].tolist()
        clear = [row for row in first if site.overview.is_worth_a_visit(site.panel.locations[row])]
        return [(site.names[row], site.addresses[row]) for row in clear]


def _chart_data(site: Site, areas: Sequence[AreaNow]) -> ChartData:
    completed, forecast = site.figures.reports.completed, site.figures.forecast
    usual, origin = np.array([now.area.usual for now in areas]), forecast.origin_column
    values, likely, lower, median, upper = np.full((5, *usual.shape), np.nan)
    is_lower_bound, unreported = np.zeros(usual.shape, dtype=bool), _unreported_cases(forecast.panel)
    for row, now in enumerate(areas):
        values[row, : origin + 1] = now.area.values
        is_lower_bound[row, : origin + 1] = unreported[now.area.rows].sum(axis=0) > NOTICEABLE_SHARE * now.area.values
        for column in completed.pending:
            if column <= origin and (full := completed.full_count(now.area.rows, column)):
                likely[row, column] = full.value
                is_lower_bound[row, column] |= full.is_half_reported
        for horizon, total in now.outlook.by_horizon.items() if now.outlook else ():
            at = row, origin + horizon
            lower[at], median[at], upper[at] = total.lower_80, total.median, total.upper_80
    badges = [state_badge(site.phrases, state) for state in STATES[1:]]
    thresholds = [
        Threshold(f"{badge.name} ({site.words.number(rule.start, 2)}×)", badge.colour, rule.start * usual, line)
        for badge, rule in zip(badges, RULES, strict=True)
        if site.panel.is_count
    ]
    periods = forecast.panel.timeline(usual.shape[1] - origin - 1)
    return ChartData(periods, origin, values, is_lower_bound, likely, usual, thresholds, lower, median, upper)


def _unreported_cases(panel: Panel) -> Floats:
    """Districts × periods: where a count is missing, the district's last count within a year, and otherwise zero."""
    if not panel.is_count:
        return np.zeros(panel.values.shape)
    age = np.arange(len(panel.periods)) - last_reported(panel.values)
    return np.where((age > 0) & (age <= panel.calendar.per_year), np.nan_to_num(carry_forward(panel.values)), 0)
