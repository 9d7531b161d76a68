import json
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest
from distributed import Client

LOCAL = ["--host", "127.0.0.1", "--no-dashboard"]


class Dask:
    """A real scheduler and workers, each a process of its own, started as the manual says."""

    def __init__(self, folder, stack):
        self.folder, self.stack, self.workers = folder, stack, []
        contact = folder / "scheduler.json"
        self.scheduler = self.start(
            "scheduler",
            "--port",
            "0",
            "--dashboard-address",
            "127.0.0.1:0",
            "--scheduler-file",
            contact,
        )
        while not (contact.exists() and contact.read_text().endswith("}")):
            assert self.scheduler.poll() is None
            time.sleep(0.05)
        self.address = json.loads(contact.read_text())["address"]

    def start(self, *arguments):
        command = [sys.executable, "-m", "dask", *map(str, arguments), *LOCAL]
        process = self.stack.enter_context(subprocess.Popen(command, cwd=self.folder))
        self.stack.callback(process.kill)
        return process

    def ensure_workers(self, count):
        self.workers = [worker for worker in self.workers if worker.poll() is None]
        options = ["--nthreads", "1", "--memory-limit", "0", "--no-nanny"]
        options += ["--dashboard-address", "127.0.0.1:0"]
        while len(self.workers) < count:
            self.workers.append(self.start("worker", self.address, *options))
        with Client(self.address, set_as_default=False) as client:
            client.wait_for_workers(count, timeout=60)


@pytest.fixture(scope="module")
def shared_dask(tmp_path_factory):
    with ExitStack() as stack:
        yield Dask(tmp_path_factory.mktemp("dask"), stack)


@pytest.fixture
def dask(shared_dask):
    shared_dask.ensure_workers(2)
    return shared_dask
