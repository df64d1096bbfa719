"""Forecasts as GeoJSON, for a GIS."""

import json
import math
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

import shapely

from warn.geo.locate import Geography
from warn.geo.shapes import cut_at_antimeridian


def to_geojson(rows: Iterable[Mapping[str, Any]], geography: Geography) -> str:
    """An RFC 7946 collection with one feature for each row. A district that is not located has a null geometry."""

    @cache
    def geometry(location: str) -> str:
        if location in geography.shapes:
            return shapely.to_geojson(shapely.orient_polygons(cut_at_antimeridian(geography.shapes[location])))
        if location in geography.centres:
            return shapely.to_geojson(shapely.Point(geography.centres[location]))
        return "null"

    def feature(row: Mapping[str, Any]) -> str:
        location = row["location"]
        properties = {"location": location, "name": geography.names.get(location, location)}
        properties |= {key: None if isinstance(v, float) and not math.isfinite(v) else v for key, v in row.items()}
        text = json.dumps(properties, ensure_ascii=False)
        return f'{{"type": "Feature", "properties": {text}, "geometry": {geometry(location)}}}'

    return '{"type": "FeatureCollection", "features": [\n' + ",\n".join(map(feature, rows)) + "\n]}\n"
