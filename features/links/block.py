"""What a feature block is: a name, named columns, and their values as of a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from spreadcast.features.links.indexes import Indexes


@dataclass(frozen=True)
class NodeQuery:
    """Nodes whose features are wanted."""

    nodes: np.ndarray
    as_of: float
    snapshot_end: float  # `as_of`, or a little earlier, so that examples can share snapshots


@dataclass(frozen=True)
class PairQuery:
    """Pairs whose features are wanted."""

    source: np.ndarray
    target: np.ndarray
    as_of: np.ndarray  # of each pair; all one time, but for next-event prediction
    nodes_as_of: float
    node_values: dict[str, np.ndarray]  # what each block, by name, gave as of `nodes_as_of`
    end_rows: np.ndarray  # (pairs, 2): the rows of the source and the target in `node_values`


class FeatureBlock:
    """Columns of a node, which GraphSAGE reads, or of a pair, which the MLP reads, or both.

    A block must use only events before the query's `as_of`. Saved models find their columns by
    name, so a column's meaning must never change: give a changed column a new name.
    """

    name: ClassVar[str]
    inputs: ClassVar[tuple[str, ...]]  # it is used where the setting `inputs` has all of these
    node_columns: Sequence[str] = ()
    pair_columns: Sequence[str] = ()

    def __init__(self, indexes: Indexes) -> None:
        self.indexes = indexes

    def of_nodes(self, query: NodeQuery) -> np.ndarray:
        """The values of `node_columns`, with a row for each node."""
        raise NotImplementedError

    def of_pairs(self, query: PairQuery) -> np.ndarray:
        """The values of `pair_columns`, with a row for each pair. There may be no pair."""
        raise NotImplementedError
