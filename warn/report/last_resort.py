"""The bulletin that goes out when the real one fails. It reads nothing but the changes, so it cannot fail too."""

from collections.abc import Callable
from datetime import datetime
from html import escape
from typing import Any

from warn.channels.message import PAGE, Message
from warn.job.settings import Job
from warn.report.edition import Edition
from warn.report.language import Words, one_line
from warn.report.links import bulletin_folder
from warn.report.notices import late_notices
from warn.report.short_form import LEFT_OUT
from warn.report.slack import link, read_blocks, section
from warn.rule.changes import Change, ChangeKind


def bare_list(job: Job, edition: Edition, origin: str, issued_at: datetime) -> Message:
    worst_first = sorted(edition.changes, key=lambda change: (not change.is_escalation, not change.is_about_area))
    lines = [
        f"{change.kind}: {one_line(change.name)}, {change.period}, {change.before or '–'} → {change.after or '–'}"
        for change in worst_first
    ]
    title, folder = one_line(job.heading), bulletin_folder(job.public_url, edition.name)
    text = "\n".join([f"{title}, {origin}", *lines, "The full bulletin could not be made. This is a list of its news."])
    url, escalations = folder and f"{folder}/{PAGE}", sum(change.is_escalation for change in edition.changes)
    areas = [
        {"location": c.location, "name": c.name, "time_period": c.period, "state": c.after, "previous_state": c.before}
        for c in edition.changes
        if c.is_about_state
    ]
    return Message(
        type="bulletin.issued",
        timestamp=issued_at.isoformat(timespec="seconds"),
        subject=f"{title}: escalations: {escalations} ({origin})",
        text=text,
        html=f'<meta charset="utf-8"><body><pre>{escape(text)}</pre></body>',
        blocks=read_blocks(
            "\n".join([section(text), *([link(url, "Open this bulletin in a browser")] if url else [])])
        ),
        url=url,
        data=news(job, edition, origin) | {"areas": areas, "left_out": list(LEFT_OUT)},
        **late_notices(Words("en", job.calendar), issued_at),
    )


def news(
    job: Job, edition: Edition, origin: str, details: Callable[[Change], dict[str, Any]] = lambda _: {}
) -> dict[str, Any]:
    """The part of a bulletin's data that comes from its changes. `details` adds figures to each of them."""

    def entries(*kinds: ChangeKind) -> list[dict[str, Any]]:
        return [_entry(change) | details(change) for change in edition.changes if change.kind in kinds]

    return {
        "job": job.name,
        "origin": origin,
        "week_start": job.week_start,
        "reason": edition.reason,
        "classes": list(job.risk.classes),
        "escalations": entries("observed", "forecast", "worsening", "case", "deaths", "area_deaths"),
        "corrections": entries("correction", "case_correction", "deaths_correction"),
        "falls": entries("fall"),
    }


def _entry(change: Change) -> dict[str, Any]:
    return {
        "kind": change.kind,
        "location": change.location,
        "name": change.name,
        "from": change.before,
        "to": change.after,
        "time_period": change.period,
        "probability": change.probability,
        "new_thresholds": change.new_thresholds,
        "so_far": change.so_far,
        "unusual": change.unusual,
        "value": change.value,
    }
