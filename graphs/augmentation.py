"""The paper's augmentation: in each window, add 5% and drop 2% of the nodes and of the edges."""

from dataclasses import replace

import numpy as np

from spreadcast.core.random_streams import random_stream
from spreadcast.graphs.keys import distinct, pair_keys, split_keys
from spreadcast.graphs.negatives import random_pairs
from spreadcast.graphs.pairs import PairIndex
from spreadcast.graphs.schedule import Schedule
from spreadcast.graphs.temporal import TemporalGraph

_ADDED = 0.05
_DROPPED = 0.02


def augmented(pairs: PairIndex, schedule: Schedule, end: float, seed: int) -> TemporalGraph:
    """The events before `end`, perturbed. Node numbers do not change.

    Our reading of an added node is a known one that gains an edge to one active in the window.
    """
    graph = pairs.graph.before(end)
    keys = pair_keys(graph.source, graph.target)
    keep = np.ones(len(graph), bool)
    new_keys, new_times = [], []
    steps = replace(schedule, stride=schedule.window).steps(graph, schedule.start, end)
    for start, stop in zip(steps.start, steps.end, strict=True):
        rng = random_stream(seed, "augment", start)
        events = slice(graph.events_before(start), graph.events_before(stop))
        edges = distinct(keys[events])
        senders, receivers = map(distinct, split_keys(edges))
        nodes = np.union1d(senders, receivers)
        gone = nodes[rng.random(len(nodes)) < _DROPPED]
        keep[events] = ~(
            np.isin(keys[events], edges[rng.random(len(edges)) < _DROPPED])
            | np.isin(graph.source[events], gone)
            | np.isin(graph.target[events], gone)
        )
        added = np.append(
            random_pairs(senders, receivers, rng.binomial(len(edges), _ADDED), rng),
            random_pairs(senders, pairs.pools(stop)[1], rng.binomial(len(nodes), _ADDED), rng),
        )
        source, target = split_keys(added)
        arrived = graph.first_seen[np.maximum(source, target)]
        times = np.maximum(rng.choice(graph.time[events], len(added)), arrived)
        new_keys.append(added[source != target])
        new_times.append(times[source != target])
    time = np.concatenate([graph.time[keep], *new_times])
    order = np.argsort(time, kind="stable")
    source, target = split_keys(np.concatenate([keys[keep], *new_keys])[order])
    plain = replace(graph, event_ids=None, types=None, values=None)
    return replace(plain, source=source, target=target, time=time[order])
