"""Who is late or silent now, how timely each district has been, and the doubts that are open."""

from datetime import datetime, time
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from warn.base.arrays import Ints, nan_percentile
from warn.core.doubts import Doubt
from warn.history import Status
from warn.report.doubt_words import doubt_sentence
from warn.report.site.site import Site
from warn.report.site.tables import number_cell, table, text_cell

NAMES_IN_A_DOUBT = 30
SECONDS_IN_A_DAY = 86_400


class Timeliness(NamedTuple):
    """For each district, over the last year and from its first report on."""

    periods: Ints
    """How many periods it should have reported."""
    reported: Ints
    watched: Ints
    """How many of the periods ended while the job was running, and have been reported or are due."""
    on_time: Ints
    """How many of those were stored before they were late."""
    days: Ints
    """The median number of days from the end of a period until its count was stored, or -1."""


def reporting_page(site: Site) -> bytes:
    words, last_year = site.words, site.briefing.last_year
    calendar, history = site.panel.calendar.including([site.origin]), site.history
    # A report is late once the next period has ended too, or once enough others have reported for a forecast.
    due = max(calendar.shift(calendar.last_finished(site.briefing.issued_at.date()), -1), site.origin)
    behind = history.origin + calendar.distance(site.origin, due) - history.latest_columns
    missing, timeliness = dict(enumerate(behind.clip(0).tolist())), find_timeliness(site)
    late = sorted(
        (row for row in missing if missing[row]), key=lambda row: (-site.followed.districts[row].level, -missing[row])
    )
    return site.render(
        "reporting.html",
        due=words.period(due),
        reporting=words.share(len(missing) - len(late), len(missing)),
        late=_late_table(site, {row: missing[row] for row in late}),
        span=site.phrases.span(last_year[0], last_year[-1]),
        timeliness=_timeliness_table(site, timeliness),
        is_timed=bool(timeliness.watched.any()),
        doubts=[describe_doubt(site, doubt) for doubt in site.briefing.doubts],
    )


def _late_table(site: Site, missing: dict[int, int]) -> Markup:
    words, _, history = site.words, site.words.gettext, site.history
    rows = []
    for row, count in missing.items():
        last = history.observation(row, int(history.latest_columns[row]))
        status = _("Late") if site.followed.districts[row].is_reporting else _("Silent")
        report = f"{words.short_period(last.period)} ({site.phrases.class_of(last).name})" if last else "–"
        behind = number_cell(words.periods(count) if last else "", count)
        rows.append([site.name_cell(row), text_cell(status), behind, text_cell(report, last.period if last else "")])
    return table([_("District"), _("Status"), _("Missing"), _("Last report")], rows)


def find_timeliness(site: Site) -> Timeliness:
    stored, calendar, zone = site.stored, site.panel.calendar, site.briefing.job.zone
    last_year, history = site.briefing.last_year, site.history
    columns = [history.columns[period] for period in last_year]
    has_reported = ~np.isnan(site.panel.values) | (history.status[:, : len(site.panel.periods)] == Status.IMPOSSIBLE)
    is_reported, is_due = has_reported[:, columns], np.logical_or.accumulate(has_reported, axis=1)[:, columns]
    ends, deadlines = np.array(
        [
            [
                datetime.combine(calendar.last_day(calendar.shift(each, step)), time.max, zone).timestamp()
                for each in last_year
            ]
            for step in (0, 1)
        ]
    )
    arrived = stored.arrivals.times
    # A count that was shared out from a former district has no time of arrival.
    is_watched = is_due & (ends > stored.arrivals.first_pull) & ~(is_reported & np.isnan(arrived))
    is_watched &= is_reported | (deadlines < site.briefing.issued_at.timestamp())
    arrived = np.where(is_watched & is_reported, arrived, np.nan)
    days = np.ceil(nan_percentile((arrived - ends).T, 50) / SECONDS_IN_A_DAY).clip(0)
    return Timeliness(
        periods=is_due.sum(axis=1),
        reported=is_reported.sum(axis=1),
        watched=is_watched.sum(axis=1),
        on_time=(arrived <= deadlines).sum(axis=1),
        days=np.nan_to_num(days, nan=-1).astype(np.int64),
    )


def _timeliness_table(site: Site, found: Timeliness) -> Markup:
    """The least timely come first."""
    words, _ = site.words, site.words.gettext
    complete, punctual = found.reported / found.periods.clip(1), found.on_time / found.watched.clip(1)

    def cells(row: int) -> list[str]:
        periods, reported, watched, on_time, days = (each.item(row) for each in found)
        return [
            site.name_cell(row),
            number_cell(words.share(reported, periods) if periods else "", round(reported / max(periods, 1), 3)),
            number_cell(words.share(on_time, watched) if watched else "", round(on_time / max(watched, 1), 3)),
            number_cell(words.days(days) if days >= 0 else "", days),
        ]

    rows = map(cells, np.lexsort((-found.days, complete, punctual)).tolist())
    is_known = bool(found.watched.any())
    return table([_("District"), _("Periods reported"), _("On time") * is_known, _("Typical delay") * is_known], rows)


def describe_doubt(site: Site, doubt: Doubt) -> dict[str, object]:
    """The operator's message is left out, because it names the server's files."""
    rows = [site.history.rows[location] for location in site.briefing.locations_in(doubt)]
    return {
        "sentence": doubt_sentence(site.words, doubt.kind),
        "when": site.phrases.span(min(doubt.periods), max(doubt.periods)) if doubt.periods else "",
        "districts": [(site.names[row], site.addresses[row]) for row in rows[:NAMES_IN_A_DOUBT]],
        "more": site.words.more(len(rows) - NAMES_IN_A_DOUBT) if len(rows) > NAMES_IN_A_DOUBT else "",
    }
