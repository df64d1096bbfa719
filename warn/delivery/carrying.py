"""A bulletin that still waits for approval passes its news on to the next one."""

from collections.abc import Sequence
from dataclasses import replace

from warn.rule.changes import Change, rank_in
from warn.rule.review import Review


def with_unsent(
    unsent: Sequence[Change], new: Sequence[Change], review: Review, classes: Sequence[str]
) -> list[Change]:
    """What is news to a reader who never got the `unsent` changes.

    A warning is given as it stands now. A move that was since corrected is given as it should have been.
    """
    warned = {change.location for change in unsent if change.kind == "forecast"}
    news = [change for change in unsent if change.kind != "forecast"]
    for change in new:
        wrong = [each for each in news if _takes_back(change, each)]
        if not wrong:
            news.append(change)
            continue
        news, held = [each for each in news if each not in wrong], wrong[0].before
        step = max(rank_in(classes, change.after), 0) - max(rank_in(classes, held), 0)
        if step > 0:
            news.append(replace(wrong[0], kind="observed", after=change.after))
        elif step < 0:
            news.append(replace(change, before=held))
    return list(dict.fromkeys([*news, *(warning for warning in review.standing if warning.location in warned)]))


def _takes_back(change: Change, move: Change) -> bool:
    is_same_count = (change.location, change.period) == (move.location, move.period)
    return change.kind == "correction" and move.kind in ("observed", "worsening", "fall") and is_same_count
