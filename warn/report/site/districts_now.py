"""Each district's present class and forecast, for its own page and for the tables that list districts."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from warn.core.risk.scale import NO_CLASS
from warn.report.figures import Projection, times_usual
from warn.report.sections.priorities import describe_district
from warn.report.site.site import Site
from warn.report.site.tables import badge_cell, number_cell, table, text_cell
from warn.report.view import Priority

_NO_FORECAST = text_cell("–", "")


class DistrictNow(NamedTuple):
    described: Priority | None
    """The figures that a bulletin would give it as a priority. None if it has no recent report."""
    projections: list[Projection]
    rank: int
    forecast_rank: int
    """The highest class in the forecast periods. A count so far can already have reached it."""
    remarks: str
    """What a reader must know beside its class. Often empty."""


class DistrictsNow:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._numbers = {location: number for number, location in enumerate(site.overview.first_priorities, 1)}
        self.each = [self._now(location) for location in site.panel.locations]
        self._cells = [self._figure_cells(row) for row in range(len(self.each))]

    def priority_number(self, location: str) -> int | None:
        return self._numbers.get(location)

    def table(self, rows: Iterable[int], root: str = "", *, with_areas: bool = True) -> Markup:
        """The bulletin's priorities come first. The rest are ordered by class, and then by size of outbreak."""
        site, _ = self._site, self._site.words.gettext
        has_usual, is_count = not np.isnan(site.figures.priorities.usual).all(), site.panel.is_count
        headings = [_("District"), _("Class"), site.phrases.value_heading, _("× usual") * (has_usual and is_count)]
        headings += [_("Forecast"), _("Expected") * is_count, _("Area") * (with_areas and len(site.area_names) > 1)]
        return table(
            headings, ([site.name_cell(row, root), *self._cells[row]] for row in sorted(rows, key=self._order))
        )

    def _order(self, row: int) -> tuple[float, ...]:
        now, location = self.each[row], self._site.panel.locations[row]
        excess, value = self._site.figures.size(location)
        return self._numbers.get(location, np.inf), -max(now.rank, now.forecast_rank), -excess, -value

    def _now(self, location: str) -> DistrictNow:
        site, figures = self._site, self._site.figures
        _, latest, classed = site.words.gettext, figures.latest(location), figures.classed(location)
        if not latest or not classed or figures.is_silent(latest):
            last = _("last report: %(period)s", period=site.words.short_period(latest.period)) if latest else ""
            return DistrictNow(None, [], NO_CLASS, NO_CLASS, last)
        projections, alert_rank = figures.projections(location), figures.alert_rank(location)
        ranks = [projection.rank for projection in projections]
        ranks += [latest.rank] * (latest.period in figures.forecast.periods)
        described = describe_district(site.phrases, site.overview, location)
        remarks = [described.remark] if described.remark else []
        if alert_rank > max(classed.rank, 0):
            remarks.append(_("alert level still %(risk)s", risk=site.phrases.badges[alert_rank].name))
        if location in site.doubts:
            remarks.append(_("data in doubt"))
        return DistrictNow(described, projections, classed.rank, max(ranks, default=NO_CLASS), ", ".join(remarks))

    def _figure_cells(self, row: int) -> list[str]:
        """The cells after the district's name, in the order of the headings in `table`."""
        site, (described, _, rank, forecast_rank, remarks) = self._site, self.each[row]
        area = text_cell(site.area_names.get(site.panel.districts[row].parent or "", ""))
        latest, empty = site.figures.latest(site.panel.locations[row]), number_cell("")
        if not described or not latest:
            return [
                badge_cell(site.phrases.badges[NO_CLASS], NO_CLASS, remarks),
                empty,
                empty,
                _NO_FORECAST,
                empty,
                area,
            ]
        remark = ", ".join(filter(None, (f"{described.direction} {described.arrow}".strip(), remarks)))
        return [
            badge_cell(described.badge, rank, remark),
            number_cell(site.phrases.with_full_count(latest), latest.likely_value),
            number_cell(described.multiple, round(times_usual(latest.likely_value, latest.usual), 2)),
            _NO_FORECAST
            if forecast_rank == NO_CLASS
            else badge_cell(site.phrases.badges[forecast_rank], forecast_rank),
            number_cell(described.expected, round(site.figures.expected_totals[row], 1)),
            area,
        ]
