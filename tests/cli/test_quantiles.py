"""`warn export JOB quantiles`."""

import io

import numpy as np
import pandas as pd
import pytest

import warn
from tests import processes
from tests.office import HIGH, Office
from warn.core.periods import Calendar
from warn.core.prediction import LEVELS, Prediction
from warn.plan import Model

pytestmark = pytest.mark.usefixtures("blank_charts")

HEADER = "origin_date,target,horizon,target_end_date,location,output_type,output_type_id,value"
PER_THOUSAND = [10, 25, *range(50, 951, 50), 975, 990]
SOURCE = '[[source]]\ntype = "file"\npath = "cases.csv"\n'


class Uniform(Model):
    """Each value tells its district, its horizon and its level."""

    name: str = "uniform"

    def predict(self, task):
        rows, horizons = np.arange(len(task.panel.districts)), np.array(task.horizons)
        return Prediction.from_quantiles(100_000 * rows[:, None, None] + 1000 * (horizons[:, None] + LEVELS), task)


def export(folder, *arguments, expect=0):
    if not (folder / "office.toml").exists():
        (folder / "office.toml").write_text(SOURCE)
    return processes.warn(folder, "export", "office", *arguments, expect=expect)


def table(folder, *arguments):
    return pd.read_csv(io.StringIO(export(folder, *arguments).stdout), dtype={"location": str})


@pytest.mark.parametrize(
    ("frequency", "week_start", "first", "origin", "days"),
    [
        ("weekly", "sunday", "2017-W01", "2020-W52", ["2020-12-26", "2021-01-02", "2021-01-16"]),
        ("weekly", "monday", "2017-W01", "2019-W52", ["2019-12-29", "2020-01-05", "2020-01-19"]),
        ("monthly", "monday", "2016-01", "2020-01", ["2020-01-31", "2020-02-29", "2020-04-30"]),
        ("yearly", "monday", "2005", "2019", ["2019-12-31", "2020-12-31", "2022-12-31"]),
    ],
)
def test_it_has_the_hubs_layout_and_agrees_with_the_forecasts(tmp_path, frequency, week_start, first, origin, days):
    random = np.random.default_rng(0)
    periods = Calendar(frequency, week_start).span(first, origin)
    rows = [f"{period},{place},{random.poisson(300)},1000000" for place in ("01", "=B", "C") for period in periods]
    (tmp_path / "cases.csv").write_text("\n".join(["time_period,location,disease_cases,population", *rows, ""]))
    settings = f'frequency = "{frequency}"\nweek_start = "{week_start}"\nhorizons = [1, 3]\n'
    (tmp_path / "office.toml").write_text(settings + SOURCE)
    assert warn.run_cycle(warn.load_job(tmp_path / "office.toml"), tmp_path / "state").problems == ()

    quantiles, forecasts = table(tmp_path, "quantiles"), table(tmp_path, "forecasts")
    assert ",".join(quantiles) == HEADER
    assert set(quantiles.location) == {"01", "'=B", "C"}
    assert quantiles.drop(columns=["location", "output_type_id", "value"]).drop_duplicates().to_numpy().tolist() == [
        [days[0], "disease_cases", 1, days[1], "quantile"],
        [days[0], "disease_cases", 3, days[2], "quantile"],
    ]
    wide = quantiles.pivot(index=["location", "horizon"], columns="output_type_id", values="value")
    assert list(wide) == [level / 1000 for level in PER_THOUSAND]
    assert (np.diff(wide) >= 0).all()
    issued = forecasts.set_index(["location", "horizon"]).loc[wide.index, ["lower_80", "median", "upper_80"]]
    assert wide[[0.1, 0.5, 0.9]].to_numpy().tolist() == issued.to_numpy().tolist()


def test_every_district_with_values_has_its_own_at_each_level_even_with_no_class(tmp_path):
    office = Office(tmp_path)
    office.settings = {"model": Uniform(), "risk": {"thresholds": [10**7, 10**8]}}
    office.populations["B"] = ""
    office.cases = {key: count for key, count in office.cases.items() if key[0] != "C" or key[1] < "2019-08"}
    office.save()
    office.run()
    assert set(table(tmp_path, "forecasts").location) == {"A", "D"}
    found = table(tmp_path, "quantiles")
    assert set(found.location) == {"A", "B", "D"}
    exact = 100_000 * found.location.map("ABCD".index) + 1000 * (found.horizon + found.output_type_id)
    assert (found.value - exact).tolist() == pytest.approx([2.5] * len(found))


def test_a_revision_replaces_an_origins_forecast_and_the_history_keeps_both(tmp_path):
    office = Office(tmp_path, months=36)
    office.settings = {"model": {"name": "persistence"}}
    office.run()
    first = table(tmp_path, "quantiles")
    office.report("2019-12", A=HIGH)
    office.run()
    revised = table(tmp_path, "quantiles")
    assert len(revised) == len(first) and revised.value.sum() > first.value.sum()
    office.report("2020-01")
    office.run()
    assert table(tmp_path, "quantiles").value.tolist()[: len(first)] == revised.value.tolist()
    history = table(tmp_path, "quantiles", "--history")
    assert ",".join(history) == f"{HEADER},issued_at"
    assert history.origin_date[:: len(first)].tolist() == ["2019-12-31", "2019-12-31", "2020-01-31"]
    assert history.value.tolist()[: 2 * len(first)] == [*first.value, *revised.value]


def test_forecasts_of_classes_alone_are_refused_or_left_out_with_the_reason(tmp_path):
    office, reason = Office(tmp_path), "from 2019-12: the scripted model gives classes, not values"
    assert export(tmp_path, "quantiles").stdout == HEADER + "\n"
    office.run()
    refused = export(tmp_path, "quantiles", expect=2)
    assert reason in refused.stderr and not refused.stdout
    office.settings = {"model": Uniform()}
    office.report("2020-01")
    office.run()
    assert reason in export(tmp_path, "quantiles").stderr
    assert set(table(tmp_path, "quantiles").origin_date) == {"2020-01-31"}
