"""Score a file of forecasts against the observed cases. It imports nothing from `warn`, so it checks warn's scores.

    python benchmarks/score.py PANEL.csv FORECASTS.csv [--per-year 52]

PANEL.csv has location, time_period, disease_cases and population. FORECASTS.csv has the columns that
`warn backtest --out` writes: location, origin, time_period, class, p_low, p_medium and p_high. With sample_0,
sample_1 and so on, the counts are scored too. The classes are the default ones of the incidence scheme.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import accuracy_score, f1_score, precision_recall_fscore_support

CLASSES = ("low", "medium", "high")
MEDIUM_FROM, HIGH_ABOVE = 55, 100
"""In cases per 100,000 people a year."""


def read_table(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, dtype=dict.fromkeys(("location", "origin", "time_period"), str))


def ranks_of(cases: np.ndarray, population: np.ndarray, per_year: int) -> np.ndarray:
    """Give the index of each value's class, or NaN where the cases or the population are unknown."""
    incidence = cases / population * 100_000 * per_year
    return np.select([incidence > HIGH_ABOVE, incidence >= MEDIUM_FROM, incidence >= 0], [2, 1, 0], np.nan)


def with_outcomes(panel: pd.DataFrame, forecasts: pd.DataFrame, per_year: int) -> pd.DataFrame:
    """Add the cases and rank that were observed, and the rank at the origin. Forecasts with no outcome are dropped."""
    panel = panel.sort_values("time_period")
    population = panel.groupby("location")["population"].transform(lambda known: known.ffill().bfill())
    panel["rank"] = ranks_of(panel["disease_cases"].to_numpy(float), population.to_numpy(float), per_year)
    outcomes = panel[["location", "time_period", "disease_cases", "rank"]].dropna()
    at_origin = outcomes.drop(columns="disease_cases").rename(columns={"time_period": "origin", "rank": "origin_rank"})
    return forecasts.merge(outcomes, on=["location", "time_period"]).merge(at_origin, "left", ["location", "origin"])


def class_scores(rows: pd.DataFrame) -> dict[str, float]:
    forecast, observed = pd.Index(CLASSES).get_indexer(rows["class"]), rows["rank"].astype(int)
    errors = [rows["p_low"] - (observed == 0), rows["p_high"] - (observed == 2)]
    # A comparison with NaN is false, so there is no rise and no warning where the origin has no class.
    rose, warned = observed > rows["origin_rank"], forecast > rows["origin_rank"]
    precision, recall, f1, _ = precision_recall_fscore_support(rose, warned, average="binary", zero_division=0)
    return {
        "rps": np.mean(np.square(errors)),
        "accuracy": accuracy_score(observed, forecast),
        "macro_f1": f1_score(observed, forecast, labels=range(len(CLASSES)), average="macro", zero_division=0),
        "rise_recall": recall,
        "rise_precision": precision,
        "rise_f1": f1,
    }


def crps(samples: np.ndarray, cases: float) -> float:
    """This is the definition: the mean distance to the outcome, less half the mean distance between two samples."""
    return np.abs(samples - cases).mean() - np.abs(np.subtract.outer(samples, samples)).mean() / 2


def share_in_80_range(samples: np.ndarray, cases: float) -> float:
    """An outcome that equals several samples covers a span of levels. Give the share of it between 10% and 90%."""
    lowest, highest = np.mean(samples < cases), np.mean(samples <= cases)
    if lowest == highest:
        return float(0.1 <= lowest <= 0.9)
    return max(min(highest, 0.9) - max(lowest, 0.1), 0) / (highest - lowest)


def score(panel: pd.DataFrame, forecasts: pd.DataFrame, per_year: int = 12) -> dict[str, float]:
    rows = with_outcomes(panel, forecasts, per_year)
    if rows.empty:
        raise SystemExit("No forecast has an outcome. Both files must spell locations and periods in the same way.")
    scores = {"cells": len(rows), **class_scores(rows)}
    samples = rows.filter(regex=r"^sample_\d+$").to_numpy(float)
    if samples.size:
        for name, measure in {"crps": crps, "coverage_80": share_in_80_range}.items():
            scores[name] = np.mean(list(map(measure, samples, rows["disease_cases"])))
    return scores


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("panel", type=Path)
    parser.add_argument("forecasts", type=Path)
    parser.add_argument("--per-year", type=int, default=12, help="the periods in a year: 12, 52 or 1")
    options = parser.parse_args()
    print(json.dumps(score(read_table(options.panel), read_table(options.forecasts), options.per_year), indent=2))
