"""Wall time and peak memory of a command, in a process of its own."""

import os
import shutil
import subprocess
import sys
import time
import uuid
from contextlib import suppress
from typing import Any, NamedTuple

import psutil

SPREADCAST = [sys.executable, "-m", "spreadcast"]


class Cost(NamedTuple):
    seconds: float
    gigabytes: float  # resident, with child processes and the pages of mapped files
    private_gigabytes: float  # without those pages, which the system can take back
    output: str

    def __str__(self) -> str:
        return f"{self.seconds:.3g} s, {self.gigabytes:.2g} GB"


def cost(*command: Any, **options: Any) -> Cost:
    began, peak, private = time.perf_counter(), 0, 0
    process = psutil.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True, **options)
    while True:
        with suppress(psutil.Error):
            uses = [each.memory_info() for each in (process, *process.children())]
            peak = max(peak, sum(use.rss for use in uses))
            private = max(private, sum(use.rss - getattr(use, "shared", 0) for use in uses))
        try:
            output, _ = process.communicate(timeout=0.1)
        except subprocess.TimeoutExpired:
            continue
        if process.returncode:
            sys.exit(f"{command} exited {process.returncode}")
        return Cost(time.perf_counter() - began, peak / 1e9, private / 1e9, output)


def copy_of(run: str) -> str:
    """A new copy of a run. Its files are links, so that making it takes no time."""
    return str(shutil.copytree(run, f"copy-{uuid.uuid4().hex}", copy_function=os.link))
