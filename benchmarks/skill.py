"""The skill of the default model on the real panels, beside Chronos-2, `pooled` and its other peers.

    python benchmarks/skill.py [held-out] [rare] [older] [yearly] [peers] [probability] [late] [speed]

`held-out` and `rare` score the panels that are kept for judging. Run them rarely, and tune nothing on what they show.
They and `peers` run Chronos-2, and `peers` and `speed` run LightGBM, so they need the `bench` extra.
"""

import json
import statistics
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import late_reports
import numpy as np
import outbreaks
import pandas as pd
import speed
from timing import ROOT, SHARED, python, warn

sys.path.insert(0, str(ROOT))

from tests.models.simulated import panel_of
from tests.tables.real_jobs import write_job
from warn import load_job, make_job
from warn.api import read_panel
from warn.core.areas import EVERYWHERE
from warn.core.panel import Panel
from warn.core.risk.settings import Risk
from warn.evaluation.cells import Cells, Truth, crps_of, shared_rows
from warn.evaluation.scores import ranked_probability_scores
from warn.forecasting import Forecast, forecast_at
from warn.history.areas import AreaHistory
from warn.job.settings import default_horizons
from warn.models.settings import Chronos, Ensemble, Persistence, Pooled, Seasonal
from warn.plan import Model, Plan
from warn.situations.outlook import find_outlooks, outlook_horizons

PANELS = SHARED / "data" / "panels"
HELD_OUT = {
    "cambodia": ("monthly", "2001-01", 1),
    "hungary-chickenpox-weekly": ("weekly", "2008-W01", 5),
    "england-measles-weekly": ("weekly", "1947-W01", 11),
}
"""The frequency, the first origin, and the periods between origins. Each starts after three years of history."""
OLDER = {
    "laos": ("2001-01", 1),
    "vietnam": ("2001-01", 1),
    "thailand": ("1996-01", 1),
    "jakarta": ("2017-03", 1),
    "malawi": ("2017-01", 5),
    "leishmaniasis": ("2013-01", 1),
    "nicaragua": ("2007-W01", 7),
    "philippines": ("2017-W05", 7),
    "minas-gerais": ("2020-W05", 11),
}
RARE = {"mumps": ("2017-W01", 17), "tick-borne-encephalitis": ("2010-W01", 31)}
"""In Bavaria's 96 counties, because Chronos-2 is slow."""
EWARS_CRPS = {"laos": 22.10, "vietnam": 57.57, "thailand": 13.69}
"""From origin 2007-12 on. It is not run here: benchmarks/README.md says where these come from."""
WINDOW = ("--from", "2003-12", "--to", "2009-09", "--every", "3")


