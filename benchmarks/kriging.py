"""The kriged surface beside PyKrige's `execute`, and the cost of a whole map. The risks are simulated.

python benchmarks/kriging.py [--side 200]
"""

import argparse
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path

import numpy as np
from pykrige import OrdinaryKriging

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.geo.simulated import collection, country, feature, field, forecast_of_values, map_values_of, named, words_for
from tests.shared import SHARED
from warn.base.arrays import Floats
from warn.geo.boundaries import read_boundaries
from warn.geo.kriging import Kriging, Variogram
from warn.geo.locate import locate
from warn.geo.settings import Boundaries
from warn.maps.draw import draw_map, prepare_map
from warn.maps.settings import MapSettings

REAL = {
    "Vietnam": ("panels/vietnam.geojson", "shapeISO"),
    "Minas Gerais": ("exports/minas-gerais/municipalities.json", "name"),
}


def measure(work: Callable[[], Floats]) -> tuple[Floats, float, float]:
    """The result, the CPU seconds, and the peak megabytes of a second, traced run."""
    start = time.process_time()
    result = work()
    seconds = time.process_time() - start
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    return result, seconds, peak


def compare(model: str, side: int) -> None:
    points = np.random.default_rng(0).uniform(0, 900, (853, 2))
    values = field(points, columns=1)
    variogram = Variogram(model, reach=200, nugget=0.2)
    axis = np.linspace(0, 900, side)
    cells = np.stack(np.meshgrid(axis, axis), axis=-1)
    peer = OrdinaryKriging(*points.T, values[:, 0], model, variogram.parameters)

    def ours() -> Floats:
        kriging = Kriging(points, values, variogram)
        kriging.relative_variance(cells[::4, ::4].reshape(-1, 2))
        return kriging.estimate(cells.reshape(-1, 2)).reshape(side, side)

    expected, peer_seconds, peer_peak = measure(lambda: peer.execute("grid", axis, axis)[0])
    found, seconds, peak = measure(ours)
    print(
        f"| {model} | {peer_seconds:.2f} s, {peer_peak:,.0f} MB | {seconds:.2f} s, {peak:.0f} MB "
        f"| {peer_seconds / seconds:.0f} | {peer_peak / peak:.0f} | {abs(found - expected).max():.0e} |"
    )


def whole_map(label: str, path: Path, key: str) -> None:
    districts = named(*(str(properties[key]) for properties in read_boundaries(path).properties))
    times = [time.process_time()]
    geography = locate(districts, Boundaries(path=path), {})
    times.append(time.process_time())
    medians = 60 * np.exp(1.5 * field(np.array(list(geography.centres.values()))))
    forecast = forecast_of_values(named(*geography.centres), medians)
    data = prepare_map(map_values_of(forecast), geography, MapSettings())
    times.append(time.process_time())
    worst = [forecast.panel.locations[row] for row in np.argsort(-medians.max(axis=1))[: len(medians) // 10]]
    png = draw_map(data, worst[:5], worst, words_for(forecast))
    times.append(time.process_time())
    steps = " | ".join(f"{seconds:.2f}" for seconds in np.diff(times))
    print(f"| {label} | {len(districts):,} | {steps} | {len(png) // 1000} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=200, help="cells along the grid; PyKrige needs 3.5 GB at 300")
    side = parser.parse_args().side
    print(f"853 points, {side} × {side} cells\n")
    print("| Variogram | `execute` | `warn` | Times as fast | Times less memory | Largest difference |")
    print("|---|---|---|---|---|---|")
    for model in ("spherical", "exponential", "gaussian", "linear"):
        compare(model, side)

    print("\n| Map | Districts | Read and match (s) | Krige (s) | Draw (s) | PNG (KB) |\n|---|---|---|---|---|---|")
    for label, (file, key) in REAL.items():
        if (path := SHARED / "data" / file).exists():
            whole_map(label, path, key)
        else:
            print(f"{label} is skipped: {file} is missing; see benchmarks/README.md", file=sys.stderr)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "simulated.geojson"
        for count in (557, 5570):
            shapes = country(count).shapes
            path.write_text(collection(*(feature(shape.segmentize(0.02), name) for name, shape in shapes.items())))
            whole_map("Simulated", path, "id")


if __name__ == "__main__":
    main()
