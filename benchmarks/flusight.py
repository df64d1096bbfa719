"""The CDC's FluSight challenge: the real cycle on each week's file, with default settings, scored on its export.

    python benchmarks/flusight.py

The data (see benchmarks/README.md) is for judging only: score on it rarely, and tune nothing on it.
"""

import io
import os
import sys
import tempfile
import time
from datetime import UTC
from pathlib import Path

import numpy as np
import pandas as pd
import time_machine
from timing import SHARED, warn

from warn import cycle, load_job

DATA = SHARED / "data/flusight"
JOB = 'frequency = "weekly"\nweek_start = "sunday"\n[[source]]\ntype = "file"\npath = "cases.csv"\n'
DUE_BEFORE = pd.Timedelta(days=2, hours=6)
"""A round is named after a Saturday, and its forecasts are due on the Wednesday evening before it."""
CELL = ["reference_date", "location", "date"]
RANGES = {"50%": (0.25, 0.75), "80%": (0.1, 0.9), "95%": (0.025, 0.975)}


def read(name: str) -> pd.DataFrame:
    return pd.read_csv(DATA / name, dtype={"location": str}, parse_dates=["reference_date", "date"])


def issue_forecasts(revisions: pd.DataFrame, work: Path) -> pd.DataFrame:
    """Run a cycle in each round. Give a row for each `CELL` that was forecast, and a column for each level."""
    (work / "job.toml").write_text(JOB)
    job, file = load_job(work / "job.toml"), work / "cases.csv"
    for round_date in sorted(set(revisions["reference_date"])):
        known = revisions[revisions["reference_date"] <= round_date].sort_values("reference_date")
        known = known.drop_duplicates(["location", "date"], keep="last").sort_values(["location", "date"])
        with time_machine.travel((round_date - DUE_BEFORE).to_pydatetime().replace(tzinfo=UTC)):
            known[["location", "date", "value"]].to_csv(
                file, index=False, header=["location", "time_period", "disease_cases"]
            )
            os.utime(file, (time.time() - 3600,) * 2)
            outcome = cycle.update(job, work / "state", site=False)
        if outcome.problems:
            sys.exit(f"The cycle for {round_date:%Y-%m-%d} failed: {outcome.problems[0].message}")
    exported = io.StringIO(warn(work, "export", "job", "quantiles", "--history").output)
    table = pd.read_csv(exported, dtype={"location": str}, parse_dates=["target_end_date", "issued_at"])
    # A forecast belongs to the round in which it was issued, whatever its origin.
    table["reference_date"] = (table["issued_at"].dt.tz_localize(None) + DUE_BEFORE).dt.normalize()
    table = table.rename(columns={"target_end_date": "date"})
    return table.pivot(index=CELL, columns="output_type_id", values="value")


def score(cells: pd.DataFrame, forecasts: pd.DataFrame) -> pd.DataFrame:
    """The cells with their weighted interval score, and whether each range holds the final count."""
    found = forecasts.reindex(pd.MultiIndex.from_frame(cells[CELL]))
    if len(missing := cells[found.isna().any(axis=1).to_numpy()]):
        sys.exit(f"{len(missing):,} of {len(cells):,} cells have no forecast:\n{missing[CELL]}")
    final, levels = cells["final"].to_numpy(), found.columns.to_numpy()
    errors = final[:, None] - found.to_numpy()
    covered = {
        name: ((found[low] <= final) & (final <= found[high])).to_numpy() for name, (low, high) in RANGES.items()
    }
    return cells.assign(wis=2 * np.maximum(levels * errors, (levels - 1) * errors).mean(axis=1), **covered)


def report(scored: pd.DataFrame, models: pd.DataFrame) -> None:
    print("| Season | Cells | WIS, as a share of the baseline's | Place | Best model |", " | ".join(RANGES), "|")
    print("|---" * (5 + len(RANGES)) + "|")
    shares = []
    # A season starts in August.
    for year, cells in scored.groupby((scored["reference_date"] - pd.DateOffset(months=7)).dt.year):
        season = f"{year}-{str(year + 1)[2:]}"
        others = models.loc[models["season"] == season, "relative_wis"]
        shares.append(share := cells["wis"].sum() / cells["baseline_wis"].sum())
        place = f"{(others < share).sum() + 1} of {len(others) + 1}"
        coverage = " | ".join(f"{cells[name].mean():.0%}" for name in RANGES)
        print(f"| {season} | {len(cells):,} | {share:.3f} | {place} | {others.min():.3f} | {coverage} |")
    print(f"\nThe mean of the seasons is {np.mean(shares):.3f}.")


def main() -> None:
    with tempfile.TemporaryDirectory() as work:
        forecasts = issue_forecasts(read("revisions.csv.gz"), Path(work))
    report(score(read("scoring.csv.gz"), forecasts), pd.read_csv(DATA / "models.csv"))


if __name__ == "__main__":
    main()
