"""Where torch runs, and on how many threads."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from spreadcast.core.errors import InputError

_NUMBERS_FOR_A_GPU = 30_000  # an estimate: about what a CPU gets through while a kernel launches
_lock = threading.Lock()
_seeding = threading.RLock()  # all threads share torch's one generator
_holders: list[int] = []  # for each open block, the thread count that it found


@contextmanager
def one_thread() -> Iterator[None]:
    """Sums then add up in one order whatever `--jobs` is. Our own shards use the other cores."""
    with _lock:
        _holders.append(torch.get_num_threads())
        torch.set_num_threads(1)
    try:
        yield
    finally:
        with _lock:
            before = _holders.pop()
            if not _holders:
                torch.set_num_threads(before)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """For making a network, without disturbing the caller's random numbers."""
    with _seeding, torch.random.fork_rng([]):
        torch.default_generator.manual_seed(seed)
        yield


def choose_device(name: str, numbers_per_operation: int) -> torch.device:
    """`auto` keeps small work on the CPU, where it is done before a GPU call has started."""
    if name == "auto":
        pays = numbers_per_operation >= _NUMBERS_FOR_A_GPU and torch.cuda.is_available()
        name = "cuda" if pays else "cpu"
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError):
        raise InputError(f"--device {name!r} is not available here. Use cpu or auto.") from None
