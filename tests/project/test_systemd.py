import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

UNIT = (Path(__file__).parents[2] / "systemd/warn.service").read_text()
WRAPPER = (Path(__file__).parents[2] / "systemd/warn").read_text()


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_the_unit_verifies_and_is_rated_2_or_better(tmp_path):
    unit = tmp_path / "warn.service"
    unit.write_text(UNIT.replace("/opt/warn/bin/warn", sys.executable))
    verified = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert verified.returncode == 0
    assert "warn.service" not in verified.stderr
    rated = subprocess.run(["systemd-analyze", "security", "--offline=true", unit], capture_output=True, text=True)
    assert float(re.search(r"exposure level for warn.service: ([\d.]+)", rated.stdout)[1]) <= 2.0


@pytest.mark.parametrize("pattern", [r"WARN_JOBS=\S+", r"WARN_STATE=\S+", r"/\S+/secrets.env", r"/\S+/bin/warn"])
def test_the_manual_trigger_shares_the_services_jobs_state_and_secrets(pattern):
    assert re.search(pattern, UNIT)[0] == re.search(pattern, WRAPPER)[0]
