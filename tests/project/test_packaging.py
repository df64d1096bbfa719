import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parents[2]


def test_the_demo_runs_from_the_wheel_alone(tmp_path):
    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    zipfile.ZipFile(wheel).extractall(site := tmp_path / "site")
    files = {path.relative_to(ROOT) for path in (ROOT / "warn").rglob("*") if path.is_file() and path.suffix != ".pyc"}
    assert {".npz", ".po", ".html", ".css", ".js"} <= {path.suffix for path in files}
    assert [path for path in files if not (site / path).exists()] == []
    assert [path.name for path in site.iterdir() if path.suffix != ".dist-info"] == ["warn"]
    program = f"import warn.cli; assert warn.cli.__file__.startswith({str(site)!r}); warn.cli.main()"
    done = subprocess.run(
        [sys.executable, "-c", program, "demo", "--out", "../demo"], cwd=site, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "Epidemic: called in" in done.stderr
    front_page = site / done.stdout.strip()
    assert front_page.name == "index.html" and "SIMULATED" in front_page.read_text()
    assert any('src="map.png"' in page.read_text() for page in front_page.parent.glob("*/bulletin.html"))


def test_every_dependency_has_a_lowest_version_for_ci_to_try():
    dependencies = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert [dependency for dependency in dependencies if ">=" not in dependency] == []
