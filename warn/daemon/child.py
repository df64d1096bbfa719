"""The child process that runs the cycles of one round. Each job has a deadline of its own."""

import signal
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import IO

from warn.base.problems import Problem
from warn.job.settings import Job

RECORDED, NOT_RECORDED = "the run was recorded", "the run was not recorded"
"""After each job, the child prints one of these."""


class Child:
    """If one job hangs or kills the process, the next job gets a new one."""

    def __init__(self, files: list[Path], state: Path, stop: threading.Event) -> None:
        self._files, self._state, self._stop = files, state, stop
        self._process: subprocess.Popen[str] | None = None
        self._results: dict[Path, str] = {}

    def run(self, job: Job) -> Problem | None:
        """Wait for a job's cycle to end. Call it for the jobs in the order of the files."""
        assert job.file
        process = self._process = self._process or self._start(self._files[self._files.index(job.file) :])
        deadline = time.monotonic() + job.deadline_minutes * 60
        while process.poll() is None and (job.file not in self._results or job.file == self._files[-1]):
            if self._stop.wait(0.05) or time.monotonic() > deadline:
                self.close()
                return Problem("the run", f"the run was stopped after deadline_minutes ({job.deadline_minutes:g})")
        if process.returncode is not None:
            self._reader.join()
        if job.file not in self._results:
            self.close()
        if self._results.get(job.file) == RECORDED or process.returncode == 0:
            return None
        if job.file not in self._results and process.returncode < 0:
            name = signal.Signals(-process.returncode).name
            return Problem("the run", f"the run was killed by {name}; memory may have run out")
        return Problem("the run", "the run ended with no result; see the service's log")

    def close(self) -> None:
        if self._process:
            self._process.kill()  # This is always safe: the child sends nothing, and stores all or nothing.
            self._process.wait()
            self._reader.join()
        self._process = None

    def _start(self, files: list[Path]) -> "subprocess.Popen[str]":
        command = [sys.executable, "-P", "-m", "warn", "--state", str(self._state), "update", *map(str, files)]
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, encoding="utf-8", errors="replace"
        )
        self._reader = threading.Thread(target=self._read, args=(process.stdout, files), name="warn-child", daemon=True)
        self._reader.start()
        return process

    def _read(self, output: IO[str], files: list[Path]) -> None:
        with output:
            results = (line.strip() for line in output if line.strip() in (RECORDED, NOT_RECORDED))
            for result, file in zip(results, files, strict=False):
                self._results[file] = result
