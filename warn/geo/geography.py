"""Where the districts are."""

from dataclasses import dataclass, field

from shapely.geometry.base import BaseGeometry

from warn.core.districts import District


@dataclass(frozen=True)
class Geography:
    centres: dict[str, tuple[float, float]] = field(default_factory=dict)
    """Longitude and latitude by location. With none, there is no map."""
    shapes: dict[str, BaseGeometry] = field(default_factory=dict)
    names: dict[str, str] = field(default_factory=dict)
    """The boundary file's name for each matched location, where it has one."""
    parents: dict[str, str] = field(default_factory=dict)
    """Each matched location's parent, from the boundary property that `boundaries.parent` names."""
    unmatched: dict[str, str | None] = field(default_factory=dict)
    """Locations with no place on the map, each with its likely match."""
    unreported: dict[str, BaseGeometry] = field(default_factory=dict)
    """Boundaries that no district matched. They are drawn as "no data"."""

    def name_of(self, district: District) -> str:
        """What readers call it: the data's name for it or, where the data has only a code, the boundary file's."""
        return district.name if district.name != district.location else self.names.get(district.location, district.name)
