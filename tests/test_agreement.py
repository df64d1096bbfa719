"""Every output is given the same awkward cells, and must say the same of them. The counts are simulated."""

import html
import io
import json
import os
import re
from datetime import UTC, datetime
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import time_machine

import warn
from tests.processes import warn as command
from warn.core.periods import Calendar
from warn.report.links import area_page, district_page

MONTHS = Calendar().span("2019-01", "2024-06")
ORIGIN, SPLIT, OLD_TYPO, TYPO = MONTHS[-1], "2024-03", "2023-09", 9_999_999
JOB = f"""
[[source]]
type = "file"
path = "cases.csv"

[[boundary_change]]
from = "{SPLIT}"
old = ["Old"]
new = ["East", "West"]
"""
CELLS = {
    # District and period: the basis, the value and the class that every output must give.
    ("Typo", ORIGIN): ("impossible", TYPO, "high"),
    ("Typo", OLD_TYPO): ("impossible", TYPO, "high"),
    ("Ahead", "2024-07"): ("impossible", TYPO, "high"),
    ("Slow", ORIGIN): ("so far", 12, None),
    ("Surge", ORIGIN): ("so far", 150, "high"),
    ("Borrower", ORIGIN): ("reported", 130, "high"),
    ("Borrower", "2024-05"): ("reported", 20, None),
    ("East", "2024-02"): ("shared out", 20, "low"),
    ("Plain", ORIGIN): ("reported", 20, "low"),
}


def file_at(newest):
    """Slow and Surge have reported only a third of their newest month. With 1.2 million people, cases are rates."""
    rows = []
    for period in MONTHS[: MONTHS.index(newest) + 1]:
        wobble = MONTHS.index(period) % 3
        counts = {"Plain": 20, "Borrower": 20, "Typo": 20 + wobble, "Ahead": 21 - wobble, "Late": 30 + wobble}
        counts |= dict.fromkeys(["Slow", "Surge"], 12 if period == newest else 36)
        counts |= {"Old": 40} if period < SPLIT else {"East": 20, "West": 20}
        counts |= {"Typo": TYPO} if period in (OLD_TYPO, ORIGIN) else {}
        if period == ORIGIN:
            counts |= {"Surge": 150, "Borrower": 130}
            del counts["Late"]
        people = {"Borrower": "", "Old": 2_400_000}
        rows += [(name, period, count, people.get(name, 1_200_000)) for name, count in counts.items()]
    rows += [("Ahead", "2024-07", TYPO, 1_200_000)] * (newest == ORIGIN)
    table = pd.DataFrame(rows, columns=["location", "time_period", "disease_cases", "population"])
    places = table.location.map(lambda name: sum(map(ord, name)))
    return table.assign(longitude=100 + places % 7 / 10, latitude=10 + places % 11 / 10)


@pytest.fixture(scope="module")
def outputs(tmp_path_factory):
    folder, inbox = tmp_path_factory.mktemp("agreement"), []
    (folder / "job.toml").write_text(JOB)
    channel = warn.CallbackChannel(function=lambda message, _: inbox.append(message), digest=True)
    for newest in MONTHS[-7:]:
        now = datetime.combine(
            Calendar().first_day(Calendar().shift(newest, 1)).replace(day=9), datetime.min.time(), UTC
        )
        with time_machine.travel(now):
            file_at(newest).to_csv(folder / "cases.csv", index=False)
            os.utime(folder / "cases.csv", (now.timestamp(),) * 2)
            job = warn.load_job(folder / "job.toml")
            assert warn.run_cycle(job.extended(channels=[channel]), folder / "state").problems == ()

    def page(address):
        text = (folder / "state/bulletins/job" / address).read_text(encoding="utf-8")
        return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", text)).split())

    def export(*what):
        return pd.read_csv(io.StringIO(command(folder, "export", "job", *what).stdout))

    bulletin = [message for message in inbox if message.type == "bulletin.issued"][-1]
    return SimpleNamespace(folder=folder, job=job, bulletin=bulletin, data=bulletin.data, page=page, export=export)


def cells_of(table, value):
    rows = table.astype(object).where(table.notna(), None).to_dict("records")
    return {(row["location"], row["time_period"]): (row["basis"], row[value], row["class"]) for row in rows}


