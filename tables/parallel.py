"""Parallel work. Callers cut it into fixed shards, so results never depend on the worker count."""

from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from functools import cache, wraps
from multiprocessing.pool import ThreadPool
from typing import TYPE_CHECKING, ParamSpec, TypeVar

from joblib import Parallel, cpu_count, delayed

if TYPE_CHECKING:
    from spreadcast.tables.cluster import Cluster

Item = TypeVar("Item")
Result = TypeVar("Result")
Arguments = ParamSpec("Arguments")

# Workers and threads start without one, so the work inside a shard stays where it is.
cluster_in_use: ContextVar["Cluster | None"] = ContextVar("cluster", default=None)


def in_parallel(
    work: Callable[[Item], Result], items: Iterable[Item], jobs: int | None, processes: bool = False
) -> Iterator[Result]:
    """On this machine, with results in the order of the items. `jobs=None` uses every core."""
    items = list(items)
    if jobs == 1 or len(items) < 2:
        return map(work, items)
    if processes:
        return Parallel(jobs or -1, "loky", return_as="generator")(map(delayed(work), items))
    return _in_threads(work, items, jobs or _cores())


def _in_threads(work: Callable[[Item], Result], items: list[Item], count: int) -> Iterator[Result]:
    # joblib looks for results every 10 ms, which is longer than many of our jobs take.
    # concurrent.futures would make Ctrl-C wait for the running ones.
    with ThreadPool(min(count, len(items))) as pool:
        yield from pool.imap(work, items)


@cache
def _cores() -> int:
    return int(cpu_count())


def distribute(
    work: Callable[[Item], Result], items: Iterable[Item], jobs: int | None, processes: bool = False
) -> Iterator[Result]:
    """`in_parallel`, but on the cluster if one is in use. An item may then be worked twice."""
    items, cluster = list(items), current_cluster()
    if cluster and len(items) > 1:
        return cluster.map(work, items)
    return in_parallel(work, items, jobs, processes)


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


def current_cluster() -> "Cluster | None":
    return cluster_in_use.get()


def worker_count(jobs: int | None) -> int:
    cluster = current_cluster()
    return max(cluster.threads(), 2) if cluster else jobs or _cores()


def shards(count: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, count, size)]
