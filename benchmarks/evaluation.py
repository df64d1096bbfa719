"""The cost of `warn backtest` beside its peer, of `auto` beside `pooled`, and of the bulletin's track record.

python benchmarks/evaluation.py [backtest] [auto] [record]
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.evaluation.toys import simulated
from tests.shared import SHARED
from warn import make_job
from warn.api import read_panel
from warn.evaluation.record import track_record
from warn.forecasting import forecast_at
from warn.models.baselines import Seasonal
from warn.models.pooled import Pooled
from warn.plan import Plan
from warn.risk import Risk

ORIGINS = ("--from", "2003-12", "--to", "2009-09", "--every", "3")
PANELS = SHARED / "data" / "panels"


def process(*arguments: object) -> tuple[float, float, str]:
    """The wall and CPU seconds of a whole Python process, and what it printed."""

    def clocks() -> tuple[float, float]:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.perf_counter(), usage.ru_utime + usage.ru_stime

    before = clocks()
    shown = subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True, text=True).stdout
    after = clocks()
    return after[0] - before[0], after[1] - before[1], shown


def warn_backtest(country: str, model: str) -> tuple[float, float, str]:
    """From an empty state folder, so the first pull counts too."""
    with tempfile.TemporaryDirectory() as folder:
        job = Path(folder, f"{country}.toml")
        job.write_text(f'[[source]]\ntype = "file"\npath = "{PANELS / country}.csv"\n')
        options = ("--model", model, "--samples", 200, "--out", Path(folder, "out.csv"), "--json")
        return process("-m", "warn", "--state", Path(folder, "state"), "backtest", job, *ORIGINS, *options)


def backtest() -> None:
    ours = min(warn_backtest("thailand", "pooled") for _ in range(3))
    with tempfile.TemporaryDirectory() as folder:
        peer = process(SHARED / "tools/peer.py", "lightgbm", PANELS / "thailand.csv", Path(folder, "out.csv"), *ORIGINS)
    for index, clock in enumerate(("wall", "CPU")):
        mine, theirs = ours[:2][index], peer[:2][index]
        print(f"Thailand, 24 origins, {clock}: warn {mine:.2f} s, LightGBM {theirs:.2f} s, {theirs / mine:.1f}×")


def auto() -> None:
    for country in ("laos", "vietnam", "thailand"):
        runs = {model: warn_backtest(country, model) for model in ("pooled", "auto")}
        figures = [
            f"{name} {cpu:.1f} s, RPS {json.loads(out)['scores']['rps']:.4f}" for name, (_, cpu, out) in runs.items()
        ]
        print(f"{country}, 24 origins, CPU: {'; '.join(figures)}; {runs['auto'][1] / runs['pooled'][1]:.1f}×")


def record() -> None:
    vietnam = read_panel(make_job("vietnam", source=[{"type": "file", "path": PANELS / "vietnam.csv"}]))
    plan = Plan(Pooled(), Risk())
    for name, panel in {"Vietnam": vietnam, "5,570 districts × 300 months, simulated": simulated(5570, 300)}.items():
        memory, issued, forecasts, cycles = {}, pd.DataFrame(), [], []
        for origin in panel.periods[-10:]:
            start = time.process_time()
            issued = pd.concat([issued, forecast_at(panel, origin, plan).table()])
            forecast_made = time.process_time()
            track_record(panel, origin, plan, issued, Seasonal(), memory)
            forecasts.append(forecast_made - start)
            cycles.append(time.process_time() - forecast_made)
        print(
            f"{name}, CPU: a forecast {min(forecasts):.2f} s; the track record in a new job's first cycles "
            f"{', '.join(f'{seconds:.2f}' for seconds in cycles)} s; its memory {len(json.dumps(memory)) / 1000:.0f} kB"
        )


if __name__ == "__main__":
    parts = {"backtest": backtest, "auto": auto, "record": record}
    for part in sys.argv[1:] or parts:
        parts[part]()
