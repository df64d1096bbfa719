import json
import random
import subprocess
import sys

import numpy as np
import pytest

from tests.tables.shorthand import TODAY
from warn.core.districts import District
from warn.core.panel import Panel
from warn.core.periods import Calendar
from warn.onboarding import findings
from warn.onboarding.propose import propose


def warn(folder, *arguments):
    command = [sys.executable, "-m", "warn", "--jobs", "jobs", "--state", "state", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def square(name, x):
    ring = [[x, 0], [x + 1, 0], [x + 1, 1], [x, 1], [x, 0]]
    return {"type": "Feature", "properties": {"nama": name}, "geometry": {"type": "Polygon", "coordinates": [ring]}}


def test_init_writes_a_job_that_check_reads_and_neither_stores_or_overwrites(tmp_path):
    chance = random.Random(0)
    places = ("Andir", "Regol", "Cibiru", "Kep. Seribu")
    rows = [
        (place, year, month, chance.randrange(30))
        for place in places
        for year in (2022, 2023)
        for month in range(1, 13)
    ]
    text = "Kecamatan;Tahun;Bulan;Jumlah Kasus\n" + "".join(";".join(map(str, row)) + "\n" for row in rows)
    (tmp_path / "DBD kota.csv").write_text("Laporan\n" + text)
    features = [square(name, 10 + x) for x, name in enumerate((*places[:3], "Kepulauan Seribu"))]
    (tmp_path / "map.json").write_text(json.dumps({"type": "FeatureCollection", "features": features}))

    assert warn(tmp_path, "init", "DBD kota.csv", "--boundaries", "map.json").returncode == 0
    job = tmp_path / "jobs" / "dbd-kota.toml"
    assert 'path = "../DBD kota.csv"' in job.read_text()
    checked = warn(tmp_path, "check", "dbd-kota")
    assert (checked.returncode, checked.stderr) == (0, "")
    assert f"Total of disease_cases: {sum(row[3] for row in rows):,}" in checked.stdout
    assert '"Kep. Seribu" = "Kepulauan Seribu"' in checked.stdout
    assert "Overdue" in checked.stdout
    assert not (tmp_path / "state").exists()

    job.write_text(edited := job.read_text() + "# mine\n")
    assert warn(tmp_path, "init", "DBD kota.csv").returncode == 2
    assert job.read_text() == edited

    (tmp_path / "DBD kota.csv").write_text(text + "Andir;2024;1;-4\n")
    checked = warn(tmp_path, "check", "dbd-kota")
    assert checked.returncode == 2
    assert "DBD kota.csv, row 98" in checked.stderr


def test_init_leaves_what_it_cannot_know_to_the_operator(tmp_path):
    (tmp_path / "a.csv").write_text("district,date,cases\nA,01/02/2024,1\nA,01/03/2024,2\n")
    result = warn(tmp_path, "init", "a.csv")
    assert result.returncode == 2
    assert "needs an edit" in result.stderr
    assert "date_order" in result.stderr


@pytest.mark.parametrize(
    ("text", "source"),
    [
        (
            "Name,Birth date,Reported,Onset date,Home district,Age\nAna,1990-01-01,2024-01-09,2024-01-05,A,34\n"
            "Budi,1980-02-03,2024-01-20,2024-01-15,B,44\n",
            {"layout": "line-list", "columns": {"location": "Home district", "time_period": "Onset date"}},
        ),
        (
            "Province,District,Epi year,Epi week,Sex,Deaths,Confirmed\nN,A,2024,1,M,0,2\nN,A,2024,1,F,0,3\n",
            {
                "columns": {
                    "location": "District",
                    "year": "Epi year",
                    "week": "Epi week",
                    "disease_cases": "Confirmed",
                },
                "combine": "sum",
            },
        ),
        ("Area,2021,2022,2023\nA,5,0,7\nB,1,-,9\n", {"layout": "wide", "missing": ["-"]}),
        ("Month,North,South\n2024-01,5,0\n2024-02,1,9\n", {"layout": "districts", "columns": {"month": "Month"}}),
    ],
)
def test_proposals(text, source):
    proposal = propose(text.encode(), "a.csv", TODAY)
    assert (proposal.source, proposal.fault) == (source, None)


def panel(**changes):
    cases = np.random.default_rng(0).poisson(20, (5, 36)).astype(float)
    districts = tuple(District(name, name) for name in "ABCDE")
    return Panel(
        Calendar(), districts, tuple(Calendar().span("2021-01", "2023-12")), {"disease_cases": cases, **changes}
    )


def test_check_names_gaps_by_place_and_period_and_what_holds_the_origin_back():
    data = panel()
    data.values[:, 3:5] = data.values[1, 10] = data.values[2:, -1] = np.nan
    assert list(findings.gaps(data))[:2] == ["No district has a value for 2021-04 to 2021-05", "B: 2021-11"]
    origin, held = list(findings.extent(data))[2:]
    assert origin.startswith("Origin: 2023-11")
    assert held.endswith("waiting for C, D, E")


def test_check_finds_suspect_values_and_only_those():
    data = panel(population=np.full((5, 36), 50_000.0))
    assert not list(findings.suspects(data))
    data.values[0, 24:] = data.values[0, 12:24]
    data.values[1, 7], data.population[2, 35] = 9000, 500
    assert list(findings.suspects(data)) == [
        "2023 repeats 2022 exactly in A",
        "B, 2021-08: 9,000 is 100 times or more the value before",
        "C, 2023-12: 500 is a 3-fold change of population",
    ]


def test_check_suspects_running_totals_and_a_total_that_nearly_adds_up():
    data = panel()
    data.values[:] = data.values.reshape(5, 3, 12).cumsum(axis=2).reshape(5, 36)
    data.values[4] = data.values[:4].sum(axis=0) + 1
    total, running = findings.suspects(data)
    assert total.startswith("E has as many cases")
    assert "running total" in running


def test_check_names_likely_units():
    data = panel(mean_temperature=np.full((5, 36), 298.0), rainfall=np.full((5, 36), 0.004))
    assert [line.split("(")[1].split(")")[0] for line in list(findings.units(data))[1:]] == [
        "looks like kelvin",
        "looks like metres",
    ]
