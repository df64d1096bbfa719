"""What bulletins have announced about a place, besides warnings."""

from markupsafe import Markup

from warn.report.sections.areas import state_badge
from warn.report.site.site import Site
from warn.report.site.tables import TableRow, badge_cell, table, text_cell
from warn.store.forecasts import Announcement


class AnnouncementTables:
    def __init__(self, site: Site, *, of_areas: bool) -> None:
        """Districts and areas are kept apart, because one of each can have the same location."""
        self._site, _ = site, site.words.gettext
        self._by_location: dict[str, list[Announcement]] = {}
        for each in reversed(site.hindsight.announcements):
            # A fall alone sends no bulletin, and then nobody was told of it.
            if each.change.is_about_area == of_areas and each.forecast in site.hindsight.bulletins:
                self._by_location.setdefault(each.change.location, []).append(each)
        self._headings = [_("Bulletin"), _("What changed"), _("State") if of_areas else _("Class")]
        self._kinds = {
            "observed": _("Moved up"),
            "area": _("Moved up"),
            "worsening": _("Worsening"),
            "correction": _("Correction"),
            "area_fall": _("Moved down"),
        }

    def of(self, location: str, root: str = "") -> Markup:
        """Newest first."""
        return table(self._headings, [self._cells(each, root) for each in self._by_location.get(location, ())])

    def _cells(self, announcement: Announcement, root: str) -> TableRow:
        site, (forecast, origin, change) = self._site, announcement
        badge = state_badge(site.phrases, change.after) if change.is_about_area else site.phrases.badge(change.after)
        return [
            site.bulletin_cell(forecast, origin, root),
            text_cell(self._kinds[change.kind]),
            badge_cell(badge, None, site.words.short_period(change.period)),
        ]
