"""Independent cascade and linear threshold, and the models that differ only in their numbers.

A newly reached node tries each out-edge once, in the next round. In IC an edge transmits with its
chance. In LT it adds its weight, and the receiver turns once the sum passes its own threshold.
In the first rounds, nodes may also adopt from outside the graph.
"""

from typing import NamedTuple

import numpy as np

from spreadcast.core.kernels import kernel, kernel_step
from spreadcast.dynamics.contagion.draws import CERTAIN, draw, subkey
from spreadcast.dynamics.contagion.outside import Arrivals
from spreadcast.dynamics.contagion.scenario import BELIEVING, REACHED, ROUNDS_SHOWN, Scenario, Tally
from spreadcast.tables.values.stances import NEGATIVE, POSITIVE

_EDGE_LUCK, _NODE_LUCK, _STANCE_LUCK, _OUTSIDE_LUCK = range(4)  # the streams of one run
_WEIGHT_BITS = 10  # a stance's weight is a fixed-point number, so that the loop stays in integers


class CascadeRules(NamedTuple):
    start: np.ndarray
    target: np.ndarray
    threshold: np.ndarray  # (topics, edges)
    is_linear: bool
    stance_weight: np.ndarray  # multiplies the chance, by the sender's stance
    copy: float  # the chance of taking the sender's stance
    polarise: float  # of taking the side that leads so far; else one's own preference decides
    preference: np.ndarray  # (nodes, stances)
    rounds: int
    outside: Arrivals


class _State(NamedTuple):
    """Of one run on one topic."""

    stance: np.ndarray  # of each node; -1 until it is reached
    counts: np.ndarray  # of each stance
    queue: np.ndarray  # the reached nodes, in order
    hits: np.ndarray  # the nodes that one sender gets through to
    pressure: np.ndarray  # in LT, the weight that each node has received
    pressed: np.ndarray  # the nodes that have received some


@kernel
def run_cascades(
    rules: CascadeRules, scenario: Scenario, key: np.uint64, first: int, last: int, tally: Tally
) -> None:
    """Add the runs `first` to `last` to the tally. Topics spread independently."""
    nodes = len(rules.start) - 1
    state = _State(
        stance=np.full(nodes, -1, np.int8),
        counts=np.zeros(3, np.int64),
        queue=np.empty(nodes + len(scenario.node), np.int32),
        hits=np.empty(nodes + 1, np.int32),
        pressure=np.zeros(nodes, np.int64),
        pressed=np.empty(nodes + 1, np.int32),
    )
    for run in range(first, last):
        for topic in range(len(tally.by_node)):
            changes = tally.by_round[min(run - first, len(tally.by_round) - 1), topic]
            luck = subkey(subkey(key, run), topic)
            for v in state.queue[: _run(rules, state, scenario, topic, luck, changes)]:
                if state.stance[v] >= 0:
                    tally.by_node[topic, v, state.stance[v]] += 1
                    state.stance[v] = -1
            tally.totals[REACHED] += state.counts.sum()
            tally.totals[BELIEVING] += state.counts[POSITIVE]
            state.counts[:] = 0


@kernel_step
def _run(
    rules: CascadeRules,
    state: _State,
    scenario: Scenario,
    topic: int,
    luck: np.uint64,
    changes: np.ndarray,
) -> int:
    """Spread to the end, and give the length of the queue."""
    stance, counts, queue, hits, pressure, pressed = state
    blocked_from = scenario.blocked_from
    head = tail = seed = touched = 0
    for now in range(rules.rounds + 1):
        change = changes[min(now, ROUNDS_SHOWN)]
        senders = queue[head:tail]
        head = tail
        while seed < len(scenario.node) and scenario.round[seed] == now:
            v = scenario.node[seed]
            taken = scenario.stance[seed]
            if scenario.topic[seed] == topic and blocked_from[v] > now and stance[v] != taken:
                # In LT a node presses only once, whatever it comes to believe.
                if stance[v] < 0 or not rules.is_linear:
                    queue[tail] = v
                    tail += 1
                _adopt(state, v, taken, change)
            seed += 1
        for u in senders:
            if blocked_from[u] < now:
                continue
            found, touched = _send(rules, state, u, topic, luck, touched)
            for v in hits[:found]:
                if stance[v] < 0 and blocked_from[v] >= now:
                    _adopt(state, v, _stance(rules, v, stance[u], counts, luck), change)
                    queue[tail] = v
                    tail += 1
        if 0 < now <= rules.outside.rounds:
            tail = _arrive(rules.outside, state, blocked_from, now, luck, change, tail)
        if head == tail and seed == len(scenario.node) and now >= rules.outside.rounds:
            break
    for v in pressed[:touched]:
        pressure[v] = 0
    return tail


