"""A log's snapshots as one table of weighted edges, which keeps their direction."""

import numpy as np
import pandas as pd

from spreadcast.core import limits
from spreadcast.graphs.keys import pair_keys, reverse_keys, split_keys
from spreadcast.graphs.schedule import Schedule
from spreadcast.graphs.temporal import TemporalGraph


def window_edges(graph: TemporalGraph, schedule: Schedule, most: int, remedy: str) -> pd.DataFrame:
    """A row for each pair of nodes in each window: its `weight` is the number of its events.

    The windows are numbered as in the entropy series. Counting stops at more than `most` rows.
    """
    steps = schedule.steps(graph, schedule.start, schedule.end)
    counted, rows = [], 0
    for first, last in np.searchsorted(graph.time, steps[["start", "end"]].to_numpy()):
        keys = pair_keys(graph.source[first:last], graph.target[first:last])
        if not graph.directed:
            keys = np.minimum(keys, reverse_keys(keys))
        counted.append(np.unique(keys, return_counts=True))
        rows += len(counted[-1][0])
        limits.enforce(rows, most, "The number of edges in all the snapshots", remedy)
    keys, weight = map(np.concatenate, zip(*counted, strict=True))
    source, target = split_keys(keys)
    table = repeated_windows(steps, [len(pairs) for pairs, _ in counted])
    return table.assign(source=source, target=target, weight=weight)


def repeated_windows(steps: pd.DataFrame, rows: list[int]) -> pd.DataFrame:
    """Each step's `window`, `start` and `end`, as many times as it has rows."""
    return steps.loc[steps.index.repeat(rows), ["start", "end"]].reset_index(names="window")


def node_table(graph: TemporalGraph, nodes: np.ndarray) -> pd.DataFrame:
    """The user's id of each `node`, and its `side` where one id may name two nodes."""
    table = pd.DataFrame({"node": graph.names(nodes)})
    if graph.bipartite:
        table["side"] = np.where(graph.is_target[nodes], "target", "source")
    return table
