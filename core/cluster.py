"""A Dask cluster as the place where shards run. Dask schedules them, and repeats lost ones."""

import threading
import uuid
import warnings
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from importlib.metadata import version
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any, Self

from spreadcast.core.errors import InputError, notices
from spreadcast.core.extras import import_extra
from spreadcast.core.mapping import pack, unpack
from spreadcast.core.parallel import Item, Result, cluster_in_use, on_a_worker

_CONNECT_SECONDS = 4
_POLL_SECONDS = 5
_WORKERLESS_SECONDS = 600


class Cluster:
    """Run sharded work on a Dask cluster, inside a `with` block. It needs the extra `cluster`.

    Parameters
    ----------
    address
        The scheduler's, such as "tcp://host:8786".

    Examples
    --------
    >>> import distributed, networkx, spreadcast
    >>> model = spreadcast.Contagion(probability=1).fit(networkx.path_graph(3))
    >>> with distributed.LocalCluster(processes=False, dashboard_address=None) as dask:
    ...     with spreadcast.Cluster(dask.scheduler_address):
    ...         float(model.simulate([0]).reach)
    3.0
    """

    def __init__(self, address: str) -> None:
        self.address = address

    def __enter__(self) -> Self:
        self._dask = import_extra("distributed", "cluster")
        try:
            self._client = self._dask.Client(
                self.address, timeout=_CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError, TypeError) as error:
            raise InputError(
                f"No Dask scheduler answers at {self.address!r} ({str(error).splitlines()[0]}). "
                "Start one with `dask scheduler`, and give its address, such as tcp://host:8786."
            ) from None
        self._token = cluster_in_use.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        cluster_in_use.reset(self._token)
        self._client.close()

    def threads(self) -> int:
        """How many tasks the workers can run at once."""
        return int(sum(self._client.nthreads().values()))

    def map(self, work: Callable[[Item], Result], items: list[Item]) -> Iterator[Result]:
        """`work` travels once to each worker. Mapped arrays travel as places in their files."""
        label = version("spreadcast"), uuid.uuid4().hex
        with self._explaining_failures(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            # Unlike scattered data, a task's result is made again if its worker dies.
            shipped = self._client.submit(bytes, pack(work), pure=False)
            parcels = list(map(pack, items))
            waiting = deque(self._client.map(_run, parcels, work=shipped, label=label, pure=False))
        while waiting:
            with self._explaining_failures():
                result, told = self._result(waiting.popleft())
            for notice in told:
                notices.warning(notice)
            yield unpack(result)

    def _result(self, future: Any) -> Any:
        workerless = 0
        while workerless < _WORKERLESS_SECONDS:
            try:
                return future.result(_POLL_SECONDS)
            except TimeoutError:
                if future.done():  # the task's own error, or a result that has just arrived
                    return future.result()
                workerless = 0 if self.threads() else workerless + _POLL_SECONDS
            if workerless == _POLL_SECONDS:
                notices.warning(f"Waiting for a worker. Start one: dask worker {self.address}")
        raise ConnectionError(f"{self.address} has had no worker for {workerless // 60} minutes.")

    @contextmanager
    def _explaining_failures(self) -> Iterator[None]:
        try:
            yield
        except self._dask.KilledWorker:
            raise ConnectionError(
                "Workers keep dying on one task, most likely for lack of memory. Give them more, "
                "and start them with `--memory-limit 0`, since Dask counts mapped files too."
            ) from None
        except (
            CancelledError,
            self._dask.comm.CommClosedError,
            self._dask.client.ClosedClientError,
        ):
            raise ConnectionError(
                f"The scheduler at {self.address} was lost. Finished stages are kept."
            ) from None


def require_shared(path: Path) -> None:
    if not on_a_worker(lambda: path.exists())():
        raise InputError(
            f"The workers cannot see {path}. Put it on storage that they share, at the same path."
        )


_latest_work: dict[tuple[str, str], Callable[[Any], Any]] = {}


def _run(item: bytes, work: bytes, label: tuple[str, str]) -> tuple[bytes, list[str]]:
    """On a worker: one item's result, and the notices that it gave."""
    function = _latest_work.get(label)
    if function is None:
        if label[0] != (own := version("spreadcast")):
            raise InputError(
                f"A worker has spreadcast {own}, and the driver {label[0]}. Match them."
            )
        _latest_work.clear()
        function = _latest_work[label] = unpack(work)
    heard, thread = BufferingHandler(1000), threading.get_ident()
    heard.addFilter(lambda record: record.thread == thread)
    notices.addHandler(heard)
    try:
        result = function(unpack(item))
    finally:
        notices.removeHandler(heard)
    return pack(result), [vars(record)["as_written"] for record in heard.buffer]
