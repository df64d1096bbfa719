"""`--district`, and observations with their classes."""

import io
from types import SimpleNamespace

import pandas as pd
import pytest
from typer.testing import CliRunner

import warn
from tests.office import HIGH, LOW, MEDIUM, MONTHS, POPULATION, month
from tests.servers import HttpServer
from warn.cli import build_app

DISTRICTS = {
    "01": ("São João", "North"),
    "02": ("Hill", "North"),
    "03": ("Lake", "South"),
    "04": ("Port", "South"),
    "05": ("Quiet", "South"),
}
JOB = """
[aliases]
Harbour = "Port"
[model]
name = "persistence"
[[source]]
type = "file"
path = "cases.csv"
[source.columns]
location = "location"
location_name = "location_name"
parent = "parent"
time_period = "time_period"
disease_cases = "disease_cases"
population = "population"
[[source]]
type = "file"
path = "rain.csv"
[[channel]]
type = "webhook"
"""


def run(folder, *arguments):
    options = ["--jobs", str(folder), "--state", str(folder / "state")]
    return CliRunner().invoke(build_app(), [*options, *arguments], catch_exceptions=False).stdout


def exported(folder, *arguments):
    return pd.read_csv(io.StringIO(run(folder, "export", "job", *arguments)), dtype={"location": str})


@pytest.fixture(scope="module")
def region(tmp_path_factory):
    """Port has no population, Quiet has stopped reporting, and Hill has a count so far for the running month."""
    folder, periods = tmp_path_factory.mktemp("region"), MONTHS.span(month(-40), month())
    cases = {(code, period): LOW + step % 3 for code in DISTRICTS for step, period in enumerate(periods)}
    cases |= {("01", month()): HIGH, ("03", month()): MEDIUM, ("02", month(1)): HIGH, ("04", month(-1)): HIGH}
    cases |= {("05", month(-back)): None for back in range(4)}
    pd.DataFrame(
        [
            (code, *DISTRICTS[code], period, count, None if code == "04" else POPULATION)
            for (code, period), count in cases.items()
        ],
        columns=["location", "location_name", "parent", "time_period", "disease_cases", "population"],
    ).to_csv(folder / "cases.csv", index=False)
    (folder / "rain.csv").write_text(f"location,time_period,rainfall\nSAO JOAO,{month()},5\nLake,{month()},7\n")
    with HttpServer() as server:
        (folder / "job.toml").write_text(f'{JOB}url = "{server.url}"\n')
        printed = run(folder, "forecast", "--now", "--district", "Hill")
        return SimpleNamespace(folder=folder, printed=printed, sent=[request.json for request in server.requests])


def test_a_choice_of_districts_narrows_the_table_and_not_what_is_sent(region):
    [bulletin] = [message["data"] for message in region.sent if message["type"] == "bulletin.issued"]
    assert {"São João", "Hill", "Lake"} <= {change["name"] for change in bulletin["escalations"]}
    assert "Hill" in region.printed and "Lake" not in region.printed


def test_a_wrong_name_does_not_stop_the_cycle(office, caplog):
    (office.folder / "other.toml").write_text('[[source]]\ntype = "file"\npath = "cases.csv"\n')
    assert "bulletin.html" in run(office.folder, "forecast", "--now", "other", "--district", "Nowhere")
    assert "no district or area 'Nowhere'" in caplog.text


def test_a_district_with_no_forecast_is_not_passed_over_in_silence(region):
    assert "No forecast for Quiet. This does not mean low risk." in run(
        region.folder, "forecast", "--district", "quiet"
    )


@pytest.mark.parametrize(
    ("what", "names", "locations"),
    [
        (["observations"], ["sao joao"], {"01"}),
        (["observations"], ["3", "harbour"], {"03", "04"}),
        (["observations", "--history"], ["01"], {"01", "SAO JOAO"}),
        (["observations", "--classes"], ["north", "Lake"], {"01", "02", "03"}),
        (["forecasts"], ["North"], {"01", "02"}),
        (["quantiles"], ["North"], {"01", "02"}),
        (["episodes"], ["Lake"], {"03"}),
        (["alerts"], ["Lake"], {"03"}),
        (["alerts"], ["North"], {"01", "02", "North"}),
        (["areas"], ["south", "all"], {"South", "all"}),
        (["outlook"], ["North"], {"North"}),
    ],
)
def test_an_export_is_narrowed_by_any_name(region, what, names, locations):
    table = exported(region.folder, *what, *(f"--district={name}" for name in names))
    assert {location.split(" (")[0] for location in table.location} == locations


def test_geojson_is_narrowed(region):
    text = run(region.folder, "export", "job", "geojson", "--district", "Lake")
    assert '"Lake"' in text and '"Hill"' not in text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["export", "job", "alerts", "--district", "Sao Jaoo"], "did you mean São João?"),
        (["export", "job", "alerts", "--district", "Nort"], "did you mean North?"),
        (["export", "job", "areas", "--district", "Hill"], "has only areas"),
        (["export", "job", "forecasts", "--classes"], "only for the present observations"),
        (["forecast", "--dry-run", "--district", "Hill"], "never narrows"),
    ],
)
def test_a_wrong_choice_is_explained(region, arguments, message):
    with pytest.raises(warn.InputError, match=message):
        run(region.folder, *arguments)


def test_graded_observations_have_the_figures_of_the_bulletin(region):
    [file] = region.folder.glob("state/bulletins/job/*/districts.csv")
    keys = ["location", "time_period"]
    bulletin = pd.read_csv(file, dtype={"location": str}).query("basis in ('reported', 'so far')")
    bulletin = bulletin.drop_duplicates(keys).set_index(keys).rename(columns={"value": "disease_cases"})
    table = exported(region.folder, "observations", "--classes").set_index(keys)
    shared = [name for name in table.columns if name in bulletin.columns]
    assert len(shared) == 8 and len(bulletin) >= len(DISTRICTS) and bulletin.usual.notna().all()
    pd.testing.assert_frame_equal(table.loc[bulletin.index, shared], bulletin[shared], check_dtype=False)

    def row(code, period):
        location = f"{code} ({DISTRICTS[code][1]})"
        return table.loc[(location, period), ["basis", "class", "borrowed_thresholds"]].fillna("").tolist()

    assert row("02", month(1)) == ["so far", "high", ""]
    assert row("05", month()) == ["no data", "", ""]
    assert row("04", month()) == ["reported", "", "yes"]
    assert row("04", month(-1)) == ["reported", "high", "yes"]
