"""A new threshold method is one class, and one entry in METHODS."""

import numpy as np
import pytest
from typer.testing import CliRunner

import warn
from tests.office import LOW, Office
from warn.cli import build_app
from warn.core.risk.methods import METHODS, EndemicMethod

JOB = """
[risk]
scheme = "endemic"
method = "multiple"
thresholds = [2, 4]
[[source]]
type = "file"
path = "cases.csv"
"""


class MultipleOfLastYear(EndemicMethod):
    def unit(self, _):
        return _("Times the count of a year before")

    def limits(self, panel, ahead):
        year_before = np.pad(panel.values, ((0, 0), (panel.calendar.per_year, 0)), constant_values=np.nan)
        return year_before[:, : len(panel.periods) + ahead, None] * self.thresholds


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setitem(METHODS, "multiple", MultipleOfLastYear)
    Office(tmp_path, months=24).report("2020-01", A=4 * LOW + 1, B=4 * LOW, C=2 * LOW)
    (tmp_path / "job.toml").write_text(JOB)
    return tmp_path


def test_a_cycle_classes_by_a_new_method_and_the_bulletin_gives_its_unit(folder):
    outcome = warn.run_cycle(warn.load_job(folder / "job.toml"), folder / "state")
    assert outcome.problems == ()
    rises = {change.location: change.after for change in outcome.changes if change.kind == "observed"}
    assert rises == {"A": "high", "B": "medium"}
    for bulletin in (outcome.text, outcome.bulletin.read_text(encoding="utf-8")):
        assert "Times the count of a year before" in bulletin


def test_check_gives_the_unit_of_a_new_method(folder):
    arguments = ["--jobs", str(folder), "--state", str(folder / "state"), "check", "job"]
    result = CliRunner().invoke(build_app(), arguments, catch_exceptions=False)
    assert result.exit_code == 0
    assert "The endemic scheme: medium from 2, high from 4 (times the count of a year before)" in result.stdout
