"""Backtest the peer, mlforecast with LightGBM, on a monthly panel. It imports nothing from `warn`.

    python benchmarks/peer.py PANEL.csv FORECASTS.csv --from 2003-12 --to 2009-09 --every 3

The peer learns log(1 + cases) with no covariates, and is refitted at each origin for horizons 1 to 3. `score.py` reads
the file that this writes. The last line printed is the wall seconds of fitting and predicting alone.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor
from mlforecast import MLForecast
from mlforecast.lag_transforms import ExpandingMean, RollingMean, SeasonalRollingMean
from mlforecast.utils import PredictionIntervals
from score import CLASSES, ranks_of, read_table

HORIZONS = 3
RANGES = list(range(2, 100, 4))
"""The widths of the central ranges, in percent. Their ends are 50 evenly spaced quantiles, from 1% to 99%."""
WARNING_PROBABILITY = 0.3
"""As in a job by default, the forecast class is the highest that is reached with at least this probability."""
SEASONAL_YEARS = 8


def by_month(panel: pd.DataFrame, column: str) -> pd.DataFrame:
    """Give months × locations. Each month is labelled by its first day."""
    table = panel.pivot(index="time_period", columns="location", values=column)
    return table.set_axis(pd.to_datetime(table.index)).asfreq("MS").rename_axis("day")


def training_rows(cases: pd.DataFrame) -> pd.DataFrame:
    """mlforecast allows no gaps, so each is filled from the nearest earlier report, or else from the first."""
    logs = np.log1p(cases.dropna(axis="columns", how="all").ffill().bfill())
    return logs.melt(value_name="log_cases", ignore_index=False).reset_index()


def fit_and_predict(rows: pd.DataFrame) -> pd.DataFrame:
    # At lags 10 to 12, a seasonal mean is the mean of the calendar month that is forecast at one of the horizons.
    transforms = {12 - step: [SeasonalRollingMean(12, SEASONAL_YEARS, min_samples=1)] for step in range(HORIZONS)}
    transforms[1] = [RollingMean(3), RollingMean(12), ExpandingMean()]
    peer = MLForecast(
        LGBMRegressor(random_state=0, verbosity=-1),
        freq="MS",
        lags=[1, 2, 3, 6, 12],
        lag_transforms=transforms,
        date_features=["month"],
    )
    ranges = PredictionIntervals(n_windows=4, h=HORIZONS)
    peer.fit(rows, "location", "day", "log_cases", max_horizon=HORIZONS, prediction_intervals=ranges)
    return peer.predict(HORIZONS, level=RANGES)


def forecast_table(predicted: pd.DataFrame, origin: pd.Timestamp, population: pd.Series) -> pd.DataFrame:
    """Turn the ends of the ranges into samples of the cases, and those into the probability of each class."""
    samples = np.expm1(np.sort(predicted.filter(regex="-(lo|hi)-").to_numpy())).clip(0).round()
    ranks = ranks_of(samples, population[predicted["location"]].to_numpy()[:, None], per_year=12)
    likely = [(ranks >= rank).mean(axis=1) >= WARNING_PROBABILITY for rank in range(1, len(CLASSES))]
    columns = {
        "location": predicted["location"],
        "origin": f"{origin:%Y-%m}",
        "time_period": predicted["day"].dt.strftime("%Y-%m"),
        "class": np.take(CLASSES, np.sum(likely, axis=0)),
        **{f"p_{name}": (ranks == rank).mean(axis=1) for rank, name in enumerate(CLASSES)},
        **{f"sample_{index}": column for index, column in enumerate(samples.T)},
    }
    return pd.DataFrame(columns)[~np.isnan(ranks[:, 0])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("panel", type=Path)
    parser.add_argument("forecasts", type=Path)
    parser.add_argument("--from", dest="first", required=True, help="the first origin")
    parser.add_argument("--to", dest="last", required=True, help="the last origin")
    parser.add_argument("--every", type=int, default=1, help="the months from one origin to the next")
    options = parser.parse_args()

    panel = read_table(options.panel)
    cases, population = by_month(panel, "disease_cases"), by_month(panel, "population").ffill().bfill()
    tables, seconds = [], 0.0
    for origin in pd.date_range(options.first, options.last, freq="MS")[:: options.every]:
        rows = training_rows(cases.loc[:origin])
        started = time.perf_counter()
        predicted = fit_and_predict(rows)
        seconds += time.perf_counter() - started
        tables.append(forecast_table(predicted, origin, population.loc[origin]))
    pd.concat(tables).to_csv(options.forecasts, index=False)
    print(f"{seconds:.2f}")


if __name__ == "__main__":
    main()
