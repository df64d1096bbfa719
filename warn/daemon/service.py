"""The daemon's loop. APScheduler says when to look for data; the database says what is due."""

import logging
import signal
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC
from pathlib import Path

from apscheduler.schedulers.background import BackgroundScheduler

from warn.daemon import systemd
from warn.daemon.child import Child
from warn.daemon.runner import Runner
from warn.delivery.courier import has_messages_due
from warn.errors import InputError, WarnError
from warn.job.loading import job_files, load_job
from warn.job.rounds import in_rounds
from warn.job.schedule import cron_trigger
from warn.store.database import lock, open_state
from warn.store.runs import last_run

log = logging.getLogger(__name__)

_TICK_SECONDS = 0.2
_LOOK_SECONDS = 2
_CLOCK_JUMP_SECONDS = 30
_CYCLES_AT_ONCE = 2
_MOST_SENDERS = 1000
"""Threads are made only as they are needed. A low limit would let hung channels hold up all others."""


@dataclass
class _Slot:
    """A job's runner, and the work that it is doing. Only the main thread starts work."""

    runner: Runner
    wanted: bool = True
    """A cycle should start as soon as possible."""
    cycle: Future[None] | None = None
    unsent: bool = False
    """A cycle has ended, and its messages have not been tried."""

    def want(self) -> None:
        self.wanted = True


class Service:
    def __init__(self, jobs: Path, state: Path) -> None:
        self._jobs, self._state = jobs, state.absolute()
        self._slots: dict[str, _Slot] = {}
        self._stop = threading.Event()
        self._signals: list[int] = []
        self._scheduler = BackgroundScheduler(timezone=UTC, job_defaults={"misfire_grace_time": None, "coalesce": True})
        self._cycles = ThreadPoolExecutor(_CYCLES_AT_ONCE, "warn-cycle")
        self._senders = ThreadPoolExecutor(_MOST_SENDERS, "warn-dispatch")

    def run(self) -> None:
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda number, _: self._signals.append(number))
        self._load()
        if not self._slots:
            raise InputError(f"no job in {self._jobs} is valid")
        with lock(self._state, "daemon", wait=2):
            # A database from a newer release is refused here, before systemd is told that the start succeeded.
            with open_state(self._state):
                self._scheduler.start()
            self._ready()
            try:
                self._loop()
            finally:
                systemd.notify("STOPPING=1")
                self._stop.set()
                self._scheduler.shutdown()
                self._cycles.shutdown(cancel_futures=True)
                self._senders.shutdown(cancel_futures=True)
        log.info("stopped")

    def _loop(self) -> None:
        watchdog = systemd.watchdog_interval()
        clock_offset, next_look, next_ping = time.time() - time.monotonic(), 0.0, 0.0
        while True:
            signals, self._signals = self._signals, []
            if set(signals) - {signal.SIGHUP}:
                return
            now = time.monotonic()
            clock_jumped = abs(time.time() - now - clock_offset) > _CLOCK_JUMP_SECONDS
            clock_offset = time.time() - now
            if clock_jumped:  # The scheduler's waiting times are now wrong.
                log.warning("the clock jumped; checking every job")
            if signals or clock_jumped:
                self._reload()
            if watchdog and now >= next_ping:
                systemd.notify("WATCHDOG=1")
                next_ping = now + watchdog
            due: list[str] = []
            if now >= next_look:
                due, next_look = self._look(), now + _LOOK_SECONDS
            for name, slot in self._slots.items():
                self._advance(slot, deliveries_due=name in due)
            self._start_cycles()
            time.sleep(_TICK_SECONDS)

    def _look(self) -> list[str]:
        """Ask for a cycle for each failed job that is due to be tried again. Give the jobs with deliveries due."""
        try:
            with open_state(self._state) as db:
                for name, slot in self._slots.items():
                    if slot.cycle is None and slot.runner.retry_due(last_run(db, name)):
                        slot.want()
                return [
                    name for name, slot in self._slots.items() if has_messages_due(db, self._state, slot.runner.job)
                ]
        except WarnError as error:
            log.error("%s", error)
            return []

    def _advance(self, slot: _Slot, *, deliveries_due: bool) -> None:
        runner = slot.runner
        if slot.cycle and slot.cycle.done():
            slot.cycle, slot.unsent = None, True
            self._schedule(slot)  # The cycle read the job file again, and its schedule may have changed.
        if runner.paused:
            return
        if (slot.unsent or deliveries_due) and not runner.is_preparing:
            runner.is_preparing = True
            self._senders.submit(runner.send, after_cycle=slot.unsent, cycle_pending=bool(slot.cycle or slot.wanted))
            slot.unsent = False

    def _start_cycles(self) -> None:
        ready = (slot for slot in self._slots.values() if slot.wanted and not slot.cycle and not slot.runner.paused)
        for slots in in_rounds(ready, lambda slot: slot.runner.job):
            cycles: dict[Runner, Future[None]] = {slot.runner: Future() for slot in slots}
            for slot in slots:
                slot.wanted, slot.cycle = False, cycles[slot.runner]
            self._cycles.submit(self._run_round, cycles)

    def _run_round(self, cycles: dict[Runner, Future[None]]) -> None:
        """Each job's messages are sent as soon as its own cycle has ended."""
        files = [runner.job.file for runner in cycles if runner.job.file]
        with closing(Child(files, self._state, self._stop)) as child:
            for runner, cycle in cycles.items():
                if not self._stop.is_set():
                    runner.cycle(child)
                cycle.set_result(None)

    def _reload(self) -> None:
        systemd.notify("RELOADING=1", f"MONOTONIC_USEC={time.monotonic_ns() // 1000}")
        try:
            self._load()
        except InputError as error:
            log.error("%s; the jobs stay as they were", error)
        self._ready()

    def _load(self) -> None:
        """Read the jobs folder, and start a cycle of every job. A job whose file is broken keeps its last settings."""
        files = job_files(self._jobs)
        for name in self._slots.keys() - {file.stem for file in files}:
            del self._slots[name]
            self._scheduler.remove_job(name)
        for file in files:
            try:
                job = load_job(file)
                self._slots.setdefault(job.name, _Slot(Runner(job, self._state, self._stop))).runner.job = job
            except InputError as error:
                log.error("%s", error)
        for slot in self._slots.values():
            self._schedule(slot)
            slot.want()

    def _schedule(self, slot: _Slot) -> None:
        job = slot.runner.job
        self._scheduler.add_job(slot.want, cron_trigger(job.schedule, job.zone), id=job.name, replace_existing=True)

    def _ready(self) -> None:
        status = f"watching {len(self._slots)} job{'s' * (len(self._slots) != 1)}"
        systemd.notify("READY=1", f"STATUS={status}")
        log.info("%s: %s", status, ", ".join(self._slots))
