"""The Python API's situation, replay and past origins."""

import numpy as np
import pandas as pd
import pytest

import warn

pytestmark = pytest.mark.usefixtures("blank_charts")


@pytest.fixture(scope="module")
def frame():
    """Simulated. B has an outbreak with deaths in June 2023."""
    random = np.random.default_rng(0)
    rows = [
        (place, "North" if place < "C" else "South", str(month), random.poisson(20), 0)
        for place in "ABCD"
        for month in pd.period_range("2019-01", "2023-12", freq="M")
    ]
    table = pd.DataFrame(rows, columns=["location", "parent", "time_period", "disease_cases", "deaths"])
    table.loc[(table["location"] == "B") & (table["time_period"] == "2023-06"), ["disease_cases", "deaths"]] = 200, 4
    return table


@pytest.fixture(scope="module")
def read(frame):
    return {"columns": {name: name for name in frame}}


def test_an_origin_gives_what_the_data_up_to_it_gave(frame, read):
    earlier = frame[frame["time_period"] <= "2023-06"]
    pd.testing.assert_frame_equal(warn.forecast(frame, read=read, origin="2023-06"), warn.forecast(earlier, read=read))
    then, alone = warn.situation(frame, read=read, origin="2023-06"), warn.situation(earlier, read=read)
    for name in ("districts", "areas", "priorities", "outlook"):
        # A first export cannot tell whether its newest counts are whole. Those of a past origin are.
        tables = (getattr(each, name).drop(columns=["basis", "direction"], errors="ignore") for each in (then, alone))
        pd.testing.assert_frame_equal(*tables)
    with pytest.raises(warn.InputError, match="runs from 2019-01 to 2023-12"):
        warn.forecast(frame, read=read, origin="2024-05")


def test_the_situation_agrees_with_the_bulletin(frame, read, tmp_path):
    earlier, inbox = frame[frame["time_period"] <= "2023-06"], []
    source, channel = (
        warn.FrameSource(function=lambda: earlier, **read),
        warn.CallbackChannel(function=lambda m, _: inbox.append(m)),
    )
    job = warn.make_job("job", source=[source], channel=[channel])
    warn.run_cycle(job, tmp_path)
    now, data = warn.situation(job), inbox[0].data
    assert dict(zip(now.areas["location"], now.areas["state"], strict=True)) == {
        a["location"]: a["state"] for a in data["areas"]
    }
    keys = ["location", "value", "expected", "deaths", "case_fatality"]
    assert now.priorities[keys].to_numpy().tolist() == [[each[key] for key in keys] for each in data["priorities"]]
    assert now.priorities.loc[0, ["name", "class", "case_fatality"]].tolist() == ["B", "high", 0.02]
    assert (
        now.outlook.query("location == 'all' and span == 'half-year'")["median"].item()
        == data["areas"][0]["outlook"]["median"]
    )


def test_a_replay_gives_its_bulletins_and_alerts_and_keeps_the_site_only_if_asked(frame, read, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    past = warn.replay(frame, read=read, first="2023-05", last="2023-06")
    assert past.front_page is None and list(tmp_path.iterdir()) == []
    assert "unusual deaths: B 4" in past.bulletins["subject"].iloc[-1] and "Replayed 2 periods" in past.account
    assert {"observed", "deaths"} <= set(past.alerts.query("name == 'B' and origin == '2023-06'")["kind"])
    assert warn.replay(frame, read=read, first="2023-06", last="2023-06", out="site").front_page.exists()


@pytest.mark.parametrize(("place", "rows"), [("north", "AB"), ("all", "ABCD")])
def test_plot_draws_an_areas_totals(frame, read, place, rows):
    [axes] = warn.plot(frame, place, read=read, years=None).axes
    totals = frame[frame["location"].isin(list(rows))].groupby("time_period")["disease_cases"].sum()
    assert axes.lines[0].get_ydata()[: len(totals)].tolist() == totals.tolist()
