"""A seeded log with heavy-tailed activity, communities, bursts, replies, arrivals and one hub.

Usage: python benchmarks/synthetic.py EVENTS FILE.csv [NODES.csv]
"""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

START, DAYS, COMMUNITY, HUB_NEIGHBOURS = 1_700_000_000, 360, 200, 1_000_000
_DAY, _FOUNDERS, _NEWS = 86400, 0.3, 40


def generate_log(events: int, seed: int = 0) -> pa.Table:
    """One node for every ten events. Up to a million of them each write to the hub once."""
    rng, nodes = np.random.default_rng(seed), events // 10
    greeters = rng.permutation(nodes)[:HUB_NEIGHBOURS]
    arrival = ((greeters / nodes - _FOUNDERS) / (1 - _FOUNDERS)).clip(0)
    greeted = arrival + (1 - arrival) * rng.random(len(greeters)) ** 3

    moment = _moments((events - len(greeters)) * 2 // 3, rng)
    present = (nodes * (_FOUNDERS + (1 - _FOUNDERS) * moment)).astype(np.int64)
    source = (present * rng.random(len(moment)) ** 2).astype(np.int64)
    step = 7 * rng.zipf(1.8, len(moment)).clip(0, COMMUNITY - 1)
    friend = source // COMMUNITY * COMMUNITY + (source + step) % COMMUNITY
    star = (present * rng.random(len(moment)) ** 5).astype(np.int64)
    target = np.where((rng.random(len(moment)) < 0.8) | (star == source), friend, star)

    echo = rng.integers(len(moment), size=events - len(greeters) - len(moment))
    is_reply = rng.random(len(echo)) < 0.5
    echoed = moment[echo] + rng.lognormal(8, 2, len(echo)) / (DAYS * _DAY)
    echoed = np.where(echoed < 1, echoed, moment[echo])

    hub = nodes + COMMUNITY
    ends = {
        "source": [greeters, source, np.where(is_reply, target[echo], source[echo])],
        "target": [
            np.full(len(greeters), hub),
            target,
            np.where(is_reply, source[echo], target[echo]),
        ],
    }
    time = START + (np.concatenate([greeted, moment, echoed]) * DAYS * _DAY).astype(np.int64)
    order = np.argsort(time, kind="stable")
    numbers = pa.array(rng.permutation(hub + 1)).cast(pa.string())
    names = pc.binary_join_element_wise("user_", numbers, "")
    columns = {end: names.take(np.concatenate(parts)[order]) for end, parts in ends.items()}
    return pa.table(columns | {"time": time[order]})


def _moments(count: int, rng: np.random.Generator) -> np.ndarray:
    """Shares of the log's length: busier by day, and a tenth in the hours after some news."""
    days = rng.integers(DAYS, size=count) + rng.beta(3, 2, count)
    after_news = rng.choice(DAYS * rng.random(_NEWS), count) + rng.exponential(0.3, count)
    return np.where((rng.random(count) < 0.1) & (after_news < DAYS), after_news, days) / DAYS


def with_own_columns(log: pa.Table, seed: int = 0) -> tuple[pa.Table, pa.Table]:
    """The log with one of twenty types for each event, and ten attributes for each node."""
    rng = np.random.default_rng(seed)
    words = pa.array([f"word{n}" for n in range(1000)])
    ids = pa.chunked_array([*log["source"].chunks, *log["target"].chunks]).unique()

    def drawn(choices: int) -> pa.Array:
        return words.take(rng.integers(choices, size=len(ids)))

    numbers = {f"number_{n}": rng.lognormal(size=len(ids)).round(4) for n in range(5)}
    categories = {f"one_of_{count}": drawn(count) for count in (2, 5, 20, 1000)}
    tags = pc.binary_join_element_wise(drawn(20), drawn(20), "|")
    types = words.take(rng.geometric(0.3, len(log)).clip(max=20))
    nodes = pa.table({"node": ids, **numbers, **categories, "tags": tags})
    return log.append_column("type", types), nodes


def write_csv(table: pa.Table, path: Path) -> Path:
    pyarrow.csv.write_csv(table, path, pyarrow.csv.WriteOptions(quoting_style="none"))
    return path


if __name__ == "__main__":
    generated = generate_log(int(float(sys.argv[1])))
    tables = with_own_columns(generated) if sys.argv[3:] else [generated]
    for table, name in zip(tables, sys.argv[2:], strict=True):
        write_csv(table, Path(name))
