"""The vectors of every known node, as a forecast reads or computes them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from spreadcast.core import limits
from spreadcast.core.errors import InputError, notices
from spreadcast.core.parallel import in_parallel, shards
from spreadcast.features.links.blocks import NodeVectors
from spreadcast.features.links.encoding import Encoded, Recipe, encode
from spreadcast.graphs.keys import pair_keys
from spreadcast.graphs.window_edges import node_table
from spreadcast.models.links.forecast import LinkForecast
from spreadcast.models.links.forward import embeddings
from spreadcast.models.links.graphsage import GraphSage

_NODES_AT_ONCE = 16_384


def node2vec_vectors(forecast: LinkForecast) -> pd.DataFrame:
    """The model's input, in which a node that came after training has its neighbours' mean."""
    columns = list(NodeVectors(forecast.indexes).node_columns)
    recipe = forecast.scorer.recipe
    if columns[0] not in recipe.node_columns:
        notices.warning("This model was trained without Node2Vec, and does not read these vectors.")
    recipe = replace(recipe, node_columns=columns, layers=0)
    return _of_every_node(forecast, recipe, columns, lambda encoded: encoded.states)


def graphsage_vectors(forecast: LinkForecast) -> pd.DataFrame:
    """What the MLP reads of a node. Each network has a space of its own, and its own columns."""
    model, recipe = forecast.scorer.model, forecast.scorer.recipe
    if not isinstance(model, GraphSage) or not recipe.layers:
        raise InputError("This model has no GraphSAGE layer. Train one with --layers 1 or more.")
    columns = [
        f"graphsage_{network}_{n}"
        for network, weights in enumerate(model.networks)
        for n in range(len(weights[f"sage.{recipe.layers - 1}.fc_self.weight"]))
    ]
    return _of_every_node(
        forecast, recipe, columns, lambda encoded: np.hstack(embeddings(model.networks, encoded))
    )


def _of_every_node(
    forecast: LinkForecast,
    recipe: Recipe,
    columns: list[str],
    of_states: Callable[[Encoded], np.ndarray],
) -> pd.DataFrame:
    graph = forecast.indexes.graph
    nodes = np.arange(graph.nodes_before(forecast.as_of), dtype=np.int32)
    what, remedy = "The number of nodes times the size of a vector", "Train on fewer nodes."
    limits.enforce(len(nodes) * len(columns), limits.EXPORTED_VALUES, what, remedy)
    recipe = replace(recipe, pair_columns=[])

    def of_shard(shard: slice) -> np.ndarray:
        keys = pair_keys(nodes[shard], nodes[shard])
        encoded = encode(forecast.indexes, keys, forecast.as_of, recipe)
        return of_states(encoded)[encoded.ends[:, 0]]

    vectors = np.concatenate(list(in_parallel(of_shard, shards(len(nodes), _NODES_AT_ONCE))))
    return node_table(graph, nodes).join(pd.DataFrame(vectors, columns=columns, copy=False))
