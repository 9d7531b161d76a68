"""The index of a log's pairs, as it follows new events."""

from itertools import repeat

import numpy as np

from spreadcast.core.spliced import Growable, splice
from spreadcast.graphs.keys import pair_keys, positions
from spreadcast.graphs.pairs import PairIndex, ordered_events
from spreadcast.graphs.roles import Roles
from spreadcast.graphs.temporal import TemporalGraph


class LivePairs(PairIndex):
    """It changes in place. Pairs that first met in the tail are numbered after the others."""

    def __init__(self, frozen: PairIndex, roles: Roles) -> None:
        vars(self).update(vars(frozen), roles=roles)
        self._frozen_until = np.inf
        self._later_numbers: dict[int, int] = {}
        self._later_first_time = Growable(np.zeros(0))  # infinite for one that was taken back

    @property
    def count(self) -> int:
        return len(self.keys) + len(self._later_numbers)

    def numbers(self, keys: np.ndarray) -> np.ndarray:
        found = positions(self.keys, keys)
        is_frozen = found >= 0
        is_frozen[is_frozen] = self.first_time[found[is_frozen]] < self._frozen_until
        others = keys[~is_frozen].tolist()
        found[~is_frozen] = list(map(self._later_numbers.get, others, repeat(-1)))
        return found

    def first_times(self, numbers: np.ndarray) -> np.ndarray:
        is_later = numbers >= len(self.keys)
        times = super().first_times(np.where(is_later, -1, numbers))
        times[is_later] = self._later_first_time.rows[numbers[is_later] - len(self.keys)]
        return times

    def follow(self, graph: TemporalGraph, since: float) -> None:
        """Take in a graph that is the same as the last one before a time."""
        arrived_keys, arrived_at = self._by_arrival
        kept = int(np.searchsorted(arrived_at, since))
        taken_back = self.numbers(arrived_keys[kept:]) - len(self.keys)
        self._later_first_time.rows[taken_back[taken_back >= 0]] = np.inf
        self._frozen_until = min(self._frozen_until, since)

        source, target, time = ordered_events(graph, slice(graph.events_before(since), None))
        first = int(np.searchsorted(self.time, since))
        self.graph = graph
        if graph.directed:
            self.source, self.target, self.time = graph.source, graph.target, graph.time
        else:
            self.source = splice(self.source, first, source)
            self.target = splice(self.target, first, target)
            self.time = splice(self.time, first, time)

        keys, first_event = np.unique(pair_keys(source, target), return_index=True)
        numbers = self.numbers(keys)
        is_new = self.first_times(numbers) == np.inf
        unnumbered = np.flatnonzero(numbers < 0)
        numbers[unnumbered] = self.count + np.arange(len(unnumbered))
        self._later_first_time.splice(len(self._later_numbers), np.full(len(unnumbered), np.inf))
        self._later_numbers.update(
            zip(keys[unnumbered].tolist(), numbers[unnumbered].tolist(), strict=True)
        )
        keys, first_time = keys[is_new], time[first_event[is_new]]
        self._later_first_time.rows[numbers[is_new] - len(self.keys)] = first_time
        order = np.argsort(first_time, kind="stable")
        self._by_arrival = [
            splice(arrived_keys, kept, keys[order]),
            splice(arrived_at, kept, first_time[order]),
        ]
