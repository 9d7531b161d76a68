"""Time every feature, small and large, from the command line and from Python, beside its peer.

Usage: python benchmarks/suite.py [--peers PYTHON]... [--uncompiled] [CASE...]

A peer runs under the first of the `--peers` interpreters that has it, or is left out. Install
cynetdiff and statsmodels beside spreadcast; pecanpy, pandas and NumPy 1 apart; and `.venv-paper`.
`--uncompiled` times instead the first command ever, which compiles its kernels.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from cases import CASES, Case, Peer
from timing import SPREADCAST, cost

import spreadcast

# A call of over a minute is its own warm-up. Quick ones are repeated, and the best time counts.
_TIMER = """
import time
began = time.perf_counter()
{setup}
{call}
first, times = time.perf_counter() - began, []
while first < 60 and sum(times) < 1 and len(times) < 20:
    began = time.perf_counter()
    {call}
    times.append(time.perf_counter() - began)
print(first, min(times, default=first))
"""


def time_calls(python: str, setup: str, call: str) -> tuple[float, float, float]:
    """The first call's seconds with its imports, a warm call's, and the gigabytes."""
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parent), "DGLBACKEND": "pytorch"}
    spent = cost(python, "-c", _TIMER.format(setup=setup, call=call), env=environment)
    first, warm = map(float, spent.output.split()[-2:])
    return first, warm, spent.gigabytes


def peer_cells(peer: Peer | None, pythons: list[str], own: float) -> list[str]:
    for python in pythons if peer else []:
        if not subprocess.run(
            [python, "-c", f"import {peer.module}"], capture_output=True
        ).returncode:
            _, warm, gigabytes = time_calls(python, peer.setup, peer.call)
            return [f"{peer.name}: {warm:.3g} s, {gigabytes:.2g} GB", f"{warm / own:.1f}"]
    return ["", ""]


def row(case: Case, pythons: list[str]) -> list[str]:
    used = set(re.findall(r"(?<![\w.])\w+(?=[(.])", case.setup + " " + case.call))
    imports = "".join(f"from spreadcast import {name}\n" for name in used & set(spreadcast.__all__))
    first, warm, gigabytes = time_calls(sys.executable, imports + case.setup, case.call)
    command = str(cost(*SPREADCAST, *case.command.split())) if case.command else ""
    ours = [command, f"{first:.3g} s", f"{warm:.3g} s, {gigabytes:.2g} GB"]
    return ours + peer_cells(case.peer, pythons, warm)


def first_ever(case: Case) -> list[str]:
    with TemporaryDirectory() as cache:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        return [str(cost(*SPREADCAST, *case.command.split(), env=environment))]


def main(names: list[str], peers: list[str], uncompiled: bool) -> None:
    pythons = [sys.executable, *(str(Path(python).absolute()) for python in peers)]
    print("--help:", min(cost(*SPREADCAST, "--help") for _ in range(3)))
    print("| Job | Input | Command | First call | Warm | Peer, warm | Times as fast |")
    with TemporaryDirectory() as root:
        for name in names or CASES:
            case = CASES[name]
            for size in case.sizes[: bool(case.command)] if uncompiled else case.sizes:
                folder = Path(root) / f"{case.write_input.__name__}-{size}"
                is_new = not folder.exists()
                folder.mkdir(exist_ok=True)
                with chdir(folder):
                    if is_new:
                        case.write_input(size)
                    cells = first_ever(case) if uncompiled else row(case, pythons)
                shutil.rmtree(folder / "new", ignore_errors=True)
                print("", name, f"{size:,} {case.unit}", *cells, "", sep=" | ", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--peers", action="append", default=[])
    parser.add_argument("--uncompiled", action="store_true")
    main(**vars(parser.parse_args()))
