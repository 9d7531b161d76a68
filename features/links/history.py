"""History features: what each node and each pair has done as of a given time.

Every value is log(1 + x) of something that is 0 where there is no history.
"""

import numpy as np

from spreadcast.core.array_cache import NO_CACHE, ArrayCache, Builder
from spreadcast.core.durations import DAY, WEEK
from spreadcast.core.kernels import kernel
from spreadcast.features.links.contacts import (
    PATHS,
    Contacts,
    build_contacts,
    path_features,
    scratch_for,
)
from spreadcast.features.streams import (
    TIMING,
    Streams,
    build_streams,
    count_between,
    group,
    read_streams,
)
from spreadcast.graphs.keys import pair_keys, positions, reverse_keys, split_keys
from spreadcast.graphs.pairs import PairIndex

# How an event is weighed: as 1; by how long its pair had been quiet, so that a burst counts about
# once; only if it is the pair's first; by how promptly it answers the other direction.
_WEIGHTS = ("events", "spells", "partners", "replies")
_, _AS_SPELL, _AS_PARTNER, _AS_REPLY = range(len(_WEIGHTS))
_EVENTS = [("events", scale) for scale in (1 / 512, 1 / 64, 1 / 8, 1, 4, 32)]
_SPELLS = [("spells", scale) for scale in (1, 4, 16)]
_PAIR_CHANNELS = [*_EVENTS, *_SPELLS]
_NODE_CHANNELS = [*_PAIR_CHANNELS, *(("partners", s) for s in (1, 8, np.inf)), ("replies", 16)]
_LOG_CHANNELS = [("events", 1 / 8), ("events", 4)]
_LOG_NOW, _LOG_USUAL = range(len(_LOG_CHANNELS))
_LOG_SEASON = len(_LOG_CHANNELS) + TIMING.index("season")
_SPELL_WINDOWS = 0.5  # a pair that has been quiet for this long begins a new spell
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


class History:
    """The index behind the history features. Time scales are multiples of the window."""

    def __init__(self, pairs: PairIndex, window: float, array_cache: ArrayCache = NO_CACHE) -> None:
        self.pairs = pairs
        self.window = float(window)
        self.period = next((cycle for cycle in (DAY, WEEK) if window < cycle), 2 * self.window)
        nodes = len(pairs.graph.ids)
        weights, opens_spell, is_first = array_cache.get(
            f"weights-{self.window!r}", lambda: _weights(pairs, window)
        )

        def streams(keys: np.ndarray, count: int, channels: list[tuple[str, float]]) -> Streams:
            kinds = [_WEIGHTS.index(weight) for weight, _ in channels]
            scales = [window * scale for _, scale in channels]
            return build_streams(keys, count, pairs.time, weights, kinds, scales)

        def contacts(kept: np.ndarray) -> Contacts:
            return build_contacts(pairs.source[kept], pairs.target[kept], pairs.time[kept], nodes)

        builders: dict[str, Builder] = {
            "sent": lambda: streams(pairs.source, nodes, _NODE_CHANNELS),
            "received": lambda: streams(pairs.target, nodes, _NODE_CHANNELS),
            "between": lambda: streams(pairs.of_event, len(pairs.keys), _PAIR_CHANNELS),
            "everything": lambda: streams(np.zeros_like(pairs.source), 1, _LOG_CHANNELS),
            "recent": lambda: contacts(opens_spell),
            "partners": lambda: contacts(is_first),
        }
        built = array_cache.get_all({f"{n}-{self.window!r}": b for n, b in builders.items()})
        self.sent, self.received, self.between, self.everything = map(Streams._make, built[:4])
        self.recent, self.partners = map(Contacts._make, built[4:])

    def of_nodes(self, nodes: np.ndarray, as_of: np.ndarray) -> np.ndarray:
        """NODE_FEATURES of each node as of its time."""
        parts = [self._read(streams, nodes, as_of)[0] for streams in (self.sent, self.received)]
        return _log1p(np.hstack(parts))

    def of_pairs(self, source: np.ndarray, target: np.ndarray, as_of: np.ndarray) -> np.ndarray:
        """PAIR_FEATURES of each pair as of its time."""
        parts = []
        for sender, receiver in ((source, target), (target, source)):
            found = positions(self.pairs.keys, pair_keys(sender, receiver))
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


def _log1p(values: np.ndarray) -> np.ndarray:
    # NumPy vectorises log, but not log1p.
    values += 1
    return np.log(values, out=values)


def _weights(pairs: PairIndex, window: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    # Looked up in sorted order, the reversed pairs are found without leaping through memory.
    order = group(split_keys(pairs.keys)[1], len(pairs.graph.ids))[1]
    reverse = np.empty(len(order), np.int32)
    reverse[order] = positions(pairs.keys, reverse_keys(pairs.keys[order]))
    weights, opens_spell, is_first = _weigh(pairs.of_event, reverse, pairs.time, float(window))
    if not pairs.graph.directed:
        opens_spell[1::2] = False
    return weights, opens_spell, is_first


@kernel
def _weigh(
    pair_of_event: np.ndarray, reverse: np.ndarray, time: np.ndarray, window: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each event's _WEIGHTS; whether it opens a spell; whether it is its two nodes' first."""
    weights = np.ones((len(time), len(_WEIGHTS)), np.float32)
    opens_spell, is_first = np.zeros(len(time), np.bool_), np.zeros(len(time), np.bool_)
    last, spell_start = np.full(len(reverse), -np.inf), np.full(len(reverse), -np.inf)
    for event, pair in enumerate(pair_of_event):
        now = time[event]
        own = last[pair]
        answered = last[reverse[pair]] if reverse[pair] >= 0 else -np.inf
        weights[event, _AS_SPELL] = 1 - np.exp((own - now) / (_SPELL_WINDOWS * window))
        weights[event, _AS_PARTNER] = own == -np.inf
        weights[event, _AS_REPLY] = weights[event, _AS_SPELL] * np.exp((answered - now) / window)
        is_first[event] = own == -np.inf and answered == -np.inf
        if now - spell_start[pair] >= _SPELL_WINDOWS * window:
            opens_spell[event], spell_start[pair] = True, now
        last[pair] = now
    return weights, opens_spell, is_first
