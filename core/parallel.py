"""Parallel work. Callers cut it into fixed shards, so results never depend on the worker count."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache, partial, wraps
from importlib import import_module
from multiprocessing.pool import ThreadPool
from numbers import Integral
from typing import ParamSpec, Protocol, TypeVar

from threadpoolctl import ThreadpoolController

from spreadcast.core.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")
Arguments = ParamSpec("Arguments")


class Workers(Protocol):
    """What this module needs of a `Cluster`."""

    def threads(self) -> int: ...

    def map(self, work: Callable[[Item], Result], items: list[Item]) -> Iterator[Result]: ...


# Workers and threads start without one, so the work inside a shard stays where it is.
cluster_in_use: ContextVar[Workers | None] = ContextVar("cluster", default=None)
_jobs: ContextVar[int | None] = ContextVar("jobs", default=None)
_blas_lock = threading.Lock()
_blas_limits: list[ExitStack] = []  # one for each open block; the first holds the limit


@contextmanager
def parallel_config(jobs: int | None) -> Iterator[None]:
    """Limit the cores that spreadcast uses inside a `with` block. Results do not change.

    Parameters
    ----------
    jobs
        The number of cores. None keeps the present limit, which at first is every core.

    Examples
    --------
    >>> with parallel_config(jobs=1):
    ...     worker_count()
    1
    """
    if jobs is not None and not (isinstance(jobs, Integral) and (jobs >= 1 or jobs == -1)):
        raise InputError(f"--jobs must be a whole number of at least 1, not {jobs!r}.")
    if jobs == -1:  # as joblib spells it
        jobs = _cores()
    token = _jobs.set(jobs or _jobs.get())
    try:
        yield
    finally:
        _jobs.reset(token)


def in_parallel(
    work: Callable[[Item], Result], items: Iterable[Item], processes: bool = False
) -> Iterator[Result]:
    """Work on this machine, with results in the order of the items. Each item has one core."""
    items = list(items)
    count = min(_jobs.get() or _cores(), len(items)) if items[1:] else 1
    if count < 2:
        return map(work, items)
    work = partial(on_one_core, work)
    if processes:
        joblib = import_module("joblib")
        tasks = map(joblib.delayed(work), items)
        return joblib.Parallel(count, "loky", return_as="generator")(tasks)
    return _in_threads(work, items, count)


def on_one_core(work: Callable[[Item], Result], item: Item) -> Result:
    with parallel_config(1):
        return work(item)


def _in_threads(work: Callable[[Item], Result], items: list[Item], count: int) -> Iterator[Result]:
    # joblib looks for results every 10 ms, which is longer than many of our jobs take.
    # concurrent.futures would make Ctrl-C wait for the running ones.
    with ThreadPool(count) as pool:
        yield from pool.imap(work, items)


@cache
def _cores() -> int:
    return int(import_module("joblib").cpu_count())  # which a single task does not wait for


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """NumPy's own threads would compete with our shards. The limit ends with the last block."""
    with _blas_lock:
        _blas_limits.append(ExitStack())
        if len(_blas_limits) == 1:
            _blas_limits[0].enter_context(_thread_pools().limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        with _blas_lock:
            _blas_limits.pop().close()


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def distribute(
    work: Callable[[Item], Result], items: Iterable[Item], processes: bool = False
) -> Iterator[Result]:
    """`in_parallel`, but on the cluster if one is in use. An item may then be worked twice."""
    items = list(items)
    cluster = current_cluster()
    if cluster and len(items) > 1:
        return cluster.map(partial(on_one_core, work), items)
    return in_parallel(work, items, processes)


def on_a_worker(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """For a step whose memory grows with the log, and which a cluster's driver is spared."""

    @wraps(function)
    def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        # A worker finds a decorated function by its name, which is now this one's.
        if cluster := current_cluster():
            (result,) = cluster.map(lambda _: call(*arguments, **keywords), [None])
            return result
        return function(*arguments, **keywords)

    return call


def current_cluster() -> Workers | None:
    return cluster_in_use.get()


def worker_count() -> int:
    cluster = current_cluster()
    return max(cluster.threads(), 2) if cluster else _jobs.get() or _cores()


def shards(count: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, count, size)]
