"""The feature blocks of the user's own columns. Each has no columns where the log has none.

A column's name is its subject, a colon, and what it says of that: `type view:forward_recent`.
"""

import numpy as np
import pandas as pd

from spreadcast.features.columns.attributes import NodeAttributes
from spreadcast.features.columns.event_kinds import VALUE_FEATURES, Kinds
from spreadcast.features.links.block import FeatureBlock, NodeQuery, PairQuery
from spreadcast.features.links.history import NODE_FEATURES, PAIR_FEATURES
from spreadcast.features.links.indexes import Indexes
from spreadcast.features.links.own_feature import users_numbers

OWN = "feature "  # begins the columns of a user's feature
_SIDES = ("sent", "received")
_WAYS = ("forward", "reverse")
_ENDS = ("source", "target")
_COUNT_GAIN = 10  # keeps the usual counts apart from 0 after log(1 + x)
_CONTEXT_OF_NODES = [
    f"{side}_{name}"
    for side in _SIDES
    for name in ("events_0.125", "events_1", "spells_4", "count")
]
_LIKENESSES = ("match", "source_company", "target_company")


class Context(FeatureBlock):
    """The history of the events that are not of the types to be forecast."""

    name = "context"
    inputs = ("history", "types")

    def __init__(self, indexes: Indexes) -> None:
        super().__init__(indexes)
        if indexes.context:
            of_ends = [f"{end}_{name}" for end in _ENDS for name in _CONTEXT_OF_NODES]
            self.node_columns = [f"context:{name}" for name in _CONTEXT_OF_NODES]
            self.pair_columns = [f"context:{name}" for name in (*PAIR_FEATURES, *of_ends)]

    def of_nodes(self, query: NodeQuery) -> np.ndarray:
        assert self.indexes.context
        values = self.indexes.context.of_nodes(query.nodes, np.full(len(query.nodes), query.as_of))
        return values[:, list(map(NODE_FEATURES.index, _CONTEXT_OF_NODES))]

    def of_pairs(self, query: PairQuery) -> np.ndarray:
        assert self.indexes.context
        between = self.indexes.context.of_pairs(query.source, query.target, query.as_of)
        return np.hstack([between, *query.node_values[self.name][query.end_rows.T]])


class TypesAndValues(FeatureBlock):
    """A pair's counts of each type and its values; a node's shares of each type and its values."""

    name = "kinds"
    inputs = ()

    def __init__(self, indexes: Indexes) -> None:
        super().__init__(indexes)
        if not indexes.kinds:
            return
        types = [f"type {slot}" for slot in indexes.kinds.slots]
        values = VALUE_FEATURES if indexes.kinds.has_values else ()
        self._values = len(values)
        self.node_columns = [
            *(f"value:{side}_{name}" for side in _SIDES for name in values),
            *(f"{subject}:{side}_share" for side in _SIDES for subject in types),
        ]
        self.pair_columns = [
            *(f"value:{end}_{side}_{name}" for end in _ENDS for side in _SIDES for name in values),
            *(f"value:{way}_{name}" for way in _WAYS for name in values),
            *(f"{t}:{way}_{age}" for way in _WAYS for age in ("recent", "long_run") for t in types),
        ]

    def of_nodes(self, query: NodeQuery) -> np.ndarray:
        assert self.indexes.kinds
        times = np.full(len(query.nodes), query.as_of)
        sides = [self.indexes.kinds.of_nodes(side, query.nodes, times) for side in (0, 1)]
        shares = [side.long_run / (side.long_run.sum(axis=1, keepdims=True) + 1) for side in sides]
        return np.hstack([*map(self._of_values, sides), *shares])

    def of_pairs(self, query: PairQuery) -> np.ndarray:
        assert self.indexes.kinds
        ends = query.source, query.target
        ways = [self.indexes.kinds.of_pairs(*pair, query.as_of) for pair in (ends, ends[::-1])]
        of_ends = query.node_values[self.name][:, : 2 * self._values][query.end_rows.T]
        counts = np.hstack([part for way in ways for part in (way.recent, way.long_run)])
        return np.hstack([*of_ends, *map(self._of_values, ways), np.log(1 + _COUNT_GAIN * counts)])

    def _of_values(self, kinds: Kinds) -> np.ndarray:
        return kinds.values[:, : self._values]


class Attributes(FeatureBlock):
    """GraphSAGE reads them. The MLP reads how each end matches the other, and its company."""

    name = "attributes"
    inputs = ()

    def __init__(self, indexes: Indexes) -> None:
        super().__init__(indexes)
        if indexes.attributes:
            self.node_columns = attribute_columns(indexes.attributes)
            self.pair_columns = likeness_columns(indexes.attributes, _LIKENESSES)

    def of_nodes(self, query: NodeQuery) -> np.ndarray:
        assert self.indexes.attributes
        return self.indexes.attributes.of_nodes(query.nodes, query.as_of)

    def of_pairs(self, query: PairQuery) -> np.ndarray:
        attributes = self.indexes.attributes
        assert attributes
        own = query.node_values[self.name]
        source_rows, target_rows = query.end_rows.T
        columns = [attributes.likeness(own, source_rows, own, target_rows)]
        for nodes, other_rows in ((query.source, target_rows), (query.target, source_rows)):
            distinct, rows = np.unique(nodes, return_inverse=True)
            company = attributes.of_company(
                self.indexes.history.recent, distinct, query.nodes_as_of
            )
            columns.append(attributes.likeness(company, rows, own, other_rows))
        return np.hstack(columns)


class OwnFeatures(FeatureBlock):
    """Those that the user wrote. They get ids, and the log as it stood."""

    name = "own"
    inputs = ()

    def __init__(self, indexes: Indexes) -> None:
        super().__init__(indexes)
        own = indexes.own_features
        self.node_columns = [f"{OWN}{f.name}:{name}" for f in own for name in f.node_columns]
        self.pair_columns = [f"{OWN}{f.name}:{name}" for f in own for name in f.pair_columns]

    def of_nodes(self, query: NodeQuery) -> np.ndarray:
        log = self.indexes.log
        return np.hstack(
            [
                users_numbers(
                    f.of_nodes, log.names(query.nodes), log, query.as_of, len(f.node_columns)
                )
                for f in self.indexes.own_features
                if f.node_columns
            ]
        )

    def of_pairs(self, query: PairQuery) -> np.ndarray:
        log = self.indexes.log
        pairs = pd.DataFrame({"source": log.names(query.source), "target": log.names(query.target)})
        return np.hstack(
            [
                users_numbers(f.of_pairs, pairs.copy(), log, query.nodes_as_of, len(f.pair_columns))
                for f in self.indexes.own_features
                if f.pair_columns
            ]
        )


def attribute_columns(attributes: NodeAttributes) -> list[str]:
    widths = zip(attributes.names, np.diff(attributes.edges), strict=True)
    return [f"attribute {name}:{place}" for name, width in widths for place in range(width)]


def likeness_columns(attributes: NodeAttributes, kinds: tuple[str, ...]) -> list[str]:
    return [f"attribute {name}:{kind}" for kind in kinds for name in attributes.names]
