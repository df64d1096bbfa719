"""Replays years of data through the real daemon while breaking things, then audits what was delivered.

python -m tests.faults.harness        # 10 years of Thailand; see benchmarks/README.md for the data
"""

import argparse
import base64
import json
import logging
import os
import random
import resource
import signal
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import cycle
from pathlib import Path

import pandas as pd
import psutil

from tests.faults.audit import audit
from tests.processes import WARN, Daemon, environment, query, wait_until
from tests.servers import DROP, HANG, Answer, HttpServer, SmtpServer
from tests.shared import SHARED
from warn.core.periods import Calendar

MONTHS = Calendar("monthly")
ADDRESSES = ["one@example.org", "two@example.org"]
SECRETS = {
    "password": "planted-smtp-password",
    "token": "planted-token-in-the-url",
    "key": base64.b64encode(b"planted-signing-key-for-hooks!").decode(),
}
JOB = """
schedule = "0 3 * * *"
timezone = "Europe/Berlin"
[[source]]
type = "file"
path = "cases.csv"
[[channel]]
type = "email"
host = "127.0.0.1"
port = {smtp}
security = "none"
username = "warn"
password = {{ env = "SMTP_PASSWORD" }}
from = "warn@example.org"
to = {addresses}
timeout = 3
[[channel]]
type = "webhook"
url = {{ env = "HOOK_URL" }}
secret = {{ env = "HOOK_KEY" }}
timeout = 3
"""


