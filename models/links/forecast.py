"""A fitted model's answers about the window after an as-of time, in the user's ids."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import expit, logit

from spreadcast.core import limits
from spreadcast.core.errors import InputError, notices
from spreadcast.features.links.indexes import Indexes
from spreadcast.graphs.intake import read_pairs
from spreadcast.graphs.keys import pair_keys, split_keys
from spreadcast.models.links.candidates import LinkSearch
from spreadcast.models.links.cold_start import cold_start
from spreadcast.models.links.explain import reasons_for
from spreadcast.models.links.lift import lift
from spreadcast.models.links.scorer import LinkScorer
from spreadcast.tables.table import cell_text
from spreadcast.tables.values.ids import as_given


@dataclass(frozen=True)
class LinkForecast:
    scorer: LinkScorer
    indexes: Indexes
    as_of: float

    def of_pairs(self, pairs: Any, reading: dict[str, Any], explain: bool) -> pd.DataFrame:
        """The chance of each pair in a table, which is read as the log was."""
        return self._of_ids(*read_pairs(pairs, self.indexes.graph, reading), explain)

    def _of_ids(self, source_ids: pa.Array, target_ids: pa.Array, explain: bool) -> pd.DataFrame:
        graph = self.indexes.graph
        source, target = self._nodes(source_ids, "source"), self._nodes(target_ids, "target")
        cold = (source < 0) | (target < 0)
        same = pc.equal(source_ids, target_ids).to_numpy(zero_copy_only=False)
        same &= not graph.bipartite  # there, user 1 is not item 1
        warm = ~cold & ~same
        keys = pair_keys(source[warm], target[warm])
        logits, lifts = np.full(len(source), -np.inf), np.full(len(source), np.nan)
        logits[warm] = self.scorer.logits(self.indexes, keys, self.as_of)
        lifts[warm] = lift(self.indexes, keys, logits[warm], self.as_of)
        if (asked := cold & ~same).any():
            logits[asked] = logit(
                cold_start(self.indexes, source[asked], target[asked], self.as_of)
            )
        table = pd.DataFrame(
            {
                "source": as_given(source_ids, graph.integer_ids),
                "target": as_given(target_ids, graph.integer_ids),
                "probability": expit(logits),
                "lift": lifts,
                "cold_start": cold,
            }
        )
        if explain:
            table["reasons"] = np.where(same, "a node does not link to itself", "an id is new")
            table.loc[warm, "reasons"] = reasons_for(self.scorer, self.indexes, keys, self.as_of)
        return table

    def top(
        self,
        k: int,
        node: Any = None,
        per_node: bool = False,
        new_only: bool = False,
        explain: bool = False,
    ) -> pd.DataFrame:
        """The k likeliest links of the graph, of each `node` in its turn, or of every node."""
        if not isinstance(k, Integral) or k < 1:
            raise InputError(
                f"The number of links must be a whole number of at least 1, not {k!r}."
            )
        search = LinkSearch(self.scorer, self.indexes, self.as_of, new_only)
        ids = None if node is None else self._asked_ids(node)
        lists = len(ids) if ids is not None else len(search.sources) if per_node else 1
        rows = min(k * lists, len(search.sources) * len(search.targets))
        limits.enforce(rows, limits.LINKS, "The number of links asked for", "Ask for fewer.")
        if ids is not None:
            return self._top_of_ids(search, ids, k, explain)
        if per_node:
            return self._table(*search.per_source(search.sources, k), explain)
        keys, logits = search.overall(k)
        return self._table(keys[:k], logits[:k], explain)

    def _top_of_ids(self, search: LinkSearch, ids: pa.Array, k: int, explain: bool) -> pd.DataFrame:
        sources = self._nodes(ids, "source")
        known = sources >= 0
        keys, logits = search.per_source(sources[known], k)
        asked_at = np.flatnonzero(known)[pd.Index(sources[known]).get_indexer(split_keys(keys)[0])]
        table = self._table(keys, logits, explain).set_axis(asked_at)
        if not known.all():
            newcomers = self._top_of_newcomers(ids.filter(~known), search.targets, k, explain)
            newcomers.index = np.repeat(np.flatnonzero(~known), min(k, len(search.targets)))
            table = pd.concat([table, newcomers]) if len(table) else newcomers
        return table.sort_index(kind="stable", ignore_index=True)

    def _top_of_newcomers(
        self, ids: pa.Array, targets: np.ndarray, k: int, explain: bool
    ) -> pd.DataFrame:
        others = f", nor are {len(ids) - 1:,} more" if len(ids) > 1 else ""
        notices.warning(
            f"{ids[0].as_py()!r} is not a known source{others}. A newcomer's likeliest links are "
            "given instead."
        )
        chance = cold_start(self.indexes, np.full(len(targets), -1), targets, self.as_of)
        best = targets[np.argsort(-chance, kind="stable")[:k]]
        table = self._of_ids(
            ids.take(np.repeat(np.arange(len(ids)), len(best))),
            self.indexes.graph.ids.take(np.tile(best, len(ids))),
            explain,
        )
        table.insert(table.columns.get_loc("lift"), "new", True)
        return table.drop(columns="lift")

    def _table(self, keys: np.ndarray, logits: np.ndarray, explain: bool) -> pd.DataFrame:
        source, target = map(self.indexes.graph.names, split_keys(keys))
        table = pd.DataFrame({"source": source, "target": target})
        table["probability"] = expit(logits.astype(float))
        table["new"] = ~self.indexes.pairs.seen_before(keys, self.as_of)
        table["cold_start"] = False
        if explain:
            table["reasons"] = reasons_for(self.scorer, self.indexes, keys, self.as_of)
        return table

    def _asked_ids(self, node: Any) -> pa.Array:
        """One id, or several in a collection or with commas between, read as the log's were."""
        given = node if pd.api.types.is_list_like(node) else [node]
        ids = []
        for text in (cell_text(one).strip() for one in given):
            parts = [part.strip() for part in text.split(",")]
            is_list = len(parts) > 1 and not self._are_known([text]).any()
            ids += parts if is_list and self._are_known(parts).any() else [text]
        if not any(ids):
            return pa.array(ids[:1], pa.string())
        spelled, _ = read_pairs([(name, name) for name in ids], self.indexes.graph, {})
        return spelled.unique()

    def _are_known(self, ids: list[str]) -> np.ndarray:
        return self._nodes(pa.array(ids, pa.string()), "source") >= 0

    def _nodes(self, ids: pa.Array, side: str) -> np.ndarray:
        """Each id's node, or -1 where it was not known in that role at the as_of."""
        nodes = self.indexes.graph.find(ids, side)
        pool = self.indexes.pairs.pools(self.as_of)[side == "target"]
        return np.where(np.isin(nodes, pool), nodes, -1).astype(np.int32)
