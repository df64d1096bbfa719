"""The one thing that a doubt does to the alert rule: good news that rests on a held count waits."""

from collections.abc import Sequence
from dataclasses import replace

from warn.history import History
from warn.rule.changes import Change, rank_in
from warn.rule.ledger import Ledger
from warn.rule.reported import has_doubled
from warn.situation import Situation


def hold_good_news(
    found: Sequence[Change], ledger: Ledger, situation: Situation
) -> tuple[list[Change], tuple[Change, ...]]:
    """From what a review found and what the last one held, give the changes to tell and those to hold."""
    by_place: dict[tuple[str, bool], list[Change]] = {}
    for change in found:
        by_place.setdefault((change.location, change.is_about_area), []).append(change)
    changes, used_up = [], set[Change]()
    for held in (each for each in ledger.held if each.location in _history_of(each, situation).rows):
        own = by_place.get((held.location, held.is_about_area), ())
        revisions = [change for change in own if _revises(change, held) and change not in used_up]
        changes += _net_change(held, revisions[-1], ledger, situation) if revisions else [held]
        used_up.update(revisions)
    changes += (change for change in found if change not in used_up)
    told = [change for change in changes if not _must_wait(change, situation)]
    return told, tuple(change for change in changes if _must_wait(change, situation))


def _must_wait(change: Change, situation: Situation) -> bool:
    history = _history_of(change, situation)
    row, column = history.rows[change.location], history.columns.get(change.period)
    is_good_news = not change.is_escalation and _step(change, situation) <= 0
    return is_good_news and column is not None and bool(history.is_held[row, column])


def _revises(change: Change, held: Change) -> bool:
    """Whether a change of the same place shows that held news was never true. A later period's is a new event."""
    if change.kind == "correction":
        return change.period == held.period
    return change.kind in ("observed", "worsening", "area") and change.period <= held.period


def _net_change(held: Change, revision: Change, ledger: Ledger, situation: Situation) -> list[Change]:
    """Readers never had the held news, so they get only the move from what they still believe, if there is one."""
    net = replace(revision, before=held.before)
    if _step(net, situation) < 0:
        return [replace(held, after=revision.after)]
    if not revision.is_escalation:
        return []
    if _step(net, situation) > 0 or revision.kind == "worsening":
        return [net]
    if revision.is_about_area or revision.after != situation.districts.classes[-1]:
        return []
    # The district never left the highest class, so only its count can be news.
    base = ledger.districts[held.location].base.value
    if base <= 0:
        return [revision]
    is_worse = has_doubled(base, revision.value or 0, situation.districts.panel.is_count)
    return [replace(net, kind="worsening", earlier_value=base)] if is_worse else []


def _step(change: Change, situation: Situation) -> int:
    classes = _history_of(change, situation).classes
    return rank_in(classes, change.after) - rank_in(classes, change.before)


def _history_of(change: Change, situation: Situation) -> History:
    return situation.areas if change.is_about_area else situation.districts
