"""The tables that answer one request for lists of links."""

from dataclasses import dataclass
from math import prod

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from spreadcast.core import limits
from spreadcast.core.errors import notices
from spreadcast.graphs.keys import every_pair, pair_keys, places_by_source, positions, split_keys
from spreadcast.models.links.candidates import LinkSearch
from spreadcast.models.links.explain import reasons_for
from spreadcast.models.links.favourites import by_activity
from spreadcast.models.links.forward import probability
from spreadcast.models.links.newcomer_lists import likely_partners, top_partners
from spreadcast.models.links.pair_forecast import PairForecast
from spreadcast.models.links.ranked import Ranked
from spreadcast.models.links.requests import are_not
from spreadcast.tables.id_lists import Exclusions
from spreadcast.tables.values.ids import as_column

_SOURCES_OF_NEW_TARGETS = 2000  # the busiest, for a list of the whole graph


@dataclass(frozen=True)
class Listing:
    """`new_targets` are the asked targets that have attributes, but no event yet."""

    forecast: PairForecast
    search: LinkSearch
    excluded: Exclusions
    new_targets: pa.Array
    k: int
    explain: bool

    def of_the_graph(self) -> pd.DataFrame:
        table = self._table(self.search.overall(self.k).take(slice(self.k)))
        if not len(self.new_targets):
            return table
        indexes = self.search.indexes
        (busiest,) = by_activity(indexes, self.search.as_of, [self.search.pools.sources])
        sources = indexes.log.ids.take(busiest[:_SOURCES_OF_NEW_TARGETS])
        return self._with_new_targets(table, sources)[: self.k].reset_index(drop=True)

    def of_every_source(self) -> pd.DataFrame:
        sources = self.search.pools.sources
        table = self._table(self.search.per_source(sources, self.k))
        return self._with_new_targets_by_source(table, self.search.indexes.log.ids.take(sources))

    def of_ids(self, ids: pa.Array) -> pd.DataFrame:
        """In the order of the ids."""
        if len(self.excluded.accounts) and self.excluded.side != "target":
            ids = ids.filter(pc.invert(pc.is_in(ids, self.excluded.accounts)))
        sources = self.forecast.reader({}).nodes(ids, "source")
        known = np.flatnonzero(sources >= 0)
        listed = self.search.per_source(sources[known], self.k)
        by_node = known[np.argsort(sources[known])]
        owners = by_node[sources[by_node].searchsorted(split_keys(listed.keys)[0])]
        order = np.argsort(owners, kind="stable")
        table = self._table(listed.take(order))
        if len(known) < len(ids):
            newcomers = self._of_newcomers(ids.filter(sources < 0))
            newcomers.index = np.flatnonzero(sources < 0)[newcomers.index]
            table = (
                pd.concat([table.set_axis(owners[order]), newcomers]) if len(table) else newcomers
            )
            table = table.sort_index(kind="stable", ignore_index=True)
        return self._with_new_targets_by_source(table, ids)

    def _of_newcomers(self, ids: pa.Array) -> pd.DataFrame:
        """The index gives each row's place in `ids`."""
        indexes, as_of, model = self.search.indexes, self.search.as_of, self.forecast.newcomers
        described = self.forecast.described(ids, "source")
        if len(strangers := ids.filter(described < 0)):
            unknown = are_not(strangers, "a known source")
            notices.warning(f"{unknown} A newcomer's likeliest links are given instead.")
        owners_of_excluded = pc.index_in(self.excluded.pairs[0], ids).drop_null().to_numpy()
        depth = self.k + np.bincount(owners_of_excluded).max(initial=0)
        cold_start, allowed = self.forecast.outlook.cold_start, self.search.restrictions
        if allowed.targets is None:
            usual = cold_start.usual_targets[: depth + len(allowed.excluded_targets)]
            usual = usual[positions(allowed.excluded_targets, usual) < 0]
        else:
            usual = cold_start.likeliest_targets(self.search.pools.targets)
        keys = every_pair(np.flatnonzero(described < 0), usual[:depth])
        if model and len(rows := np.flatnonzero(described >= 0)):
            partners = likely_partners(indexes, self.search.pools.targets, 0, as_of, depth)
            best = top_partners(model, indexes, described[rows], partners, 0, as_of, depth)
            newcomers, partners = split_keys(best.keys)
            places = rows[pd.Index(described[rows]).get_indexer(newcomers)]
            keys = np.append(keys, pair_keys(places, partners))
        keys = keys[np.argsort(split_keys(keys)[0], kind="stable")]
        places, targets = split_keys(keys)
        keys = keys[~self.excluded.bars(ids.take(places), indexes.log.ids.take(targets))]
        places, targets = split_keys(keys[places_by_source(keys) < self.k])
        return self._of_new_pairs(ids.take(places), indexes.log.ids.take(targets)).set_axis(places)

    def _with_new_targets_by_source(self, table: pd.DataFrame, sources: pa.Array) -> pd.DataFrame:
        if not len(self.new_targets):
            return table
        table = self._with_new_targets(table, sources).groupby("source").head(self.k)
        asked_at = pd.Index(sources.to_pandas()).get_indexer(table.source.astype(str))
        return table.iloc[np.argsort(asked_at, kind="stable")].reset_index(drop=True)

    def _with_new_targets(self, table: pd.DataFrame, sources: pa.Array) -> pd.DataFrame:
        """The table and every allowed pair of a source and a new target, the likeliest first."""
        counts = len(sources), len(self.new_targets)
        limits.enforce(prod(counts), limits.LINKS, "Sources × new targets", "Ask for fewer.")
        source, target = split_keys(every_pair(*map(np.arange, counts)))
        sources, targets = sources.take(source), self.new_targets.take(target)
        allowed = ~self.excluded.bars(sources, targets)
        table = pd.concat(
            [table, self._of_new_pairs(sources.filter(allowed), targets.filter(allowed))]
        )
        return table.sort_values("probability", ascending=False, kind="stable")

    def _of_new_pairs(self, sources: pa.Array, targets: pa.Array) -> pd.DataFrame:
        table = self.forecast.of_ids(sources, targets, self.explain)
        table.insert(table.columns.get_loc("cold_start"), "new", True)
        return table

    def _table(self, listed: Ranked) -> pd.DataFrame:
        indexes, as_of = self.search.indexes, self.search.as_of
        ends = (indexes.log.ids.take(nodes) for nodes in split_keys(listed.keys))
        source, target = (as_column(ids, indexes.log.integer_ids) for ids in ends)
        columns = {
            "source": source,
            "target": target,
            "probability": probability(listed.scores.astype(float)),
            "new": ~indexes.pairs.seen_before(listed.keys, as_of),
            "cold_start": np.zeros(len(source), bool),
        }
        if self.explain:
            columns["reasons"] = reasons_for(self.forecast.scorer, indexes, listed.keys, as_of)
        return pd.DataFrame(columns, copy=False)
