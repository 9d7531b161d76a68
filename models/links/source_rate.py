"""Who sends the next event: each source's self-exciting rate, as a share of the whole log's.

Negatives that keep the source teach only whom it writes to. A pair's rate is that times this.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from spreadcast.core.random_streams import random_stream
from spreadcast.features.links.history import History
from spreadcast.features.streams import read_streams
from spreadcast.graphs.keys import distinct
from spreadcast.models.rate_network import RateExamples, RateNetwork

_EVENTS = 80_000  # the latest, from which it learns
_OTHER_SOURCES = 10  # for each event, drawn evenly from all sources
_STEPS = 1000
_MOST_SINCE = 10_000  # events since a node's last, beyond which all are alike
_BOUND = 15.0  # in log odds


@dataclass(frozen=True)
class SourceRate:
    network: RateNetwork

    @classmethod
    def fit(cls, history: History, seed: int) -> Self:
        graph = history.pairs.graph
        senders, time = graph.source[-_EVENTS:], graph.time[-_EVENTS:]
        rng = random_stream(seed, "source rate")
        others = rng.choice(distinct(graph.source), (len(senders), _OTHER_SOURCES))
        nodes = np.column_stack([senders, others])
        is_sender = np.broadcast_to(np.arange(nodes.shape[1]) == 0, nodes.shape).ravel()
        examples = RateExamples(
            _features(history, nodes.ravel(), np.repeat(time, nodes.shape[1])),
            is_sender,
            offset=np.full(nodes.size, -np.log(_OTHER_SOURCES)),
            weight=np.ones(nodes.size),
        )
        return cls(RateNetwork.fit(examples, _STEPS, _BOUND, seed, of_odds=True))

    def log_rate(self, history: History, sources: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Each source's rate just before its time, over that of an average source."""
        return self.network.predict(_features(history, sources, times))


def _features(history: History, nodes: np.ndarray, times: np.ndarray) -> np.ndarray:
    """The node's history, and how many events the log has had since it last sent and received."""
    clock = history.pairs.time
    now = np.searchsorted(clock, times)
    columns = [history.of_nodes(nodes, times), history.of_log(times)]
    for streams in (history.sent, history.received):
        _, last = read_streams(
            streams, nodes.astype(np.int64), times, history.window, history.period
        )
        columns.append(
            np.log1p(np.minimum(now - np.searchsorted(clock, last, "right"), _MOST_SINCE))
        )
        columns.append(
            np.log(np.clip(times - last, history.pairs.graph.resolution, history.window))
        )
    return np.column_stack(columns).astype(np.float32)
