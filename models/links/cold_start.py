"""Links that involve a node never seen before, from the rate at which newcomers have had them."""

import numpy as np

from spreadcast.features.links.indexes import Indexes
from spreadcast.graphs.pairs import split_keys

_WINDOWS, _NEWCOMERS = 50, 200


def cold_start(
    indexes: Indexes, source: np.ndarray, target: np.ndarray, as_of: float
) -> np.ndarray:
    """The chance of each pair, given that its unknown ends (-1) join in the window after `as_of`.

    A newcomer has as many links as recent newcomers had in their first window, and they fall on
    the known nodes that those went to, or else evenly.
    """
    graph, window = indexes.graph, indexes.schedule.window
    pools = indexes.pairs.pools(as_of)
    partners: list[list[np.ndarray]] = [[], []]  # known sources, and known targets, of newcomers
    newcomers = among_newcomers = possible = 0
    end = as_of
    for _ in range(_WINDOWS):
        if newcomers >= _NEWCOMERS or not graph.nodes_before(end):
            break
        end = min(end, graph.first_seen[graph.nodes_before(end) - 1] + window)
        known = graph.nodes_before(end - window)
        joined = graph.nodes_before(end) - known
        ends = split_keys(indexes.pairs.linked_between(end - window, end))
        is_new = [nodes >= known for nodes in ends]
        for side in (0, 1):
            partners[side].append(ends[side][~is_new[side] & is_new[1 - side]])
        among_newcomers += int((is_new[0] & is_new[1]).sum())
        newcomers, possible, end = newcomers + joined, possible + joined**2, end - window
    if not graph.directed:
        partners = [partners[0] + partners[1]] * 2

    chance = np.full(len(source), (among_newcomers + 0.5) / (possible + 1))
    for nodes, seen, pool in zip((source, target), partners, pools, strict=True):
        links = np.sort(np.concatenate(seen))
        own = np.searchsorted(links, nodes, "right") - np.searchsorted(links, nodes)
        rate = (own + (len(links) + 1) / len(pool)) / 2 / max(newcomers, 1)
        chance = np.where(nodes >= 0, -np.expm1(-rate), chance)
    return chance
