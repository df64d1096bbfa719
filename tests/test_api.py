import time

import pandas as pd
import pytest
from apscheduler.schedulers.background import BackgroundScheduler

import warn
from tests.office import Office
from tests.processes import wait_until
from warn import api
from warn.alerting import delivery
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


def test_an_attached_job_catches_up_and_retries_its_deliveries(tmp_path, monkeypatch):
    monkeypatch.setattr(api, "RETRY_EVERY_SECONDS", 0.2)
    monkeypatch.setattr(delivery, "FIRST_WAIT", 0.1)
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
