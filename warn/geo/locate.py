"""Finding where the districts are, from a boundary file, a source's boundaries or their own coordinates."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from shapely.geometry.base import BaseGeometry

from warn.core.districts import District, spelling
from warn.errors import InputError
from warn.geo.boundaries import TOP_LEVEL_ID, BoundaryFile, parse_json, read_boundaries
from warn.geo.matching import Matcher, Properties, likely_matches, properties_called
from warn.geo.settings import Boundaries
from warn.geo.shapes import centre, in_degrees, joined_shape


@dataclass(frozen=True)
class Geography:
    """Where a job's districts are."""

    centres: dict[str, tuple[float, float]] = field(default_factory=dict)
    """The longitude and latitude of each location. If it is empty, there is no map."""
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
        """The name to show to readers. It comes from the data, or from the boundaries if the data has only a code."""
        return district.name if district.name != district.location else self.names.get(district.location, district.name)


def locate(
    districts: Sequence[District], boundaries: Boundaries | None, aliases: Mapping[str, str], fetched: str | None = None
) -> Geography:
    """Where the districts are. `fetched` is GeoJSON from a source, used when the job has no boundaries of its own."""
    found = Geography()
    if districts and boundaries:
        with _errors_of(str(boundaries.path)):
            matcher = Matcher(districts, aliases)
            file = matcher.best_layer(read_boundaries(boundaries.path, boundaries.encoding), boundaries.id)
            found = _match(matcher, replace(file, crs=boundaries.crs or file.crs), boundaries.id, boundaries.parent)
    elif districts and fetched:
        with _errors_of("the source's boundaries"):
            found = _match(Matcher(districts, aliases), parse_json(fetched))
    centres = _own_coordinates([d for d in districts if d.location not in found.centres]) | found.centres
    unmatched = {d.location: found.unmatched.get(d.location) for d in districts if d.location not in centres}
    return replace(found, centres=centres, unmatched=unmatched if centres else {})


def propose_id(districts: Sequence[District], path: Path) -> str:
    """The value for boundaries.id that matches these districts best."""
    with _errors_of(str(path)):
        matcher = Matcher(districts, {})
        best = matcher.id_property(matcher.with_short_codes(matcher.best_layer(read_boundaries(path)).properties))
    return "id" if best == TOP_LEVEL_ID else best


@contextmanager
def _errors_of(label: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{label}: {error}") from None


def _match(matcher: Matcher, file: BoundaryFile, stated_id: str | None = None, parent: str | None = None) -> Geography:
    features = matcher.with_short_codes(file.properties)
    id_property = matcher.id_property(features, stated_id)
    rows: defaultdict[str, list[int]] = defaultdict(list)
    for row, properties in enumerate(features):
        rows[str(properties.get(id_property, ""))].append(row)
    geometries = in_degrees(file.geometries, file.crs)
    shapes = {key: shape for key, group in rows.items() if (shape := joined_shape(geometries[group]))}
    if not shapes:
        raise InputError("has only lines; districts must be polygons or points")
    # Features with no id are still land, and are drawn as "no data".
    keys = [key for key in shapes if key]
    parts = {key: [features[row] for row in rows[key]] for key in keys}
    names = matcher.boundary_names(parts)
    parents = _parents(parts, properties_called(parent, features, "parent")[0]) if parent else {}
    matched = matcher.match(keys, names)
    if not matched:
        better = matcher.id_property(features)
        fix = "add [aliases]" if better == id_property else f'set boundaries.id to "{better}"'
        raise InputError(f"{id_property} does not clearly match any district; {fix}")
    taken = set(matched.values())
    free = {key: names.get(key, key) for key in keys if key not in taken}
    return Geography(
        centres={location: centre(shapes[key]) for location, key in matched.items()},
        shapes={location: shapes[key] for location, key in matched.items()},
        names={location: names[key] for location, key in matched.items() if key in names},
        parents={location: parents[key] for location, key in matched.items() if key in parents},
        unmatched=likely_matches([d for d in matcher.districts if d.location not in matched], free),
        unreported={key: shape for key, shape in shapes.items() if key not in taken},
    )


def _parents(boundaries: Mapping[str, Properties], parent_property: str) -> dict[str, str]:
    """The parent of each boundary. If a boundary's parts disagree, it gets the parent that most of them have."""
    first_spellings: dict[Hashable, str] = {}
    parents = {}
    for key, parts in boundaries.items():
        written = (str(part[parent_property]) for part in parts if parent_property in part)
        if votes := Counter(first_spellings.setdefault(spelling(name), name) for name in written):
            parents[key] = votes.most_common(1)[0][0]
    return parents


def _own_coordinates(districts: Sequence[District]) -> dict[str, tuple[float, float]]:
    centres = {}
    for district in districts:
        longitude, latitude = district.longitude, district.latitude
        # Many systems write 0, 0 for "unknown". That point is in the open sea.
        if longitude is None or latitude is None or longitude == latitude == 0:
            continue
        if not (abs(longitude) <= 360 and abs(latitude) <= 90):
            raise InputError(
                f"{district.name} has longitude {longitude:g} and latitude {latitude:g}; "
                "both must be in degrees, and the columns may be swapped"
            )
        centres[district.location] = (longitude - 360 * (longitude > 180), latitude)
    return centres
