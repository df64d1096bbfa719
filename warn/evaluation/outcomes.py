"""How warnings turned out, and which rises came with no warning. Live jobs and backtests are both judged here."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal, NamedTuple

import numpy as np

from warn.base.arrays import Bools
from warn.core.risk.scale import grading_of, with_grading
from warn.errors import InputError
from warn.history import History
from warn.history.districts import DistrictHistory
from warn.history.episodes import Episodes, find_rises
from warn.rule.changes import Change, rank_in

Grading = dict[str, Any]
WarningOutcome = Literal["came_true", "did_not", "open"]


class Judged(NamedTuple):
    warning: Change
    outcome: WarningOutcome
    reached: str | None = None
    """The first period in which the class was reported."""
    lead: int | None = None
    """How many periods that was after the warning's origin."""

    @property
    def period(self) -> str:
        """The period that it counts in. For one that came true, that is the period of the rise."""
        return self.reached or self.warning.period


class Rise(NamedTuple):
    row: int
    column: int
    after: str
    """The class that it reached."""
    lead: int | None
    """The periods since the origin of the first warning that stood for it. None if it came unwarned."""
    warned_of: str | None
    """The highest class of the warnings that stood then. It is lower than `after` if the rise came unwarned."""


class Outcomes(NamedTuple):
    judged: list[Judged]
    """Oldest first."""
    rises: list[Rise]
    unjudged: Sequence[Change] = ()
    """The announced rises that are not among `rises`: those of a first bulletin or report, and those taken back."""

    def as_announced(self, announced: Sequence[Change], history: History) -> "Outcomes":
        """With only the rises that readers were told of, so that their number is the one in the bulletins."""
        untold = {(history.locations[rise.row], history.periods[rise.column], rise.after): rise for rise in self.rises}
        found = [
            (change, untold.pop((change.location, change.period, change.after or ""), None)) for change in announced
        ]
        return Outcomes(self.judged, [rise for _, rise in found if rise], [each for each, rise in found if not rise])


def judge_warnings(warnings: Sequence[Change], history: History, is_watched: Bools) -> Outcomes:
    """`is_watched` marks the periods whose rises could have had a warning."""
    known = [warning for warning in warnings if warning.location in history.rows]
    return Outcomes([_judge(warning, history) for warning in known], list(_rises(known, history, is_watched)))


def judge_issued(
    warnings: Sequence[tuple[Change, Grading]], gradings: Mapping[str, Grading], history: DistrictHistory
) -> Outcomes:
    """A job's warnings and rises are judged by today's data, and by the thresholds that it had at the time.

    `gradings` has those of the last forecast from each origin. What can no longer be judged, as after a change of the
    job's target, is left out.
    """
    labels, present = history.panel.calendar.labels, grading_of(history.risk, history.scale)
    distinct: list[Grading] = []
    distinct += (each for each in (*gradings.values(), *(grading for _, grading in warnings)) if each not in distinct)
    found = Outcomes([], [])
    for grading in (each for each in distinct if each["target"] == history.risk.target):
        # A period belongs to the last forecast before it.
        is_watched = np.zeros(len(history.periods), dtype=bool)
        for origin in sorted(filter(labels, gradings)):
            is_watched[bisect_right(history.periods, origin) :] = gradings[origin] == grading
        with suppress(InputError):  # The old scheme no longer applies to this data.
            then = history if grading == present else history.regraded(with_grading(history.risk, grading))
            own = [warning for warning, its_grading in warnings if its_grading == grading and labels(warning.period)]
            judged, rises, _ = judge_warnings(own, then, is_watched)
            found = Outcomes(found.judged + judged, found.rises + rises)
    return found._replace(judged=sorted(found.judged, key=lambda each: each.warning.origin))


def _judge(warning: Change, history: History) -> Judged:
    (ranks, is_final), row = history.possible, history.rows[warning.location]
    (first, end), wanted = _columns_covered(warning, history), rank_in(history.classes, warning.after)
    for column, rank in enumerate(ranks[row, first:end].tolist(), first):
        if rank >= wanted:
            return Judged(warning, "came_true", history.periods[column], column - first + 1)
    # A missing count or a count so far is not a low one. So the warned period must be final, and so must a later one.
    since = is_final[row, max(end - 2, 0) :]
    return Judged(warning, "did_not" if since[:1].any() and since[1:].any() else "open")


def _columns_covered(warning: Change, history: History) -> tuple[int, int]:
    """A warning stands until the origin passes its period, so it also covers the period after that one."""
    return bisect_right(history.periods, warning.origin), bisect_right(history.periods, warning.period) + 1


def _rises(warnings: Sequence[Change], history: History, is_watched: Bools) -> Iterator[Rise]:
    """A warning of a high class also stands for a rise to a lower one, even if it does not come true itself."""
    spans: dict[str, list[tuple[int, int, int]]] = {}
    for warning in warnings:
        span = (*_columns_covered(warning, history), rank_in(history.classes, warning.after))
        spans.setdefault(warning.location, []).append(span)
    for row, column in np.argwhere(find_rises(history) & is_watched).tolist():
        rank, own = history.ranks.item(row, column), spans.get(history.locations[row], ())
        standing = [(start, warned) for start, end, warned in own if start <= column < end]
        lead = max((column - start + 1 for start, warned in standing if warned >= rank), default=None)
        warned_of = history.classes[max(warned for _, warned in standing)] if standing else None
        yield Rise(row, column, history.classes[rank], lead, warned_of)


def first_warned(episodes: Episodes, past: Outcomes, history: History) -> list[str | None]:
    """For each episode, the origin of the earliest warning that came true in it, or that stood for a rise in it."""
    width = len(history.periods)
    foreseen = [(rise.row, rise.column, rise.lead) for rise in past.rises if rise.lead]
    foreseen += [
        (history.rows[warning.location], history.columns[reached], lead)
        for warning, _, reached, lead in past.judged
        if reached and lead
    ]
    # A cell's place in the whole grid, row after row, finds its episode in one search.
    starts, lasts = ((episodes.rows * width + columns).tolist() for columns in (episodes.starts, episodes.lasts))
    found: list[str | None] = [None] * len(starts)
    for row, column, lead in foreseen:
        index, origin = bisect_right(starts, row * width + column) - 1, history.periods[max(column - lead, 0)]
        if index >= 0 and row * width + column <= lasts[index]:
            found[index] = min(found[index] or origin, origin)
    return found
