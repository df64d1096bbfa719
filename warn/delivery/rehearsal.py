"""Bulletins that are composed but never sent, to learn whether the templates and the pictures work.

Without them, a broken part would seem fixed in every cycle that has no bulletin to send.
"""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, get_args

from warn.base.problems import Problem
from warn.delivery.assessment import Assessment
from warn.delivery.recipients import Recipient
from warn.delivery.routing import Interest
from warn.job.settings import Job
from warn.report.situation import Edition
from warn.rule.changes import Change, Reason

TEMPLATES = "the templates"
"""The topic of the problems with the office's own templates."""


@dataclass(frozen=True)
class Composing:
    """What failed when bulletins were last composed, and with which templates. One cycle hands this to the next."""

    templates: str | None
    """The fingerprint of the office's templates."""
    problems: tuple[Problem, ...] = ()

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Composing":
        return cls(stored["templates"], tuple(Problem(**problem) for problem in stored["problems"]))

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    def needs_rehearsal(self, templates: str | None) -> bool:
        return bool(self.problems) or templates != self.templates

    def followed_by(self, templates: str | None, found: Iterable[Problem]) -> "Composing":
        """A template may fail only on some news, so its problem lasts at least until the templates are edited."""
        lasting = [problem for problem in self.problems if problem.topic == TEMPLATES and templates == self.templates]
        return Composing(templates, tuple(dict.fromkeys((*lasting, *found))))


def rehearsal_editions(
    job: Job, assessment: Assessment, readers: Mapping[str, Recipient], interests: Mapping[str, Interest]
) -> list[Edition]:
    """A full bulletin for each kind of reader. An office's template also gets each reason, and a quiet bulletin."""
    full = [Edition("rehearsal", "changes", _news(assessment, Interest(job.risk.classes)), job.language)]
    for key, interest in interests.items():
        if interest.locations != frozenset():
            channel, news = readers[key].channel, _news(assessment, interest)
            followed = (interest.locations, interest.areas)
            full.append(
                Edition("rehearsal", "changes", news, channel.language or job.language, *followed, channel.templates)
            )
    variants = []
    for edition in {edition.templates: edition for edition in full if edition.templates or job.templates}.values():
        variants += [replace(edition, reason=reason) for reason in get_args(Reason)]
        variants.append(replace(edition, reason="digest", changes=()))
    return list(dict.fromkeys([*full, *variants]))


def _news(assessment: Assessment, interest: Interest) -> tuple[Change, ...]:
    """The present news and some invented news, so that even a quiet year draws a chart and fills the lists."""
    panel, origin = assessment.forecast.panel, assessment.forecast.origin
    reported = [panel.locations[row] for row in panel.reporting(1).nonzero()[0]]
    followed = [location for location in reported if interest.locations is None or location in interest.locations]
    lowest, highest = interest.classes[0], interest.classes[-1]
    invented = [
        change
        for location in followed[:1]
        for change in (
            Change("observed", location, origin, lowest, highest),
            Change("correction", location, origin, highest, lowest),
            Change("fall", location, origin, highest, lowest),
        )
    ]
    return tuple(dict.fromkeys((*interest.select(assessment.review.for_newcomers), *invented)))
