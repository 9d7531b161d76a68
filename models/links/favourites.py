"""The nodes that a model favours in general, found by pairing each with a few others."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from spreadcast.features.links.indexes import Indexes
from spreadcast.graphs.keys import every_pair, reverse_keys
from spreadcast.graphs.restrictions import Pools
from spreadcast.models.links.scorer import Scoring

_ACTIVITY_EVENTS = 200_000
# Many active nodes get a glance, and the best of those a closer look.
_GLANCED_NODES = 12_000
_GLANCES = np.array([0, 5])  # places of the partners, by activity
_PROBED_NODES = 1200
_PROBES = 8
_BUSY_EVERY = 3  # places, one goes to the busiest node that is left


def favourite_nodes(scorer: Scoring, indexes: Indexes, as_of: float, pools: Pools) -> Pools:
    """The pools, each with its most promising nodes first."""

    def places(side: int, nodes: np.ndarray, partners: np.ndarray) -> np.ndarray:
        """Each node's place among the others, by its score with each partner."""
        keys = every_pair(nodes, partners)
        logits = scorer.logits(indexes, reverse_keys(keys) if side else keys, as_of)
        order = np.argsort(-logits.reshape(len(nodes), -1), axis=0, kind="stable")
        return np.argsort(order, axis=0)

    busiest = by_activity(indexes, as_of, pools)
    orders = list(busiest)
    for side in (0, 1):
        if len(orders[side]) > _PROBED_NODES:
            partners = orders[1 - side].take(_GLANCES, mode="clip")
            glanced = places(side, orders[side][:_GLANCED_NODES], partners)
            orders[side] = _reordered(orders[side], glanced.min(axis=1))
    for side in (0, 1):
        others = orders[1 - side]
        partners = others[(np.geomspace(1, len(others), _PROBES) - 1).astype(int)]
        probed = places(side, orders[side][:_PROBED_NODES], partners)
        # Different kinds of partner favour different nodes; each kind's favourites come first.
        orders[side] = _reordered(orders[side], np.sort(probed, axis=1)[:, 1:3].sum(axis=1))
    # A busy node may have met all the probes, or have a taste of its own.
    return Pools(*map(_interleaved, orders, busiest))


def by_activity(indexes: Indexes, as_of: float, pools: Iterable[np.ndarray]) -> list[np.ndarray]:
    """Each pool with its busiest nodes first."""
    activity = np.zeros(len(indexes.graph.ids))
    for pairs in (history.pairs for history in indexes.histories(as_of)):
        events = pairs.latest_events(as_of, _ACTIVITY_EVENTS)
        age = (as_of - pairs.time[events]) / indexes.schedule.window
        nodes = np.append(pairs.source[events], pairs.target[events])
        activity += np.bincount(nodes, np.tile(1 / (1 + age) ** 2, 2), len(activity))
    return [pool[np.argsort(-activity[pool], kind="stable")] for pool in pools]


def _reordered(nodes: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """The first nodes in order of their costs, and then the rest."""
    return np.append(nodes[np.argsort(costs, kind="stable")], nodes[len(costs) :])


def _interleaved(favoured: np.ndarray, busy: np.ndarray) -> np.ndarray:
    busy = busy[:_PROBED_NODES]
    places = np.append(np.arange(len(favoured)), (_BUSY_EVERY - 1) * np.arange(len(busy)))
    return pd.unique(np.append(favoured, busy)[np.argsort(places, kind="stable")])
