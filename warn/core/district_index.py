"""Recognising one district under the spellings of different sources and exports."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace

from warn.core.districts import District, spelling


class DistrictIndex:
    """A list of districts, in which the first spelling met is the one kept."""

    def __init__(self, districts: Iterable[District] = (), aliases: Mapping[str, str] | None = None) -> None:
        self.districts: list[District] = []
        self.by_location: dict[str, int] = {}
        self._by_key: dict[Hashable, set[int]] = {}
        self._by_name: dict[Hashable, set[int]] = {}
        self._aliases: dict[Hashable, list[Hashable]] = {}
        for one, other in (aliases or {}).items():
            self._aliases.setdefault(spelling(one), []).append(spelling(other))
            self._aliases.setdefault(spelling(other), []).append(spelling(one))
        for district in districts:
            self.add(district)

    def add(self, district: District) -> int:
        row = len(self.districts)
        self.districts.append(district)
        self.by_location[district.location] = row
        self._by_key.setdefault(spelling(district.location), set()).add(row)
        self._by_name.setdefault(spelling(district.name), set()).add(row)
        return row

    def by_spelling(self, district: District) -> int | None:
        """A name identifies a place only against a bare name: two codes may share one."""
        key, name = spelling(district.location), spelling(district.name)
        return _only([self._by_key.get(key), self._by_name.get(key), self._by_key.get(name)])

    def by_alias(self, district: District) -> int | None:
        aliases = [*self._aliases.get(spelling(district.location), ()), *self._aliases.get(spelling(district.name), ())]
        return _only([index.get(alias) for alias in aliases for index in (self._by_key, self._by_name)])

    def describe(self, row: int, other: District) -> None:
        """Take the name or coordinates that another source has, and the first lacked."""
        known = self.districts[row]
        if known.name == known.location and other.name != other.location:
            known = replace(known, name=other.name)
            self._by_name.setdefault(spelling(other.name), set()).add(row)
        if known.latitude is None and other.latitude is not None:
            known = replace(known, longitude=other.longitude, latitude=other.latitude)
        self.districts[row] = known


def _only(candidates: list[set[int] | None]) -> int | None:
    """The first match that is not ambiguous."""
    return next((min(rows) for rows in candidates if rows and len(rows) == 1), None)
