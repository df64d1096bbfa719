"""Reading analytics values, parents and boundaries from DHIS2."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from warn.core.periods import WeekStart
from warn.errors import InputError, SourceDownError, WarnError
from warn.net.dhis2 import dhis2_period, login_failure, reason_in
from warn.net.http import Reply, Session
from warn.net.retries import source_error, with_retries
from warn.net.settings import Dhis2Server

Values = dict[str, dict[str, float]]
"""Values by period and then by unit. A period with no rows is left out, and a cell that is not a number is NaN."""

_TOO_MUCH = ("E7128", "E7131")
"""DHIS2's codes for a reply with too many records, and for a query that timed out."""


class _TooMuchError(WarnError):
    """DHIS2 refused a request as too large. A smaller one may work."""


@dataclass
class Dhis2Reader:
    server: Dhis2Server
    session: Session
    level: int
    parent: str | None
    week_start: WeekStart
    names: dict[str, str] = field(default_factory=dict)
    """The name of every unit that was asked about, whether or not it has values."""

    def values(self, item: str, periods: Sequence[str]) -> Values:
        labels = {dhis2_period(period, self.week_start): period for period in periods}
        units = ";".join(filter(None, (f"LEVEL-{self.level}", self.parent)))
        query = {"dimension": [f"dx:{item}", f"pe:{';'.join(labels)}", f"ou:{units}"], "skipRounding": "true"}
        try:
            reply = self._get("analytics.json", query, "rows")
        except _TooMuchError as error:
            if len(periods) == 1:
                raise SourceDownError(str(error)) from None
            middle = len(periods) // 2
            return self.values(item, periods[:middle]) | self.values(item, periods[middle:])
        try:
            return self._read(reply.fields, labels)
        except (AttributeError, LookupError, TypeError, ValueError):
            raise SourceDownError("the reply is not a whole analytics table") from None

    def parents(self) -> dict[str, tuple[str, str | None]]:
        """The id and the name of each unit's parent. The boundaries cannot give them, as some units have none."""
        filters = [f"level:eq:{self.level}", *([f"path:like:{self.parent}"] if self.parent else [])]
        query = {"filter": filters, "fields": "id,parent[id,name]", "paging": "false"}
        units = self._get("organisationUnits.json", query, "organisationUnits").fields["organisationUnits"]
        try:
            found = {unit["id"]: unit["parent"] for unit in units if unit.get("parent")}
            return {unit: (str(p["id"]), str(p.get("name") or "") or None) for unit, p in found.items()}
        except (AttributeError, LookupError, TypeError):
            raise SourceDownError("the reply is not a list of organisation units") from None

    def boundaries(self) -> str | None:
        """GeoJSON of the units that have a geometry, or None if no unit has one."""
        query = {"level": self.level} | ({"parent": self.parent} if self.parent else {})
        reply = self._get("organisationUnits.geojson", query, "features")
        return reply.body.decode(errors="replace") if reply.fields["features"] else None

    def _get(self, path: str, query: dict[str, Any], listing: str) -> Reply:
        def ask() -> Reply:
            reply = self.server.call(self.session, "GET", path, params=query)
            if problem := login_failure(reply):
                raise InputError(problem)
            if not reply.ok and reply.fields.get("errorCode") in _TOO_MUCH:
                raise _TooMuchError(reply.explain(reason_in(reply)))
            if not reply.ok:
                raise source_error(reply, reason_in(reply))
            if not isinstance(reply.fields.get(listing), list):
                raise SourceDownError(f"the reply to {path} was cut short, or is not from DHIS2")
            return reply

        return with_retries(self.session, ask)

    def _read(self, table: dict[str, Any], labels: dict[str, str]) -> Values:
        rows, about = table["rows"], table.get("metaData", {})
        if len(rows) < table.get("height", 0):
            raise ValueError("rows are missing")
        if not rows:
            return {}
        columns = [header["name"] for header in table["headers"]]
        period_at, unit_at, value_at = map(columns.index, ("pe", "ou", "value"))
        values: Values = {}
        for row in rows:
            # A yearly figure, such as population, may come back with a date in that year as its period.
            if period := labels.get(row[period_at]) or labels.get(row[period_at][:4]):
                values.setdefault(period, {})[row[unit_at]] = _number(row[value_at])
        for unit in sorted({*about.get("dimensions", {}).get("ou", ()), *(row[unit_at] for row in rows)}):
            self.names[unit] = about.get("items", {}).get(unit, {}).get("name") or unit
        return values


def _number(text: str) -> float:
    try:
        return float(text)
    except (TypeError, ValueError):
        return math.nan
