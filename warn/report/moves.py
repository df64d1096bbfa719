"""A bulletin's changes beside the present situation: which matter most, and what has happened since."""

import math
from collections.abc import Iterable

from warn.history import Observation
from warn.rule.changes import Change, rank_in
from warn.situations import Situation

CLASS_WEIGHT = 3
"""Escalations are ordered by their cases above usual, multiplied by this once for each rank."""


def worst_first(situation: Situation, changes: Iterable[Change]) -> list[Change]:
    """The changes of districts' classes, largest outbreak first. Dismissed, seasonal and past rises come last.

    Within one district the highest class comes first, and a report before a forecast.
    """

    def severity(change: Change) -> tuple[object, ...]:
        rank, (excess, value) = _rank(situation, change), situation.district[change.location].size
        observation = observation_of(situation, change)
        past_threshold = observation.value - observation.cuts[rank - 1] if observation and rank > 0 else 0.0
        size = (-excess * CLASS_WEIGHT**rank, -rank, -value)
        certainty = change.probability or math.inf  # A report has no probability, and comes before any forecast.
        likelihood = (-certainty, -past_threshold)
        lesser = change.location in situation.dismissed, change.unusual is False, is_undone(situation, change)
        return *lesser, *size, *likelihood, change.period, change.location

    return sorted((change for change in changes if change.is_about_class), key=severity)


def split_seasonal(changes: Iterable[Change]) -> tuple[list[Change], list[Change]]:
    """The escalations that need attention, and those of the districts whose every escalation is only the season."""
    rises = [change for change in changes if change.is_escalation]
    notable = {change.location for change in rises if change.unusual is not False}
    return [c for c in rises if c.location in notable], [c for c in rises if c.location not in notable]


def by_district(changes: Iterable[Change]) -> dict[str, list[Change]]:
    districts: dict[str, list[Change]] = {}
    for change in changes:
        districts.setdefault(change.location, []).append(change)
    return districts


def observation_of(situation: Situation, change: Change) -> Observation | None:
    """The count that a change is about. A warning has none."""
    return None if change.kind == "forecast" else situation.districts.observed(change.location, change.period)


def later_report(situation: Situation, move: Change) -> Observation | None:
    """The report that gives the district its present class, if it came after a reported move."""
    classed = None if move.kind == "forecast" else situation.district[move.location].classed
    if classed and classed.so_far and classed.rank < _rank(situation, move):
        return None
    return classed if classed and classed.period > move.period else None


def is_undone(situation: Situation, move: Change) -> bool:
    """Whether the district has since fallen back after this rise, or has risen again after this fall."""
    later, rank = later_report(situation, move), _rank(situation, move)
    return later is not None and (later.rank > rank if move.kind == "fall" else later.rank < rank)


def has_lasted(situation: Situation, move: Change) -> bool:
    """Whether every period from a move to the latest report has a report in that same class."""
    later, history = later_report(situation, move), situation.districts
    if later is None or move.period not in history.columns:
        return False
    since = history.ranks[later.row, history.columns[move.period] : later.column + 1]
    return bool((since == _rank(situation, move)).all())


def _rank(situation: Situation, change: Change) -> int:
    return rank_in(situation.districts.classes, change.after)
