"""The indexes over one log, from which feature blocks read."""

from dataclasses import dataclass

from spreadcast.core.array_cache import NO_CACHE, ArrayCache
from spreadcast.features.entropy import EntropyHistory
from spreadcast.features.links.history import History
from spreadcast.features.node2vec.checkpoints import Checkpoints
from spreadcast.features.settings import EntropySettings
from spreadcast.graphs.pairs import PairIndex
from spreadcast.graphs.schedule import Schedule
from spreadcast.graphs.temporal import TemporalGraph


@dataclass(frozen=True)
class Indexes:
    """Each index answers as of a time, from earlier events alone."""

    history: History
    entropy: EntropyHistory
    checkpoints: Checkpoints

    @property
    def pairs(self) -> PairIndex:
        return self.history.pairs

    @property
    def graph(self) -> TemporalGraph:
        return self.history.pairs.graph

    @property
    def schedule(self) -> Schedule:
        return self.entropy.schedule


class Indexer:
    """Makes the indexes over one log for any settings, and shares what those do not change."""

    def __init__(self, graph: TemporalGraph, array_cache: ArrayCache = NO_CACHE) -> None:
        self.graph = graph
        self.array_cache = array_cache
        self.pairs = PairIndex(graph, array_cache)
        self._histories: dict[float, History] = {}

    def indexes(
        self, schedule: Schedule, settings: EntropySettings, checkpoints: Checkpoints
    ) -> Indexes:
        window = schedule.window
        if window not in self._histories:
            self._histories[window] = History(self.pairs, window, self.array_cache)
        entropy = EntropyHistory(self.graph, schedule, settings)
        return Indexes(self._histories[window], entropy, checkpoints)
