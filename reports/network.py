"""A picture of a network's core: its high-entropy nodes, their ties and the predicted links."""

import networkx as nx
import numpy as np
import pandas as pd

from spreadcast.graphs.account_names import handles
from spreadcast.graphs.temporal import TemporalGraph
from spreadcast.reports.charts import COLOURS, Chart, chart, label
from spreadcast.reports.sections import Section

_RECENT_EVENTS = 5000
_KEY_NODES = 10
_TIES_EACH = 5
_LINKS = 10
_LONGEST_LABEL = 16


def network_sections(
    graph: TemporalGraph, entropy: np.ndarray, predicted: pd.DataFrame
) -> list[Section]:
    """None where the picture would be separate stars, which say no more than a list."""
    source, target = graph.source[-_RECENT_EVENTS:], graph.target[-_RECENT_EVENTS:]
    recent = np.union1d(source, target)
    key = recent[np.argsort(-entropy[recent], kind="stable")[:_KEY_NODES]]
    ties = pd.DataFrame({"u": np.append(source, target), "v": np.append(target, source)})
    ties = ties[ties.u.isin(key)].value_counts().reset_index()
    ties = ties.assign(inner=ties.v.isin(key)).sort_values(
        ["inner", "count"], ascending=False, kind="stable"
    )
    ties = ties.groupby("u").head(_TIES_EACH)
    known = list(zip(*(graph.names(ties[end].to_numpy()) for end in "uv"), strict=True))
    links = list(zip(predicted.source[:_LINKS], predicted.target[:_LINKS], strict=True))
    core = nx.Graph(known + links)
    if _is_only_stars(core):
        return []
    place = _side_by_side(core)
    called = dict(zip(core, handles(graph, core), strict=True))

    def lines(edges: list[tuple[str, str]], name: str, **style: object) -> Chart:
        points = np.array(
            [point for u, v in edges for point in (place[u], place[v], [np.nan] * 2)]
        ).reshape(-1, 2)
        return {
            "x": points[:, 0],
            "y": points[:, 1],
            "name": name,
            "mode": "lines",
            "line": style,
            "hoverinfo": "skip",
        }

    def dots(nodes: list[str], name: str, mode: str, **style: object) -> Chart:
        x, y = np.array([place[node] for node in nodes]).reshape(-1, 2).T
        texts = {
            "text": [label(called[node], _LONGEST_LABEL) for node in nodes],
            "hovertext": [label(called[node]) for node in nodes],
            "textposition": "top center",
            "hoverinfo": "text",
        }
        return {"x": x, "y": y, "name": name, "mode": mode, "marker": style, **texts}

    names = list(graph.names(key))
    traces = [
        lines(known, "recent tie", color="#b8c0cc", width=1),
        lines(links, "predicted link", color=COLOURS[1], width=2.5, dash="dash"),
        dots(
            [node for node in core if node not in names],
            "other account",
            "markers",
            color="#7b8696",
            size=7,
        ),
        dots(names, "high entropy", "markers+text", color=COLOURS[0], size=14, symbol="diamond"),
    ]
    figure = chart(traces, "", "")
    figure["layout"]["margin"] |= {"l": 15, "b": 10}
    figure["layout"] |= {"xaxis": {"visible": False}, "yaxis": {"visible": False}, "height": 520}
    text = (
        f"The accounts of highest entropy, a few ties of each from the last {len(source):,} "
        "events, and the likeliest links."
    )
    return [Section("The core of the network", text, figure)]


def _is_only_stars(core: nx.Graph) -> bool:
    """In a star, every tie has an end with no other tie."""
    return all(min(core.degree[u], core.degree[v]) == 1 for u, v in core.edges)


def _side_by_side(core: nx.Graph) -> dict[str, np.ndarray]:
    """Each connected piece laid out alone, in columns, with room by its size."""
    order = {node: position for position, node in enumerate(core)}
    pieces = [sorted(piece, key=order.__getitem__) for piece in nx.connected_components(core)]
    columns: list[list[list[str]]] = [[]]
    for nodes in sorted(pieces, key=len, reverse=True):
        if sum(map(len, columns[-1])) >= len(core) / 4:
            columns.append([])
        columns[-1].append(nodes)
    place, left = {}, 0
    for column in columns:
        width, top = sum(map(len, column)), 0.0
        for nodes in column:
            piece, height = nx.Graph(), len(nodes) / width
            piece.add_nodes_from(nodes)
            piece.add_edges_from(core.edges(nodes))
            for node, (x, y) in nx.kamada_kawai_layout(piece, scale=0.45).items():
                place[node] = np.array([left + width * (0.5 + x), -top - height * (0.5 + y)])
            top += height
        left += width
    return place
