"""History features: what each node and each pair has done as of a given time.

Every value is log(1 + x) of something that is 0 where there is no history.
"""

from typing import NamedTuple

import numpy as np

from spreadcast.core.array_cache import NO_CACHE, ArrayCache, Builder, read_only
from spreadcast.core.durations import DAY, WEEK
from spreadcast.core.sharding import build_in_shards
from spreadcast.features.links.contacts import (
    PATHS,
    Contacts,
    build_contacts,
    path_features,
    scratch_for,
)
from spreadcast.features.links.event_weights import WEIGHTS, weigh
from spreadcast.features.streams import (
    TIMING,
    Streams,
    count_between,
    read_streams,
    stream_arrays,
    sum_type,
    unweighed_sums,
)
from spreadcast.graphs.keys import pair_keys
from spreadcast.graphs.pairs import PairIndex

_EVENTS = [("events", scale) for scale in (1 / 512, 1 / 64, 1 / 8, 1, 4, 32)]
_SPELLS = [("spells", scale) for scale in (1, 4, 16)]
_PAIR_CHANNELS = [*_EVENTS, *_SPELLS]
_NODE_CHANNELS = [*_PAIR_CHANNELS, *(("partners", s) for s in (1, 8, np.inf)), ("replies", 16)]
_LOG_CHANNELS = [("events", 1 / 8), ("events", 4)]
_LOG_NOW, _LOG_USUAL = range(len(_LOG_CHANNELS))
_LOG_SEASON = len(_LOG_CHANNELS) + TIMING.index("season")
# These keep the usual values apart from 0 after log(1 + x).
_RANK_GAIN = 1000
_RATIO_GAIN = 100


def _names(prefix: str, channels: list[tuple[str, float]]) -> list[str]:
    sums = [f"{weight}_{scale:g}" for weight, scale in channels]
    return [f"{prefix}_{name}" for name in (*sums, *TIMING)]


NODE_FEATURES = [*_names("sent", _NODE_CHANNELS), *_names("received", _NODE_CHANNELS)]
PAIR_FEATURES = [
    *_names("forward", _PAIR_CHANNELS),
    "forward_source_rank",
    "forward_target_rank",
    *_names("reverse", _PAIR_CHANNELS),
    "reverse_source_rank",
    "reverse_target_rank",
    *PATHS,
    "is_self",
]
LOG_FEATURES = ["log_trend", "log_season"]


class Channels(NamedTuple):
    kinds: np.ndarray  # places in WEIGHTS
    scales: np.ndarray  # in windows

    @classmethod
    def of(cls, channels: list[tuple[str, float]]) -> "Channels":
        kinds = [WEIGHTS.index(weight) for weight, _ in channels]
        return cls(np.array(kinds), np.array([scale for _, scale in channels]))


CHANNELS = {
    "sent": Channels.of(_NODE_CHANNELS),
    "received": Channels.of(_NODE_CHANNELS),
    "between": Channels.of(_PAIR_CHANNELS),
    "everything": Channels.of(_LOG_CHANNELS),
}


class History:
    """The index behind the history features. Time scales are multiples of the window."""

    def __init__(self, pairs: PairIndex, window: float, array_cache: ArrayCache = NO_CACHE) -> None:
        self.pairs = pairs
        self.window = float(window)
        self.period = next((cycle for cycle in (DAY, WEEK) if window < cycle), 2 * self.window)
        self._rates = {name: 1 / (window * channels.scales) for name, channels in CHANNELS.items()}
        parts = "sent", "received", "between", "recent", "partners"
        names = [f"{part}-{self.window!r}" for part in parts]
        groups = build_in_shards(array_cache, names, self._builders, pairs.node_ranges, names)
        built = dict(zip(parts, groups, strict=True))
        (sums,) = array_cache.get(
            f"everything-{self.window!r}",
            lambda: [unweighed_sums(pairs.time, self._rates["everything"])],
        )
        built["everything"] = [read_only(np.array([0, len(sums)])), pairs.time, sums]
        self.sent, self.received, self.between, self.everything = (
            Streams.frozen(built[name], self._rates[name]) for name in CHANNELS
        )
        self.recent, self.partners = map(Contacts.frozen, (built["recent"], built["partners"]))

    def of_nodes(self, nodes: np.ndarray, as_of: np.ndarray) -> np.ndarray:
        """NODE_FEATURES of each node as of its time."""
        parts = [self._read(streams, nodes, as_of)[0] for streams in (self.sent, self.received)]
        return _log1p(np.hstack(parts))

    def of_pairs(self, source: np.ndarray, target: np.ndarray, as_of: np.ndarray) -> np.ndarray:
        """PAIR_FEATURES of each pair as of its time."""
        parts = []
        for sender, receiver in ((source, target), (target, source)):
            found = self.pairs.numbers(pair_keys(sender, receiver))
            values, last = self._read(self.between, found, as_of)
            sent_since = count_between(self.sent, sender, last, as_of)
            received_since = count_between(self.received, receiver, last, as_of)
            parts += [values, _RANK_GAIN / (1 + np.column_stack([sent_since, received_since]))]
        marks = scratch_for(self.recent)
        paths = path_features(self.recent, self.partners, source, target, as_of, self.window, marks)
        return _log1p(np.hstack([*parts, paths, (source == target)[:, None]]))

    def of_log(self, as_of: np.ndarray) -> np.ndarray:
        """LOG_FEATURES: how busy the whole log is now, and was a period ago, against its usual.

        Its size and its level of activity are left out: they drift beyond what training saw.
        """
        values, _ = self._read(self.everything, np.zeros(len(as_of), np.int64), as_of)
        now_and_then = values[:, [_LOG_NOW, _LOG_SEASON]]
        return _log1p(_RATIO_GAIN * now_and_then / (1 + values[:, [_LOG_USUAL]]))

    def _read(
        self, streams: Streams, keys: np.ndarray, as_of: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        return read_streams(streams, keys.astype(np.int64), as_of, self.window, self.period)

    def _builders(self, nodes: range) -> list[Builder]:
        """Of some nodes' part of the index. No other node's events bear on it."""
        shard = self.pairs.shard(nodes)
        weights, opens_spell, is_first = weigh(
            shard.keys, shard.of_event, shard.time, self.window, self.pairs.graph.directed
        )

        def streams(name: str, keys: np.ndarray, kept: range) -> list[np.ndarray]:
            channels = CHANNELS[name].kinds, self._rates[name], sum_type(len(self.pairs.time))
            return stream_arrays(keys, kept, shard.time, weights, *channels)

        def contacts(kept: np.ndarray) -> list[np.ndarray]:
            return build_contacts(shard.source[kept], shard.target[kept], shard.time[kept], nodes)

        return [
            lambda: streams("sent", shard.source, nodes),
            lambda: streams("received", shard.target, nodes),
            lambda: streams("between", shard.of_event, shard.own_pairs),
            lambda: contacts(opens_spell),
            lambda: contacts(is_first),
        ]


def _log1p(values: np.ndarray) -> np.ndarray:
    # NumPy vectorises log, but not log1p.
    values += 1
    return np.log(values, out=values)
