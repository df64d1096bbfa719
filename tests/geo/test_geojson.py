import json

import shapely

from tests.geo.simulated import forecast_of, named, square
from warn.geo.geojson import to_geojson
from warn.geo.locate import Geography


def test_every_row_is_a_feature_with_its_shape_its_point_or_no_geometry():
    odd = '=1+1 "<i>x\n'
    table = forecast_of(named("A", "B", odd), [[-3, 3], [0, 0], [0, 0]]).table()
    clockwise = shapely.orient_polygons(square(0), exterior_cw=True)
    geography = Geography({"A": (0.5, 0.5), "B": (7, 8)}, {"A": clockwise}, {"A": "Ubá"})
    features = json.loads(to_geojson(table.to_dict("records"), geography))["features"]

    assert [f["properties"]["name"] for f in features] == ["Ubá", "Ubá", "B", "B", odd, odd]
    assert [f["properties"]["class"] for f in features[:2]] == ["low", "high"]
    assert set(features[0]["properties"]) == {"name", *table.columns}
    shape = shapely.geometry.shape(features[0]["geometry"])
    assert shape.equals(clockwise) and shape.exterior.is_ccw
    assert features[2]["geometry"] == {"type": "Point", "coordinates": [7, 8]}
    assert features[4]["geometry"] is None


def test_a_missing_number_is_null_and_no_rows_are_an_empty_collection():
    text = to_geojson([{"location": "A", "median": float("nan")}], Geography())
    assert json.loads(text)["features"][0]["properties"]["median"] is None
    assert json.loads(to_geojson([], Geography())) == {"type": "FeatureCollection", "features": []}
