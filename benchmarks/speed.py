"""Every command and the Python API, on small and large inputs, each beside its peer. Whole processes, wall time.

    python benchmarks/speed.py [commands] [vietnam] [backtest] [nation] [daemon]

Needs the `bench` and `test` extras. `vietnam` and `backtest` use real data (see benchmarks/README.md).
The other parts use simulated data.
"""

import os
import shutil
import signal
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd
import psutil
from timing import ROOT, SHARED, Timing, python, warn

sys.path.insert(0, str(ROOT))

from tests.processes import Daemon, query, wait_until
from tests.servers import HttpServer, SmtpServer
from warn.core.periods import Calendar
from warn.onboarding.demo import write_demo

LAST_MONTH = Calendar().last_finished(datetime.now(UTC).date())
PANELS = SHARED / "data" / "panels"
LIBRARIES = (
    "import apscheduler.schedulers.background, httpx, imblearn.over_sampling, jinja2, matplotlib.figure, pandas, "
    "pykrige, sklearn, sqlite_utils"
)
# These are the libraries that a cycle with the default model and a map really loads, which is a stricter comparison.
LOADED = (
    "import apscheduler.triggers.cron, babel.dates, httpx, jinja2, matplotlib.figure, pandas, pyarrow.csv, pydantic, "
    "pykrige, shapely, sqlite_utils, typer"
)
BULK_INSERT = """
import sqlite3, pandas as pd
table = pd.read_csv("simulated.csv")
with sqlite3.connect("peer.db") as db:
    db.execute(f"create table observations ({', '.join(table.columns)})")
    rows = zip(*(table[name].tolist() for name in table.columns))
    db.executemany(f"insert into observations values ({', '.join('?' * table.shape[1])})", rows)
"""
API_FORECAST = "import pandas, warn; warn.forecast(pandas.read_csv('simulated.csv'))"
API_CYCLE = "import warn; raise SystemExit(warn.run_cycle(warn.load_job('demo.toml'), 'state').exit_code)"


def show(label: str, ours: Timing, peer_label: str = "", peer: Timing | None = None) -> None:
    beside = f" | {peer_label} | {peer.seconds:.2f} s | {ours.seconds / peer.seconds:.2f} |" if peer else " | | | |"
    print(f"| {label} | {ours.seconds:.2f} s | {ours.megabytes:.0f} MB{beside}", flush=True)


def best(run: Callable[[], Timing], times: int = 3) -> Timing:
    return min(run() for _ in range(times))


def fresh(folder: Path, run: Callable[[], Timing]) -> Timing:
    shutil.rmtree(folder / "state", ignore_errors=True)
    return run()


def channels(smtp: SmtpServer, hook: HttpServer) -> str:
    return (
        f'\n[[channel]]\ntype = "email"\nhost = "127.0.0.1"\nport = {smtp.port}\nsecurity = "none"\n'
        f'from = "warn@example.org"\nto = ["epi@example.org"]\n[[channel]]\ntype = "webhook"\nurl = "{hook.url}"\n'
    )


def lightgbm(folder: Path, panel: Path, first: str, last: str, every: int = 1) -> Timing:
    options = ("--from", first, "--to", last, "--every", every)
    return python(folder, ROOT / "benchmarks/peer.py", panel, "peer.csv", *options)


def commands(work: Path) -> None:
    """Each command on a region and on a nation."""
    origins = ("--from", Calendar().shift(LAST_MONTH, -12), "--to", Calendar().shift(LAST_MONTH, -3), "--every", 3)
    runs = {
        "--help": ("--help",),
        "init": ("init", "simulated.csv", "--name", "proposed"),
        "check": ("check", "demo"),
        "pull": ("pull", "demo"),
        "forecast --now": ("forecast", "--now", "demo"),
        "forecast --now, nothing new": ("forecast", "--now", "demo"),
        "forecast --dry-run, nothing new": ("forecast", "--dry-run", "demo"),
        "forecast": ("forecast", "demo"),
        "status": ("status", "demo"),
        "preview": ("preview", "demo", "--out", "."),
        "test-channels": ("test-channels", "demo"),
        "resend latest": ("resend", "demo", "latest"),
        **{f"export {what}": ("export", "demo", what) for what in ("observations", "forecasts", "alerts", "geojson")},
        "backtest, 4 origins": ("backtest", "demo", *origins),
        "select --model naive-bayes, 4 origins": (
            "select",
            "demo",
            *origins,
            "--model",
            "naive-bayes",
            "--out",
            "s.html",
        ),
        "backup": ("backup", "backup.db"),
        "restore": ("restore", "backup.db"),
    }
    columns = []
    with SmtpServer() as smtp, HttpServer() as hook:
        for districts, months in ((36, 96), (5570, 300)):
            job = write_demo(folder := work / str(districts), LAST_MONTH, districts, months)
            job.write_text(job.read_text() + channels(smtp, hook))
            column = {f"`warn {label}`": warn(folder, *arguments) for label, arguments in runs.items()}
            column["`warn.forecast(pandas.read_csv(…))`"] = python(folder, "-c", API_FORECAST)
            column["`warn.run_cycle(…)`, first"] = fresh(folder, lambda folder=folder: python(folder, "-c", API_CYCLE))
            columns.append(column)
    for label in columns[0]:
        print(
            f"| {label} |", " | ".join(f"{c[label].seconds:.2f} s, {c[label].megabytes:.0f} MB" for c in columns), "|"
        )
    show("`warn demo`", warn(work, "demo", "--out", "demo"))


