"""Bulletins that are composed but never sent, to learn whether the templates and the pictures work.

Without them, a broken part would seem fixed in every cycle that has no bulletin to send.
"""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, get_args

from warn.base.problems import Problem
from warn.report.briefing import Briefing
from warn.report.edition import Edition
from warn.rule.changes import Change, Reason

TEMPLATES = "the templates"
"""The topic of the problems with the office's own templates."""


@dataclass(frozen=True)
class Rehearsal:
    """What failed when bulletins were last composed, and with which templates. One cycle hands this to the next."""

    templates: str | None = None
    """The fingerprint of the office's templates."""
    problems: tuple[Problem, ...] = ()

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Rehearsal":
        return cls(stored.get("templates"), tuple(Problem(**problem) for problem in stored.get("problems", ())))

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    def is_needed(self, templates: str | None) -> bool:
        return bool(self.problems) or templates != self.templates

    def followed_by(self, templates: str | None, found: Iterable[Problem]) -> "Rehearsal":
        """A template may fail only on some news, so its problem lasts at least until the templates are edited."""
        lasting = [problem for problem in self.problems if problem.topic == TEMPLATES and templates == self.templates]
        return Rehearsal(templates, tuple(dict.fromkeys((*lasting, *found))))


def rehearsal_editions(briefing: Briefing, editions: Iterable[Edition]) -> list[Edition]:
    """Each edition with more news in it. An office's template also gets each reason, and a quiet bulletin."""
    full = [replace(each, name="rehearsal", changes=_with_invented_news(briefing, each)) for each in editions]
    by_templates = {edition.templates: edition for edition in full if edition.templates or briefing.job.templates}
    variants = []
    for edition in by_templates.values():
        variants += [replace(edition, reason=reason) for reason in get_args(Reason)]
        variants.append(replace(edition, reason="digest", changes=()))
    return list(dict.fromkeys([*full, *variants]))


def _with_invented_news(briefing: Briefing, edition: Edition) -> tuple[Change, ...]:
    """Some news is invented, so that even a quiet year draws a chart and fills the lists."""
    panel, origin = briefing.situation.forecast.panel, briefing.situation.forecast.origin
    reported = [panel.locations[row] for row in panel.reporting(1).nonzero()[0]]
    followed = [location for location in reported if edition.locations is None or location in edition.locations]
    lowest, *_, highest = briefing.job.risk.classes
    invented = [
        change
        for location in followed[:1]
        for change in (
            Change("observed", location, origin, lowest, highest),
            Change("correction", location, origin, highest, lowest),
            Change("fall", location, origin, highest, lowest),
        )
    ]
    return tuple(dict.fromkeys((*edition.changes, *invented)))
