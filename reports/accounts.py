"""The part of a run's report in which a reader looks up one account."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from spreadcast.graphs.account_names import handles
from spreadcast.graphs.temporal import TemporalGraph
from spreadcast.reports.sections import Choice, Section, View
from spreadcast.reports.wording import excerpt, number, share

ENTROPY = (
    "An account's entropy is high when it has lately been in touch with many others, none of whom "
    "dominates. It is 0 with one contact or none."
)
_NO_ENTROPY = 0.005  # rounds to nothing


class Accounts(NamedTuple):
    nodes: np.ndarray  # the busiest sources, in that order
    total: int  # of sources
    partners: pd.DataFrame | None  # the lists of `nodes`, in their order
    entropy: np.ndarray  # of every node: its own DTWRE


def accounts_section(graph: TemporalGraph, accounts: Accounts) -> Section:
    ids = graph.ids.take(accounts.nodes).to_pylist()
    names = handles(graph, ids, with_id=True)
    table = owners = None
    leads = [""] * len(ids)
    if (partners := accounts.partners) is not None:
        owners = pd.Index(ids).get_indexer(partners.source.astype(str))
        table = partners.drop(columns=["source", "cold_start"])
        table = table.assign(target=handles(graph, table.target, with_id=True))
        table = table.rename(columns={"target": "partner"})
        for owner, row in zip(*np.unique(owners, return_index=True), strict=True):
            leads[owner] = (
                f"Its likeliest partner is {excerpt(table.partner.iloc[row], 80)}, with a chance "
                f"of {share(table.probability.iloc[row])}. "
            )
    own = accounts.entropy[accounts.nodes]
    higher = len(accounts.entropy) - np.sort(accounts.entropy).searchsorted(own, "right")
    texts = [
        lead + _of_entropy(entropy, above + 1, len(accounts.entropy))
        for lead, entropy, above in zip(leads, own, higher, strict=True)
    ]
    view = partial(_view, texts)
    choice = Choice("account", "accounts", names, view, owners, accounts.total, "busiest")
    return Section("Look up an account", ENTROPY, table=table, choice=choice)


def _view(texts: list[str], place: int) -> View:
    return View(texts[place])


def _of_entropy(entropy: float, rank: int, count: int) -> str:
    if entropy < _NO_ENTROPY:
        return "Its entropy is 0."
    return f"Its entropy is {number(entropy, 2)}, which ranks {rank:,} of {count:,}."
