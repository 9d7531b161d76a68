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
from spreadcast.graphs.keys import every_pair, pair_keys, places_by_source, split_keys
from spreadcast.models.links.candidates import LinkSearch
from spreadcast.models.links.cold_start import cold_start
from spreadcast.models.links.explain import reasons_for
from spreadcast.models.links.ranked import Ranked
from spreadcast.models.links.requests import RequestReader
from spreadcast.models.links.scorer import LinkScorer
from spreadcast.tables.id_lists import Exclusions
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
        logits = np.full(len(source), -np.inf)
        logits[warm] = self.scorer.logits(self.indexes, keys, self.as_of)
        if (asked := cold & ~same).any():
            logits[asked] = logit(
                cold_start(self.indexes, source[asked], target[asked], self.as_of)
            )
        table = pd.DataFrame(
            {
                "source": as_given(source_ids, graph.integer_ids),
                "target": as_given(target_ids, graph.integer_ids),
                "probability": expit(logits),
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
        *,
        node: Any = None,
        per_node: bool = False,
        new_only: bool = False,
        targets: Any = None,
        exclude: Any = None,
        explain: bool = False,
        reading: dict[str, Any] | None = None,
    ) -> pd.DataFrame:
        """The k likeliest links of the graph, of each `node` in its turn, or of every node."""
        if not isinstance(k, Integral) or k < 1:
            raise InputError(
                f"The number of links must be a whole number of at least 1, not {k!r}."
            )
        reader = RequestReader(self.indexes.pairs, self.as_of, reading or {})
        excluded = reader.exclusions(exclude)
        restrictions = reader.restrictions(new_only, targets, excluded)
        search = LinkSearch(self.scorer, self.indexes, self.as_of, restrictions)
        ids = None if node is None else reader.sources(node)
        sources, among = map(len, search.pools)
        lists = len(ids) if ids is not None else sources if per_node else 1
        rows = min(k * lists, max(sources, lists) * among)
        limits.enforce(rows, limits.LINKS, "The number of links asked for", "Ask for fewer.")
        if ids is not None:
            return self._top_of_ids(search, ids, excluded, k, explain)
        if per_node:
            return self._table(search.per_source(search.pools.sources, k), explain)
        return self._table(search.overall(k).take(slice(k)), explain)

    def _top_of_ids(
        self, search: LinkSearch, ids: pa.Array, excluded: Exclusions, k: int, explain: bool
    ) -> pd.DataFrame:
        if excluded.side != "target":
            ids = ids.filter(pc.invert(pc.is_in(ids, excluded.accounts)))
        sources = self._nodes(ids, "source")
        known = sources >= 0
        listed = search.per_source(sources[known], k)
        owners = pd.Index(sources[known]).get_indexer(split_keys(listed.keys)[0])
        table = self._table(listed, explain).set_axis(np.flatnonzero(known)[owners])
        if not known.all():
            newcomers = self._top_of_newcomers(ids.filter(~known), search, excluded, k, explain)
            newcomers.index = np.flatnonzero(~known)[newcomers.index]
            table = pd.concat([table, newcomers]) if len(table) else newcomers
        return table.sort_index(kind="stable", ignore_index=True)

    def _top_of_newcomers(
        self, ids: pa.Array, search: LinkSearch, excluded: Exclusions, k: int, explain: bool
    ) -> pd.DataFrame:
        """The index gives each row's place in `ids`."""
        others = f", nor are {len(ids) - 1:,} more" if len(ids) > 1 else ""
        notices.warning(
            f"{ids[0].as_py()!r} is not a known source{others}. A newcomer's likeliest links are "
            "given instead."
        )
        targets = search.pools.targets
        chance = cold_start(self.indexes, np.full(len(targets), -1), targets, self.as_of)
        owner = pc.index_in(excluded.pairs[0], ids).fill_null(-1).to_numpy()
        barred = pair_keys(owner, self._nodes(excluded.pairs[1], "target"))[owner >= 0]
        spare = np.bincount(owner[owner >= 0]).max(initial=0)
        best = targets[np.argsort(-chance, kind="stable")[: k + spare]]
        keys = every_pair(np.arange(len(ids)), best)
        allowed = keys[~np.isin(keys, barred)]
        places, best = split_keys(allowed[places_by_source(allowed) < k])
        table = self._of_ids(ids.take(places), self.indexes.graph.ids.take(best), explain)
        table.insert(table.columns.get_loc("cold_start"), "new", True)
        return table.set_axis(places)

    def _table(self, listed: Ranked, explain: bool) -> pd.DataFrame:
        source, target = map(self.indexes.graph.names, split_keys(listed.keys))
        table = pd.DataFrame({"source": source, "target": target})
        table["probability"] = expit(listed.scores.astype(float))
        table["new"] = ~self.indexes.pairs.seen_before(listed.keys, self.as_of)
        table["cold_start"] = False
        if explain:
            table["reasons"] = reasons_for(self.scorer, self.indexes, listed.keys, self.as_of)
        return table

    def _nodes(self, ids: pa.Array, side: str) -> np.ndarray:
        return RequestReader(self.indexes.pairs, self.as_of, {}).nodes(ids, side)
