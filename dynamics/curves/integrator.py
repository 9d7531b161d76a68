"""One compiled integrator for every model: Dormand-Prince 5(4) on sums of products of states."""

from typing import NamedTuple

import numpy as np

from spreadcast.core.kernels import kernel

GATES = ("before", "after")
SWITCH_WIDTH = 0.002  # of the time until the switch
MOST_FACTORS = 3  # states in one term
_SPARE_STEPS = 3000  # a system that needs more is stiff or explodes, and gives NaN
_TERM, _STATE, _SIGN = range(3)  # the columns of System.effects
# Dormand and Prince's tableau.
_NODES = np.array([0, 1 / 5, 3 / 10, 4 / 5, 8 / 9, 1, 1])
_STAGES = np.array(
    [
        [0, 0, 0, 0, 0, 0],
        [1 / 5, 0, 0, 0, 0, 0],
        [3 / 40, 9 / 40, 0, 0, 0, 0],
        [44 / 45, -56 / 15, 32 / 9, 0, 0, 0],
        [19372 / 6561, -25360 / 2187, 64448 / 6561, -212 / 729, 0, 0],
        [9017 / 3168, -355 / 33, 46732 / 5247, 49 / 176, -5103 / 18656, 0],
        [35 / 384, 0, 500 / 1113, 125 / 192, -2187 / 6784, 11 / 84],
    ]
)
_ERROR = np.array([71 / 57600, 0, -71 / 16695, 71 / 1920, -17253 / 339200, 22 / 525, -1 / 40])


class System(NamedTuple):
    factors: np.ndarray  # (terms, 3) rows of the state, which ends with the GATES and a 1
    effects: np.ndarray  # rows of (term, state, sign)


@kernel(inline="always")
def _step_error(
    state: np.ndarray, slopes: np.ndarray, lanes: int, h: float, tolerance: float
) -> float:
    """The first lane's largest error, where 1 is just tolerated."""
    error = 1e-10
    largest = 1e-300
    for i in range(0, len(state), lanes):
        largest = max(largest, abs(state[i]))
    for i in range(0, len(state), lanes):
        gap = 0.0
        for stage in range(7):
            gap += _ERROR[stage] * slopes[stage, i]
        ratio = abs(h * gap) / (tolerance * (abs(state[i]) + 1e-5 * largest))
        error = max(error, ratio) if np.isfinite(ratio) else 1e10
    return error


@kernel
def integrate(
    system: System, inputs: np.ndarray, times: np.ndarray, tolerance: float
) -> np.ndarray:
    """(states, times, groups, lanes). `inputs` stacks the terms' coefficients, the initial states
    and the time of the switch. A group's lanes take the steps that suit its first."""
    factors, effects = system
    terms = len(factors)
    _, groups, lanes = inputs.shape
    size = len(inputs) - terms - 1
    cells = size * lanes
    out = np.full((size, len(times), groups, lanes), np.nan)
    state = np.empty(cells)
    trial = np.ones(cells + 3 * lanes)  # a stage's state, then the GATES and a 1
    slopes = np.zeros((7, cells))
    rates = np.empty((terms, lanes))
    for g in range(groups):
        for lane in range(lanes):
            for s in range(size):
                state[s * lanes + lane] = inputs[terms + s, g, lane]
            for term in range(terms):
                rates[term, lane] = inputs[term, g, lane]
        now = 0.0
        step = max(times[-1], 1e-9) * 1e-3
        budget = _SPARE_STEPS + len(times)
        first_stage = 0  # a step's last slope is the next one's first
        for index in range(len(times)):
            while now < times[index] and budget > 0:
                budget -= 1
                h = min(step, times[index] - now)
                for stage in range(first_stage, 7):
                    for i in range(cells):
                        trial[i] = state[i]
                        slopes[stage, i] = 0
                    for earlier in range(stage):
                        weight = h * _STAGES[stage, earlier]
                        for i in range(cells):
                            trial[i] += weight * slopes[earlier, i]
                    for lane in range(lanes if inputs[-1, g, 0] > 0 else 0):
                        lag = ((now + h * _NODES[stage]) / inputs[-1, g, lane] - 1) / SWITCH_WIDTH
                        after = 1.0 if lag > 0 else 0.0
                        if abs(lag) <= 30:  # beyond it, the sigmoid is flat
                            after = 1 / (1 + np.exp(-lag))
                        trial[cells + lane] = 1 - after
                        trial[cells + lanes + lane] = after
                    for e in range(len(effects)):
                        term = effects[e, _TERM]
                        sign = effects[e, _SIGN]
                        # Unsigned positions need no test for a negative index.
                        row = np.uint64(effects[e, _STATE] * lanes)
                        a = np.uint64(factors[term, 0] * lanes)
                        b = np.uint64(factors[term, 1] * lanes)
                        c = np.uint64(factors[term, 2] * lanes)
                        for k in range(np.uint64(lanes)):
                            slopes[stage, row + k] += (
                                sign * rates[term, k] * trial[a + k] * trial[b + k] * trial[c + k]
                            )
                first_stage = 1
                error = _step_error(state, slopes, lanes, h, tolerance)
                if error <= 1:
                    now = times[index] if h < step else now + h
                    for i in range(cells):
                        state[i] = trial[i]
                        slopes[0, i] = slopes[6, i]
                if error > 1 or h == step:
                    step = h * min(5.0, max(0.1, 0.9 * error**-0.2))
            if now < times[index]:
                break
            for s in range(size):
                for lane in range(lanes):
                    out[s, index, g, lane] = state[s * lanes + lane]
    return out