class Run:
    """One model's forecasts of a panel. The default model also gives the outlook, as it does in a cycle."""

    def __init__(self, panel: Panel, origins: Sequence[str], model: Model) -> None:
        self.truth, self.horizons = Truth(panel, Risk()), default_horizons(panel.calendar.frequency)
        with_outlook = isinstance(model, Ensemble)
        plan = Plan(model, self.truth.risk, outlook_horizons(panel, self.horizons) if with_outlook else self.horizons)
        cells, log_crps, at_six, years, self.totals = [], [], [], [], []
        for origin in origins:
            full = forecast_at(panel, origin, plan)
            forecast = full.at(self.horizons)
            cells.append(self.truth.judge(forecast))
            log_crps.append(crps_of(np.log1p(forecast.prediction.quantiles), np.log1p(cells[-1].value)))
            years.append([int(period[:4]) for period in forecast.periods])
            if with_outlook:
                at_six.append(self.truth.judge(full.at((6,))))
                self.totals += self._area_totals(full)
        self.cells, self.log_crps = Cells.stack(cells), np.stack(log_crps)
        self.at_six = Cells.stack(at_six) if at_six else None
        self.years = np.broadcast_to(np.array(years)[:, None], self.log_crps.shape)

    def _area_totals(self, forecast: Forecast) -> list[dict[str, Any]]:
        """Each total beside what happened. It is left out unless every district that was forecast then reported."""
        panel = self.truth.panel
        outlook = find_outlooks(forecast, self.horizons, AreaHistory(forecast.history))[EVERYWHERE]
        values, found = panel.values[~np.isnan(forecast.quantile(0.5)[:, 0])], []
        for total in (*outlook.by_horizon.values(), outlook.half_year):
            if total.periods[-1] in panel.periods:
                happened = values[:, [panel.periods.index(period) for period in total.periods]].sum()
                found += [] if np.isnan(happened) else [total._asdict() | {"happened": happened}]
        return found

    def coverage(self) -> dict[str, float]:
        rows, covered = self.cells.scorable, self.cells.covered
        # The first and the last year may have only a few forecasts.
        years = [
            year for year in np.unique(self.years) if (self.years == year).mean() > 0.5 / len(np.unique(self.years))
        ]
        by_year = {year: covered[some].mean() for year in years if (some := rows & (self.years == year)).any()}
        most_cases = max(by_year, key=lambda year: self.cells.value[rows & (self.years == year)].mean())
        figures = {
            "all": covered[rows].mean(),
            "most cases": by_year[most_cases],
            "lowest year": min(by_year.values()),
            "horizon 6": self.at_six.covered[self.at_six.scorable].mean(),
        }
        if not self.totals:
            return figures
        totals = pd.DataFrame(self.totals).astype({"usual": float})
        inside, is_half = totals.happened.between(totals.lower_80, totals.upper_80), totals.periods.map(len) > 1
        halves = totals[is_half].dropna()
        errors = [(halves[guess] - halves.happened).abs().sum() for guess in ("median", "usual")]
        return figures | {
            "area, period": inside[~is_half].mean(),
            "area, half-year": inside[is_half].mean(),
            "error / usual's": errors[0] / errors[1] if len(halves) else np.nan,
        }


def compare(panels: dict[str, tuple[Panel, str, int]], rivals: Sequence[Model]) -> None:
    """Print the default model's scores as shares of each rival's, on the same cells, and then its coverage."""
    shares, coverage = {}, {}
    for name, (panel, first, every) in panels.items():
        origins = panel.periods[panel.periods.index(first) : panel.periods.index(panel.origin()) : every]
        origins = [origin for origin in origins if panel.until(origin).reporting(1).any()]
        ours, *theirs = runs = [Run(panel, origins, model) for model in (Ensemble(), *rivals)]
        rows = shared_rows([run.cells for run in runs])

        def scores(run: Run, rows: Any = rows) -> pd.Series:
            rps = ranked_probability_scores(run.cells[rows]).mean()
            return pd.Series({"log-CRPS": run.log_crps[rows].mean(), "CRPS": run.cells.crps[rows].mean(), "RPS": rps})

        columns = {"ensemble": scores(ours)}
        columns |= {f"/ {model.name}": scores(ours) / scores(run) for model, run in zip(rivals, theirs, strict=True)}
        shares[name], coverage[name] = pd.concat(columns), ours.coverage()
        print(f"{name}: {len(origins)} origins, {rows.sum():,} cells", flush=True)
    for table, mean in (
        (pd.DataFrame(shares).T, lambda t: np.exp(np.log(t).mean())),
        (pd.DataFrame(coverage).T, pd.DataFrame.mean),
    ):
        table.loc["mean"] = mean(table)
        print(table.round(3).to_string())


def held_out_panels() -> dict[str, tuple[Panel, str, int]]:
    panels = {}
    for name, (frequency, first, every) in HELD_OUT.items():
        job = make_job(name, frequency=frequency, source=[{"type": "file", "path": str(PANELS / f"{name}.csv")}])
        panels[name] = (read_panel(job), first, every)
    return panels


def held_out(folder: Path) -> None:
    compare(held_out_panels(), (Chronos(), Pooled(), Seasonal()))


def german(disease: str, state: str | None = None) -> Panel:
    counts = outbreaks.counts_of(disease)
    states = pd.read_csv(SHARED / "data/germany/counties.csv", index_col="county")["state"]
    return outbreaks.panel_of(counts.loc[:, states[counts.columns].eq(state)] if state else counts)


def rare(folder: Path) -> None:
    compare({name: (german(name, "Bayern"), *window) for name, window in RARE.items()}, (Chronos(), Seasonal()))


def panel_named(name: str, folder: Path) -> Panel:
    return read_panel(load_job(write_job(name, folder)))