@kernel_step
def _send(
    rules: CascadeRules, state: _State, u: int, topic: int, luck: np.uint64, touched: int
) -> tuple[int, int]:
    """Try a node's edges. Gives the numbers of `hits` and of `pressed` nodes."""
    threshold = rules.threshold[topic]
    found = 0
    # Unsigned indexes and no branch in these loops let the processor run far ahead.
    edges = range(np.uint64(rules.start[u]), np.uint64(rules.start[u + 1]))
    if rules.is_linear:
        for edge in edges:
            v = np.uint32(rules.target[edge])
            state.pressed[np.uint32(touched)] = state.hits[np.uint32(found)] = v
            touched += (state.pressure[v] == 0) & (threshold[edge] > 0)
            state.pressure[v] += threshold[edge]
            found += state.pressure[v] > draw(subkey(luck, _NODE_LUCK), np.int64(v))
    else:
        weight = np.int64(rules.stance_weight[state.stance[u]] * 2**_WEIGHT_BITS)
        for edge in edges:
            state.hits[np.uint32(found)] = rules.target[edge]
            roll = draw(subkey(luck, _EDGE_LUCK), np.int64(edge))
            found += roll < (threshold[edge] * weight) >> _WEIGHT_BITS
    return found, touched


@kernel_step
def _arrive(
    outside: Arrivals,
    state: _State,
    blocked_from: np.ndarray,
    now: int,
    luck: np.uint64,
    change: np.ndarray,
    tail: int,
) -> int:
    """Queue a round's adoptions from outside, and give the new length of the queue.

    They are a Poisson process along the nodes' summed hazards, so only the adopters cost time.
    """
    luck = subkey(luck, _OUTSIDE_LUCK)
    lift = outside.lifts[draw(luck, 0) * len(outside.lifts) // CERTAIN]
    luck = subkey(luck, now)
    place = 0.0
    for arrival in range(len(state.stance)):
        place -= np.log((draw(luck, 2 * arrival) + 0.5) / CERTAIN) / lift
        if place >= outside.hazard[-1]:
            break
        v = np.searchsorted(outside.hazard, place, side="right") - 1
        place = outside.hazard[v + 1]
        if state.stance[v] < 0 and blocked_from[v] >= now:
            _adopt(state, v, _pick(outside.stances, draw(luck, 2 * arrival + 1) / CERTAIN), change)
            state.queue[tail] = v
            tail += 1
    return tail


@kernel_step
def _adopt(state: _State, node: int, taken: int, change: np.ndarray) -> None:
    old = state.stance[node]
    if old >= 0:
        state.counts[old] -= 1
        change[old] -= 1
    state.stance[node] = taken
    state.counts[taken] += 1
    change[taken] += 1


@kernel_step
def _stance(rules: CascadeRules, node: int, heard: int, counts: np.ndarray, luck: np.uint64) -> int:
    if rules.copy >= 1:
        return heard
    roll = draw(subkey(luck, _STANCE_LUCK), node) / CERTAIN
    if roll < rules.copy:
        return heard
    if roll < rules.copy + rules.polarise:
        return POSITIVE if counts[POSITIVE] >= counts[NEGATIVE] else NEGATIVE
    roll = (roll - rules.copy - rules.polarise) / (1 - rules.copy - rules.polarise)
    return _pick(rules.preference[node], roll)


@kernel_step
def _pick(shares: np.ndarray, roll: float) -> int:
    return int(roll >= shares[POSITIVE]) + int(roll >= 1 - shares[NEGATIVE])
