"""Simulated panels, and models whose forecasts can be worked out by hand."""

import numpy as np

from warn.core.districts import District
from warn.core.panel import Panel
from warn.core.periods import Calendar
from warn.core.prediction import Prediction
from warn.core.risk.settings import Risk
from warn.errors import TooLittleDataError
from warn.plan import Model

LADDER = Risk(scheme="value", thresholds=(10, 20))
LOW, MEDIUM, HIGH, GAP = 5, 15, 25, np.nan


def panel_of(values, frequency="monthly", **covariates):
    values, calendar = np.array(values, dtype=float, ndmin=2), Calendar(frequency)
    periods = tuple(calendar.shift(calendar.label(2000), step) for step in range(values.shape[1]))
    districts = tuple(District(f"d{row}", f"District {row}") for row in range(len(values)))
    return Panel(calendar, districts, periods, {"disease_cases": values, **covariates})


def simulated(districts=8, periods=72, seed=0):
    """Seasonal counts on both sides of the default thresholds, with a few gaps."""
    random = np.random.default_rng(seed)
    season = np.sin(np.arange(periods) * np.pi / 6)
    drift = random.normal(0, 0.12, (districts, periods)).cumsum(axis=1)
    cases = random.poisson(np.exp(2.3 + season + drift)).astype(float)
    cases[random.random(cases.shape) < 0.03] = np.nan
    rainfall = 100 + 50 * np.roll(season, -1) + random.normal(0, 10, cases.shape)
    return panel_of(cases, population=np.full(cases.shape, 200_000.0), rainfall=rainfall)


def write_job(folder, panel, extra=""):
    import pandas as pd

    rows = pd.MultiIndex.from_product([panel.locations, panel.periods], names=["location", "time_period"])
    table = pd.DataFrame({name: values.ravel() for name, values in panel.variables.items()}, rows)
    table.to_csv(folder / "panel.csv")
    (folder / "toy.toml").write_text(f'{extra}\n[[source]]\ntype = "file"\npath = "panel.csv"\n', encoding="utf-8")
    return folder / "toy.toml"


def certain(classes, task):
    classes = np.broadcast_to(classes, (len(task.panel.districts), len(task.horizons)))
    return Prediction(np.eye(len(task.scale.classes))[classes])


class Scripted(Model):
    """Says the given class for each horizon at the origins in its script, and the lowest class elsewhere."""

    name: str = "scripted"
    script: dict[str, tuple[int, ...]] = {}  # noqa: RUF012
    needs: int = 0

    def predict(self, task):
        if len(task.panel.periods) < self.needs:
            raise TooLittleDataError(f"needs {self.needs} periods")
        return certain(self.script.get(task.panel.periods[-1], 0), task)


class Tuner(Model):
    """Tunes every fifth period, and forecasts from what it tuned. Fails if it is shown anything from the future."""

    name: str = "tuner"

    def predict(self, task):
        now = len(task.panel.periods)
        assert task.memory.get("tuned", 0) <= now
        assert not task.panel.vintages
        if now - task.memory.get("tuned", -5) >= 5:
            task.memory["tuned"] = now
        return certain(task.memory["tuned"] % 3, task)


class Oracle(Model):
    """Reads the class of the next period from the covariate `omen`, and says the lowest class for later ones."""

    name: str = "oracle"

    def predict(self, task):
        omen = task.panel.variables.get("omen", 0 * task.panel.values)[:, -1:]
        return certain(omen.astype(int) * np.equal(task.horizons, 1), task)