class Replay:
    """Each month arrives with one of the FAULTS, or with SIGKILLs at random moments."""

    FAULTS = (
        *("smtp_outage", "http_outage", "rate_limit", "hung_connection", "kill_in_mid_send", "full_disk"),
        *("half_written_file", "revised_file", "clock_set_back", "manual_race", "downtime"),
    )

    def __init__(self, folder, data, smtp, hook, seed):
        self.folder, self.data, self.smtp, self.hook = folder, data, smtp, hook
        self.random, self.counts = random.Random(seed), Counter()
        self.variables = {
            "PYTHONPATH": str(Path(__file__).parent / "clock"),
            "WARN_TEST_CLOCK": str(folder / "clock"),
            "SMTP_PASSWORD": SECRETS["password"],
            "HOOK_URL": f"{hook.url}/{SECRETS['token']}",
            "HOOK_KEY": f"whsec_{SECRETS['key']}",
        }
        self.daemon = Daemon(folder, **self.variables)
        self.period, self.offset, self.cycle_seconds = "", 0.0, 1.0
        (folder / "job.toml").write_text(JOB.format(smtp=smtp.port, addresses=json.dumps(ADDRESSES)))

    def run(self, periods, kill_months):
        self.arrive(periods[0])
        with self.daemon:
            started = time.monotonic()
            self.daemon.wait_for_run("job", 1)
            self.cycle_seconds = time.monotonic() - started
            self.settle()
            self.upcoming = list(periods[1:])
            faults = [*self.FAULTS, *["random_kills"] * kill_months]
            self.random.shuffle(faults)
            faults = cycle(faults)
            while self.upcoming:
                fault = next(faults)
                self.counts[fault] += 1
                getattr(self, fault)()
                self.settle()
            self.daemon.process.terminate()
            assert self.daemon.process.wait(30) == 0
        assert "Traceback" not in self.daemon.log

    # The world.

    def set_clock(self, moment):
        self.offset = moment.timestamp() - time.time()
        (self.folder / "clock.new").write_text(str(self.offset))
        (self.folder / "clock.new").replace(self.folder / "clock")
        self.counts["clock_jumps"] += 1

    def now(self):
        return datetime.fromtimestamp(time.time() + self.offset, UTC)

    def save(self, text):
        (self.folder / "cases.csv").write_text(text)
        os.utime(self.folder / "cases.csv", (self.now().timestamp(),) * 2)

    def text(self, data=None):
        data = self.data if data is None else data
        return data[data.time_period <= self.period].to_csv(index=False)

    def arrive(self, period=None, change=lambda text: text):
        """The next month's file appears, two seconds before a scheduled run or a change of daylight saving."""
        self.period = period or self.upcoming.pop(0)
        day = MONTHS.last_day(MONTHS.shift(self.period, 1))
        sunday = day - timedelta((day.weekday() + 1) % 7)
        self.counts["daylight_saving_changes"] += day.month in (3, 10)
        # The file is saved before the clock moves: the daemon looks as soon as it notices the jump.
        moment = datetime(sunday.year, sunday.month, sunday.day, 0, 59, 58, tzinfo=UTC)
        self.offset = moment.timestamp() - time.time()
        self.save(change(self.text()))
        self.set_clock(moment)

    def wait_for_cycle(self):
        self.daemon.cycle("job")

    def settle(self):
        """End every outage, and wait until the month is forecast and the outbox is empty."""
        self.smtp.script.clear()
        self.hook.script.clear()
        latest = "select origin from forecasts order by id desc limit 1"
        wait_until(lambda: query(self.folder, latest) == [(self.period,)], 180, f"the forecast from {self.period}")
        self.daemon.wait_for_outbox()

    def restart(self):
        self.daemon.kill()
        self.counts["sigkills"] += 1
        self.daemon.start()

    # The faults.

    def random_kills(self):
        """Of the cycle alone, the daemon alone or both, at any point from a new file to its last delivery."""
        self.arrive()
        for _ in range(4):
            time.sleep(self.random.uniform(0, self.cycle_seconds))
            daemon, victim = self.daemon.process, self.random.choice(["cycle", "daemon", "both", "both"])
            children = psutil.Process(daemon.pid).children()
            if victim == "cycle" and children:
                with suppress(psutil.NoSuchProcess):
                    children[0].kill()
                self.counts["sigkills"] += 1
                daemon.send_signal(signal.SIGHUP)
            elif victim == "daemon":  # its cycle lives on beside the next daemon's
                daemon.kill()
                daemon.wait()
                self.counts["sigkills"] += 1
                self.daemon.start()
            else:
                self.restart()

    def outage(self, server, answers):
        server.script[:] = answers
        self.arrive()
        self.settle_after(lambda: not server.script)

    def settle_after(self, used_up):
        """Wait for a scripted failure to happen, unless the month calls for no bulletin."""
        forecast = "select id from forecasts where origin = ?"
        wait_until(lambda: query(self.folder, forecast, self.period), 180, "the forecast")
        wait_until(lambda: used_up() or not query(self.folder, "select 1 from deliveries where status = 'pending'"))

    def smtp_outage(self):
        self.outage(self.smtp, ["451 try later", DROP])

    def http_outage(self):
        self.outage(self.hook, [self.random.choice([DROP, Answer(503, f"no /{SECRETS['token']} here")])])

    def rate_limit(self):
        self.outage(self.hook, [Answer(429, headers={"Retry-After": "6"})])

    def hung_connection(self):
        self.smtp.script[:] = [HANG]
        self.outage(self.hook, [HANG])

    def kill_in_mid_send(self):
        self.outage(self.random.choice([self.smtp, self.hook]), [HANG])
        self.restart()

    def full_disk(self):
        """No file may grow past a small size, so that writes fail part of the way through."""
        pid, unlimited = self.daemon.process.pid, resource.RLIM_INFINITY
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (self.random.randrange(33_000, 60_000), unlimited))
        complaints = self.daemon.log.count("error: ")
        self.arrive()
        wait_until(lambda: self.daemon.log.count("error: ") > complaints, what="a write to fail")
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
        self.daemon.process.send_signal(signal.SIGHUP)

    def half_written_file(self):
        self.arrive(change=lambda text: text[: self.random.randrange(len(text))])
        self.wait_for_cycle()
        self.save(self.text())
        self.wait_for_cycle()

    def revised_file(self):
        """A typo makes a false rise in one district and hides whatever happened in another, until it is fixed."""
        rows = self.data.index[self.data.time_period == self.upcoming[0]].tolist()
        wrong = self.data.copy()
        wrong.loc[self.random.sample(rows, 2), "disease_cases"] = [99_999, 0]
        self.arrive(change=lambda _: self.text(wrong))
        self.settle()
        self.save(self.text())
        self.wait_for_cycle()

    def clock_set_back(self):
        self.arrive()
        self.settle()
        right = self.now()
        self.set_clock(right - timedelta(days=self.random.choice([1, 45, 4000])))
        self.wait_for_cycle()
        self.set_clock(right + timedelta(minutes=5))
        self.wait_for_cycle()

    def manual_race(self):
        self.arrive()
        with (self.folder / "manual.log").open("a") as log:
            variables = environment(self.folder, **self.variables)
            racers = [
                subprocess.Popen([*WARN, "forecast", "--now"], env=variables, stdout=log, stderr=log) for _ in "ab"
            ]
        assert [racer.wait(180) for racer in racers] == [0, 0]

    def downtime(self):
        self.daemon.kill()
        self.counts["sigkills"] += 1
        for _ in range(min(self.random.randint(2, 6), len(self.upcoming))):
            self.arrive()
        self.daemon.start()


def replay(folder, data, months, kill_months, seed):
    """The counts of what was done and delivered. Raises AssertionError if a promise was broken."""
    periods = sorted(data.time_period.unique())[-months - 1 :]
    with SmtpServer(login=("warn", SECRETS["password"])) as smtp, HttpServer() as hook:
        run = Replay(folder, data, smtp, hook, seed)
        try:
            run.run(periods, kill_months)
        finally:
            (folder / "daemon.log").write_text(run.daemon.log)
    return {"months": months, **run.counts, **audit(folder, data, periods[0], smtp, hook, ADDRESSES, SECRETS)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--panel", type=Path, default=SHARED / "data/panels/thailand.csv")
    parser.add_argument("--months", type=int, default=120)
    parser.add_argument("--kill-months", type=int, default=12, help="months of 4 SIGKILLs in each round")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    logging.getLogger("mail.log").setLevel(logging.ERROR)
    work = Path(tempfile.mkdtemp(prefix="warn-faults-"))
    print(f"working in {work}", flush=True)
    for name, count in replay(
        work, pd.read_csv(options.panel), options.months, options.kill_months, options.seed
    ).items():
        print(f"{name:28}{count}")
