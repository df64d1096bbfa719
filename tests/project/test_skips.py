"""CI's --fail-on-skip, tried on small test files."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

NEEDS_DATA = "from tests.shared import shared\ndef test_it(): shared('cases.csv')"


@pytest.mark.parametrize(
    ("test", "data_folder", "passes"),
    [
        (NEEDS_DATA, "absent", True),
        (NEEDS_DATA, ".", False),
        ("import pytest\ndef test_it(): pytest.skip('chromium is not installed')", "absent", False),
        ("import pytest\npytest.importorskip('no_such_library')\ndef test_it(): pass", "absent", False),
    ],
    ids=["no data folder", "a file is missing", "no browser", "no library"],
)
def test_ci_allows_a_skip_only_when_there_is_no_data_folder(test, data_folder, passes, tmp_path):
    (tmp_path / "test_it.py").write_text(test)
    environment = os.environ | {
        "WARN_SHARED": str(tmp_path / data_folder),
        "PYTHONPATH": str(Path(__file__).parents[2]),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }
    command = [sys.executable, "-m", "pytest", "-p", "tests.skips", "--fail-on-skip"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert (done.returncode == 0, "may not skip" not in done.stdout) == (passes, passes), done.stdout + done.stderr
