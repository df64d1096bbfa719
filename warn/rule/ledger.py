"""The ledger: what readers have been told. Each review compares the data with it, and hands a new one to the next."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from warn.core.risk.scale import NO_CLASS
from warn.rule.changes import Change

_STORED = ("kind", "location", "period", "before", "after", "value", "earlier_value", "since")
"""The fields of a change that the rule needs later. Their order is part of the state's format."""
ToldCases = dict[str, dict[str, float]]
"""By location and period, the recent counts above zero that readers know of."""


class BaseCount(NamedTuple):
    """The count that a worsening must double: that of the last escalation, or of the first bulletin."""

    period: str
    value: float


class Told(NamedTuple):
    """What readers have been told of one district's reports."""

    level: int = NO_CLASS
    period: str = ""
    """The period of its latest report that has been examined."""
    base: BaseCount = BaseCount("", 0.0)
    moves: tuple[Change, ...] = ()
    """The rises, worsenings and falls that revised data could still take back, in the order of their announcement."""
    recent: tuple[tuple[str, float, int], ...] = ()
    """The period, value and alert level of its recent reports, as they were when they were examined."""


@dataclass(frozen=True)
class Ledger:
    origin: str
    newest: str
    """The latest finished period that was examined. It is after the origin when a district reports ahead."""
    recent_from: str
    """A rise from this period on is news even if it is already over. Each district's `recent` starts here."""
    districts: dict[str, Told] = field(default_factory=dict)
    warnings: tuple[Change, ...] = ()
    """Those that still stand."""
    states: dict[str, str] = field(default_factory=dict)
    """The state of each area that has one, with no checks."""
    held: tuple[Change, ...] = ()
    """The falls of `states` that readers have not had yet, because of a doubt."""
    deaths: "Ledger | None" = None
    cases: ToldCases | None = None
    """Only a job with `risk.every_case` has them."""

    @property
    def announced(self) -> set[str]:
        """The districts about which a correction may yet be needed."""
        with_cases = {location for location, counts in (self.cases or {}).items() if counts}
        with_moves = {location for location, told in self.districts.items() if told.moves}
        return with_moves | with_cases | (self.deaths.announced if self.deaths else set())

    @property
    def levels(self) -> dict[str, int]:
        return {location: told.level for location, told in self.districts.items()}

    @property
    def states_for_readers(self) -> dict[str, str]:
        return self.states | {fall.location: fall.before for fall in self.held if fall.before}

    def as_json(self) -> dict[str, Any]:
        districts = {location: told._replace(moves=_listed(told.moves)) for location, told in self.districts.items()}
        changes = {"warnings": _listed(self.warnings), "held": _listed(self.held)}
        return vars(self) | {"districts": districts, **changes, "deaths": self.deaths and self.deaths.as_json()}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Ledger":
        districts = {
            location: Told(level, period, BaseCount(*base), _changes(moves), tuple(map(tuple, recent)))
            for location, (level, period, base, moves, recent) in stored["districts"].items()
        }
        changes = {"warnings": _changes(stored["warnings"]), "held": _changes(stored["held"])}
        deaths = stored.get("deaths") and cls.from_json(stored["deaths"])
        return cls(**{**stored, "districts": districts, **changes, "deaths": deaths})

    def in_classes(self, old: Sequence[str], new: Sequence[str]) -> "Ledger":
        """For a job whose classes have changed. An old class becomes the new one of its name, or else of its place."""
        if list(old) == list(new):
            return self
        ranks = {NO_CLASS: NO_CLASS} | {
            rank: new.index(name) if name in new else min(rank, len(new) - 1) for rank, name in enumerate(old)
        }
        names: dict[str | None, str | None] = {None: None} | {name: new[ranks[rank]] for rank, name in enumerate(old)}

        def renamed(changes: Sequence[Change]) -> tuple[Change, ...]:
            return tuple(replace(each, before=names[each.before], after=names[each.after]) for each in changes)

        districts = {
            location: told._replace(
                level=ranks[told.level],
                moves=renamed(told.moves),
                recent=tuple((period, value, ranks[level]) for period, value, level in told.recent),
            )
            for location, told in self.districts.items()
        }
        return replace(self, districts=districts, warnings=renamed(self.warnings))


def _listed(changes: Sequence[Change]) -> Any:
    return [[getattr(change, name) for name in _STORED] for change in changes]


def _changes(listed: Sequence[Sequence[Any]]) -> tuple[Change, ...]:
    return tuple(Change(**dict(zip(_STORED, fields, strict=True))) for fields in listed)
