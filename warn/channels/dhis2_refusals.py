"""Finding which values a DHIS2 server refused, and why."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from warn.net.http import Reply
from warn.net.safeguards import quoted

_UNKNOWN_UNIT, _CLOSED_UNIT = ("E8106", "E8107"), ("E8031",)
_REASONS = {
    ("E7612", *_UNKNOWN_UNIT): "no such unit; check `id_scheme`",
    ("E7617", "E8011"): "the user may not enter data for the unit",
    ("E8022",): "assign the data set to the unit",
    _CLOSED_UNIT: "the unit is closed, or not open yet",
    ("E7641", "E8030"): "the period is not open; open future periods in the data set",
    ("E8021",): "the data set has another period type",
    ("E8002", "E8003"): "put the data element in a data set, and name it in `data_set`",
}
"""Words for the common error codes. Those that start with E8 are from DHIS2 2.43 and later."""


class ClassValue(NamedTuple):
    """One district's class in one period, as DHIS2 writes them."""

    unit: str
    period: str
    first_day: str
    number: int
    comment: str


class PushRefusal(NamedTuple):
    reason: str
    values: frozenset[ClassValue]


def refused_as_a_whole(summary: Mapping[str, Any]) -> bool:
    """Whether one error kept the whole request out. Such an error is reported for every value, or for index -1."""
    conflicts, counts = summary.get("conflicts") or [], summary.get("importCount") or {}
    nothing_stored = not (counts.get("imported") or counts.get("updated"))
    return nothing_stored and len(conflicts) == 1 and str(conflicts[0].get("errorCode")).startswith("E8")


def refusals_in(reply: Reply, summary: Mapping[str, Any], sent: list[ClassValue]) -> Iterator[PushRefusal]:
    """Give the values that DHIS2 skipped. The oldest servers give no indexes, and name a unit or a period instead."""
    for conflict in summary.get("conflicts") or ():
        values = [sent[index] for index in conflict.get("indexes") or () if 0 <= index < len(sent)]
        values = values or [value for value in sent if conflict.get("object") in (value.unit, value.period)]
        yield PushRefusal(_reason(reply, conflict), frozenset(values or sent))


@dataclass(frozen=True)
class OrganisationUnits:
    """The server's units, by the key that the job uses for them. It is empty if the server does not list them."""

    by_key: Mapping[str, Mapping[str, str]]

    def refusal_of_request(self, reply: Reply, conflict: Mapping[str, Any], values: list[ClassValue]) -> PushRefusal:
        """Give the values that have the error for which a whole request was refused.

        DHIS2 names only the first unit that is unknown or closed. The list of units shows the others, which saves one
        request for each.
        """
        code, details = conflict.get("errorCode"), str((conflict.get("objects") or {}).get("args", ""))
        if code in _UNKNOWN_UNIT:
            named = details.partition("-")[2]  # The details are an index and the unit's key.
            refused = [value for value in values if value.unit == named or self._is_unknown(value)]
        else:
            refused = self._named_in(f"{conflict.get('value')} {details}", values)
        if code in _CLOSED_UNIT:
            refused += filter(self._is_closed, values)
        return PushRefusal(_reason(reply, conflict), frozenset(refused))

    def _named_in(self, message: str, values: list[ClassValue]) -> list[ClassValue]:
        """A message names units by their ids, or periods, or some periods of one unit."""
        words = set(re.findall(r"\w+", message))
        units = {value.unit for value in values if self.by_key.get(value.unit, {}).get("id", value.unit) in words}
        periods = {value.period for value in values} & words
        if not units and not periods:
            return []
        return [v for v in values if (not units or v.unit in units) and (not periods or v.period in periods)]

    def _is_unknown(self, value: ClassValue) -> bool:
        return bool(self.by_key) and value.unit not in self.by_key

    def _is_closed(self, value: ClassValue) -> bool:
        unit = self.by_key.get(value.unit, {})
        opened, closed = unit.get("openingDate") or "0000", unit.get("closedDate") or "9999"
        return not opened[:10] <= value.first_day <= closed[:10]


def _reason(reply: Reply, conflict: Mapping[str, Any]) -> str:
    code = conflict.get("errorCode") or ""
    words = next((words for codes, words in _REASONS.items() if code in codes), conflict.get("value"))
    return quoted(f"{code} {words}", reply.secrets)
