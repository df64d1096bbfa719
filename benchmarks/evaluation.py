"""The cost of `auto` beside `ensemble`.

python benchmarks/evaluation.py
"""

import json
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from benchmarks.timing import SHARED, Timing, warn

ORIGINS = ("--from", "2003-12", "--to", "2009-09", "--every", "3")
PANELS = SHARED / "data" / "panels"


def backtest(country: str, model: str) -> Timing:
    """It starts with an empty state folder, so the time includes the first pull."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "job.toml").write_text(f'[[source]]\ntype = "file"\npath = "{PANELS / country}.csv"\n')
        options = ("--model", model, "--samples", 200, "--out", "out.csv", "--workers", 1, "--json")
        return warn(Path(folder), "backtest", "job", *ORIGINS, *options)


def auto() -> None:
    for country in ("laos", "vietnam", "thailand"):
        runs = {model: backtest(country, model) for model in ("ensemble", "auto")}
        for model, run in runs.items():
            ratio, rps = run.seconds / runs["ensemble"].seconds, json.loads(run.output)["scores"]["rps"]
            print(f"{country}, 24 origins, {model}: {run.seconds:.1f} s ({ratio:.1f}×), RPS {rps:.4f}")


if __name__ == "__main__":
    auto()
