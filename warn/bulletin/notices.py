"""Messages about the service itself. They go out when cycles fail, so nothing here imports a numeric library."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Literal

from warn.base.settings import Language
from warn.bulletin.language import Words, one_line
from warn.bulletin.rendering import Templates
from warn.bulletin.slack import read_blocks
from warn.channels.message import Message, TroubleKind
from warn.job.settings import Job

log = logging.getLogger(__name__)

MOST_CAUSES, LONGEST_DETAIL = 20, 1500
NoticeType = Literal["service.problem", "service.recovered", "channel.test"]


@dataclass(frozen=True)
class Cause:
    kind: TroubleKind
    detail: str
    """In English, for the operator."""


def notice(job: Job, language: Language, type: NoticeType, causes: Sequence[Cause], now: datetime) -> Message:
    """In a "service.recovered" notice, the causes are those that have ended."""
    words = Words(language, job.calendar)
    _ = words.gettext
    local = now.astimezone(job.zone)
    names = _cause_names(words, ended=type == "service.recovered")
    listed = words.series(list(dict.fromkeys(names[cause.kind] for cause in causes)))
    headline, advice = {
        "service.problem": (
            _("The warning service has a problem"),
            _("Until this is fixed, warnings may not reach you. Silence does not mean that districts are safe."),
        ),
        "service.recovered": (
            _("The warning service has recovered"),
            _("Warnings may have been delayed. Silence during that time did not mean that districts were safe."),
        ),
        "channel.test": (_("Test message"), _("This channel works. This is not a warning, and needs no action.")),
    }[type]
    subject = f"{one_line(job.heading)}: {headline}" + (f" ({listed})" if listed else "")
    variables = {
        "type": type,
        "title": one_line(job.heading),
        "subject": subject,
        "headline": headline,
        "advice": advice,
        "issued": words.moment(local),
        "causes": [
            {"name": names[cause.kind], "detail": one_line(cause.detail, LONGEST_DETAIL)}
            for cause in causes[:MOST_CAUSES]
        ],
    }
    templates = Templates(words, job.templates)
    message = Message(
        type=type,
        timestamp=local.isoformat(timespec="seconds"),
        subject=subject,
        text=templates.render("notice.txt", variables, str),
        html=templates.render("notice.html", variables, str),
        blocks=templates.render("notice.slack", variables, read_blocks),
        data={"job": job.name, "causes": [asdict(cause) for cause in causes]},
        late_notice=late_notice(words, local),
    )
    for problem in templates.problems:
        log.warning("%s", problem)
    return message


def late_notice(words: Words, issued_at: datetime) -> str:
    return words.gettext("This message was delayed. It was issued on %(day)s.", day=words.moment(issued_at))


def _cause_names(words: Words, ended: bool) -> dict[str, str]:
    _ = words.gettext
    if ended:
        return {
            "failed run": _("runs are free of faults again"),
            "overdue": _("data is up to date again"),
            "undeliverable": _("alerts are being delivered again"),
        }
    return {
        "failed run": _("a run had a fault"),
        "overdue": _("data is overdue"),
        "undeliverable": _("an alert could not be delivered"),
    }
