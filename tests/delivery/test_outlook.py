"""The area's outlook, from a cycle to the bulletin, the webhook and the exports."""

import io

import pandas as pd
import pytest

import warn
from tests import processes
from tests.office import MONTHS, Office
from tests.report.situations import every_form

pytestmark = pytest.mark.usefixtures("blank_charts")

SEASON = [20, 40, 90, 200, 90, 40, 20, 10, 10, 10, 10, 10]


def seasonal_office(folder, last, **settings):
    office = Office(folder, last, months=60)
    office.cases = {(place, period): SEASON[int(period[5:]) - 1] for place, period in office.cases}
    office.settings = {"model": {}, **settings}
    office.save()
    return office


def test_the_bulletin_the_webhook_the_exports_and_the_samples_agree(tmp_path):
    office = seasonal_office(tmp_path, "2019-12")
    [message] = office.run()
    [area] = message.data["areas"]
    outlook = area["outlook"]
    assert (outlook["periods"], outlook["peak"]) == (MONTHS.span("2020-01", "2020-06"), "2020-04")
    assert outlook["lower_80"] < 4 * sum(SEASON[:6]) < outlook["upper_80"]
    assert outlook["usual"] == pytest.approx(4 * sum(SEASON[:6]), rel=0.1)
    for words in every_form(message):
        assert f"Half-year to Jun 2020: about {round(outlook['median'], -2):,.0f} cases (likely " in words
        assert "Likeliest peak: Apr 2020, about " in words
        assert "come from the ensemble model" not in words

    sums = warn.forecast(pd.read_csv(office.file), samples=200).groupby("horizon").sum().filter(like="sample_")
    assert [each["median"] for each in area["forecasts"][:3]] == [sorted(row)[100] for row in sums.to_numpy()]

    (tmp_path / "office.toml").write_text('[[source]]\ntype = "file"\npath = "cases.csv"')
    by_period, half_year = (
        pd.read_csv(io.StringIO(processes.warn(tmp_path, "export", "office", what).stdout))
        for what in ("area-forecasts", "outlook")
    )
    assert by_period[list(area["forecasts"][0])].to_dict("records") == area["forecasts"]
    figures = {name: value for name, value in outlook.items() if name != "periods"}
    expected = figures | {"location": "all", "origin": "2019-12", "first_period": "2020-01", "last_period": "2020-06"}
    assert half_year[list(expected)].to_dict("records") == [expected]


@pytest.mark.parametrize(
    ("last", "said"),
    [("2019-04", "Chance of a clear rise above the latest total: "), ("2019-09", "Still rising at its end, at about ")],
)
def test_only_a_rise_that_ends_within_the_half_year_is_called_a_peak(tmp_path, last, said):
    [message] = seasonal_office(tmp_path, last).run()
    assert said in " ".join(message.text.split())
    assert "Likeliest peak" not in message.text


def test_silent_districts_are_left_out_and_counted(tmp_path):
    office = seasonal_office(tmp_path, "2019-12")
    office.cases = {
        (place, period): n for (place, period), n in office.cases.items() if place > "A" or period < "2019-08"
    }
    office.save()
    [message] = office.run()
    assert message.data["areas"][0]["outlook"]["districts"] == 3
    assert "Silent districts left out: 1." in " ".join(message.text.split())


def test_no_calm_outlook_is_given_beside_later_counts_that_show_an_epidemic(tmp_path):
    office = seasonal_office(tmp_path, "2019-12")
    office.report("2020-01", only="A", A=900)
    [message] = office.run()
    assert "900 cases in Jan 2020" in message.text
    assert "Half-year" not in message.text


def test_a_model_that_gives_only_classes_gets_the_default_models_outlook(tmp_path):
    [message] = Office(tmp_path, months=36).run()
    assert message.data["areas"][0]["outlook"]["median"] == pytest.approx(240, rel=0.1)
    assert "The areas' forecasts come from the ensemble model." in " ".join(message.text.split())


def test_a_failed_outlook_is_reported_and_stops_no_alert(tmp_path, monkeypatch):
    office = Office(tmp_path)
    office.run()
    monkeypatch.setattr("warn.models.fallback.find_outlooks", lambda *_: 1 / 0)
    office.report("2020-01", A=200)
    [message] = office.run(expect=1)
    assert [rise["location"] for rise in message.data["escalations"]] == ["A"]
    assert message.data["areas"][0]["outlook"] is None
    assert "the outlook" in office.outcome.problems[0].message