def test_every_output_reads_impossible_late_borrowed_and_shared_out_cells_in_the_same_way(outputs):
    bulletin, data, page, export = outputs.bulletin, outputs.data, outputs.page, outputs.export

    # Each cell, in the export, the bulletin's table, the webhook and the site.
    observations = export("observations", "--classes")
    exported = cells_of(observations, "disease_cases")
    assert {cell: exported[cell] for cell in CELLS} == CELLS
    table = pd.read_csv(io.BytesIO(bulletin.files["districts.csv"]), encoding="utf-8-sig")
    attached = cells_of(table[~table.basis.isin(["forecast", "estimate", "no data"])], "value")
    assert attached == {cell: exported[cell] for cell in attached}
    assert {cell for cell in CELLS if cell[1] >= ORIGIN} <= attached.keys()
    assert table.query("location == 'Late' and time_period == @ORIGIN").basis.tolist() == ["no data"]
    rises = {(e["location"], e["time_period"]): e for e in data["escalations"] if e["kind"] != "forecast"}
    high = {cell: found for cell, found in CELLS.items() if found[2] == "high" and cell[1] >= ORIGIN}
    assert {cell: (e["basis"], e["value"], e["to"]) for cell, e in rises.items()} == high
    assert [cell[0] for cell, e in rises.items() if e["so_far"]] == ["Surge"]
    assert [cell[0] for cell, e in rises.items() if e["borrowed_thresholds"]] == ["Borrower"]
    assert all(exported[p["location"], p["time_period"]][:2] == (p["basis"], p["value"]) for p in data["priorities"])
    alerts = export("alerts").query("origin == @ORIGIN and kind == 'observed'")
    assert {(row.location, row.time_period): bool(row.so_far) for row in alerts.itertuples()} == {
        cell: e["so_far"] for cell, e in rises.items()
    }
    assert re.search(r"Typo : high \([^)]*cannot be true", page(district_page("Typo")))
    assert "Latest report: 12 cases so far in Jun 2024. With late reports" in page(district_page("Slow"))
    assert "those of the median district are used" in page(district_page("Borrower"))
    assert "shared out from what was then Old" in page(district_page("East"))
    assert "No report for June 2024" in page(district_page("Late"))

    # The area's total, everywhere. It leaves out the impossible counts, and only those.
    totals = observations.query("basis != 'impossible'").groupby("time_period").disease_cases.sum()
    areas, [area] = export("areas").set_index("time_period"), data["areas"]
    assert areas.value[: len(MONTHS)].tolist() == totals[MONTHS].tolist()
    keys = ["value", "usual", "state", "basis"]
    assert [area[key] for key in keys] == areas.loc[ORIGIN, keys].tolist()
    assert (area["value"], area["basis"], areas.state[OLD_TYPO]) == (371, "so far", "usual")
    for text in (bulletin.text, page("index.html"), page(area_page("all"))):
        assert "371 cases so far in June 2024" in text and "Already" not in text.split("Where to go")[0]
    assert "9,999,999" not in bulletin.subject

    # The forecasts and the outlook.
    forecasts = export("forecasts").query("origin == @ORIGIN").reset_index(drop=True)
    sent = pd.DataFrame(data["forecasts"])
    pd.testing.assert_frame_equal(forecasts[list(sent)], sent, check_dtype=False)
    features = json.loads(command(outputs.folder, "export", "job", "geojson").stdout)["features"]
    assert {feature["properties"]["location"] for feature in features} == set(sent.location)
    assert "low" not in set(sent.query("location == 'Borrower'")["class"])
    outlook = export("outlook").iloc[-1]
    assert outlook["median"] == area["outlook"]["median"] and outlook["upper_80"] < 100_000
    by_period = export("area-forecasts").query("origin == @ORIGIN")
    assert by_period["median"].tolist() == [each["median"] for each in area["forecasts"]]
    assert max(p["expected"] for p in data["priorities"]) < 100_000

    # What looks back: episodes and the backtest.
    episodes = export("episodes").set_index("location")
    assert episodes.peak_value.to_dict() == {"Surge": 150, "Borrower": 130}
    backtest = json.loads(command(outputs.folder, "backtest", "job", "--json", "--from", "2023-06").stdout)
    called = [each["called"] for each in backtest["alerts"]["epidemics"]]
    assert called == [] and "epidemic" not in set(areas.state[:-2]) and backtest["scores"]["crps"] < 50

    # The Python API has no state, so it knows of no late reports. It must agree on all else.
    with time_machine.travel(datetime(2024, 7, 9, 1, tzinfo=UTC)):
        scored = warn.backtest(outputs.job, first="2023-06").forecasts.dropna(subset="observed")
        forecast, figure = warn.forecast(outputs.job), warn.plot(outputs.job, "Typo", years=None)
    observed = {(row.location, row.time_period): row.observed for row in scored.itertuples()}
    assert observed == {cell: exported[cell][1] for cell in observed}
    assert {exported[cell][0] for cell in observed if cell[0] not in ("Slow", "Surge")} == {"reported"}
    assert forecast.upper_80.max() < 100_000 and "low" not in set(forecast.query("location == 'Borrower'")["class"])
    drawn = figure.axes[0].lines[0].get_ydata()[: len(MONTHS)]
    assert [period for period, value in zip(MONTHS, drawn, strict=True) if np.isnan(value)] == [OLD_TYPO, ORIGIN]


@pytest.mark.parametrize("settings", [{}, {"summed": ["cholera"]}])
def test_a_column_called_cholera_works_as_cholera_cases_does(tmp_path, blank_charts, settings):
    def data(target, **source):
        counts = np.random.default_rng(0).poisson(np.where(np.arange(len(MONTHS)) < 63, 20, 100), (8, len(MONTHS)))
        table = pd.DataFrame(counts, list("ABCDEFGH"), MONTHS).stack().rename_axis(["location", "time_period"])
        table.rename(target).to_csv(file := tmp_path / f"{target}.csv")
        inbox, source = [], [{"type": "file", "path": file, **source}]
        channel = warn.CallbackChannel(function=lambda message, _: inbox.append(message))
        warn.run_cycle(
            warn.make_job("job", source=source, channel=[channel], risk={"target": target}), tmp_path / target
        )
        return inbox[0].data

    named = data("cholera_cases")
    assert named["areas"][0]["state"] == "epidemic" and named["areas"][0]["outlook"] and named["priorities"]
    assert data("cholera", **settings) == named


def test_a_job_can_say_that_whole_numbers_are_no_count(tmp_path, blank_charts):
    table = pd.DataFrame({"location": "A", "time_period": MONTHS, "level": [20] * 63 + [100] * 3})
    inbox, source = [], warn.FrameSource(function=lambda: table)
    channel = warn.CallbackChannel(function=lambda message, _: inbox.append(message))
    risk = {"target": "level", "count": False}
    warn.run_cycle(warn.make_job("river", source=[source], channel=[channel], risk=risk), tmp_path)
    assert (inbox[0].data["areas"][0]["state"], inbox[0].data["priorities"]) == (None, [])
