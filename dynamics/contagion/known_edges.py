"""Graphs that the cascades themselves made or revealed, as they stood before a cascade.

An edge that is there because of a cascade gives its participants away. Counted in that cascade, it
would look like an edge that always transmits.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from spreadcast.graphs.cascades import Cascades
from spreadcast.graphs.static import Network


def known_edges(network: Network, earlier: Cascades, as_of: float) -> Network:
    """The graph of that time. It has no strengths, since those add up later rows too."""
    revealed = network.revealed
    if revealed is not None:
        revealed = revealed[
            revealed.cascade.isin(earlier.names.to_pylist()) | revealed.cascade.isna()
        ]
        is_known = np.isin(np.arange(len(network.source)), revealed.edge)
        revealed = revealed.assign(edge=is_known.cumsum()[revealed.edge] - 1)
    elif network.first_time is not None:
        is_known = ~(network.first_time >= as_of)  # an edge without a time is kept
    else:
        return network
    return replace(
        network.edges(is_known),
        revealed=revealed,
        probability=None if network.probability is None else network.probability[is_known],
        first_time=None if network.first_time is None else network.first_time[is_known],
    )


def known_from(network: Network, cascades: Cascades) -> tuple[np.ndarray, np.ndarray]:
    """For each edge and each node, the first cascade that began with it in the graph."""
    of_edge, of_node = np.zeros(len(network.source), int), np.zeros(len(network.ids), int)
    if network.revealed is not None:
        revealer = pd.Index(cascades.names.to_pylist()).get_indexer(network.revealed.cascade)
        of_edge[:] = len(cascades)
        np.minimum.at(of_edge, network.revealed.edge, revealer + 1)
    elif network.first_time is not None:
        times = np.nan_to_num(network.first_time, nan=-np.inf)
        of_edge = np.searchsorted(cascades.began, times, "right")
    ends = np.append(network.source, network.target)
    of_node[ends] = len(cascades)
    np.minimum.at(of_node, ends, np.tile(of_edge, 2))
    return of_edge, of_node
