import gc
import json
import os
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import spreadcast
from spreadcast.cli import app

gc.set_threshold(50_000)  # as the command line does

# Mirrors of the model hub ask for a timeout of decades, which overflows in its client's poll.
if int(os.environ.get("HF_HUB_ETAG_TIMEOUT", 0)) > 86_400:
    os.environ["HF_HUB_ETAG_TIMEOUT"] = "86400"

START, DAY = 1_709_251_200, 86_400
QUICK = {"window": "2d", "dimensions": 8, "walks": 2, "length": 10, "examples": 2000, "epochs": 2}


def social_log(seed=0, nodes=80, events=3000, days=60):
    """Users keep arriving, differ in activity, and mostly write to a few friends."""
    rng = np.random.default_rng(seed)
    time = np.sort(rng.integers(0, days * DAY, events))
    present = np.minimum(nodes, nodes // 2 + time * nodes // (days * DAY * 2) + 1)
    source = (present * rng.random(events) ** 2).astype(int)
    step = np.where(
        rng.random(events) < 0.8, rng.integers(1, 4, events), rng.integers(1, 30, events)
    )
    names = np.array([f"u{n}" for n in range(nodes)])
    return pd.DataFrame(
        {"source": names[source], "target": names[(source + step) % present], "time": START + time}
    )


@pytest.fixture(scope="session")
def make_log():
    return social_log


@pytest.fixture(scope="session")
def quick():
    return dict(QUICK)


@pytest.fixture(scope="session")
def quick_options():
    return [part for name, value in QUICK.items() for part in (f"--{name}", str(value))]


@pytest.fixture(scope="session")
def fitted():
    return spreadcast.LinkPredictor(**QUICK).fit(social_log())


@pytest.fixture
def log_file(tmp_path):
    social_log().to_csv(tmp_path / "log.csv", index=False)
    return tmp_path / "log.csv"


@pytest.fixture
def run_folder(fitted, tmp_path):
    fitted.save(tmp_path / "run")
    return tmp_path / "run"


@pytest.fixture
def cli():
    """Calls the command in this process, and checks its exit code."""

    def call(*arguments, code=0, input=None):
        result = CliRunner().invoke(
            app, list(map(str, arguments)), input=input, catch_exceptions=False
        )
        assert result.exit_code == code, result.output
        document = json.loads(result.stdout) if "--json" in arguments and not code else None
        return SimpleNamespace(out=result.stdout, err=result.stderr, json=document)

    return call


def spreading(seed=0, count=150, users=60):
    """Cascades of very different sizes. A user is mostly followed by the next one in a ring."""
    rng, rows = np.random.default_rng(seed), []
    for cascade in range(count):
        size = 2 + rng.poisson(np.exp(rng.normal(2.6, 0.7)))
        times = (
            START
            + cascade * DAY // 3
            + np.append(0, np.sort(rng.exponential(10_000, size - 1))).astype(int)
        )
        path = (
            rng.integers(users)
            + np.where(rng.random(size) < 0.8, 1, rng.integers(2, 9, size)).cumsum()
        ) % users
        parents = ["", *(f"u{path[rng.integers(i)]}" for i in range(1, size))]
        rows += [
            (f"c{cascade}", f"u{u}", p, t) for u, p, t in zip(path, parents, times, strict=True)
        ]
    return pd.DataFrame(rows, columns=["cascade", "user", "parent", "time"])


@pytest.fixture(scope="session")
def make_cascades():
    return spreading
