"""Seeds for the widest spread, by reverse-reachable sampling (Borgs et al., 2014).

A sample is the set of nodes that would have reached a random node. Greedily covering many
samples is within 1 - 1/e of the best spread, up to sampling error.
"""

import numpy as np

from spreadcast.core.kernels import kernel, kernel_step
from spreadcast.core.parallel import distribute
from spreadcast.dynamics.contagion.cascade_kernel import CascadeRules
from spreadcast.dynamics.contagion.draws import CERTAIN, draw, subkey
from spreadcast.dynamics.contagion.outside import Arrivals
from spreadcast.features.grouping import group

_SHARDS = 8
_MOST_SAMPLES = 250_000  # in a shard
_MOST_MEMBERS = 4_000_000  # of a shard's samples; it bounds the memory
_MOST_TRIES = 150_000_000  # of edges in a shard; it bounds the time
_FEWEST_COVERED = 6  # samples; a smaller gain is within the noise of the sampling


def best_seeds(rules: CascadeRules, given: np.ndarray, budget: int, key: np.uint64) -> np.ndarray:
    """Up to `budget` nodes, each of which reaches some that the others do not."""
    nodes = len(rules.start) - 1
    in_start, edges = group(rules.target, nodes)
    senders = np.repeat(np.arange(nodes, dtype=np.int32), np.diff(rules.start))[edges]
    reverse = rules._replace(start=in_start, target=senders, threshold=rules.threshold[:, edges])
    count = min(_MOST_SAMPLES, 5000 + 50 * nodes)
    is_given = np.isin(np.arange(nodes), given)

    def sample(shard: int) -> tuple[np.ndarray, np.ndarray]:
        return _samples(reverse, is_given, key, shard * count, count)

    members, sizes = map(np.concatenate, zip(*distribute(sample, range(_SHARDS)), strict=True))
    start = np.append(0, sizes.cumsum())
    owner = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    node_start, places = group(members, nodes)
    gain = np.diff(node_start) - is_given
    is_open = np.ones(len(sizes), bool)
    chosen: list[int] = []
    while len(chosen) < budget and gain.max() >= _FEWEST_COVERED:
        best = int(gain.argmax())
        samples = owner[places[node_start[best] : node_start[best + 1]]]
        _cover(samples[is_open[samples]], start, members, gain)
        is_open[samples] = False
        chosen.append(best)
    return np.array(chosen, np.int64)


@kernel
def _cover(samples: np.ndarray, start: np.ndarray, members: np.ndarray, gain: np.ndarray) -> None:
    for sample in samples:
        for member in members[start[sample] : start[sample + 1]]:
            gain[member] -= 1


@kernel_step
def _arrives(outside: Arrivals, node: int, luck: np.uint64, rounds: int) -> bool:
    """Whether a node adopts from outside the graph within some rounds."""
    if not outside.rounds:
        return False
    lift = outside.lifts[draw(luck, -2) * len(outside.lifts) // CERTAIN]
    hazard = (outside.hazard[node + 1] - outside.hazard[node]) * min(rounds, outside.rounds)
    return draw(luck, -3 - node) >= CERTAIN * np.exp(-lift * hazard)


@kernel
def _samples(
    reverse: CascadeRules, is_given: np.ndarray, key: np.uint64, first: int, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Members, sample after sample, and the sizes. One that is reached anyway is left empty."""
    start = reverse.start
    threshold = reverse.threshold[0]
    nodes = len(start) - 1
    members = np.empty(_MOST_MEMBERS + nodes, np.int32)
    sizes = np.zeros(count, np.int64)
    seen_in = np.full(nodes, -1, np.int32)
    depth = np.zeros(nodes, np.int32)
    tail = tries = 0
    for sample in range(count):
        luck = subkey(key, first + sample)
        begin = head = tail
        root = members[tail] = draw(luck, -1) * nodes // CERTAIN
        seen_in[root] = sample
        depth[root] = 0
        tail += 1
        while head < tail:
            v = members[head]
            head += 1
            if is_given[v] or _arrives(reverse.outside, v, luck, reverse.rounds - depth[v]):
                tail = begin
                break
            left = draw(luck, v)  # in LT, this one draw picks at most one live in-edge
            for edge in range(start[v], start[v + 1] if depth[v] < reverse.rounds else 0):
                tries += 1
                left -= threshold[edge]
                is_live = left < 0 if reverse.is_linear else draw(luck, edge) < threshold[edge]
                if is_live:
                    u = reverse.target[edge]
                    if seen_in[u] != sample:
                        seen_in[u] = sample
                        depth[u] = depth[v] + 1
                        members[tail] = u
                        tail += 1
                    if reverse.is_linear:
                        break
        sizes[sample] = tail - begin
        if tail >= _MOST_MEMBERS or tries >= _MOST_TRIES:
            break
    return members[:tail].copy(), sizes
