"""Simple link scores to set beside the model's."""

import numpy as np

from spreadcast.features.history import NODE_FEATURES, PAIR_FEATURES
from spreadcast.features.inputs import Features
from spreadcast.graphs.pairs import split_keys


def edgebank(features: Features, keys: np.ndarray, origin: float) -> np.ndarray:
    """1 for a pair that has ever been linked (Poursafaei et al., 2022)."""
    return features.pairs.seen_before(keys, origin).astype(float)


def popularity(features: Features, keys: np.ndarray, origin: float) -> np.ndarray:
    """How much the source has lately sent, times how much the target has lately received."""
    source, target = split_keys(keys)
    sent = _node_feature(features, source, origin, "sent_spells_4")
    return sent + _node_feature(features, target, origin, "received_spells_4")


def frequency(features: Features, keys: np.ndarray, origin: float) -> np.ndarray:
    """How often the pair has lately been linked."""
    values = features.history.of_pairs(*split_keys(keys), np.full(len(keys), origin))
    return values[:, PAIR_FEATURES.index("forward_spells_4")]


def _node_feature(features: Features, nodes: np.ndarray, origin: float, name: str) -> np.ndarray:
    unique, place = np.unique(nodes, return_inverse=True)
    values = features.history.of_nodes(unique, np.full(len(unique), origin))
    return values[place, NODE_FEATURES.index(name)]
