"""How the areas' outlooks turned out: whether each total that came was inside the 80% range that was issued."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from warn.history import History, Status

Span = Literal["short term", "half-year"]
Verdict = Literal["inside", "above", "below", "incomplete"]
OutlookRecord = dict[str, dict[Span, Counter[Verdict]]]
"""By the location of the area."""


class IssuedTotal(NamedTuple):
    area: str
    span: Span
    origin: str
    periods: Sequence[str]
    lower_80: float
    upper_80: float
    locations: Sequence[str]
    """The districts that it adds up. Empty if they are not known."""


def judge_outlooks(totals: Iterable[IssuedTotal], history: History) -> OutlookRecord:
    """A total is left out until the history's origin has reached its last period."""
    record: OutlookRecord = defaultdict(lambda: defaultdict(Counter))
    for total in totals:
        if total.periods[-1] <= history.periods[history.origin]:
            record[total.area][total.span][_verdict(total, history)] += 1
    return {area: dict(spans) for area, spans in record.items()}


def both_spans(record: OutlookRecord, area: str) -> Counter[Verdict]:
    return sum(record.get(area, {}).values(), Counter())


def _verdict(total: IssuedTotal, history: History) -> Verdict:
    locations = _present_locations(total, history)
    if not (locations and locations <= history.rows.keys() and set(total.periods) <= history.columns.keys()):
        return "incomplete"
    rows, columns = [history.rows[each] for each in locations], [history.columns[each] for each in total.periods]
    cells = np.ix_(rows, columns)
    # Shares of a former district add up to what it reported, as all of its successors are here.
    is_in = np.isin(history.status[cells], (Status.FINAL, Status.SHARED_OUT)).all()
    if not is_in or any(history.completed.full_count(rows, column) for column in columns):
        return "incomplete"
    count = history.values[cells].sum()
    return "above" if count > total.upper_80 else "below" if count < total.lower_80 else "inside"


def _present_locations(total: IssuedTotal, history: History) -> set[str]:
    """The districts that now cover the same ground. There are none if a boundary change has cut across its edge."""
    locations = set(total.locations)
    for change in history.panel.successions:
        if change.first > total.origin and locations.intersection(change.old_locations):
            if not locations.issuperset(change.old_locations):
                return set()
            locations = locations.difference(change.old_locations).union(change.new_locations)
    return locations
