"""Parallel work. Callers cut it into fixed shards, so results never depend on the worker count."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from joblib import Parallel, delayed

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_parallel(
    work: Callable[[Item], Result], items: Iterable[Item], jobs: int | None, processes: bool = False
) -> Iterator[Result]:
    """Results in the order of the items. `jobs=None` uses every core."""
    items = list(items)
    if jobs == 1 or len(items) < 2:
        return map(work, items)
    backend = "loky" if processes else "threading"
    return Parallel(jobs or -1, backend, return_as="generator")(map(delayed(work), items))


def shards(count: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, count, size)]
