"""Each node's entropy in each window: the terms whose sums are `EntropyHistory.series`."""

import numpy as np
import pandas as pd

from spreadcast.core import limits
from spreadcast.features.entropy import local_entropy
from spreadcast.features.settings import EntropySettings
from spreadcast.graphs.keys import distinct
from spreadcast.graphs.schedule import Schedule
from spreadcast.graphs.snapshots import snapshot
from spreadcast.graphs.temporal import TemporalGraph
from spreadcast.graphs.window_edges import repeated_windows

_FADED = 1e-9  # nats; below, a silent node has no row, or rows would grow as nodes × windows
_TOO_MANY = "The number of rows of entropy", "Use a longer --window, or a larger --decay."


def node_entropies(
    graph: TemporalGraph, schedule: Schedule, settings: EntropySettings
) -> pd.DataFrame:
    """A node's `lne` in each window that has events, and its `dtwre` as of that window's start."""
    steps = schedule.steps(graph, schedule.start, schedule.end)
    windows = steps.index.to_numpy()
    bounds = np.searchsorted(graph.time, steps[["start", "end"]].to_numpy())
    lag = int(np.ceil(schedule.window / schedule.stride))  # a window counts once it has ended
    local: list[tuple[np.ndarray, np.ndarray]] = []
    weighted = np.zeros(len(graph.ids))
    remembered = np.zeros(0, np.int32)  # the nodes whose `weighted` is not zero
    parts, ended, rows = [], 0, 0
    for i, (first, last) in enumerate(bounds):
        weighted[remembered] *= np.exp(-settings.decay * (windows[i] - windows[max(i - 1, 0)]))
        while (age := windows[i] - windows[ended] - lag + 1) > 0:
            members, entropy = local[ended]
            weighted[members] += np.exp(-settings.decay * age) * entropy
            remembered = distinct(np.append(remembered, members))
            ended += 1
        has_faded = weighted[remembered] < _FADED
        weighted[remembered[has_faded]] = 0
        remembered = remembered[~has_faded]

        current = snapshot(graph.source[first:last], graph.target[first:last])
        local.append((current.nodes, local_entropy(current, settings)))
        nodes = distinct(np.append(remembered, current.nodes))
        rows += len(nodes)
        limits.enforce(rows, limits.EXPORTED_ROWS, *_TOO_MANY)
        lne = np.zeros(len(nodes))
        lne[np.searchsorted(nodes, current.nodes)] += local[i][1]
        parts.append((nodes, lne, weighted[nodes]))
    node, lne, dtwre = map(np.concatenate, zip(*parts, strict=True))
    table = repeated_windows(steps, [len(nodes) for nodes, _, _ in parts])
    return table.assign(node=node, lne=lne, dtwre=dtwre)
