"""The tables that list districts, with each one's present class and forecast."""

from collections.abc import Iterable

import numpy as np
from markupsafe import Markup

from warn.core.risk.scale import NO_CLASS
from warn.report.numbers import times_usual
from warn.report.sections.priorities import describe_district
from warn.report.site.site import Site
from warn.report.site.tables import badge_cell, number_cell, table, text_cell
from warn.situations.places import PlaceNow

_NO_FORECAST = text_cell("–", "")


class DistrictTable:
    def __init__(self, site: Site) -> None:
        self._site, self._districts = site, site.followed.districts
        self._numbers = {now.location: number for number, now in enumerate(site.followed.first_priorities, 1)}
        self.described = [describe_district(site.phrases, now) if now.is_reporting else None for now in self._districts]
        """By row, the figures that a bulletin would give a district as a priority. None if it has no recent report."""
        self.remarks = [self._remarks(now) for now in self._districts]
        """By row, what a reader must know beside a district's class. Often empty."""
        self._cells = [self._figure_cells(now) for now in self._districts]

    def priority_number(self, location: str) -> int | None:
        return self._numbers.get(location)

    def table(self, rows: Iterable[int], root: str = "", *, with_areas: bool = True) -> Markup:
        """The bulletin's priorities come first. The rest are ordered by class, and then by size of outbreak.

        A district that went silent on alert stands above the others of that class.
        """
        site, _ = self._site, self._site.words.gettext
        has_usual, is_count = not np.isnan(site.situation.priorities.usual).all(), site.panel.is_count
        headings = [_("District"), _("Class"), site.phrases.value_heading, _("× usual") * (has_usual and is_count)]
        headings += [
            _("Deaths") * bool(site.situation.deaths),
            _("Forecast"),
            _("Expected") * is_count,
            _("Area") * (with_areas and len(site.area_names) > 1),
        ]
        return table(
            headings, ([site.name_cell(row, root), *self._cells[row]] for row in sorted(rows, key=self._order))
        )

    def _order(self, row: int) -> tuple[float, ...]:
        now = self._districts[row]
        excess, value = now.size
        is_dismissed = now.location in self._site.situation.dismissed
        rank = max(now.rank, now.forecast_rank) if now.is_reporting or now.level < 1 else now.level + 0.5
        return self._numbers.get(now.location, np.inf), is_dismissed, -rank, -excess, -value

    def _remarks(self, now: PlaceNow) -> str:
        site, _, described = self._site, self._site.words.gettext, self.described[now.row]
        if not described:
            last = now.classed and f"{site.words.short_period(now.period)}, {site.phrases.class_of(now.classed).name}"
            return _("last report: %(period)s", period=last) if last else ""
        remarks = [described.remark] if described.remark else []
        if now.level > max(now.rank, 0):
            remarks.append(_("alert level still %(risk)s", risk=site.phrases.badges[now.level].name))
        if now.location in site.doubts:
            remarks.append(_("data in doubt"))
        return ", ".join(remarks)

    def _figure_cells(self, now: PlaceNow) -> list[str]:
        """The cells after the district's name, in the order of the headings in `table`."""
        site, described, remarks = self._site, self.described[now.row], self.remarks[now.row]
        area, latest, empty = text_cell(site.area_names.get(now.parent or "", "")), now.latest, number_cell("")
        rank, forecast_rank = now.rank, now.forecast_rank
        if not described or not latest:
            no_data = badge_cell(site.phrases.badges[NO_CLASS], NO_CLASS, remarks)
            return [no_data, empty, empty, empty, _NO_FORECAST, empty, area]
        remark = ", ".join(filter(None, (f"{described.direction}\xa0{described.arrow}".strip(), remarks)))
        return [
            badge_cell(described.badge, rank, remark),
            number_cell(site.phrases.with_full_count(latest), now.likely),
            number_cell(described.multiple, round(times_usual(now.likely, latest.usual), 2)),
            self._deaths_cell(now),
            _NO_FORECAST
            if forecast_rank == NO_CLASS
            else badge_cell(site.phrases.badges[forecast_rank], forecast_rank, site.phrases.forecast_chance(now)),
            number_cell(described.expected, round(now.expected or 0, 1)),
            area,
        ]

    def _deaths_cell(self, now: PlaceNow) -> str:
        """Case fatality stands under the deaths."""
        site, found = self._site, self._site.situation.deaths_in(now)
        if found is None:
            return number_cell("")
        return number_cell(
            site.words.number(found.deaths), found.deaths, site.phrases.case_fatality(found) if found.deaths else ""
        )
