"""A seeded log with heavy-tailed activity, communities, bursts, replies and arriving users.

Usage: python benchmarks/synthetic.py EVENTS FILE.csv
"""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

START, DAYS, COMMUNITY = 1_700_000_000, 360, 200


def write_log(events: int, path: Path, seed: int = 0, shuffled: bool = False) -> None:
    """About one node for every ten events."""
    rng, nodes, openers = np.random.default_rng(seed), events // 10, events * 2 // 3
    moment = rng.random(openers)
    present = (nodes * (0.3 + 0.7 * moment)).astype(np.int64)
    source = (present * rng.random(openers) ** 1.5).astype(np.int64)
    friend = source // COMMUNITY * COMMUNITY + (source + 7 * rng.zipf(1.8, openers)) % COMMUNITY
    star = (present * rng.random(openers) ** 5).astype(np.int64)
    target = np.where(rng.random(openers) < 0.8, friend, star)
    time = START + moment * DAYS * 86400

    echo = rng.integers(openers, size=events - openers)
    is_reply = rng.random(len(echo)) < 0.5
    columns = {
        "source": np.append(source, np.where(is_reply, target[echo], source[echo])),
        "target": np.append(target, np.where(is_reply, source[echo], target[echo])),
        "time": np.append(time, time[echo] + rng.lognormal(8, 2, len(echo))).astype(np.int64),
    }
    order = rng.permutation(events) if shuffled else np.argsort(columns["time"])
    order = order[columns["time"][order] < START + DAYS * 86400]
    names = pc.binary_join_element_wise(
        "user_", pa.array(rng.permutation(nodes + COMMUNITY)).cast(pa.string()), ""
    )
    table = {end: names.take(columns[end][order]) for end in ("source", "target")}
    options = pyarrow.csv.WriteOptions(quoting_style="none")
    pyarrow.csv.write_csv(pa.table(table | {"time": columns["time"][order]}), path, options)


if __name__ == "__main__":
    write_log(int(float(sys.argv[1])), Path(sys.argv[2]))
