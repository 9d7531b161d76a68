"""What tells how many events a node is about to send and to receive."""

from typing import NamedTuple

import numpy as np

from spreadcast.features.links.contacts import recent_neighbours
from spreadcast.features.links.history import NODE_FEATURES, History
from spreadcast.features.links.rhythm import rhythms
from spreadcast.features.streams import SUM_GAIN, count_between

SIDES = ("sent", "received")
_SCALES = (1 / 64, 1 / 8, 1, 4, 32)  # in windows
_FLOOR = 0.02  # of a rate over one window, below which all are alike
_NEIGHBOURS = 3
_OF_NEIGHBOURS = [
    NODE_FEATURES.index(f"{side}_{name}")
    for side in SIDES
    for name in ("events_0.125", "events_1", "count")
]


class NodeActivity(NamedTuple):
    features: np.ndarray
    rates: np.ndarray  # (SIDES, nodes, time scales): events a window, for a model to blend


def activity_features(history: History, nodes: np.ndarray, as_of: float) -> NodeActivity:
    """Each node's history, its trends, its latest neighbours' activity, and the log's rhythm."""
    own = history.of_nodes(nodes, np.full(len(nodes), as_of))
    rates = np.stack([_rates(history, own, side, as_of) for side in SIDES])
    trends = []
    for side in SIDES:
        logs = [np.log(decayed_rate(own, side, s) + _FLOOR / np.sqrt(s)) for s in _SCALES]
        trends += list(np.diff(logs, axis=0))
        spells, events = (
            own[:, NODE_FEATURES.index(f"{side}_{k}_1")] for k in ("spells", "events")
        )
        trends.append(spells - events)
    rhythm = rhythms(history.pairs.graph, np.array([as_of]), history.window)
    columns = [
        own,
        np.log(rates.mean(axis=2)).T,
        np.column_stack(trends),
        _of_neighbours(history, nodes, as_of),
        np.repeat(rhythm, len(nodes), axis=0),
    ]
    return NodeActivity(np.hstack(columns, dtype=np.float32), rates)


def events_in_window(history: History, nodes: np.ndarray, as_of: float) -> np.ndarray:
    """What each node went on to send and to receive, whoever was at the other end."""
    after = np.full(len(nodes), np.nextafter(as_of, -np.inf))
    before = np.full(len(nodes), as_of + history.window)
    sides = history.sent, history.received
    return np.column_stack([count_between(streams, nodes, after, before) for streams in sides])


def decayed_rate(own: np.ndarray, side: str, scale: float) -> np.ndarray:
    """Events a window over the last `scale` windows, from rows of `History.of_nodes`."""
    return np.expm1(own[:, NODE_FEATURES.index(f"{side}_events_{scale:g}")]) / SUM_GAIN / scale


def long_run_rate(history: History, own: np.ndarray, side: str, as_of: float) -> np.ndarray:
    """Each node's share of all events so far, times the last window's events."""
    before_last, so_far = np.searchsorted(history.pairs.time, [as_of - history.window, as_of])
    count = np.expm1(own[:, NODE_FEATURES.index(f"{side}_count")])
    return (count + 0.5) / so_far * (so_far - before_last + 0.5)


def _rates(history: History, own: np.ndarray, side: str, as_of: float) -> np.ndarray:
    recent = [decayed_rate(own, side, scale) for scale in _SCALES]
    return np.column_stack([*recent, long_run_rate(history, own, side, as_of)])


def _of_neighbours(history: History, nodes: np.ndarray, as_of: float) -> np.ndarray:
    neighbours = recent_neighbours(history.recent, nodes, as_of, _NEIGHBOURS)
    distinct, places = np.unique(neighbours.ravel(), return_inverse=True)
    values = history.of_nodes(distinct, np.full(len(distinct), as_of))[:, _OF_NEIGHBOURS]
    totals = values[places.reshape(neighbours.shape)].sum(axis=1)  # padding has only zeros
    return totals / np.maximum((neighbours >= 0).sum(axis=1, keepdims=True), 1)
