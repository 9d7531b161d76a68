"""Wall time and peak memory of a command, in a process of its own."""

import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import psutil

SPREADCAST = [sys.executable, "-m", "spreadcast"]


class Cost(NamedTuple):
    seconds: float
    gigabytes: float
    output: str

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.gigabytes:.2f} GB"


def cost(*command: str | Path | float) -> Cost:
    began, peak = time.perf_counter(), 0
    process = psutil.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True)
    while True:
        peak = max(peak, process.memory_info().rss)
        try:
            output, _ = process.communicate(timeout=0.02)
        except subprocess.TimeoutExpired:
            continue
        if process.returncode:
            sys.exit(f"{command} exited {process.returncode}")
        return Cost(time.perf_counter() - began, peak / 1e9, output)
