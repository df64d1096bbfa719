"""Decides whether a job is about dengue, because the default incidence thresholds suit no other disease."""

from collections.abc import Iterable

from warn.onboarding import headings
from warn.onboarding.draft import SCHEME, JobDraft
from warn.onboarding.headings import says
from warn.onboarding.questions import Choice, Question

_DENGUE = r"dengue|\b(dbd|dhf|a9[017])\b|demam berdarah"


def decide_scheme(draft: JobDraft, hints: Iterable[str], has_population: bool) -> None:
    """`hints` are texts that may name the disease, the surest first."""
    # The office's own word for the disease is enough, even if it is not one that is known here.
    stated = [draft.disease] if draft.disease and (draft.is_one_of_several or draft.disease == draft.wanted) else []
    named = stated or [text for text in (draft.disease, *hints) if says(text, f"{_DENGUE}|{headings.DISEASE}")]
    if named and says(named[0], _DENGUE):
        draft.keys |= {SCHEME: "incidence"} if has_population else {}
        return
    draft.keys[SCHEME] = "endemic"
    if has_population and not named:
        choices = [
            Choice("Dengue: its classes begin at 55 and 100 cases per 100,000 a year", {SCHEME: "incidence"}),
            Choice("Another disease: its classes follow each district's earlier years", {SCHEME: "endemic"}),
        ]
        draft.ask(Question(SCHEME, "Which disease does the file hold?", choices, optional=True), preview=False)
