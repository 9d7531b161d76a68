"""Skip-gram with negative sampling, with one set of negatives for a node's whole context.

Each negative stands in for one draw per context node, so the expected gradient is word2vec's at
about a quarter of the arithmetic.
"""

import numpy as np

from spreadcast.core.kernels import kernel
from spreadcast.features.node2vec.walks import advance, below

NEGATIVES = 5
_LOGIT_RANGE, _SIGMOID_STEPS = 6.0, 512
_SIGMOID = 1 / (1 + np.exp(-np.linspace(-_LOGIT_RANGE, _LOGIT_RANGE, _SIGMOID_STEPS + 1)))
_SIGMOID = np.concatenate([[0], _SIGMOID[1:-1], [1]]).astype(np.float32)


@kernel(fastmath=True)
def train_on_walks(
    vectors: np.ndarray,
    contexts: np.ndarray,
    walks: np.ndarray,
    noise: np.ndarray,
    reach: int,
    rate: float,
    state: np.uint64,
) -> None:
    """One pass of gradient steps, in place. Negatives are drawn evenly from `noise`."""
    size = vectors.shape[1]
    others = np.empty(2 * reach + NEGATIVES, np.uint32)
    steps = np.empty(len(others), np.float32)
    centre, change = np.empty(size, np.float32), np.empty(size, np.float32)
    for w in range(len(walks)):
        for position in range(walks.shape[1]):
            node = np.uint32(walks[w, position])
            state = advance(state)
            span = 1 + below(state, reach)
            near = 0
            for at in range(max(0, position - span), min(walks.shape[1], position + span + 1)):
                if at != position:
                    others[near] = walks[w, at]
                    near += 1
            count = near + NEGATIVES
            for k in range(near, count):
                state = advance(state)
                others[k] = noise[below(state, len(noise))]
            for d in range(size):
                centre[d] = vectors[node, d]
                change[d] = 0
            for k in range(count):
                other, dot = others[k], np.float32(0)
                for d in range(size):
                    dot += centre[d] * contexts[other, d]
                steps[k] = dot
            for k in range(count):
                place = (steps[k] + _LOGIT_RANGE) * (_SIGMOID_STEPS / 2 / _LOGIT_RANGE) + 0.5
                linked = _SIGMOID[np.uint32(min(max(place, 0), _SIGMOID_STEPS))]
                steps[k] = rate * (1 - linked if k < near else -near * linked)
            for k in range(count):
                other, step = others[k], steps[k]
                for d in range(size):
                    value = contexts[other, d]
                    change[d] += step * value
                    contexts[other, d] = value + step * centre[d]
            for d in range(size):
                vectors[node, d] += change[d]