def vietnam(work: Path) -> None:
    with SmtpServer() as smtp, HttpServer() as hook:
        source = f'[[source]]\ntype = "file"\npath = "{PANELS}/vietnam.csv"\n'
        boundaries = f'[boundaries]\npath = "{PANELS}/vietnam.geojson"\nid = "shapeISO"\n'
        (work / "vietnam.toml").write_text(source + boundaries + channels(smtp, hook))
        cycle = best(lambda: fresh(work, lambda: warn(work, "forecast", "--now")))
        label = "First Vietnam cycle: pull, map, charts, email, webhook"
        show(label, cycle, "importing the required libraries", best(lambda: python(work, "-c", LIBRARIES)))
        show("The same", cycle, "importing only those that it loads", best(lambda: python(work, "-c", LOADED)))
        peer = best(lambda: python(work, "-c", "import pandas, sklearn"))
        show(
            "A check that finds nothing new",
            best(lambda: warn(work, "update", "vietnam")),
            "importing pandas and scikit-learn",
            peer,
        )


def backtest(work: Path) -> None:
    (work / "thailand.toml").write_text(f'[[source]]\ntype = "file"\npath = "{PANELS}/thailand.csv"\n')
    options = ("--from", "2003-12", "--to", "2009-09", "--every", 3, "--samples", 50, "--out", "ours.csv")
    ours = best(lambda: fresh(work, lambda: warn(work, "backtest", "thailand", *options)))
    peer = best(lambda: lightgbm(work, PANELS / "thailand.csv", "2003-12", "2009-09", 3), 2)
    show("`warn backtest`, Thailand, 24 origins, pull included", ours, "`peer.py`", peer)


def nation(work: Path) -> None:
    tenth, whole = (write_demo(work / str(count), LAST_MONTH, count, 300).parent for count in (557, 5570))
    small = best(lambda: fresh(tenth, lambda: warn(tenth, "forecast", "--now")), 2)
    large = best(lambda: fresh(whole, lambda: warn(whole, "forecast", "--now")), 2)
    show("First cycle with map, 5,570 districts × 300 months", large, "the same with 557 districts", small)
    pull = fresh(whole, lambda: warn(whole, "pull", "demo"))
    show(
        "First pull of those 1.67 million rows", pull, "`read_csv` and a bulk insert", python(whole, "-c", BULK_INSERT)
    )

    file = whole / "simulated.csv"
    lines = file.read_text().splitlines(keepends=True)
    file.write_text("".join(line for line in lines if not line.startswith(LAST_MONTH)))
    fresh(whole, lambda: warn(whole, "forecast", "--now"))
    file.write_text("".join(lines))
    added, peer = warn(whole, "forecast", "--now"), lightgbm(whole, file, LAST_MONTH, LAST_MONTH)
    fit = Timing(float(peer.output.split()[-1]), peer.megabytes, "")
    show("The cycle that adds one month to it", added, "one fit and predict of `peer.py`", fit)


def daemon(work: Path) -> None:
    """Resident memory of the daemon itself, which also does the sending."""

    def megabytes(running: Daemon) -> str:
        running.wait_for_outbox()
        time.sleep(1)
        return f"{psutil.Process(running.process.pid).memory_info().rss / 2**20:.1f}"

    with SmtpServer() as smtp, HttpServer() as hook:
        job = write_demo(work, LAST_MONTH, 36, 180)
        job.write_text(job.read_text() + channels(smtp, hook))
        data = pd.read_csv(work / "simulated.csv")
        periods, readings = sorted(data.time_period.unique())[-120:], {}
        data[data.time_period <= periods[0]].to_csv(work / "simulated.csv", index=False)
        with Daemon(work) as running:
            running.wait_for_run("demo", 1)
            for number, period in enumerate(periods[1:], start=2):
                data[data.time_period <= period].to_csv(work / "simulated.csv", index=False)
                running.cycle("demo")
                if number in (2, 30, 60, 90, 120):
                    readings[number] = megabytes(running)
        state = sum(file.stat().st_size for file in (work / "state").rglob("*")) / 1e6
        print(f"Daemon MB by cycle: {readings}; {len(hook.accepted)} bulletins, {state:.0f} MB of state")

        shutil.rmtree(work / "state")
        for number in range(49):
            shutil.copy(job, work / f"copy{number}.toml")
        with Daemon(work) as running:
            rounds = []
            for number in range(1, 6):
                done = "select count(*) from jobs where runs >= ?"
                wait_until(lambda number=number, done=done: query(work, done, number) == [(50,)], 900)
                rounds.append(megabytes(running))
                os.kill(running.process.pid, signal.SIGHUP)
        print(f"Daemon MB with 50 jobs, after each round of cycles: {', '.join(rounds)}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (commands, vietnam, backtest, nation, daemon)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))
