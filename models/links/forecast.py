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
from spreadcast.models.links.explain import newcomer_reasons, reasons_for
from spreadcast.models.links.favourites import by_activity
from spreadcast.models.links.newcomer_lists import likely_partners, top_partners
from spreadcast.models.links.newcomers import NewcomerModel, usual_chance
from spreadcast.models.links.ranked import Ranked
from spreadcast.models.links.requests import RequestReader
from spreadcast.models.links.scorer import LinkScorer
from spreadcast.tables.event_columns import ENDS
from spreadcast.tables.id_lists import Exclusions
from spreadcast.tables.values.ids import as_given

_SOURCES_OF_NEW_TARGETS = 2000  # the busiest, for a list of the whole graph


@dataclass(frozen=True)
class LinkForecast:
    scorer: LinkScorer
    indexes: Indexes
    as_of: float
    newcomers: NewcomerModel | None = None

    def of_pairs(self, pairs: Any, reading: dict[str, Any], explain: bool) -> pd.DataFrame:
        """The chance of each pair in a table, which is read as the log was."""
        return self._of_ids(*read_pairs(pairs, self.indexes.log, reading), explain)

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
        reasons = np.where(same, "a node does not link to itself", "an id is new").astype(object)
        for role, (ids, partners) in enumerate(((source_ids, target), (target_ids, source))):
            newcomers = self._described(ids, ENDS[role])
            rows = np.flatnonzero(asked & (partners >= 0) & (newcomers >= 0))
            if self.newcomers and len(rows):
                question = (
                    self.indexes,
                    pair_keys(newcomers[rows], partners[rows]),
                    role * graph.directed,
                    self.as_of,
                )
                logits[rows] = self.newcomers.logits(*question)
                if explain:
                    reasons[rows] = newcomer_reasons(self.newcomers, *question)
        table = pd.DataFrame(
            {
                "source": as_given(source_ids, graph.integer_ids),
                "target": as_given(target_ids, graph.integer_ids),
                "probability": expit(logits),
                "cold_start": cold,
            }
        )
        if explain:
            reasons[warm] = reasons_for(self.scorer, self.indexes, keys, self.as_of)
            table["reasons"] = reasons.tolist()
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
        reader = self._reader(reading or {})
        excluded = reader.exclusions(exclude)
        known_targets, new_targets = reader.targets(targets, self._described)
        restrictions = reader.restrictions(new_only, known_targets, excluded)
        search = LinkSearch(self.scorer, self.indexes, self.as_of, restrictions)
        ids = None if node is None else reader.sources(node)
        sources, among = map(len, search.pools)
        lists = len(ids) if ids is not None else sources if per_node else 1
        rows = min(k * lists, max(sources, lists) * (among + len(new_targets)))
        limits.enforce(rows, limits.LINKS, "The number of links asked for", "Ask for fewer.")
        if ids is not None:
            table = self._top_of_ids(search, ids, excluded, k, explain)
        elif per_node:
            table = self._table(search.per_source(search.pools.sources, k), explain)
        else:
            table = self._table(search.overall(k).take(slice(k)), explain)
        if not len(new_targets):
            return table
        if ids is None:
            (busiest,) = by_activity(self.indexes, self.as_of, [search.pools.sources])
            ids = self.indexes.log.ids.take(
                search.pools.sources if per_node else busiest[:_SOURCES_OF_NEW_TARGETS]
            )
        table = pd.concat([table, self._with_new_targets(ids, new_targets, excluded, explain)])
        table = table.sort_values("probability", ascending=False, kind="stable")
        if node is None and not per_node:
            return table[:k].reset_index(drop=True)
        table = table.groupby("source").head(k)
        asked_at = pd.Index(ids.to_pandas()).get_indexer(table.source.astype(str))
        return table.iloc[np.argsort(asked_at, kind="stable")].reset_index(drop=True)

    def _with_new_targets(
        self, sources: pa.Array, targets: pa.Array, excluded: Exclusions, explain: bool
    ) -> pd.DataFrame:
        """Every allowed pair of some sources and some targets that have no event yet."""
        count = len(sources) * len(targets)
        limits.enforce(count, limits.LINKS, "Sources × new targets", "Ask for fewer of either.")
        source, target = split_keys(every_pair(np.arange(len(sources)), np.arange(len(targets))))
        sources, targets = sources.take(source), targets.take(target)
        allowed = ~excluded.bars(sources, targets)
        return self._of_new_pairs(sources.filter(allowed), targets.filter(allowed), explain)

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
        described = self._described(ids, "source")
        if len(strangers := ids.filter(described < 0)):
            others = f", nor are {len(strangers) - 1:,} more" if len(strangers) > 1 else ""
            notices.warning(
                f"{strangers[0].as_py()!r} is not a known source{others}. A newcomer's likeliest "
                "links are given instead."
            )
        owner = pc.index_in(excluded.pairs[0], ids).drop_null().to_numpy()
        depth = k + np.bincount(owner).max(initial=0)
        targets = search.pools.targets
        usual = np.argsort(-usual_chance(self.indexes, targets, 0, self.as_of), kind="stable")
        keys = every_pair(np.flatnonzero(described < 0), targets[usual[:depth]])
        if self.newcomers and len(rows := np.flatnonzero(described >= 0)):
            partners = likely_partners(self.indexes, targets, 0, self.as_of, depth)
            question = self.indexes, described[rows], partners, 0, self.as_of, depth
            newcomers, partners = split_keys(top_partners(self.newcomers, *question).keys)
            own = pair_keys(rows[pd.Index(described[rows]).get_indexer(newcomers)], partners)
            keys = np.append(keys, own)
        keys = keys[np.argsort(split_keys(keys)[0], kind="stable")]
        places, targets = split_keys(keys)
        keys = keys[~excluded.bars(ids.take(places), self.indexes.log.ids.take(targets))]
        places, targets = split_keys(keys[places_by_source(keys) < k])
        table = self._of_new_pairs(ids.take(places), self.indexes.log.ids.take(targets), explain)
        return table.set_axis(places)

    def _of_new_pairs(self, sources: pa.Array, targets: pa.Array, explain: bool) -> pd.DataFrame:
        table = self._of_ids(sources, targets, explain)
        table.insert(table.columns.get_loc("cold_start"), "new", True)
        return table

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
        return self._reader({}).nodes(ids, side)

    def _described(self, ids: pa.Array, side: str) -> np.ndarray:
        """Each id's number among those with attributes, where the model can use these; or -1."""
        if self.newcomers is None or self.indexes.attributes is None:
            return np.full(len(ids), -1, np.int32)
        return self.indexes.attributes.find(ids, side, self.as_of)

    def _reader(self, reading: dict[str, Any]) -> RequestReader:
        return RequestReader(self.indexes.log, self.indexes.pairs, self.as_of, reading)
