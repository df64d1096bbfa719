"""The skill and cost of `pooled` on the real panels, beside its peers and the baselines.

python benchmarks/skill.py [peers] [others] [short] [leads] [probability] [time] [national]
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from timing import ROOT, SHARED, python, warn

sys.path.insert(0, str(ROOT))

from tests.models.simulated import panel_of, simulate
from tests.tables.real_jobs import write_job
from warn import load_job
from warn.api import read_panel
from warn.core.panel import Panel
from warn.core.risk.settings import Risk
from warn.evaluation.cells import Cells, Truth
from warn.evaluation.scores import ranked_probability_scores
from warn.forecasting import forecast_at
from warn.models.settings import Persistence, Pooled
from warn.plan import Plan

PANELS = SHARED / "data" / "panels"
WINDOW = ("--from", "2003-12", "--to", "2009-09", "--every", "3")
EWARS_WINDOW = ("--from", "2007-12", "--to", "2009-09", "--every", "3")
PEERS = pd.DataFrame(
    {
        "chronos_rps": [0.0861, 0.0566, 0.0681],
        "chronos_crps": [17.42, 36.07, 7.93],
        "ewars_crps": [22.10, 57.57, 13.69],
    },
    index=["laos", "vietnam", "thailand"],
)
"""These peers are not run here. benchmarks/README.md says where their figures come from."""
OTHERS = {
    "nicaragua": ("--from", "2007-W01", "--every", "5"),
    "minas-gerais": ("--from", "2020-W05", "--every", "5"),
    "leishmaniasis": ("--from", "2013-01"),
    "malawi": ("--from", "2017-01", "--every", "2"),
    "jakarta": ("--from", "2017-03"),
    "philippines": ("--from", "2017-W05", "--every", "5"),
    "bandung": ("--from", "2018"),
}


def backtest(folder: Path, name: str, *options: object) -> Any:
    write_job(name, folder)
    return json.loads(warn(folder, "backtest", name, "--json", *options).output)


def scored(folder: Path, country: str, window: tuple[str, ...]) -> Any:
    """Give the independent scorer's figures, and the coverage in the forecast year that had the most cases."""
    write_job(country, folder)
    with (folder / f"{country}.toml").open("a") as job:
        job.write("\n[risk]\nfloor = 0\n")  # The peers' classes, and the scorer's, have no floor.
    warn(folder, "backtest", country, *window, "--samples", 200, "--out", "all.csv")
    panel, forecasts = pd.read_csv(PANELS / f"{country}.csv"), pd.read_csv(folder / "all.csv")
    years = forecasts["time_period"].str[:4]
    worst = panel.groupby(panel["time_period"].str[:4])["disease_cases"].sum()[years.unique()].idxmax()
    forecasts[years == worst].to_csv(folder / "worst.csv", index=False)
    overall, in_worst = (
        json.loads(python(folder, ROOT / "benchmarks/score.py", PANELS / f"{country}.csv", file).output)
        for file in ("all.csv", "worst.csv")
    )
    return overall | {"worst_year_80": in_worst["coverage_80"]}


def peers(folder: Path) -> None:
    ours = pd.DataFrame([scored(folder, country, WINDOW) for country in PEERS.index], PEERS.index)
    table = ours[
        ["cells", "rps", "crps", "rise_recall", "rise_precision", "rise_f1", "coverage_80", "worst_year_80"]
    ].assign(
        rps_ratio=ours["rps"] / PEERS["chronos_rps"],
        crps_ratio=ours["crps"] / PEERS["chronos_crps"],
        ewars_window_crps=[scored(folder, country, EWARS_WINDOW)["crps"] for country in PEERS.index],
    )
    print(table.round(4).to_string())
    rps, crps = (statistics.geometric_mean(table[name]) for name in ("rps_ratio", "crps_ratio"))
    print(f"Against Chronos-2: RPS {rps:.3f}, CRPS {crps:.3f}. Mean rise F1 {table['rise_f1'].mean():.3f}")
    print(f"CRPS is {1 - (table['ewars_window_crps'] / PEERS['ewars_crps']).mean():.0%} below that of EWARS-csd")


def others(folder: Path) -> None:
    rows = {}
    for name, window in OTHERS.items():
        scores = backtest(folder, name, *window)["beside_baselines"]
        rows[name] = {"cells": scores["pooled"]["cells"]} | {f"rps_{model}": s["rps"] for model, s in scores.items()}
        rows[name] |= {f"crps_{model}": scores[model]["crps"] for model in ("pooled", "persistence")}
        rows[name]["coverage_80"] = scores["pooled"]["coverage_80"]
    print(pd.DataFrame.from_dict(rows, orient="index").round(4).to_string())


