"""The alert rule for areas: each move of a state. `review.py` states the rule."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from warn.core.areas import STATES
from warn.history.areas import AreaHistory
from warn.rule.changes import Change, rank_in
from warn.rule.ledger import Ledger


def review_areas(areas: AreaHistory, origin: str, ledger: Ledger) -> tuple[list[Change], tuple[Change, ...]]:
    """Give the moves to announce, and the falls that must wait because a check holds a count of their area."""
    given, column = areas.as_given, areas.columns[origin]
    waiting = {fall.location: fall for fall in ledger.held}
    changes, held = [], []
    for location, state in given.states_at(column).items():
        row, told, fall = areas.rows[location], ledger.states_for_readers.get(location), waiting.get(location)
        has_risen_since = fall and STATES.index(state) > rank_in(STATES, fall.after)
        if fall and has_risen_since and given.states_at(areas.column_from(fall.period)).get(location) == fall.after:
            # The fall was true, so this is a second outbreak.
            changes.append(fall)
            told = fall.after
        for move in area_moves(origin, {location: told} if told else {}, {location: state}):
            if move.is_escalation or not areas.is_held[row, column]:
                changes.append(move)
            else:
                held.append(replace(move, period=fall.period) if fall and fall.after == state else move)
    return changes, tuple(held)


def area_moves(origin: str, before: Mapping[str, str], now: Mapping[str, str]) -> Iterator[Change]:
    for location, state in now.items():
        if step := STATES.index(state) - STATES.index(before.get(location, STATES[0])):
            yield Change("area" if step > 0 else "area_fall", location, origin, before.get(location), state)
