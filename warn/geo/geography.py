"""Where the districts are."""

from dataclasses import dataclass, field

from shapely.geometry.base import BaseGeometry


@dataclass(frozen=True)
class Geography:
    centres: dict[str, tuple[float, float]] = field(default_factory=dict)
    """Longitude and latitude by location. With none, there is no map."""
    shapes: dict[str, BaseGeometry] = field(default_factory=dict)
    names: dict[str, str] = field(default_factory=dict)
    """The boundary file's name for each matched location, where it has one."""
    unmatched: dict[str, str | None] = field(default_factory=dict)
    """Locations with no place on the map, each with its likely match."""
    unreported: dict[str, BaseGeometry] = field(default_factory=dict)
    """Boundaries that no district matched. They are drawn as "no data"."""
