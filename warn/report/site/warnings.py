"""What was warned, what came true, what rose with no warning, and how the outlooks turned out."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from statistics import median_low
from typing import Any

from markupsafe import Markup

from warn.evaluation.outcomes import Judged, Rise, WarningOutcome
from warn.evaluation.outlooks import Span, Verdict
from warn.report.sections.record import count_outcomes, outcome_names, record_span
from warn.report.site.site import Site
from warn.report.site.tables import TableRow, badge_cell, link_cell, number_cell, table, text_cell


def warnings_page(site: Site) -> bytes:
    words, recent = site.words, site.briefing.recent_outcomes
    judged, rises, unjudged = recent
    leads = [each.lead for each in judged if each.lead]
    _, periods = words.gettext, site.history.periods
    kinds_of_rise = {"warned": _("Foreseen"), "unwarned": _("Rose with no warning"), "unjudged": _("Not judged")}
    filed_rises = [(periods[rise.column], "warned" if rise.lead else "unwarned") for rise in rises]
    filed_rises += [(change.period, "unjudged") for change in unjudged]
    rise_counts = Counter(kind for _period, kind in filed_rises)
    return site.render(
        "warnings.html",
        announced=words.number(len(filed_rises)),
        span=record_span(site.phrases),
        outcomes=count_outcomes(words, recent),
        lead=words.periods(median_low(leads)) if leads else "",
        warning_quarters=_quarters(site, outcome_names(words), ((each.period, each.outcome) for each in judged)),
        rises=[(name, words.number(rise_counts[kind])) for kind, name in kinds_of_rise.items()],
        rise_quarters=_quarters(site, kinds_of_rise, filed_rises),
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


def _quarters(site: Site, names: Mapping[Any, str], filed: Iterable[tuple[str, str]]) -> Markup:
    """How many there were of each kind in each quarter, newest first. `filed` has the period and kind of each."""
    words, quarters = site.words, dict[str, Counter[str]]()
    for (period, kind), count in sorted(Counter(filed).items(), reverse=True):
        quarters.setdefault(words.quarter(period), Counter())[kind] += count
    rows = (
        [text_cell(quarter), *(number_cell(words.number(found[kind])) for kind in names)]
        for quarter, found in quarters.items()
    )
    return table([words.gettext("Period"), *names.values()], rows)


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
