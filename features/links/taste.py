"""How well each end of a pair fits the company that the other has lately kept."""

import numpy as np

from spreadcast.core.kernels import kernel, kernel_step
from spreadcast.features.links.block import FeatureBlock, NodeQuery, PairQuery
from spreadcast.features.links.contacts import Contacts, partner_at
from spreadcast.features.timelines import ALL, rows_before, time_at
from spreadcast.features.vectors import row_products, unit, weighted_sums

_CONTACTS = np.int64(12)  # a node's latest
_STEADY = 1 / (3 + np.arange(_CONTACTS, dtype=np.float32))  # their weights, the latest first
_FLEETING = 0.4 ** np.arange(_CONTACTS, dtype=np.float32)
_YOUNGEST = 0.1  # in windows


class Company(FeatureBlock):
    """Some keep to the popular or to the old, and some to the obscure or to the new.

    A node's company has a mean log number of contacts, and a mean log age. A gap is that of one
    end's company, less the other end's own.
    """

    name = "company"
    inputs = ("history",)
    node_columns = ("own_contacts", "own_age", "company_contacts", "company_age")
    pair_columns = (
        "source_company_contacts_gap",
        "source_company_age_gap",
        "target_company_contacts_gap",
        "target_company_age_gap",
    )

    def of_nodes(self, query: NodeQuery) -> np.ndarray:
        history = self.indexes.history
        return _company(history.recent, query.nodes, query.as_of, history.window)

    def of_pairs(self, query: PairQuery) -> np.ndarray:
        source, target = query.node_values[self.name][query.end_rows.T]
        return np.hstack([source[:, 2:] - target[:, :2], target[:, 2:] - source[:, :2]])


class Taste(FeatureBlock):
    """The cosine of the target's Node2Vec vector and the mean of the source's latest contacts'.

    Unlike the source's own vector, that mean is never out of date.
    """

    name = "taste"
    inputs = ("history", "node2vec")
    pair_columns = ("taste_cosine", "latest_taste_cosine")

    def of_pairs(self, query: PairQuery) -> np.ndarray:
        begins_run = np.ones(len(query.source), bool)
        begins_run[1:] = (np.diff(query.source) != 0) | (np.diff(query.as_of) != 0)
        recent = self.indexes.history.recent
        contacts = _latest_contacts(recent, query.source[begins_run], query.as_of[begins_run])
        met, places = np.unique(contacts.ravel(), return_inverse=True)
        vectors = unit(self.indexes.checkpoints.vectors_of(met, query.nodes_as_of))
        targets = unit(query.node_values["node2vec"])
        places = places.reshape(contacts.shape).astype(np.int32)
        run_of_pair = begins_run.cumsum(dtype=np.int32) - 1
        columns = []
        for weights in (_STEADY, _FLEETING):
            tastes = unit(weighted_sums(vectors, places, np.tile(weights, (len(contacts), 1))))
            columns.append(row_products(tastes, run_of_pair, targets, query.end_rows[:, 1]))
        return np.column_stack(columns)


@kernel
def _latest_contacts(recent: Contacts, nodes: np.ndarray, times: np.ndarray) -> np.ndarray:
    """The latest first, padded with -1."""
    found = np.full((len(nodes), _CONTACTS), -1, np.int32)
    for i, node in enumerate(nodes):
        rows = rows_before(recent, node, times[i], _CONTACTS)
        for place in range(rows.end - rows.low):
            found[i, place] = partner_at(recent, rows, rows.end - 1 - place)
    return found


@kernel_step
def _standing(recent: Contacts, node: int, as_of: float, window: float) -> tuple[float, float]:
    """The logs of a node's number of contacts and of its age."""
    rows = rows_before(recent, node, as_of, ALL)
    age = (as_of - time_at(recent, rows, rows.low)) / window if rows.end > rows.low else 0.0
    return np.log(1 + rows.end - rows.low), np.log(_YOUNGEST + age)


@kernel(fastmath=True)
def _company(recent: Contacts, nodes: np.ndarray, as_of: float, window: float) -> np.ndarray:
    values = np.empty((len(nodes), 4), np.float32)
    for i, node in enumerate(nodes):
        values[i, 0], values[i, 1] = _standing(recent, node, as_of, window)
        rows = rows_before(recent, node, as_of, _CONTACTS)
        contacts, age, total = 0.0, 0.0, 1e-9
        for place in range(rows.end - rows.low):
            partner = partner_at(recent, rows, rows.end - 1 - place)
            standing = _standing(recent, partner, as_of, window)
            contacts += _STEADY[place] * standing[0]
            age += _STEADY[place] * standing[1]
            total += _STEADY[place]
        values[i, 2], values[i, 3] = contacts / total, age / total
    return values