def older(folder: Path) -> None:
    compare({name: (panel_named(name, folder), *window) for name, window in OLDER.items()}, (Pooled(), Seasonal()))


def against_persistence(panel: Panel) -> tuple[float, float, float]:
    """From years 2 to 4 of five yearly rates: RPS and CRPS as shares of persistence's, and the 80% range's coverage."""
    risk = Risk(thresholds=(55, 100))
    truth, plans = Truth(panel, risk), [Plan(model, risk, (1,)) for model in (Ensemble(), Persistence())]
    both = [Cells.stack([truth.judge(forecast_at(panel, at, plan)) for at in panel.periods[1:4]]) for plan in plans]
    ours, theirs = (cells[shared_rows(both)] for cells in both)
    rps = ranked_probability_scores(ours).mean() / ranked_probability_scores(theirs).mean()
    return rps, ours.crps.mean() / theirs.crps.mean(), ours.covered.mean()


def yearly(folder: Path) -> None:
    """Bandung, and the three countries cut into windows like it."""
    print(
        "Bandung: RPS {:.3f} and CRPS {:.3f} of persistence's; coverage {:.0%}".format(
            *against_persistence(panel_named("bandung", folder))
        )
    )
    rows = []
    for country in EWARS_CRPS:
        panel = panel_named(country, folder)
        rates = (panel.values / panel.population * 1e5).reshape(len(panel.districts), -1, 12).sum(axis=-1)
        windows = (rates[:, first : first + 5] for first in range(rates.shape[1] - 4))
        rows += [against_persistence(panel_of(window, "yearly", target="incidence")) for window in windows]
    rps, crps, covered = np.array(rows).T
    print(f"{len(rows)} windows: RPS {statistics.geometric_mean(rps):.3f}, and lower in {sum(rps < 1)}", end="; ")
    print(f"CRPS {statistics.geometric_mean(crps):.3f}; coverage {covered.mean():.0%}")


def peers(folder: Path) -> None:
    """The three countries, by the scorer that shares no code with warn."""
    rows = {}
    for country, ewars in EWARS_CRPS.items():
        write_job(country, folder, "\n[risk]\nfloor = 0\n")  # The peer's classes, and the scorer's, have no floor.
        panel = PANELS / f"{country}.csv"
        python(folder, ROOT / "benchmarks/peer.py", panel, "lightgbm.csv", *WINDOW)
        for model in ("ensemble", "chronos"):
            warn(folder, "backtest", country, *WINDOW, "--model", model, "--samples", 200, "--out", f"{model}.csv")
        pd.read_csv(folder / "ensemble.csv").query("origin >= '2007-12'").to_csv(folder / "from-2007.csv", index=False)
        for name in ("ensemble", "chronos", "lightgbm", "from-2007"):
            rows[country, name] = json.loads(python(folder, ROOT / "benchmarks/score.py", panel, f"{name}.csv").output)
        rows[country, "EWARS-csd from 2007"] = {"crps": ewars}
    print(pd.DataFrame(rows).T.drop(columns=["accuracy", "macro_f1"]).round(4).to_string())


def probability(folder: Path) -> None:
    """Rise F1 at each value of risk.probability."""
    rows = {}
    for name, (first, every) in OLDER.items():
        write_job(name, folder)
        result = json.loads(warn(folder, "backtest", name, "--json", "--from", first, "--every", every).output)
        rows[name] = {
            row["probability"]: 2 * row["caught"] / (row["happened"] + row["warnings"]) for row in result["trade_off"]
        }
    table = pd.DataFrame.from_dict(rows, orient="index")
    table.loc["mean"] = table.mean()
    print(table.round(3).to_string())


if __name__ == "__main__":
    parts = {
        "held-out": held_out,
        "rare": rare,
        "older": older,
        "yearly": yearly,
        "peers": peers,
        "probability": probability,
        "late": lambda _: late_reports.estimates(late_reports.puerto_rico(held_out=True)),
        "speed": speed.backtest,
    }
    if not PANELS.exists():
        sys.exit(f"There is no data in {PANELS}. benchmarks/README.md says where to get it.")
    with tempfile.TemporaryDirectory() as scratch:
        for part in sys.argv[1:] or parts:
            print(f"\n{part}", flush=True)
            parts[part](Path(scratch))
