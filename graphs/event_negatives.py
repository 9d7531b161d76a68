"""Negatives for batches of events, as DyGLib draws them (Yu et al., 2023)."""

import numpy as np

from spreadcast.graphs.keys import distinct, pair_keys, positions
from spreadcast.graphs.pairs import PairIndex

BATCH = 200
KINDS = ("random", "historical", "inductive")


class EventNegatives:
    """Draws from the sources and destinations of all the events in `pairs`, later ones included.

    That pool is the protocol's. Inductive negatives are pairs first seen after `observed_until`.
    """

    def __init__(self, pairs: PairIndex, observed_until: float) -> None:
        self.pairs, self.graph = pairs, pairs.graph
        self.sources, self.targets = distinct(pairs.source), distinct(pairs.target)
        self.observed = len(pairs.past(observed_until))

    def draw(self, kind: str, events: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """One pair for each event."""
        if kind == "random":
            return pair_keys(self.graph.source[events], rng.choice(self.targets, len(events)))
        skipped = self.observed if kind == "inductive" else 0
        batches = np.split(events, np.arange(BATCH, len(events), BATCH))
        return np.concatenate([self._from_past(batch, skipped, rng) for batch in batches])

    def _from_past(self, batch: np.ndarray, skipped: int, rng: np.random.Generator) -> np.ndarray:
        start, end = self.graph.time[batch[[0, -1]]]
        pool = self.pairs.past(np.nextafter(start, np.inf))[skipped:]
        current = self.pairs.linked_between(start, np.nextafter(end, np.inf))
        drawn = rng.choice(pool, min(len(pool), len(batch) + 2 * len(current)), replace=False)
        drawn = drawn[positions(current, self.pairs.canonical(drawn)) < 0][: len(batch)]
        missing = len(batch) - len(drawn)
        filler = pair_keys(
            *(rng.choice(pool, 4 * missing) for pool in (self.sources, self.targets))
        )
        filler = filler[np.argsort(positions(current, filler) >= 0, kind="stable")]
        return np.append(filler[:missing], drawn)
