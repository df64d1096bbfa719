"""The entry points that `MLproject` names, through which CHAP evaluates the default model."""

from datetime import timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import typer

from warn.api import make_job, read_panel
from warn.core.prediction import LEVELS
from warn.forecasting import Forecast, task_for
from warn.history.districts import DistrictHistory

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.command()
def train(train_data: Path, model: Path) -> None:
    """Nothing is kept: the model is refitted at each forecast, as it is in a live job."""
    model.write_text("warn fits its model when it predicts.\n", encoding="utf-8")


@app.command()
def predict(model: Path, historic_data: Path, future_data: Path, out_file: Path) -> None:
    """Write samples for each future row. The future's covariates are not read: a live job would not have them."""
    future = pd.read_csv(future_data, usecols=["time_period", "location"], dtype=str, keep_default_na=False)
    weekly = "/" in future["time_period"].iloc[0]  # CHAP writes a week as its first and last days
    job = make_job(
        "chap",
        source=[{"type": "file", "path": str(historic_data)}],
        frequency="weekly" if weekly else "monthly",
        risk={"scheme": "value", "thresholds": [1, 2]},  # CHAP takes no classes, and this scheme suits any data
    )
    panel = read_panel(job)
    panel = panel.until(origin := panel.origin())
    # The fourth day of a week or a month lies inside that period, whichever day the calendar's weeks start on.
    middles = [pd.Timestamp(period[:10]).date() + timedelta(3) for period in future["time_period"]]
    leads = np.array([panel.calendar.distance(origin, panel.calendar.containing(day)) for day in middles])
    horizons = tuple(range(1, leads.max() + 1))

    history = DistrictHistory(panel, job.risk, len(horizons), origin)
    task = task_for(history, horizons)
    paths = np.stack(list(Forecast(job.plan, history, task, job.model.predict(task)).paths(len(LEVELS))), axis=1)
    # CHAP accepts no missing samples, so a district that has never reported gets those of the median district.
    typical = np.nanmedian(np.sort(paths), axis=0).round()
    known = {name: own for name, own in zip(panel.locations, paths, strict=True) if not np.isnan(own).any()}
    samples = [known.get(location, typical)[lead - 1] for location, lead in zip(future["location"], leads, strict=True)]
    future.join(pd.DataFrame(samples).add_prefix("sample_")).to_csv(out_file, index=False)


if __name__ == "__main__":
    app()
