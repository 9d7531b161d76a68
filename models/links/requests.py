"""A request for lists of links: from the user's ids and files to nodes and restrictions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from spreadcast.core.errors import InputError, notices
from spreadcast.graphs.intake import as_earlier
from spreadcast.graphs.keys import distinct, pair_keys
from spreadcast.graphs.pairs import PairIndex
from spreadcast.graphs.restrictions import Restrictions
from spreadcast.graphs.temporal import TemporalGraph
from spreadcast.tables.event_columns import ENDS
from spreadcast.tables.id_lists import Exclusions, is_table, read_exclusions, read_id_list
from spreadcast.tables.table import cell_text
from spreadcast.tables.values.people import NOBODY


def are_not(ids: pa.Array, what: str) -> str:
    """A sentence that names the first of some ids, and counts the others."""
    others = f", nor are {len(ids) - 1:,} more" if len(ids) > 1 else ""
    return f"{ids[0].as_py()!r} is not {what}{others}."


@dataclass(frozen=True)
class RequestReader:
    """Reads ids as the log's were read. `reading` has options for these files alone."""

    log: TemporalGraph
    pairs: PairIndex
    as_of: float
    reading: dict[str, Any]

    def nodes(self, ids: pa.Array, side: str) -> np.ndarray:
        """Each id's node, or -1 where it was not known in that role at `as_of`."""
        nodes = self.log.find(ids, side)
        return np.where(self.pairs.can_be(side, nodes, self.as_of), nodes, -1).astype(np.int32)

    def sources(self, given: Any) -> pa.Array:
        """The ids of a table, or one id, or several in a collection or with commas between."""
        if is_table(given):
            return self._ids(given, "source")
        ids = []
        for one in given if pd.api.types.is_list_like(given) else [given]:
            text = cell_text(one).strip()
            parts = [part.strip() for part in text.split(",")]
            is_list = len(parts) > 1 and not self._are_known([text]).any()
            ids += parts if is_list and self._are_known(parts).any() else [text]
        if ids and self._are_known(ids).all():  # and so are spelled as in the log
            return pa.array(dict.fromkeys(ids), pa.string())
        return self._ids(ids, "source") if any(ids) else pa.array(ids[:1], pa.string())

    def exclusions(self, given: Any) -> Exclusions:
        if given is None:
            return Exclusions()
        log = as_earlier(self.log)
        return read_exclusions(given, log.plan.settings(self.reading), log)

    def restrictions(
        self, new_only: bool, targets: np.ndarray | None, excluded: Exclusions
    ) -> Restrictions:
        if not (len(excluded.pairs[0]) or len(excluded.accounts)):
            return Restrictions(new_only, targets)
        source, target = map(self.nodes, excluded.pairs, ENDS)
        keys = pair_keys(source, target)[(source >= 0) & (target >= 0)]
        accounts = self._excluded_accounts(excluded)
        if (len(source) or len(excluded.accounts)) and not any(map(len, [keys, *accounts])):
            notices.warning("Nothing in --exclude names nodes of the log.")
        return Restrictions(new_only, targets, *accounts, distinct(self.pairs.canonical(keys)))

    def targets(
        self, given: Any, described: Callable[[pa.Array, str], np.ndarray]
    ) -> tuple[np.ndarray | None, pa.Array]:
        """The known nodes among some targets, and the ids of those that have only attributes."""
        if given is None:
            return None, NOBODY
        ids = self._ids(given, "target")
        nodes = self.nodes(ids, "target")
        is_described = described(ids, "target") >= 0
        unknown = ids.filter((nodes < 0) & ~is_described)
        if len(unknown) == len(ids) > 0:
            raise InputError(f"No id of --targets is a known target: {ids[0].as_py()!r} is not.")
        if len(unknown):
            notices.warning(f"{are_not(unknown, 'a known target')} The lists leave such out.")
        return distinct(nodes[nodes >= 0]), ids.filter((nodes < 0) & is_described)

    def _excluded_accounts(self, excluded: Exclusions) -> tuple[np.ndarray, np.ndarray]:
        """An account is left out at both ends, unless its column is named as one of them."""
        found = {side: self.nodes(excluded.accounts, side) for side in ENDS}
        is_two_things = (found["source"] >= 0) & (found["target"] >= 0) & self.log.bipartite
        if excluded.side is None and is_two_things.any():
            raise InputError(
                f"In --exclude, {excluded.accounts[is_two_things.argmax()].as_py()!r} names both "
                "a source and a target. Give a table whose column is 'source' or 'target'."
            )
        sources, targets = (
            distinct(nodes[(nodes >= 0) & (excluded.side in (None, side))])
            for side, nodes in found.items()
        )
        return sources, targets

    def _ids(self, given: Any, side: str) -> pa.Array:
        log = as_earlier(self.log)
        return read_id_list(given, side, log.plan.settings(self.reading), log)

    def _are_known(self, ids: list[str]) -> np.ndarray:
        return self.nodes(pa.array(ids, pa.string()), "source") >= 0
