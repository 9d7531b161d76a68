"""Links that involve a node never seen before, from the rate at which newcomers have had them."""

import numpy as np

from spreadcast.features.links.indexes import Indexes
from spreadcast.graphs.keys import split_keys

# Recent windows are read until there are this many of them, or of newcomers in them.
_MOST_WINDOWS = 50
_ENOUGH_NEWCOMERS = 200


def cold_start(
    indexes: Indexes, source: np.ndarray, target: np.ndarray, as_of: float
) -> np.ndarray:
    """The chance of each pair, given that its unknown ends (-1) join in the window after `as_of`.

    A newcomer has as many links as recent newcomers had in their first window. Half of them fall
    on the known nodes that those went to, and half evenly.
    """
    graph = indexes.graph
    window = indexes.schedule.window
    known_sources, known_targets = [], []  # of the newcomers' links
    newcomers = links_among_newcomers = pairs_of_newcomers = 0
    end = as_of
    for _ in range(_MOST_WINDOWS):
        if newcomers >= _ENOUGH_NEWCOMERS or not graph.nodes_before(end):
            break
        end = min(end, graph.first_seen[graph.nodes_before(end) - 1] + window)
        known = graph.nodes_before(end - window)
        joined = graph.nodes_before(end) - known
        senders, receivers = split_keys(indexes.pairs.linked_between(end - window, end))
        known_sources.append(senders[(senders < known) & (receivers >= known)])
        known_targets.append(receivers[(receivers < known) & (senders >= known)])
        links_among_newcomers += int(((senders >= known) & (receivers >= known)).sum())
        newcomers += joined
        pairs_of_newcomers += joined**2
        end -= window
    if not graph.directed:
        known_sources = known_targets = known_sources + known_targets

    chance = np.full(len(source), (links_among_newcomers + 0.5) / (pairs_of_newcomers + 1))
    sides = zip(
        (source, target), (known_sources, known_targets), indexes.pairs.pools(as_of), strict=True
    )
    for nodes, partners, pool in sides:
        links = np.sort(np.concatenate(partners))
        own = np.searchsorted(links, nodes, "right") - np.searchsorted(links, nodes)
        rate = (own + (len(links) + 1) / len(pool)) / 2 / max(newcomers, 1)
        chance = np.where(nodes >= 0, -np.expm1(-rate), chance)
    return chance
