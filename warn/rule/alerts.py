"""Which places are on alert after a review. The office's marks belong to these alerts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from warn.core.areas import STATES
from warn.core.district_index import DistrictIndex
from warn.core.marks import Alert, AlertKind
from warn.history import History
from warn.rule.changes import Change
from warn.rule.review import Review
from warn.situations import Situation

_Key = tuple[AlertKind, str]


def follow_alerts(
    earlier: Sequence[Alert], situation: Situation, review: Review, aliases: Mapping[str, str], now: float
) -> list[Alert]:
    """The `earlier` open alerts as they now stand, and then the new ones.

    A dismissed alert ends when its place escalates again. The new alert then has no mark, so nothing stays hidden.
    """
    escalated: dict[_Key, str] = {}
    for change in sorted(review.changes, key=lambda change: change.period):
        if change.is_escalation:
            escalated.setdefault(_key(change), change.period)
    ended = {_key(change): change.period for change in review.changes if _ends_an_episode(change, situation)}
    wanted, newest = _on_alert(situation, review) | escalated.keys(), review.ledger.newest
    wanted -= {("warning", location) for kind, location in wanted if kind == "district"}

    index, alerts = DistrictIndex(situation.districts.places if earlier else (), aliases), []
    starts: dict[_Key, str] = {}
    for alert in earlier:
        key = alert.kind, alert.present_location(index)
        starts_again = key in escalated and (alert.is_dismissed or key in ended)
        if key not in wanted or starts_again:
            # One review can cover several periods, and the episode lasted until the one before its fall.
            last = situation.districts.panel.calendar.shift(ended.get(key, alert.last), -1)
            alerts.append(replace(alert, last=max(alert.last, last), is_open=False))
            starts |= {key: escalated[key]} if starts_again else {}
        else:
            alerts.append(replace(alert, location=key[1], last=max(alert.last, newest)))
            wanted.remove(key)
    for key in sorted(wanted):
        kind, location = key
        history = situation.areas if kind == "area" else situation.districts
        if (row := history.rows.get(location)) is not None:
            first = starts.get(key) or min(_episode_start(history, row), escalated.get(key, newest))
            alerts.append(Alert(kind, location, history.places[row].name, first, max(first, newest), now))
    return alerts


def _key(change: Change) -> _Key:
    return "area" if change.is_about_area else "warning" if change.kind == "forecast" else "district", change.location


def _ends_an_episode(change: Change, situation: Situation) -> bool:
    return change.kind in ("fall", "area_fall") and change.after in (None, situation.districts.classes[0], STATES[0])


def _on_alert(situation: Situation, review: Review) -> set[_Key]:
    ledger, history = review.ledger, situation.districts
    found: set[_Key] = {("warning", warning.location) for warning in ledger.warnings}
    for each in filter(None, (ledger, ledger.deaths)):
        found |= {("district", location) for location, level in each.levels.items() if level > 0}
        found |= {("area", location) for location, state in each.states_for_readers.items() if state != STATES[0]}
    calm_since = history.panel.calendar.shift(ledger.origin, -history.calm)
    with_cases = (place for place, counts in (ledger.cases or {}).items() if max(counts, default="") > calm_since)
    return found | {("district", location) for location in with_cases}


def _episode_start(history: History, row: int) -> str:
    """The period after the last one with no alert level, or the latest period if that has none."""
    calm = np.flatnonzero(history.levels[row, : history.end] <= 0)
    return history.periods[min(int(calm.max(initial=-1)) + 1, history.end - 1)]
