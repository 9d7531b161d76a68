"""The index behind the history features, as it follows new events."""

import numpy as np

from spreadcast.core.array_cache import read_only
from spreadcast.features.links.contacts import add_contacts
from spreadcast.features.links.event_weights import latest_spells, weigh
from spreadcast.features.links.history import CHANNELS, History
from spreadcast.features.streams import add_events
from spreadcast.features.timelines import forget_from
from spreadcast.graphs.keys import distinct, pair_keys, reverse_keys
from spreadcast.graphs.live_pairs import LivePairs
from spreadcast.graphs.temporal import TemporalGraph


class LiveHistory(History):
    """It shares a frozen history's arrays, and changes its own tails in place."""

    pairs: LivePairs

    def __init__(self, frozen: History, pairs: LivePairs) -> None:
        vars(self).update(vars(frozen), pairs=pairs)
        for name in (*CHANNELS, "recent", "partners"):
            lines = getattr(self, name)
            setattr(
                self, name, lines._replace(tail=lines.tail._replace(used=np.zeros(1, np.int64)))
            )

    def follow(self, graph: TemporalGraph, since: float, marks: np.ndarray) -> None:
        """Take in a graph that is the same as the last one before a time.

        `marks` has a row for each of the graph's events from then on, which is kept beside it.
        """
        pairs = self.pairs
        source, target, time = self._events_from(since)
        if len(time):
            self._make_places()
            for name, keys in self._keys(source, target).items():
                forget_from(getattr(self, name), keys, since)
            for contacts in (self.recent, self.partners):
                forget_from(contacts, np.append(source, target).astype(np.int64), since)
        pairs.follow(graph, since)
        source, target, time = self._events_from(since)
        self._make_places()
        if not len(time):
            return

        keys = pair_keys(source, target)
        both_ways = distinct(np.append(keys, reverse_keys(keys)))
        earlier = latest_spells(self.between, pairs.numbers(both_ways), since, self.window)
        weights, opens_spell, is_first = weigh(
            both_ways, both_ways.searchsorted(keys), time, self.window, graph.directed, earlier
        )
        marks = marks.repeat(len(time) // len(marks), axis=0)
        for name, keys in self._keys(source, target).items():
            streams = getattr(self, name)
            streams = streams._replace(tail=streams.tail.with_room(keys))
            add_events(streams, keys, time, weights, CHANNELS[name].kinds, marks)
            setattr(self, name, streams)
        ends = np.column_stack([source, target]).astype(np.int64)
        for name, is_kept in (("recent", opens_spell), ("partners", is_first)):
            if is_kept.any():
                contacts, nodes = getattr(self, name), ends[is_kept].ravel()
                tail = contacts.tail.with_room(nodes)
                add_contacts(tail, nodes, time[is_kept])
                setattr(self, name, contacts._replace(tail=tail))

    def _events_from(self, since: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        pairs = self.pairs
        first = np.searchsorted(pairs.time, since)
        return pairs.source[first:], pairs.target[first:], read_only(pairs.time[first:])

    def _keys(self, source: np.ndarray, target: np.ndarray) -> dict[str, np.ndarray]:
        """Each event's key in each of the streams."""
        return {
            "sent": source.astype(np.int64),
            "received": target.astype(np.int64),
            "between": self.pairs.numbers(pair_keys(source, target)),
            "everything": np.zeros(len(source), np.int64),
        }

    def _make_places(self) -> None:
        nodes = len(self.pairs.graph.ids)
        counts = dict.fromkeys(("sent", "received", "recent", "partners"), nodes)
        for name, count in (counts | {"between": self.pairs.count, "everything": 1}).items():
            lines = getattr(self, name)
            if count > len(lines.tail.places):
                setattr(self, name, lines._replace(tail=lines.tail.for_keys(count)))
