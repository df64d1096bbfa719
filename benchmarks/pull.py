"""A first pull of 1.6 million simulated rows, beside pandas.read_csv and a plain SQLite bulk insert.

Run: python benchmarks/pull.py
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

DISTRICTS, MONTHS = 5570, 300
SIMULATE = f"""
import numpy as np, pandas as pd
random, rows = np.random.default_rng(0), {DISTRICTS * MONTHS}
pd.DataFrame({{
    "time_period": np.tile(pd.period_range(end="2024-12", periods={MONTHS}, freq="M").astype(str), {DISTRICTS}),
    "location": np.repeat([f"D{{number:04d}}" for number in range({DISTRICTS})], {MONTHS}),
    "location_name": np.repeat([f"São {{number}}" for number in range({DISTRICTS})], {MONTHS}),
    "disease_cases": random.poisson(9, rows),
    "population": np.repeat(random.integers(1000, 10**6, {DISTRICTS}), {MONTHS}),
    **{{name: 30 * random.random(rows) for name in ("rainfall", "mean_temperature", "mean_relative_humidity")}},
}}).to_csv("cases.csv", index=False)
"""
PEER = """
import sqlite3, pandas as pd
table = pd.read_csv("cases.csv")
with sqlite3.connect("peer.db") as db:
    db.execute(f"create table observations ({', '.join(table.columns)})")
    rows = zip(*(table[name].tolist() for name in table.columns))
    db.executemany(f"insert into observations values ({', '.join('?' * table.shape[1])})", rows)
"""


def measure(folder: Path, *arguments: str) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak megabytes of one whole process."""
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], cwd=folder, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {arguments}")
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        measure(folder, "-c", SIMULATE)
        (folder / "big.toml").write_text('[[source]]\ntype = "file"\npath = "cases.csv"\n')
        pull = ("-m", "warn", "--state", "state", "pull", "big.toml")
        results = {
            "read_csv and bulk insert": measure(folder, "-c", PEER),
            "warn pull, first": measure(folder, *pull),
            "warn pull, unchanged": measure(folder, *pull),
        }
    peer_wall, peer_cpu, _ = results["read_csv and bulk insert"]
    for label, (wall, cpu, memory) in results.items():
        times = f"{wall:5.1f} s ({wall / peer_wall:.2f}×)  CPU {cpu:5.1f} s ({cpu / peer_cpu:.2f}×)"
        print(f"{label:<26} {times}  {memory:4.0f} MB")


if __name__ == "__main__":
    main()
