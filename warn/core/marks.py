"""What the office did about an alert. It imports no numeric library."""

from dataclasses import dataclass
from typing import Literal, get_args

from warn.core.district_index import DistrictIndex

MarkStatus = Literal["verified", "responding", "dismissed"]
MARK_STATUSES: tuple[MarkStatus, ...] = get_args(MarkStatus)
AlertKind = Literal["district", "warning", "area"]
"""A "warning" is the alert of a district that is only forecast to rise."""


@dataclass(frozen=True)
class Mark:
    status: MarkStatus
    note: str
    author: str
    marked_at: float


@dataclass(frozen=True)
class Alert:
    """One episode of one place, as readers were told of it."""

    kind: AlertKind
    location: str
    name: str
    first: str
    last: str
    """The latest period in which it was open."""
    opened_at: float
    is_open: bool = True
    marks: tuple[Mark, ...] = ()
    """Oldest first. The last one holds."""
    id: int | None = None

    @property
    def mark(self) -> Mark | None:
        return self.marks[-1] if self.marks else None

    @property
    def is_dismissed(self) -> bool:
        return self.mark is not None and self.mark.status == "dismissed"

    def present_location(self, index: DistrictIndex) -> str:
        """The place may have been respelt, or have got an alias, since its alert opened."""
        if self.kind != "area" and self.location in index.by_location:
            return self.location
        found = index.parents_called(self.location) if self.kind == "area" else index.called(self.location)
        return min(found) if len(found) == 1 else self.location

    def days_until(self, moment: float) -> float:
        return round(max(moment - self.opened_at, 0) / 86_400, 1)
