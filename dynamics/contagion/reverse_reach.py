"""Seeds for the widest spread, by reverse-reachable sampling (Borgs et al., 2014).

A sample is the set of nodes that would have reached a random node. Greedily covering many
samples is within 1 - 1/e of the best spread, up to sampling error.
"""

import numpy as np

from spreadcast.core.kernels import kernel
from spreadcast.core.parallel import distribute
from spreadcast.dynamics.contagion.cascade_kernel import CascadeRules
from spreadcast.dynamics.contagion.draws import CERTAIN, draw, subkey
from spreadcast.features.streams import group

_SHARDS, _MOST_SAMPLES, _MOST_MEMBERS, _MOST_TRIES = 8, 250_000, 4_000_000, 150_000_000  # a shard's
_FEWEST_COVERED = 6  # samples; a smaller gain is within the noise of the sampling


def best_seeds(
    rules: CascadeRules, given: np.ndarray, budget: int, key: np.uint64, jobs: int | None
) -> np.ndarray:
    """Up to `budget` nodes, each of which reaches some that the others do not."""
    nodes = len(rules.start) - 1
    in_start, edges = group(rules.target, nodes)
    senders = np.repeat(np.arange(nodes, dtype=np.int32), np.diff(rules.start))[edges]
    threshold, most = rules.threshold[0, edges], min(_MOST_SAMPLES, 5000 + 50 * nodes)
    is_given = np.isin(np.arange(nodes), given)

    def sample(shard: int) -> tuple[np.ndarray, np.ndarray]:
        return _samples(
            in_start,
            senders,
            threshold,
            rules.is_linear,
            rules.rounds,
            is_given,
            key,
            shard * most,
            most,
        )

    members, sizes = map(
        np.concatenate, zip(*distribute(sample, range(_SHARDS), jobs), strict=True)
    )
    start = np.append(0, sizes.cumsum())
    node_start, places = group(members, nodes)
    owner = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    gain, is_open, chosen = np.diff(node_start) - is_given, np.ones(len(sizes), bool), []
    for _ in range(budget):
        best = int(gain.argmax())
        if gain[best] < _FEWEST_COVERED:
            break
        chosen.append(best)
        _cover(
            owner[places[node_start[best] : node_start[best + 1]]], start, members, is_open, gain
        )
        gain[best] = -1
    return np.array(chosen, np.int64)


@kernel
def _cover(
    samples: np.ndarray,
    start: np.ndarray,
    members: np.ndarray,
    is_open: np.ndarray,
    gain: np.ndarray,
) -> None:
    for sample in samples:
        if is_open[sample]:
            is_open[sample] = False
            for member in members[start[sample] : start[sample + 1]]:
                gain[member] -= 1


@kernel
def _samples(
    start: np.ndarray,
    senders: np.ndarray,
    threshold: np.ndarray,
    is_linear: bool,
    rounds: int,
    is_given: np.ndarray,
    key: np.uint64,
    first: int,
    most: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Members, sample after sample, and the sizes. One that a given seed covers is left empty."""
    nodes = len(start) - 1
    members, sizes = np.empty(_MOST_MEMBERS + nodes, np.int32), np.zeros(most, np.int64)
    seen_in, depth = np.full(nodes, -1, np.int32), np.zeros(nodes, np.int32)
    tail = tries = 0
    for sample in range(most):
        luck, head = subkey(key, first + sample), tail
        root = draw(luck, -1) * nodes // CERTAIN
        members[tail], seen_in[root], depth[root] = root, sample, 0
        begin, tail = tail, tail + 1
        while head < tail:
            v = members[head]
            head += 1
            if is_given[v]:
                tail = begin
                break
            left = draw(luck, v)
            for edge in range(start[v], start[v + 1] if depth[v] < rounds else 0):
                tries += 1
                left -= threshold[edge]
                # In LT, at most one in-edge is live.
                if left < 0 if is_linear else draw(luck, edge) < threshold[edge]:
                    u = senders[edge]
                    if seen_in[u] != sample:
                        members[tail], seen_in[u], depth[u] = u, sample, depth[v] + 1
                        tail += 1
                    if is_linear:
                        break
        sizes[sample] = tail - begin
        if tail >= _MOST_MEMBERS or tries >= _MOST_TRIES:
            break
    return members[:tail].copy(), sizes
