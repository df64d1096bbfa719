"""Makes this release's state fixture from simulated data: python -m tests.project.state_fixture

It holds revised and partial values, forecasts, escalations, a correction, and sent, pending and refused deliveries.
"""

import os
import shutil
import tempfile
import time
import tomllib
from pathlib import Path

import time_machine

import warn
from tests.processes import warn as command
from warn.onboarding.demo import simulate_boundaries, simulate_cases
from warn.store.database import back_up

FIXTURES = Path(__file__).parents[1] / "fixtures"
JOB = 'title = "SIMULATED"\n[[source]]\ntype = "file"\npath = "simulated.csv"\n'
EXPORTS = ("observations", "forecasts", "quantiles", "alerts", "area-forecasts", "outlook")
LAST_DAY = "2020-03-10"


def channels(reads, waits, refuses):
    """The three recipients that a fixture knows."""
    functions = {"reads": reads, "waits": waits, "refuses": refuses}
    return [warn.CallbackChannel(function=function, name=name) for name, function in functions.items()]


def make(folder):
    def failing(permanent):
        def fail(message, delivery_id):
            raise warn.DeliveryError("simulated failure", permanent=permanent)

        return fail

    (folder / "job.toml").write_text(JOB)
    job = warn.load_job(folder / "job.toml").extended(channels=channels(lambda *_: None, failing(False), failing(True)))
    data = simulate_cases(simulate_boundaries(6), "2020-03", 40)
    typo = data.assign(disease_cases=data.disease_cases.mask(data.index == data.index[-2], 9999))
    for day, table, last in [
        ("2020-02-05", data, "2020-01"),
        ("2020-03-05", typo, "2020-02"),
        (LAST_DAY, data, "2020-03"),
    ]:
        with time_machine.travel(day):
            table[table.time_period <= last].to_csv(folder / "simulated.csv", index=False)
            os.utime(folder / "simulated.csv", (time.time(),) * 2)
            warn.run_cycle(job, folder / "state")


if __name__ == "__main__":
    project = tomllib.loads((FIXTURES.parents[1] / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    target = FIXTURES / f"state-{project['version']}"
    target.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as name:
        make(work := Path(name))
        back_up(work / "state", target / "warn.db")
        for file in ("job.toml", "simulated.csv"):
            shutil.copy(work / file, target)
        for what in EXPORTS:
            (target / f"{what}.csv").write_text(command(work, "export", "job", what, "--history").stdout)
