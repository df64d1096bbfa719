"""Telling readers which figures come from districts that have since split or merged."""

from collections.abc import Collection

from warn.core.boundary_changes.succession import Succession, heirs_of
from warn.core.districts import District
from warn.core.periods import year_of
from warn.core.risk.usual import LEAST_YEARS, YEARS_USED
from warn.geo.locate import Geography
from warn.report.language import one_line
from warn.report.phrases import Phrases


def boundary_notes(phrases: Phrases, locations: Collection[str]) -> list[str]:
    """A change is noted for as long as usual is learned from years before it."""
    return [_describe(phrases, succession) for succession in _recent_changes(phrases, locations, YEARS_USED)]


def inherited_history(phrases: Phrases, location: str) -> list[str]:
    """A district's page has these remarks until it has enough years of its own to learn its usual from."""
    words, _ = phrases.words, phrases.words.gettext
    remarks = []
    for succession in _recent_changes(phrases, [location], LEAST_YEARS):
        facts = {"period": words.period(succession.first), "old": _names(phrases, succession.old)}
        if succession.is_merger:
            remarks.append(_("Figures before %(period)s are those of %(old)s, combined.", **facts))
        else:
            remarks.append(
                _("Figures before %(period)s are estimates, shared out from what was then %(old)s.", **facts)
            )
    return remarks


def _recent_changes(phrases: Phrases, locations: Collection[str], years: int) -> list[Succession]:
    """The changes of the last years that shaped any of these districts."""
    successions, year = phrases.history.panel.successions, year_of(phrases.forecast.origin)
    return [
        succession
        for index, succession in enumerate(successions)
        if year - year_of(succession.first) <= years
        and not heirs_of(succession.new_locations, successions[index + 1 :]).isdisjoint(locations)
    ]


def _describe(phrases: Phrases, succession: Succession) -> str:
    words, _ = phrases.words, phrases.words.gettext
    change = _(
        "Boundary change in %(period)s: from %(old)s to %(new)s.",
        period=words.period(succession.first),
        old=_names(phrases, succession.old),
        new=_names(phrases, succession.new),
    )
    if succession.is_merger or not phrases.history.panel.is_count:
        return change + " " + _("Earlier figures, usual and thresholds come from the former boundaries.")
    basis = {"population": _("by population"), "cases": _("by later cases"), "equal": _("equally, for now")}
    shares = words.series([words.percent(share) for share in succession.shares.tolist()])
    return f"{change} " + _(
        "Earlier figures, and the usual and thresholds that rest on them, are estimates: they are shared out "
        "%(basis)s (%(shares)s).",
        basis=basis[succession.basis],
        shares=shares,
    )


def _names(phrases: Phrases, districts: tuple[District, ...]) -> str:
    geography = phrases.briefing.geography or Geography()
    return phrases.words.series([one_line(geography.name_of(district)) for district in districts])
