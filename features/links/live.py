"""A model's indexes as they follow a live log, at the cost of its new events alone."""

from copy import copy
from dataclasses import replace

import numpy as np
import pyarrow as pa

from spreadcast.core.array_cache import NO_CACHE
from spreadcast.core.spliced import Growable, splice, splice_text
from spreadcast.features.columns.attributes import NodeAttributes
from spreadcast.features.columns.event_kinds import event_marks
from spreadcast.features.entropy import EntropyHistory
from spreadcast.features.links.history import History
from spreadcast.features.links.indexes import Indexes
from spreadcast.features.links.live_history import LiveHistory
from spreadcast.graphs.event_types import has_types
from spreadcast.graphs.live import LiveGraph
from spreadcast.graphs.live_pairs import LivePairs
from spreadcast.graphs.pairs import PairIndex
from spreadcast.graphs.temporal import TemporalGraph


class LiveIndexer:
    """`indexes` answer as those of the whole log would. Nothing may read them during `follow`."""

    def __init__(self, frozen: Indexes, start: LiveGraph, link_types: pa.Array | None) -> None:
        """`frozen` is over `start`, which has no tail. Without `link_types`, all are links."""
        self.log = self._start = self._described = start
        self._link_types = link_types
        self._roles = frozen.pairs.roles.copy()
        parts = [frozen.history, *filter(None, [frozen.context])]
        kinds = copy(frozen.kinds)
        if link_types is not None and frozen.context is None:  # its first event is yet to come
            nothing = PairIndex(frozen.graph.with_events(slice(0)), roles=frozen.pairs.roles)
            parts.append(History(nothing, frozen.history.window))
            kinds = kinds and kinds.with_history(parts[-1])
        self._histories = [LiveHistory(part, LivePairs(part.pairs, self._roles)) for part in parts]
        if kinds:
            kinds.histories = list(self._histories)
        self._vector_rows: Growable | None = None
        self.indexes = replace(
            frozen,
            history=self._histories[0],
            context=self._histories[1] if link_types is not None else None,
            kinds=kinds,
            attributes=frozen.attributes and frozen.attributes.live(start),
        )
        self._take_in(start, np.inf)

    def follow(self, log: LiveGraph, since: float) -> None:
        """Take in another state of the log, which is the same as the last one before a time."""
        if log is not self.log:
            self._take_in(log, max(since, min(log.frozen_until, self.log.frozen_until)))

    def _take_in(self, log: LiveGraph, since: float) -> None:
        known = log.nodes_before(since)
        if since < np.inf:
            self._roles.follow(log, since)
            self._follow_histories(log, since)
        self.log = log
        indexes = self.indexes
        self.indexes = replace(
            indexes,
            entropy=EntropyHistory(log, indexes.schedule, indexes.entropy.settings),
            checkpoints=replace(indexes.checkpoints, rows=self._rows_of_vectors(known)),
            attributes=indexes.attributes and self._attributes(indexes.attributes, known),
        )

    def _follow_histories(self, log: LiveGraph, since: float) -> None:
        later = log.with_events(slice(log.events_before(since), None))
        coding = self.indexes.kinds.coding if self.indexes.kinds else None
        if self._link_types is None:
            self._histories[0].follow(log, since, event_marks(later, coding))
            return
        is_link = has_types(later, self._link_types)
        for history, is_own in zip(self._histories, (is_link, ~is_link), strict=True):
            own = later.with_events(np.flatnonzero(is_own))
            graph = _continued(history.pairs.graph, since, own, log)
            history.follow(graph, since, event_marks(own, coding))

    def _rows_of_vectors(self, known: int) -> np.ndarray | None:
        """Vectors are by the frozen graph's numbers, which a late event may have changed."""
        if self._vector_rows is None:
            if known >= len(self._start.ids):
                return None
            self._vector_rows = Growable(np.arange(known, dtype=np.int32))
        self._vector_rows.splice(known, self._start.numbers_of(self.log, known))
        return self._vector_rows.rows

    def _attributes(self, attributes: NodeAttributes, known: int) -> NodeAttributes:
        log = self.log
        if log.has_tables_of(self._described):
            attributes.follow(log, known)
            return attributes
        self._described = log
        return NodeAttributes(log, attributes.codes, NO_CACHE)


def _continued(
    part: TemporalGraph, since: float, later: TemporalGraph, log: LiveGraph
) -> LiveGraph:
    """The events of some types before a time, and then the `later` ones, among the log's nodes."""
    kept = part.events_before(since)
    return replace(
        log,
        source=splice(part.source, kept, later.source),
        target=splice(part.target, kept, later.target),
        time=splice(part.time, kept, later.time),
        types=splice_text(part.types, kept, later.types, len(later)),
        event_ids=None,
        values=None,
    )
