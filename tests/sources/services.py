"""Stand-ins for DHIS2, Open-Meteo and NASA POWER, which answer as documented, with simulated values."""

import time
from collections import Counter
from datetime import date, timedelta

from tests.servers import Answer, HttpServer

CASES, PEOPLE, TOKEN = "dengueCases", "population1", "d2pat_secret123"
UNITS = {"districtAAA": "Alto", "districtBBB": "Bajo", "districtCCC": "Centro"}
PARENTS = dict(zip(UNITS, [("provinceAAA", "Upper"), ("provinceAAA", "Upper"), ("provinceBBB", "Lower")], strict=True))


def dhis2_error(code, message="refused"):
    return Answer(409, {"httpStatus": "Conflict", "status": "ERROR", "message": message, "errorCode": code})


class Dhis2(HttpServer):
    """`data[item, period, unit]` is a value. The last unit has no geometry."""

    def __init__(self):
        super().__init__(self._respond)
        self.data, self.limit = {}, 50_000

    def asked(self, request):
        return {name: items.split(";") for name, items in (d.split(":") for d in request.query["dimension"])}

    def _respond(self, request):
        if request.headers["authorization"] != f"ApiToken {TOKEN}":
            return Answer(401, {"message": "Unauthorized"})
        if request.path == "/api/organisationUnits.geojson":
            shapes = [
                {"type": "Polygon", "coordinates": [[[100, 10], [101, 10], [101, 11], [100, 11], [100, 10]]]},
                {"type": "Point", "coordinates": [102.5, 10.5]},
            ]
            features = [
                {"type": "Feature", "id": unit, "geometry": shape, "properties": {"name": UNITS[unit], "code": None}}
                for unit, shape in zip(UNITS, shapes, strict=False)
            ]
            return Answer(body={"type": "FeatureCollection", "features": features})
        if request.path == "/api/organisationUnits.json":
            units = [{"id": unit, "parent": {"id": key, "name": name}} for unit, (key, name) in PARENTS.items()]
            return Answer(body={"organisationUnits": units if request.query["paging"] == ["false"] else units[:1]})
        asked = self.asked(request)
        rows = [
            [item, unit, period, str(value)]
            for (item, period, unit), value in reversed(self.data.items())
            if item in asked["dx"] and period in asked["pe"] and value != 0
        ]
        if len(rows) > self.limit:
            return dhis2_error("E7128")
        headers = [{"name": name} for name in ("dx", "ou", "pe", "value") if rows]
        about = {"items": {unit: {"name": name} for unit, name in UNITS.items()}, "dimensions": {"ou": list(UNITS)}}
        return Answer(body={"headers": headers, "rows": rows, "metaData": about, "height": len(rows)})


class Climate(HttpServer):
    """Each day has `rain` mm, and every other variable is the latitude. Days after `published` are missing."""

    def __init__(self):
        super().__init__(self._respond)
        self.rain, self.published, self.gaps, self.spans = 2.0, date.max, set(), []

    def _respond(self, request):
        query = {name: values[0] for name, values in request.query.items()}
        first, last = (date.fromisoformat(query[name]) for name in self.span_keys)
        self.spans.append((first, last))
        return self._answer(query, [first + timedelta(n) for n in range((last - first).days + 1)])

    def _series(self, query, name, days, missing):
        value = self.rain if name.lower().startswith("prec") else float(query["latitude"])
        return [missing if day > self.published or day in self.gaps else value for day in days]


class OpenMeteo(Climate):
    kind, span_keys = "open-meteo", ("start_date", "end_date")

    def __init__(self):
        super().__init__()
        self.clock, self.quotas, self._spent = time, {"Minutely": 600, "Hourly": 5000, "Daily": 10_000}, Counter()

    def _answer(self, query, days):
        lengths = {"Minutely": 60, "Hourly": 3600, "Daily": 86400}
        windows = [(name, self.clock.time() // seconds) for name, seconds in lengths.items()]
        for window in windows:
            if self._spent[window] >= self.quotas[window[0]]:
                return Answer(429, {"error": True, "reason": f"{window[0]} API request limit exceeded."})
        names = query["daily"].split(",")
        self._spent.update(dict.fromkeys(windows, max(1, len(names) / 10 * len(days) / 14)))
        daily = {name: self._series(query, name, days, None) for name in names}
        return Answer(body={"daily": {"time": list(map(str, days)), **daily}})


class NasaPower(Climate):
    kind, span_keys = "nasa-power", ("start", "end")

    def _answer(self, query, days):
        keys = [f"{day:%Y%m%d}" for day in days]
        given = {
            name: dict(zip(keys, self._series(query, name, days, -999.0), strict=True))
            for name in query["parameters"].split(",")
        }
        return Answer(body={"properties": {"parameter": given}, "header": {"fill_value": -999.0}, "messages": []})
