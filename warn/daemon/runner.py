"""Running one job under the daemon. Each cycle runs in a child process, which has a deadline."""

import gc
import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from warn.base.problems import Problem
from warn.cycle import beat, dispatch, log_problems
from warn.daemon.child import Child
from warn.errors import InputError
from warn.job.loading import load_job
from warn.job.settings import Job
from warn.store.database import open_state
from warn.store.runs import LastRun, last_run, record_run

log = logging.getLogger(__name__)

_PAUSE_SECONDS = 15


class Runner:
    def __init__(self, job: Job, state: Path, stop: threading.Event) -> None:
        self.job = job
        """The last valid version of the job file. Its channels can still tell the operator that the file is broken."""
        self.is_preparing = False
        """True until a new sender has chosen its recipients. Up to then their messages still look due."""
        self._state, self._stop = state, stop
        self._paused_until = 0.0
        self._unrecorded = False
        """True if the last cycle failed before its result was stored."""
        self._senders, self._beat_is_owed = 0, False
        self._counting = threading.Lock()

    @property
    def paused(self) -> bool:
        """True for a short time after the state could not be written, for example because the disk is full."""
        return time.monotonic() < self._paused_until

    def retry_due(self, run: LastRun) -> bool:
        return self._unrecorded or run.retry_due(time.time())

    def cycle(self, child: Child) -> None:
        try:
            self._unrecorded = True
            self._update(child)
            self._unrecorded = False
        except Exception as error:
            self._pause(error)

    def send(self, *, after_cycle: bool, cycle_pending: bool) -> None:
        """Send the job's waiting messages. Several calls may run at once, each for the recipients that the others left.

        While a cycle is running or due, its problems are not announced, because that cycle may fix them.
        """
        try:
            self._reload()
            with self._beating_at_the_end(after_cycle):
                notices = after_cycle or not cycle_pending
                dispatch(self.job, self._state, notices=notices, stop=self._stop, on_start=self._end_preparing)
        except Exception as error:
            self._pause(error)
            self._end_preparing()
        # Each closed connection holds a megabyte of certificates. Python sees one small object, so it frees it late.
        gc.collect()

    def _end_preparing(self) -> None:
        self.is_preparing = False

    @contextmanager
    def _beating_at_the_end(self, after_cycle: bool) -> Iterator[None]:
        """A cycle's heartbeat waits for the last sender, because another one may have taken that cycle's messages."""
        with self._counting:
            self._senders += 1
            self._beat_is_owed |= after_cycle
        try:
            yield
        finally:
            with self._counting:
                self._senders -= 1
                beats_now = self._beat_is_owed and not self._senders
                self._beat_is_owed &= not beats_now
        if beats_now and not self._unrecorded and not self._stop.is_set():
            beat(self.job, self._state)

    def _pause(self, error: Exception) -> None:
        log_problems(self.job.name, [Problem.of("the service", error)])
        self._paused_until = time.monotonic() + _PAUSE_SECONDS

    def _reload(self) -> Problem | None:
        assert self.job.file
        try:
            self.job = load_job(self.job.file)
        except InputError as error:
            return Problem.of("the job file", error)
        return None

    def _update(self, child: Child) -> None:
        with open_state(self._state) as db:
            runs_before = last_run(db, self.job.name).runs
        problem = self._reload() or child.run(self.job)
        with open_state(self._state) as db:
            # A child that ran to its end has recorded its own problems.
            if problem and not self._stop.is_set() and last_run(db, self.job.name).runs == runs_before:
                log_problems(self.job.name, [problem])
                record_run(db, self.job.name, [replace(problem, stops_warnings=True)], time.time())
