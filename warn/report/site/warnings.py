"""What was warned, what came true, what rose with no warning, and how the outlooks turned out."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from statistics import median_low

from markupsafe import Markup

from warn.evaluation.outcomes import Judged, Outcomes, Rise, WarningOutcome
from warn.evaluation.outlooks import Span, Verdict
from warn.report.sections.record import count_outcomes, outcome_names, share_foreseen
from warn.report.site.site import Site
from warn.report.site.tables import TableRow, badge_cell, link_cell, number_cell, table, text_cell

MOST_QUARTERS = 12


def warnings_page(site: Site) -> bytes:
    words, recent = site.words, site.briefing.recent_outcomes
    judged, rises = recent
    leads = [each.lead for each in judged if each.lead]
    return site.render(
        "warnings.html",
        span=site.phrases.span(site.stored.since, site.origin),
        outcomes=count_outcomes(words, recent),
        lead=words.periods(median_low(leads)) if leads else "",
        foreseen=share_foreseen(words, recent),
        quarters=_quarters(site),
        outlooks=_outlooks(site),
        warnings=warnings_table(site, judged),
        unwarned=_unwarned(site, [rise for rise in rises if rise.lead is None]),
        needed_chance=site.phrases.needed_chance,
    )


def warnings_table(site: Site, judged: Sequence[Judged], root: str = "", *, with_names: bool = True) -> Markup:
    """Newest first."""
    if not judged:
        return Markup()
    _ = site.words.gettext
    headings = [_("District") * with_names, _("Warned in"), _("Forecast"), _("Outcome"), _("Reported"), _("Lead")]
    newest_first = sorted(judged, key=lambda each: (each.warning.origin, each.warning.probability or 0), reverse=True)
    outcomes = outcome_names(site.words)
    return table(headings, (_warning_cells(site, each, outcomes, root) for each in newest_first))


def _warning_cells(site: Site, judged: Judged, outcomes: Mapping[WarningOutcome, str], root: str) -> TableRow:
    words, phrases, warning = site.words, site.phrases, judged.warning
    said = f"{words.short_period(warning.period)}, {words.chance(warning.probability or 0)}"
    report = site.history.observed(warning.location, judged.reached or warning.period)
    return [
        site.name_cell(site.history.rows[warning.location], root),
        site.bulletin_cell(warning, root),
        badge_cell(phrases.badge(warning.after), phrases.rank_of(warning.after), said),
        text_cell(outcomes[judged.outcome]),
        number_cell(phrases.so_far(report), report.value, words.short_period(report.period))
        if report
        else number_cell(""),
        number_cell(words.periods(judged.lead) if judged.lead else "", judged.lead),
    ]


def _unwarned(site: Site, rises: Iterable[Rise]) -> Markup:
    """The newest come first, and then the largest."""
    words, _, history = site.words, site.words.gettext, site.history
    rows = []
    for rise in sorted(rises, key=lambda rise: (-rise.column, -history.values[rise.row, rise.column])):
        report = history.observation(rise.row, rise.column)
        assert report, "a rise is a report"
        lower = _("warned only of %(risk)s", risk=words.risk(rise.warned_of)) if rise.warned_of else ""
        rows.append(
            [
                site.name_cell(rise.row),
                text_cell(words.short_period(report.period), report.period),
                badge_cell(site.phrases.badge(rise.after), site.phrases.rank_of(rise.after), lower),
                number_cell(site.phrases.so_far(report), report.value),
            ]
        )
    return table([_("District"), _("Period"), _("Class"), site.phrases.value_heading], rows)


def _quarters(site: Site) -> Markup:
    """A warning counts in the quarter of its origin, and a rise in that of its report."""
    words, _, periods = site.words, site.words.gettext, site.history.periods
    past = site.briefing.outcomes or Outcomes([], [])
    outcomes = Counter((each.warning.origin, each.outcome) for each in past.judged)
    rises = Counter((periods[rise.column], "warned" if rise.lead else "unwarned") for rise in past.rises)
    quarters: dict[str, Counter[str]] = {}
    for (period, kind), count in sorted([*outcomes.items(), *rises.items()], reverse=True):
        quarters.setdefault(words.quarter(period), Counter())[kind] += count
    rows = [
        [
            text_cell(quarter),
            *(number_cell(words.number(found[outcome])) for outcome in outcome_names(site.words)),
            number_cell(_share(site, found["warned"], found["warned"] + found["unwarned"])),
        ]
        for quarter, found in list(quarters.items())[:MOST_QUARTERS]
    ]
    return table([_("Period"), *outcome_names(site.words).values(), _("Rises that were foreseen")], rows)


def _outlooks(site: Site) -> Markup:
    _, record = site.words.gettext, site.briefing.outlook_record
    spans: dict[Span, str] = {"short term": _("Short term"), "half-year": _("Half-year")}
    verdicts: dict[Verdict, str] = {
        "inside": _("In range"),
        "above": _("Above"),
        "below": _("Below"),
        "incomplete": _("Incomplete"),
    }
    rows = [
        [
            link_cell(name, site.area_addresses[area]),
            text_cell(spans[span]),
            *(number_cell(site.words.number(record[area][span][verdict])) for verdict in verdicts),
        ]
        for area, name in site.area_names.items()
        for span in spans
        if span in record.get(area, ())
    ]
    return table([_("Area"), _("Outlook"), *verdicts.values()], rows)


def _share(site: Site, part: int, whole: int) -> str:
    return site.words.share(part, whole) if whole else ""
