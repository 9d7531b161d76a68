"""Degree and PageRank in the graph so far, read from the index of each node's partners.

Beside the mapped index, they take memory for the nodes alone.
"""

from functools import partial

import numpy as np

from spreadcast.core.kernels import kernel
from spreadcast.features.entropy import pagerank_by
from spreadcast.features.links.contacts import Contacts, partner_at
from spreadcast.features.links.history import History
from spreadcast.features.timelines import ALL, rows_before


def degree_and_pagerank(history: History, as_of: float) -> tuple[np.ndarray, np.ndarray]:
    """Of each node known before `as_of`, in a history that has all the log's events."""
    sums = partial(_partner_sums, history.partners, as_of)
    degree = sums(np.ones(history.pairs.graph.nodes_before(as_of)))
    return degree.astype(int), pagerank_by(degree, sums)


@kernel
def _partner_sums(partners: Contacts, as_of: float, values: np.ndarray) -> np.ndarray:
    sums = np.zeros(len(values))
    for node in range(len(values)):
        rows = rows_before(partners, node, as_of, ALL)
        for row in range(rows.low, rows.end):
            sums[node] += values[partner_at(partners, rows, row)]
    return sums
