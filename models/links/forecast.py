"""A fitted model's answers about the window after an as-of time, in the user's ids."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import pandas as pd

from spreadcast.core import limits
from spreadcast.core.errors import InputError
from spreadcast.features.links.indexes import Indexes
from spreadcast.graphs.intake import read_pairs
from spreadcast.models.links.candidates import LinkSearch
from spreadcast.models.links.listing import Listing
from spreadcast.models.links.pair_forecast import PairForecast
from spreadcast.models.links.scorer import LinkScorer


@dataclass(frozen=True)
class LinkForecast:
    pairs: PairForecast

    @property
    def scorer(self) -> LinkScorer:
        return self.pairs.scorer

    @property
    def indexes(self) -> Indexes:
        return self.pairs.indexes

    @property
    def as_of(self) -> float:
        return self.pairs.as_of

    def of_pairs(self, pairs: Any, reading: dict[str, Any], explain: bool) -> pd.DataFrame:
        """The chance of each pair in a table, which is read as the log was."""
        return self.pairs.of_ids(*read_pairs(pairs, self.indexes.log, reading), explain)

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
        reader = self.pairs.reader(reading or {})
        excluded = reader.exclusions(exclude)
        known_targets, new_targets = reader.targets(targets, self.pairs.described)
        restrictions = reader.restrictions(new_only, known_targets, excluded)
        search = LinkSearch(self.scorer, self.indexes, self.as_of, restrictions, self.pairs.outlook)
        ids = None if node is None else reader.sources(node)
        sources, among = search.pool_sizes
        lists = len(ids) if ids is not None else sources if per_node else 1
        rows = min(k * lists, max(sources, lists) * (among + len(new_targets)))
        limits.enforce(rows, limits.LINKS, "The number of links asked for", "Ask for fewer.")
        listing = Listing(self.pairs, search, excluded, new_targets, k, explain)
        if ids is not None:
            return listing.of_ids(ids)
        return listing.of_every_source() if per_node else listing.of_the_graph()
