"""What a reader follows, and so which changes are in their bulletin. It reads and stores nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from warn.channels.base import Channel
from warn.core.areas import EPIDEMIC, EVERYWHERE
from warn.core.boundary_changes.succession import Succession, former_districts, heirs_of
from warn.core.district_index import DistrictIndex
from warn.core.districts import District
from warn.rule.changes import ESCALATION_KINDS, Change, EscalationKind, Reason, rank_in


def followed(
    names: Sequence[str],
    districts: Sequence[District],
    aliases: Mapping[str, str],
    successions: Sequence[Succession] = (),
) -> tuple[frozenset[str] | None, tuple[str, ...], list[str]]:
    """What a channel's `districts` name: the districts (None for all), the areas, and the names that match nothing.

    A name that fits both a district and an area means both, so that nobody misses an alert.
    A district that has split or merged means its successors.
    """
    index = DistrictIndex([*districts, *former_districts(districts, successions)], aliases)
    locations: set[str] = set()
    areas: set[str] = set()
    unknown = []
    for name in names:
        its_districts, its_areas = heirs_of(index.called(name), successions), index.parents_called(name)
        holds_all = len(its_areas) == 1 and all(district.parent in its_areas for district in districts)
        if holds_all or (not its_districts and name.casefold() == EVERYWHERE):
            its_areas = {EVERYWHERE}
        locations |= its_districts | {district.location for district in districts if district.parent in its_areas}
        areas |= its_areas
        if not its_districts and not its_areas:
            unknown.append(name)
    if EVERYWHERE in areas:
        return None, (EVERYWHERE,), unknown
    return frozenset(locations), tuple(sorted(areas)), unknown


@dataclass(frozen=True)
class Interest:
    """What a recipient wants to hear of. The default is everything."""

    classes: tuple[str, ...]
    locations: frozenset[str] | None = None
    areas: tuple[str, ...] = (EVERYWHERE,)
    """The recipient's own areas. There are none when it follows single districts."""
    lowest_rank: int = 1
    kinds: tuple[EscalationKind, ...] = ESCALATION_KINDS
    all_clear: bool = False
    names: tuple[str, ...] = ()
    """The channel's `districts`, as the job spells them."""

    @classmethod
    def of(
        cls, channel: Channel, classes: tuple[str, ...], locations: frozenset[str] | None, areas: tuple[str, ...]
    ) -> "Interest":
        lowest = channel.lowest_rank(classes)
        return cls(classes, locations, areas, lowest, channel.kinds, channel.all_clear, channel.districts or ())

    @property
    def warned_from(self) -> int | None:
        return self.lowest_rank if "forecast" in self.kinds else None

    @property
    def scope(self) -> dict[str, Any]:
        """This is stored as JSON, so that a later cycle can compare it with `exceeds` and `includes`."""
        locations = None if self.locations is None else sorted(self.locations)
        return {
            "locations": locations,
            "lowest_rank": self.lowest_rank,
            "kinds": list(self.kinds),
            "names": list(self.names),
        }

    def exceeds(self, scopes: Sequence[Mapping[str, Any]]) -> bool:
        """Whether this includes escalations that all of the earlier scopes left out."""
        as_detailed = [
            scope
            for scope in scopes
            if scope["lowest_rank"] <= self.lowest_rank and set(self.kinds) <= set(scope["kinds"])
        ]
        # Under the same names an area may have gained a district, whose first report is ordinary news.
        if any(scope["locations"] is None or (self.areas and self._has_names_of(scope)) for scope in as_detailed):
            return False
        before = {location for scope in as_detailed for location in scope["locations"]}
        return self.locations is None or not self.locations <= before

    def includes(self, scope: Mapping[str, Any]) -> bool:
        """Whether this leaves out no escalation of an earlier scope."""
        before = scope["locations"]
        has_districts = self.locations is None or (before is not None and set(before) <= self.locations)
        is_as_detailed = self.lowest_rank <= scope["lowest_rank"] and set(scope["kinds"]) <= set(self.kinds)
        return is_as_detailed and (has_districts or self._has_names_of(scope))

    def select(self, changes: Sequence[Change]) -> tuple[Change, ...]:
        return tuple(change for change in changes if self._covers(change))

    def reason(
        self, changes: Sequence[Change], states: Mapping[str, str], *, is_new: bool, new_origin: bool, digest: bool
    ) -> Reason | None:
        """Why a bulletin goes out, or None when none does. `new_origin` is whether their last one had older data."""
        if is_new:
            return "welcome"
        if any(self._is_news(change) for change in self.select(changes)):
            return "changes"
        if new_origin and "area" in self.kinds and any(states.get(area) == EPIDEMIC for area in self.areas):
            return "epidemic"
        return "digest" if new_origin and digest else None

    def _has_names_of(self, scope: Mapping[str, Any]) -> bool:
        return bool(self.names) and list(self.names) == scope.get("names")

    def _covers(self, change: Change) -> bool:
        if not change.is_about_class:
            places = self.areas if change.is_about_area else self.locations or ()
            return (change.count or "area") in self.kinds and (self.locations is None or change.location in places)
        return (
            (self.locations is None or change.location in self.locations)
            and max(self._rank(change.before), self._rank(change.after)) >= self.lowest_rank
            and (self._kind_behind(change) in self.kinds or self._is_all_clear(change))
        )

    def _kind_behind(self, change: Change) -> str:
        """A fall or a correction goes to those who hear of the kind of escalation that it follows."""
        if change.is_escalation:
            return change.kind
        return "worsening" if change.before == change.after else "observed"

    def _is_news(self, change: Change) -> bool:
        """Falls are listed in a bulletin that goes out anyway. Only an all-clear or their own area's causes one."""
        if change.kind == "area_fall":
            return change.location in self.areas
        return self._is_all_clear(change) if self._is_about_a_fall(change) else True

    def _is_about_a_fall(self, change: Change) -> bool:
        wrong_fall = change.kind == "correction" and self._rank(change.after) > self._rank(change.before)
        return change.kind == "fall" or wrong_fall

    def _is_all_clear(self, change: Change) -> bool:
        fell_to = min(self._rank(change.before), self._rank(change.after))
        # A fall that may come from new thresholds does not mean that the danger has passed.
        return (
            self.all_clear
            and not change.new_thresholds
            and self._is_about_a_fall(change)
            and fell_to < self.lowest_rank
        )

    def _rank(self, name: str | None) -> int:
        return rank_in(self.classes, name)
