"""Simple link scores to set beside the model's."""

import numpy as np

from spreadcast.features.links.history import NODE_FEATURES
from spreadcast.features.links.indexes import Indexes
from spreadcast.graphs.keys import split_keys


def edgebank(indexes: Indexes, keys: np.ndarray, as_of: float) -> np.ndarray:
    """1 for a pair that has ever been linked (Poursafaei et al., 2022)."""
    return indexes.pairs.seen_before(keys, as_of).astype(float)


def popularity(indexes: Indexes, keys: np.ndarray, as_of: float) -> np.ndarray:
    """How much the source has lately sent, times how much the target has lately received."""
    source, target = split_keys(keys)
    sent = _node_feature(indexes, source, as_of, "sent_spells_4")
    return sent + _node_feature(indexes, target, as_of, "received_spells_4")


def _node_feature(indexes: Indexes, nodes: np.ndarray, as_of: float, name: str) -> np.ndarray:
    unique, place = np.unique(nodes, return_inverse=True)
    values = indexes.history.of_nodes(unique, np.full(len(unique), as_of))
    return values[place, NODE_FEATURES.index(name)]
