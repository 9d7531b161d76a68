"""A fitted model's answers about the window after an origin, in the user's ids."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import expit, logit

from spreadcast.features.inputs import Features
from spreadcast.graphs.pairs import pair_keys, split_keys
from spreadcast.models.candidates import LinkSearch
from spreadcast.models.cold_start import cold_start
from spreadcast.models.explain import explain
from spreadcast.models.lift import lift
from spreadcast.models.scorer import LinkScorer
from spreadcast.tables import limits
from spreadcast.tables.errors import InputError, notices
from spreadcast.tables.ids import as_given


@dataclass(frozen=True)
class LinkForecast:
    scorer: LinkScorer
    features: Features
    origin: float
    jobs: int | None

    def of_pairs(self, source_ids: pa.Array, target_ids: pa.Array, reasons: bool) -> pd.DataFrame:
        graph = self.features.graph
        source, target = self._nodes(source_ids, "source"), self._nodes(target_ids, "target")
        cold = (source < 0) | (target < 0)
        same = pc.equal(source_ids, target_ids).to_numpy(zero_copy_only=False) & ~np.bool_(
            graph.bipartite
        )
        warm = ~cold & ~same
        keys = pair_keys(source[warm], target[warm])
        logits, lifts = np.full(len(source), -np.inf), np.full(len(source), np.nan)
        logits[warm] = self.scorer.logits(self.features, keys, self.origin, self.jobs)
        lifts[warm] = lift(self.features, keys, logits[warm], self.origin)
        if (asked := cold & ~same).any():
            logits[asked] = logit(
                cold_start(self.features, source[asked], target[asked], self.origin)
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
        if reasons:
            table["reasons"] = np.where(same, "a node does not link to itself", "an id is new")
            table.loc[warm, "reasons"] = explain(self.scorer, self.features, keys, self.origin)
        return table

    def top(
        self, k: int, node: str | None, per_node: bool, new_only: bool, reasons: bool
    ) -> pd.DataFrame:
        if k < 1:
            raise InputError(f"--top must be at least 1, not {k}.")
        search = LinkSearch(self.scorer, self.features, self.origin, new_only, self.jobs)
        rows = k * (len(search.sources) if per_node and node is None else 1)
        rows = min(rows, len(search.sources) * len(search.targets))
        limits.enforce(rows, limits.LINKS, "The number of links asked for", "Lower --top.")
        if node is not None:
            source = self._nodes(pa.array([node]), "source")
            if source[0] < 0:
                return self._top_for_newcomer(k, node, search.targets, reasons)
            keys, logits = search.per_source(source, k)
        elif per_node:
            keys, logits = search.per_source(search.sources, k)
        else:
            keys, logits = (ranked[:k] for ranked in search.overall(k))
        source, target = map(self.features.graph.names, split_keys(keys))
        table = pd.DataFrame({"source": source, "target": target})
        table["probability"] = expit(logits.astype(float))
        table["new"] = ~self.features.pairs.seen_before(keys, self.origin)
        table["cold_start"] = False
        if reasons:
            table["reasons"] = explain(self.scorer, self.features, keys, self.origin)
        return table

    def _top_for_newcomer(self, k: int, node: str, pool: np.ndarray, reasons: bool) -> pd.DataFrame:
        notices.warning(f"{node!r} is not a known source. These are a newcomer's likeliest links.")
        chance = cold_start(self.features, np.full(len(pool), -1), pool, self.origin)
        targets = self.features.graph.ids.take(pool[np.argsort(-chance, kind="stable")[:k]])
        table = self.of_pairs(pa.array([node] * len(targets), targets.type), targets, reasons)
        return table.assign(lift=True).rename(columns={"lift": "new"})

    def _nodes(self, ids: pa.Array, side: str) -> np.ndarray:
        """Each id's node, or -1 where it was not known in that role at the origin."""
        nodes = self.features.graph.find(ids, side)
        pool = self.features.pairs.pools(self.origin)[side == "target"]
        return np.where(np.isin(nodes, pool), nodes, -1).astype(np.int32)
