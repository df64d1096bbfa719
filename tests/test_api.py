import io
import math
import subprocess
import sys
import time

import pandas as pd
import pytest
from apscheduler.schedulers.background import BackgroundScheduler

import warn
from tests.office import Office, Scripted, month
from tests.processes import wait_until
from warn import api
from warn.delivery import courier
from warn.onboarding.demo import simulate_boundaries, simulate_cases


@pytest.fixture(scope="module")
def simulated():
    return simulate_cases(simulate_boundaries(8), "2020-12", 60)


def test_a_frame_is_forecast_without_touching_it_or_any_file(simulated, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = simulated.copy()
    table = warn.forecast(simulated, horizons=[2], samples=5, model={"name": "seasonal"})
    assert (len(table), set(table.time_period), table.columns[-1]) == (8, {"2021-02"}, "sample_4")
    pd.testing.assert_frame_equal(simulated, before)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"horizon": [1]}, "did you mean horizons"),
        ({"read": {"colums": {}}}, "read.colums"),
        ({"samples": -1}, "samples"),
    ],
)
def test_a_wrong_keyword_is_named(simulated, keywords, message):
    with pytest.raises(warn.InputError, match=message):
        warn.forecast(simulated, **keywords)


def test_bad_data_is_an_input_error(simulated):
    with pytest.raises(warn.InputError, match="negative"):
        warn.forecast(simulated.assign(disease_cases=-1))


def test_too_short_a_history_for_any_threshold_gives_counts_with_no_class(simulated):
    months = simulated[simulated.time_period > "2020-04"].drop(columns="population")
    table = warn.forecast(months)
    assert table["median"].notna().all() and table["class"].isna().all()


def test_an_attached_job_catches_up_and_retries_its_deliveries(tmp_path, monkeypatch):
    monkeypatch.setattr(api, "RETRY_EVERY_SECONDS", 0.2)
    monkeypatch.setattr(courier, "FIRST_WAIT", 0.1)
    attempts = []

    def flaky(message, delivery_id):
        attempts.append(delivery_id)
        if len(attempts) == 1:
            raise ConnectionError

    office, scheduler = Office(tmp_path), BackgroundScheduler()
    warn.attach(scheduler, office.job.extended(channels=[warn.CallbackChannel(function=flaky)]), office.state)
    scheduler.start()
    try:
        wait_until(lambda: len(attempts) == 2)
        time.sleep(0.6)
    finally:
        scheduler.shutdown()
    assert (len(attempts), len(set(attempts)), len(office.inbox)) == (2, 1, 1)


def test_a_target_that_might_be_added_or_averaged_is_not_guessed(simulated):
    data = simulated.rename(columns={"disease_cases": "dengue"})
    settings = {"frequency": "yearly", "risk": {"target": "dengue"}}
    with pytest.raises(warn.InputError, match="added or averaged"):
        warn.forecast(data, **settings)
    source = warn.FrameSource(function=lambda: data, summed=("dengue",))
    assert api.read_panel(warn.make_job("sum", source=[source], **settings)).values.sum() == data.dengue.sum()


def test_the_package_shows_its_names_without_loading_them():
    program = "import sys, warn; assert 'pandas' not in sys.modules; print(*dir(warn))"
    shown = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert {name for name in shown if not name.startswith("_")} == set(warn.__all__) >= {"backtest", "plot"}


def test_a_forecast_keeps_names_and_logs_what_it_leaves_out(caplog):
    data = simulate_cases(simulate_boundaries(8), month(1), 40)
    data = data[(data.location != "SIM-02") | (data.time_period < month(-5))]
    totals = data.groupby("time_period", as_index=False).disease_cases.sum().assign(location="Total")
    table = warn.forecast(pd.concat([data, totals]), model={"name": "persistence"})
    assert table.iloc[0, :2].to_dict() == {"location": "SIM-01", "name": "Ashford"}
    warnings = "\n".join(record.getMessage() for record in caplog.records if record.levelname == "WARNING")
    for told in ("Left out totals", f"leaves out rows of {month(1)}", "leaves out Belmere"):
        assert told in warnings
    assert "name" not in warn.forecast(data.drop(columns="location_name"), model={"name": "persistence"})


def test_a_backtest_gives_each_forecast_with_its_outcome(simulated):
    result = warn.backtest(simulated, first="2020-09", horizons=[1, 2], model={"name": "seasonal"})
    table = result.forecasts.merge(simulated, on=["location", "time_period"], how="left")
    assert list(table.origin.unique()) == result.details["origins"] == ["2020-09", "2020-10", "2020-11"]
    assert table.observed.equals(table.disease_cases.astype(float)) and table.observed_class.isna().sum() == 8
    scored = table.dropna(subset="observed")
    assert (scored.name == scored.location_name).all()
    assert result.scores.loc["seasonal", "accuracy"] == pytest.approx((scored["class"] == scored.observed_class).mean())
    assert result.by_horizon.cells.to_dict() == {1: 24, 2: 16} and "persistence" in result.scores.index


@pytest.mark.parametrize(("model", "label"), [({"name": "persistence"}, "Forecast"), (Scripted(), "Forecast: low")])
def test_a_plot_shows_one_district(simulated, model, label):
    data = simulated.replace({"location_name": {"Belmere": "Bel $\\mere$"}})
    figure = warn.plot(data, "sim 2", years=1, model=model)
    [axes] = figure.axes
    lines = {line.get_label(): line.get_ydata() for line in axes.lines}
    reported = data[data.location == "SIM-02"]
    assert list(lines["Cases"][:13]) == list(reported.disease_cases[-13:])
    assert lines["Threshold: medium"][0] == math.ceil(reported.population.iloc[0] * 55 / 1.2e6)
    assert "Usual" in lines and any(name.startswith(label) for name in lines)
    assert axes.get_title("left") == "Bel $\\mere$"
    figure.savefig(io.BytesIO())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda data: warn.plot(data, "Belmer"), "did you mean Belmere"),
        (lambda data: warn.plot(data, "Belmere", years=0), "years must be a whole number of 1 or more"),
        (lambda data: warn.backtest(data, first="2031-01"), "^first 2031-01 is not in the data"),
        (lambda data: warn.backtest(data, every="2"), "every must be a whole number"),
        (lambda data: warn.backtest("cases.csv"), "takes a pandas DataFrame or a warn.Job, not a str"),
        (lambda data: warn.forecast(job_of(data), horizons=[1]), "leave out horizons"),
    ],
)
def test_a_wrong_argument_is_named(simulated, call, message):
    with pytest.raises(warn.InputError, match=message):
        call(simulated)


def test_a_job_can_take_the_place_of_a_frame(simulated):
    assert set(warn.forecast(job_of(simulated)).horizon) == {2}


def job_of(data):
    source = warn.FrameSource(function=lambda: data)
    return warn.make_job("job", source=[source], horizons=[2], model={"name": "persistence"})
