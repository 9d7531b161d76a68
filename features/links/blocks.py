"""The link model's feature blocks."""

from functools import cache, partial

import numpy as np

from spreadcast.features.links.block import FeatureBlock, NodeQuery, PairQuery
from spreadcast.features.links.column_blocks import Attributes, Context, OwnFeatures, TypesAndValues
from spreadcast.features.links.contacts import recent_neighbours
from spreadcast.features.links.history import LOG_FEATURES, NODE_FEATURES, PAIR_FEATURES
from spreadcast.features.links.indexes import Indexes
from spreadcast.features.links.rhythm import Rhythm
from spreadcast.features.links.taste import Company, Taste
from spreadcast.features.links.transitions import Transitions
from spreadcast.features.vectors import row_products, unit

_NEIGHBOURS_FOR_NEW_NODE = 10


class Degree(FeatureBlock):
    """The number of a node's neighbours so far."""

    name = "degree"
    inputs = ("degree",)
    node_columns = ("degree",)

    def of_nodes(self, query: NodeQuery) -> np.ndarray:
        return np.log1p(self.indexes.entropy.centrality(query.nodes, query.as_of, "degree"))[
            :, None
        ]


class PageRank(FeatureBlock):
    """A node's PageRank so far, as a multiple of the mean."""

    name = "pagerank"
    inputs = ("pagerank",)
    node_columns = ("pagerank",)

    def of_nodes(self, query: NodeQuery) -> np.ndarray:
        rank = self.indexes.entropy.centrality(query.nodes, query.as_of, "pagerank")
        return np.log1p(rank)[:, None]


class LocalEntropy(FeatureBlock):
    """A node's LNE in the window that has just ended."""

    name = "lne"
    inputs = ("lne",)
    node_columns = ("lne",)

    def of_nodes(self, query: NodeQuery) -> np.ndarray:
        return self.indexes.entropy.as_of(query.nodes, query.snapshot_end).latest[:, None]


class TimeWeightedEntropy(FeatureBlock):
    """A node's own DTWRE, and that of the whole graph."""

    name = "dtwre"
    inputs = ("dtwre",)
    node_columns = ("node_dtwre", "graph_dtwre")

    def of_nodes(self, query: NodeQuery) -> np.ndarray:
        entropy = self.indexes.entropy.as_of(query.nodes, query.snapshot_end)
        overall = np.full(len(query.nodes), np.log1p(entropy.dtwre))
        return np.column_stack([entropy.weighted, overall])


@cache
def _vector_columns(dimensions: int) -> tuple[str, ...]:
    return tuple(f"node2vec_{n}" for n in range(dimensions))


class NodeVectors(FeatureBlock):
    """Node2Vec, from the latest checkpoint. A node that is newer takes its neighbours' mean."""

    name = "node2vec"
    inputs = ("node2vec",)

    def __init__(self, indexes: Indexes) -> None:
        super().__init__(indexes)
        self.node_columns = _vector_columns(indexes.checkpoints.dimensions)

    def of_nodes(self, query: NodeQuery) -> np.ndarray:
        look_up = partial(self.indexes.checkpoints.vectors_of, as_of=query.as_of)
        vectors = look_up(query.nodes)
        new = np.flatnonzero(~vectors.any(axis=1))
        if not len(new):
            return vectors
        neighbours = recent_neighbours(
            self.indexes.history.recent, query.nodes[new], query.as_of, _NEIGHBOURS_FOR_NEW_NODE
        )
        around = look_up(neighbours)
        vectors[new] = around.sum(axis=1) / np.maximum(around.any(axis=2).sum(axis=1), 1)[:, None]
        return vectors


class PastActivity(FeatureBlock):
    """What the pair, its two nodes and the whole log have done: see `history`."""

    name = "history"
    inputs = ("history",)
    node_columns = NODE_FEATURES
    pair_columns = (
        *PAIR_FEATURES,
        *(f"{end}_{name}" for end in ("source", "target") for name in NODE_FEATURES),
        *LOG_FEATURES,
    )

    def of_nodes(self, query: NodeQuery) -> np.ndarray:
        return self.indexes.history.of_nodes(query.nodes, np.full(len(query.nodes), query.as_of))

    def of_pairs(self, query: PairQuery) -> np.ndarray:
        history = self.indexes.history
        count = len(query.source)
        between = history.of_pairs(query.source, query.target, query.as_of)
        if (query.as_of == query.nodes_as_of).all():
            ends = query.node_values[self.name][query.end_rows]
            ends = ends.reshape(count, 2 * len(self.node_columns))
            whole_log = np.repeat(history.of_log(query.as_of[:1]), count, axis=0)
            return np.hstack([between, ends, whole_log])
        of_source = history.of_nodes(query.source, query.as_of)
        of_target = history.of_nodes(query.target, query.as_of)
        return np.hstack([between, of_source, of_target, history.of_log(query.as_of)])


class VectorSimilarity(FeatureBlock):
    """The cosine of the two nodes' Node2Vec vectors."""

    name = "similarity"
    inputs = ("history", "node2vec")
    pair_columns = ("node2vec_cosine",)

    def of_pairs(self, query: PairQuery) -> np.ndarray:
        vectors = unit(query.node_values[NodeVectors.name])
        return row_products(vectors, query.end_rows[:, 0], vectors, query.end_rows[:, 1])[:, None]


BLOCKS: list[type[FeatureBlock]] = [
    Degree,
    PageRank,
    LocalEntropy,
    TimeWeightedEntropy,
    NodeVectors,
    PastActivity,
    VectorSimilarity,
    Rhythm,
    Transitions,
    Company,
    Taste,
    Context,
    TypesAndValues,
    Attributes,
    OwnFeatures,
]
