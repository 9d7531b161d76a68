"""Snapshots as the graphs of NetworkX, DGL and PyTorch Geometric."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from spreadcast.core import limits
from spreadcast.core.errors import InputError
from spreadcast.core.extras import import_extra
from spreadcast.graphs.schedule import Schedule
from spreadcast.graphs.temporal import TemporalGraph
from spreadcast.graphs.window_edges import node_table, window_edges

Builder = Callable[[pd.DataFrame, dict[str, Any]], Any]  # from a window's edges, and its times

LIBRARIES = ("networkx", "dgl", "pyg")


def snapshot_objects(graph: TemporalGraph, schedule: Schedule, library: str) -> dict[int, Any]:
    """The graph of each window that has events, by the window's number."""
    if library not in LIBRARIES:
        raise InputError(f"The library {library!r} is unknown. Choose from {', '.join(LIBRARIES)}.")
    if library == "networkx":
        most, remedy = limits.GRAPH_EDGES, "Ask for 'dgl' or 'pyg', or export them as a table."
    else:
        most, remedy = limits.EXPORTED_ROWS, "Ingest a shorter part of the log."
    build = {"networkx": _networkx, "dgl": _dgl, "pyg": _pyg}[library](graph)
    windows = window_edges(graph, schedule, most, remedy).groupby(["window", "start", "end"])
    return {
        int(window): build(edges, {"window": int(window), "start": float(start), "end": float(end)})
        for (window, start, end), edges in windows
    }


def _networkx(graph: TemporalGraph) -> Builder:
    import networkx as nx  # which is slow to import, and which the other exports do without

    nodes = node_table(graph, np.arange(len(graph.ids)))
    names = nodes.node.tolist()
    if graph.bipartite:
        names = list(zip(nodes.side, names, strict=True))

    def build(edges: pd.DataFrame, times: dict[str, Any]) -> Any:
        built = nx.DiGraph(**times) if graph.directed else nx.Graph(**times)
        built.add_weighted_edges_from(
            (names[source], names[target], weight)
            for source, target, weight in edges[["source", "target", "weight"]].to_numpy().tolist()
        )
        if graph.bipartite:
            sides = {name: int(name[0] == "target") for name in built}
            nx.set_node_attributes(built, sides, "bipartite")
        return built

    return build


def _dgl(graph: TemporalGraph) -> Builder:
    dgl = import_extra("dgl", "paper")
    labels = _node_labels(graph)

    def build(edges: pd.DataFrame, times: dict[str, Any]) -> Any:
        ends, weight = _tensors(graph, edges)
        known = graph.nodes_before(times["end"])
        built = dgl.graph(tuple(ends), num_nodes=known)
        built.edata["weight"] = weight
        for name, value in (times | {k: column[:known] for k, column in labels.items()}).items():
            setattr(built, name, value)
        return built

    return build


def _pyg(graph: TemporalGraph) -> Builder:
    data = import_extra("torch_geometric.data", "pyg").Data
    labels = _node_labels(graph)

    def build(edges: pd.DataFrame, times: dict[str, Any]) -> Any:
        ends, weight = _tensors(graph, edges)
        known = graph.nodes_before(times["end"])
        of_nodes = {name: column[:known] for name, column in labels.items()}
        return data(edge_index=ends, edge_weight=weight, num_nodes=known, **times, **of_nodes)

    return build


def _node_labels(graph: TemporalGraph) -> dict[str, np.ndarray]:
    """Every snapshot takes a view of these, so that memory does not grow as nodes × windows."""
    nodes = node_table(graph, np.arange(len(graph.ids))).rename(
        columns={"node": "ids", "side": "sides"}
    )
    return {str(name): column.to_numpy() for name, column in nodes.items()}


def _tensors(graph: TemporalGraph, edges: pd.DataFrame) -> tuple[Any, Any]:
    """The (2, edges) ends, and the weights. Both libraries want an undirected edge both ways."""
    import torch  # only now, since answering from a saved model must not import it

    ends = edges[["source", "target"]].to_numpy(np.int64).T
    weight = edges.weight.to_numpy(np.float32)
    if not graph.directed:
        turned = ends[0] != ends[1]
        ends, weight = np.hstack([ends, ends[::-1, turned]]), np.append(weight, weight[turned])
    return torch.tensor(ends).contiguous(), torch.tensor(weight)
