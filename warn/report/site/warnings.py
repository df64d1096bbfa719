"""What was warned, what came true, and what rose with no warning."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from statistics import median_low

from markupsafe import Markup

from warn.report.sections import notes
from warn.report.site.site import Site
from warn.report.site.tables import TableRow, badge_cell, number_cell, table, text_cell
from warn.rule.outcomes import Judged, Rise, WarningOutcome

MOST_QUARTERS = 12


def warnings_page(site: Site) -> bytes:
    hindsight, words, periods = site.hindsight, site.words, site.figures.reports.periods
    judged = recent_warnings(site)
    rises = [rise for rise in hindsight.past.rises if periods[rise.column] >= hindsight.since]
    leads = [each.lead for each in judged if each.lead]
    return site.render(
        "warnings.html",
        span=site.phrases.span(hindsight.since, site.figures.forecast.origin),
        outcomes=count_outcomes(site),
        lead=words.periods(median_low(leads)) if leads else "",
        foreseen=_share(site, sum(rise.lead is not None for rise in rises), len(rises)),
        quarters=_quarters(site),
        warnings=warnings_table(site, judged),
        unwarned=_unwarned(site, [rise for rise in rises if rise.lead is None]),
        record=notes.track_record(site.phrases),
        needed_chance=site.phrases.needed_chance,
    )


def count_outcomes(site: Site) -> list[tuple[str, str]]:
    """These are counts. A share would be too high, as a warning can come true at once but fails only at its end."""
    outcomes = Counter(each.outcome for each in recent_warnings(site))
    return [(name, site.words.number(outcomes[outcome])) for outcome, name in _outcome_names(site).items()]


def recent_warnings(site: Site) -> list[Judged]:
    return [each for each in site.hindsight.past.judged if each.warning.origin >= site.hindsight.since]


def warnings_table(site: Site, judged: Sequence[Judged], root: str = "", *, with_names: bool = True) -> Markup:
    """Newest first."""
    if not judged:
        return Markup()
    _ = site.words.gettext
    headings = [_("District") * with_names, _("Warned in"), _("Forecast"), _("Outcome"), _("Reported"), _("Lead")]
    newest_first = sorted(judged, key=lambda each: (each.warning.origin, each.warning.probability), reverse=True)
    outcomes = _outcome_names(site)
    return table(headings, (_warning_cells(site, each, outcomes, root) for each in newest_first))


def _outcome_names(site: Site) -> dict[WarningOutcome, str]:
    _ = site.words.gettext
    return {"came_true": "✓\xa0" + _("Came true"), "did_not": "✗\xa0" + _("Did not"), "open": _("Still open")}


def _warning_cells(site: Site, judged: Judged, outcomes: Mapping[WarningOutcome, str], root: str) -> TableRow:
    words, phrases, warning = site.words, site.phrases, judged.warning
    said = f"{words.short_period(warning.period)}, {words.chance(warning.probability)}"
    report = site.figures.observation(warning.location, judged.reached or warning.period)
    return [
        site.name_cell(site.figures.rows[warning.location], root),
        site.bulletin_cell(warning.forecast, warning.origin, root),
        badge_cell(phrases.badge(warning.after), site.figures.rank_of(warning.after), said),
        text_cell(outcomes[judged.outcome]),
        number_cell(phrases.so_far(report), report.value, words.short_period(report.period))
        if report
        else number_cell(""),
        number_cell(words.periods(judged.lead) if judged.lead else "", judged.lead),
    ]


def _unwarned(site: Site, rises: Iterable[Rise]) -> Markup:
    """The newest come first, and then the largest."""
    words, _, figures = site.words, site.words.gettext, site.figures
    rows = []
    for rise in sorted(rises, key=lambda rise: (-rise.column, -figures.reports.values[rise.row, rise.column])):
        report = figures.observation(site.panel.locations[rise.row], figures.reports.periods[rise.column])
        assert report, "a rise is a report"
        lower = _("warned only of %(risk)s", risk=words.risk(rise.warned_of)) if rise.warned_of else ""
        rows.append(
            [
                site.name_cell(rise.row),
                text_cell(words.short_period(report.period), report.period),
                badge_cell(site.phrases.badge(rise.after), figures.rank_of(rise.after), lower),
                number_cell(site.phrases.so_far(report), report.value),
            ]
        )
    return table([_("District"), _("Period"), _("Class"), site.phrases.value_heading], rows)


def _quarters(site: Site) -> Markup:
    """A warning counts in the quarter of its origin, and a rise in that of its report."""
    words, _, hindsight, periods = site.words, site.words.gettext, site.hindsight, site.figures.reports.periods
    outcomes = Counter((each.warning.origin, each.outcome) for each in hindsight.past.judged)
    rises = Counter((periods[rise.column], "warned" if rise.lead else "unwarned") for rise in hindsight.past.rises)
    quarters: dict[str, Counter[str]] = {}
    for (period, kind), count in sorted([*outcomes.items(), *rises.items()], reverse=True):
        quarters.setdefault(words.quarter(period), Counter())[kind] += count
    rows = [
        [
            text_cell(quarter),
            *(number_cell(words.number(found[outcome])) for outcome in _outcome_names(site)),
            number_cell(_share(site, found["warned"], found["warned"] + found["unwarned"])),
        ]
        for quarter, found in list(quarters.items())[:MOST_QUARTERS]
    ]
    return table([_("Period"), *_outcome_names(site).values(), _("Rises that were foreseen")], rows)


def _share(site: Site, part: int, whole: int) -> str:
    return site.words.share(part, whole) if whole else ""
