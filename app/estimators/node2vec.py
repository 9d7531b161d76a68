"""Node2Vec on its own, for any graph."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from spreadcast.core.errors import InputError
from spreadcast.core.estimator import Estimator
from spreadcast.features.node2vec.embedding import embed
from spreadcast.features.settings import Node2VecSettings
from spreadcast.graphs.intake import read_events
from spreadcast.graphs.snapshots import snapshot


@dataclass(frozen=True)
class NodeVectors:
    embedding: pd.DataFrame


class Node2Vec(Estimator[NodeVectors], Node2VecSettings):
    """Give each node a vector, by Grover and Leskovec's random walks (2016).

    Direction and edge weights are ignored. A node without neighbours gets zeros.

    {settings}

    Attributes
    ----------
    embedding_ : pandas.DataFrame
        A row for each node, indexed by its id.

    Examples
    --------
    >>> import networkx
    >>> Node2Vec(dimensions=8).fit(networkx.karate_club_graph()).embedding_.shape
    (34, 8)
    """

    schema = NodeVectors

    def fit(self, graph: Any) -> Self:
        """Learn the vectors.

        Parameters
        ----------
        graph
            A NetworkX graph, or anything that `read_events` takes.

        Returns
        -------
        self
        """
        if hasattr(graph, "is_directed"):
            ids = pd.Index(list(graph), tupleize_cols=False)
            number = {node: position for position, node in enumerate(graph)}
            ends = (number[node] for edge in graph.edges() for node in edge)
            source, target = np.fromiter(ends, np.int32).reshape(-1, 2).T
        else:
            log = read_events(graph, stray_dates="keep")
            ids = pd.Index(log.names(np.arange(len(log.ids))))
            source, target = log.source, log.target
        vectors = embed(snapshot(source, target), len(ids), self)
        return self._fitted_as(NodeVectors(pd.DataFrame(vectors, ids.rename("node"))))

    def save(self, path: str | Path) -> None:
        if self.learned.embedding.index.inferred_type not in ("integer", "string"):
            raise InputError("Only nodes that are all texts or all integers can be saved.")
        super().save(path)
