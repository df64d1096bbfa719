"""Where the work of an evaluation runs: in this process, on this machine's cores, or on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from threadpoolctl import threadpool_limits

from warn.errors import InputError, WarnError

Item = TypeVar("Item")
Result = TypeVar("Result")

WORTH_WORKERS = 8.0
"""For less work than this many seconds, starting more processes costs more time than it saves."""
CONNECT_SECONDS = 10


@dataclass
class Workers:
    count: int = 1
    undecided: bool = False
    """True if the user gave no number of workers. There is then one, until `expect` is told of enough work."""
    on_cluster: bool = False

    def expect(self, seconds: float) -> None:
        if self.undecided and seconds > WORTH_WORKERS:
            from joblib import cpu_count

            self.count, self.undecided = cpu_count(), False

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Give the results, in the order of the items."""
        if self.count == 1 and not self.on_cluster:
            yield from map(function, items)
            return
        from joblib import Parallel, delayed, parallel_config

        backend, count = ("dask", -1) if self.on_cluster else ("loky", self.count)
        with parallel_config(backend):
            parallel = Parallel(count, return_as="generator", batch_size=1, max_nbytes=None)
        yield from parallel(delayed(_on_one_thread)(function, item) for item in items)


def _on_one_thread(function: Callable[[Item], Result], item: Item) -> Result:
    with threadpool_limits(1):
        return function(item)


@contextmanager
def open_workers(count: int | None, scheduler: str | None) -> Iterator[Workers]:
    """Give the workers that the command line asks for."""
    if count and scheduler:
        raise InputError("give --workers or --scheduler, not both: a cluster has its own number of workers")
    # Rounding in a sum depends on the number of threads. With one thread each, the workers do not change results.
    with threadpool_limits(1):
        if scheduler:
            with _cluster(scheduler) as threads:
                yield Workers(threads, on_cluster=True)
        else:
            yield Workers(count or 1, undecided=count is None)


@contextmanager
def _cluster(address: str) -> Iterator[int]:
    """Make the cluster joblib's "dask" backend, and give its number of threads."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask; in your clone of warn, run: pip install '.[dask]'") from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS)  # type: ignore[no-untyped-call]
    except (ValueError, TypeError) as error:
        raise InputError(f"--scheduler {address}: {error}; write it like tcp://HOST:8786") from None
    except OSError:
        raise WarnError(f"no Dask scheduler answered at {address} within {CONNECT_SECONDS} seconds") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except TimeoutError:
            raise WarnError(f"the Dask cluster at {address} has no workers: run `dask worker {address}`") from None
        yield sum(client.nthreads().values())  # type: ignore[no-untyped-call]