def judged(panel: Panel, origins: Sequence[str], plan: Plan) -> Cells:
    truth = Truth(panel, plan.risk)
    return Cells.stack([truth.judge(forecast_at(panel, origin, plan)) for origin in origins])


def short(folder: Path) -> None:
    """Cut the three countries into windows of five yearly rates, like Bandung's, and forecast from years 2 to 4."""
    rows = []
    for country in PEERS.index:
        panel = read_panel(load_job(write_job(country, folder)))
        assert panel.population is not None
        rates = (panel.values / panel.population * 1e5).reshape(len(panel.districts), -1, 12).sum(axis=-1)
        for first in range(rates.shape[1] - 4):
            window = panel_of(rates[:, first : first + 5], "yearly", target="incidence")
            ours, theirs = (
                judged(window, window.periods[1:4], Plan(model, Risk(thresholds=(55, 100)), (1,)))
                for model in (Pooled(), Persistence())
            )
            rps = [ranked_probability_scores(cells[ours.scorable]).mean() for cells in (ours, theirs)]
            rows.append((rps[0] / rps[1], ours.covered[ours.scorable].mean()))
    ratio, covered = np.array(rows).T
    print(
        f"RPS is {statistics.geometric_mean(ratio):.3f} of persistence's, and lower in {sum(ratio < 1)} of {len(rows)}"
    )
    print(f"The 80% range covers {covered.mean():.0%}; in one window, from {covered.min():.0%} to {covered.max():.0%}")


def leads(folder: Path) -> None:
    """Coverage of the 80% range from every origin after the second year, and in the year with most cases."""
    rows, horizons = {}, (1, 2, 3, 4, 5, 6)
    for name in (*PEERS.index, "jakarta"):
        panel = read_panel(load_job(write_job(name, folder)))
        columns = np.arange(26, len(panel.periods) - 6)
        cells = judged(panel, [panel.periods[column] for column in columns], Plan(Pooled(), Risk(), horizons))
        years = np.array([period[:4] for period in panel.periods])[columns[:, None, None] + horizons]
        worst = max(np.unique(years), key=lambda year: np.nansum(cells.value * (years == year)))
        rows[name, "all"] = cells.covered.mean(axis=(0, 1), where=cells.scorable)
        rows[name, worst] = cells.covered.mean(axis=(0, 1), where=cells.scorable & (years == worst))
    print(pd.DataFrame(rows, horizons).T.round(2).to_string())


def probability(folder: Path) -> None:
    """Rise F1 at each value of risk.probability."""
    rows = {
        name: {
            row["probability"]: 2 * row["caught"] / (row["happened"] + row["warnings"])
            for row in backtest(folder, name, *window)["trade_off"]
        }
        for name, window in (dict.fromkeys(PEERS.index, WINDOW) | OTHERS).items()
    }
    table = pd.DataFrame.from_dict(rows, orient="index")
    table.loc["mean"] = table.mean()
    print(table.round(3).to_string())


def timed(folder: Path) -> None:
    """Measure the wall seconds of fitting and predicting alone, because the peer reports those."""
    for country in PEERS.index:
        job = load_job(write_job(country, folder))
        panel = read_panel(job)
        origins = panel.calendar.span("2003-12", "2009-09")[::3]
        started = time.perf_counter()
        for origin in origins:
            forecast_at(panel, origin, job.plan)
        ours = time.perf_counter() - started
        peer = [ROOT / "benchmarks/peer.py", PANELS / f"{country}.csv", folder / "peer.csv", *WINDOW]
        theirs = float(subprocess.check_output([sys.executable, *peer], text=True).split()[-1])
        print(f"{country}: {ours:.2f} s against LightGBM's {theirs:.2f} s, a ratio of {ours / theirs:.3f}")


def national(folder: Path) -> None:
    panel = panel_of(simulate(districts=5570, periods=300))
    tracemalloc.start()
    started = time.process_time()
    forecast_at(panel, panel.periods[-1], Plan(Pooled(), Risk()))
    seconds, peak = time.process_time() - started, tracemalloc.get_traced_memory()[1]
    print(f"5,570 simulated districts × 300 months, endemic scheme: {seconds:.1f} CPU seconds, {peak / 1e6:.0f} MB")


if __name__ == "__main__":
    parts = {
        "peers": peers,
        "others": others,
        "short": short,
        "leads": leads,
        "probability": probability,
        "time": timed,
        "national": national,
    }
    if sys.argv[1:] != ["national"] and not PANELS.exists():
        sys.exit(f"There is no data in {PANELS}. benchmarks/README.md says where to get it.")
    with tempfile.TemporaryDirectory() as scratch:
        for part in sys.argv[1:] or parts:
            print(f"\n{part}", flush=True)
            parts[part](Path(scratch))
