"""UAPE, in our reading: docs/methods.md gives the equations and where they leave the paper.

An attitude is 0 (positive), 1 (neutral) or 2 (negative) halves, and -1 is unknown. Whatever a
message's chance depends on is frozen at the start of its round, but for the receiver's own
attitude to that topic.
"""

from typing import NamedTuple

import numpy as np

from spreadcast.core.kernels import kernel, kernel_step
from spreadcast.dynamics.contagion.draws import CERTAIN, draw, subkey
from spreadcast.dynamics.contagion.scenario import BELIEVING, REACHED, ROUNDS_SHOWN, Scenario, Tally
from spreadcast.tables.values.stances import NEGATIVE, NEUTRAL, POSITIVE

_SUM, _COUNT, _PERSISTENCE = range(3)  # the last axis of `around` and of `memory`
_CLOSEST = 0.01  # added to a distance between attitudes, so that an interest stays finite


class UapeRules(NamedTuple):
    start: np.ndarray
    target: np.ndarray
    threshold: np.ndarray  # of each edge: scale / in-degree, which no message's chance exceeds
    firmness: np.ndarray  # of each node: ρ / in-degree
    has_environment: bool
    attitudes_change: bool
    always_deliver: bool
    rounds: int


class _State(NamedTuple):
    """Of one run. The first five have a row for each node, and a column for each topic."""

    frozen: np.ndarray  # the attitudes at the start of the round
    current: np.ndarray
    around: np.ndarray  # the attitudes of the aware in-neighbours
    memory: np.ndarray  # the records since the attitude last changed, and the persistence
    is_changed: np.ndarray  # in this round
    changed: np.ndarray  # those cells, in the order of their first change
    pending: np.ndarray  # their number, in one cell
    aware: np.ndarray  # the nodes of each topic
    sizes: np.ndarray  # their numbers
    counts: np.ndarray  # (topics, stances)
    mood: np.ndarray  # each topic's mean attitude
    messages: np.ndarray  # the sender, the edge and the draw of each that may arrive


@kernel
def run_uape(
    rules: UapeRules, scenario: Scenario, key: np.uint64, first: int, last: int, tally: Tally
) -> None:
    """Add the runs `first` to `last` to the tally."""
    topics, nodes = tally.by_node.shape[:2]
    state = _State(
        frozen=np.full((nodes, topics), -1, np.int8),
        current=np.full((nodes, topics), -1, np.int8),
        around=np.zeros((nodes, topics, 2), np.int32),
        memory=np.zeros((nodes, topics, 3)),
        is_changed=np.zeros((nodes, topics), np.bool_),
        changed=np.empty(nodes * topics, np.int64),
        pending=np.zeros(1, np.int64),
        aware=np.empty((topics, nodes), np.int32),
        sizes=np.zeros(topics, np.int64),
        counts=np.zeros((topics, 3), np.int64),
        mood=np.zeros(topics),
        messages=np.empty((len(rules.target) + 1, 3), np.uint32),
    )
    for run in range(first, last):
        changes = tally.by_round[min(run - first, len(tally.by_round) - 1)]
        _run(rules, state, scenario, subkey(key, run), changes)
        _count_and_clear(rules, state, tally)


@kernel_step
def _run(
    rules: UapeRules, state: _State, scenario: Scenario, luck: np.uint64, changes: np.ndarray
) -> None:
    blocked_from = scenario.blocked_from
    seed = 0
    for now in range(rules.rounds + 1):
        for topic in range(len(state.mood) if now else 0):
            sent = _send(rules, state, topic, blocked_from, now, subkey(subkey(luck, now), topic))
            for sender, edge, roll in state.messages[:sent]:
                node = np.uint32(rules.target[edge])
                if blocked_from[node] >= now:
                    chance = _chance(rules, state, sender, edge, topic)
                    if roll < chance * CERTAIN or rules.always_deliver:
                        _hear(rules, state, node, topic, state.frozen[sender, topic], chance, luck)
        while seed < len(scenario.node) and scenario.round[seed] == now:
            node = scenario.node[seed]
            if blocked_from[node] > now:
                _adopt(rules, state, node, scenario.topic[seed], scenario.stance[seed], luck)
            seed += 1
        _end_round(rules, state, changes[:, min(now, ROUNDS_SHOWN)])


@kernel_step
def _send(
    rules: UapeRules, state: _State, topic: int, blocked_from: np.ndarray, now: int, luck: np.uint64
) -> int:
    """The aware nodes write in a random order. Gives how many messages may arrive."""
    senders = state.aware[topic, : state.sizes[topic]]
    for k in range(len(senders) - 1, 0, -1):
        other = draw(subkey(luck, -1), k) * (k + 1) // CERTAIN
        senders[k], senders[other] = senders[other], senders[k]
    sent = 0
    for u in senders:
        if blocked_from[u] >= now:
            # Unsigned indexes and no branch let the processor run far ahead.
            for edge in range(np.uint64(rules.start[u]), np.uint64(rules.start[u + 1])):
                roll = draw(luck, np.int64(edge))
                message = state.messages[np.uint64(sent)]
                message[0], message[1], message[2] = u, edge, roll
                sent += (roll < rules.threshold[edge]) | rules.always_deliver
    return sent


@kernel_step
def _chance(rules: UapeRules, state: _State, sender: int, edge: int, topic: int) -> float:
    """P: the edge's most, times the similarity, the interest, and the fit with the climate."""
    node = np.uint32(rules.target[edge])
    theirs = state.frozen[sender]
    own = state.frozen[node]
    held = state.current[node, topic]
    gaps = (theirs[topic] - (NEUTRAL if held < 0 else held)) ** 2
    shared = 1
    for other in range(len(own)):
        both = (other != topic) & (theirs[other] >= 0) & (own[other] >= 0)
        gaps += both * (theirs[other] - own[other]) ** 2
        shared += both
    chance = rules.threshold[edge] / CERTAIN / (1 + np.sqrt(gaps / shared) / 2)
    if not rules.has_environment:
        return chance
    around = state.around[node, topic]
    climate = (around[_SUM] + max(own[topic], 0)) / (2 * (around[_COUNT] + (own[topic] >= 0)))
    interests = 0.0
    for other, mood in enumerate(state.mood):
        interests += ((other == topic) | (own[other] >= 0)) / (abs(climate - mood) + _CLOSEST)
    fit = 1 - abs(theirs[topic] / 2 - climate) / 2
    return chance * (fit / ((abs(climate - state.mood[topic]) + _CLOSEST) * interests))


@kernel_step
def _hear(
    rules: UapeRules,
    state: _State,
    node: int,
    topic: int,
    heard: int,
    chance: float,
    luck: np.uint64,
) -> None:
    """A message wears the persistence down, and moves the attitude if its chance exceeds that."""
    own = state.current[node, topic]
    memory = state.memory[node, topic]
    if own < 0:
        _adopt(rules, state, node, topic, NEUTRAL, luck)
    elif rules.attitudes_change:
        memory[_SUM] += chance * (abs(heard - own) / 2 - (heard == own))
        memory[_COUNT] += 1
        memory[_PERSISTENCE] = min(1, max(0, memory[_PERSISTENCE] - memory[_SUM] / memory[_COUNT]))
    else:
        return
    if chance > memory[_PERSISTENCE] and heard != own:
        _adopt(rules, state, node, topic, heard if own in (-1, NEUTRAL) else NEUTRAL, luck)


@kernel_step
def _adopt(
    rules: UapeRules, state: _State, node: int, topic: int, attitude: int, luck: np.uint64
) -> None:
    cell = node * len(state.mood) + topic
    state.current[node, topic] = attitude
    memory = state.memory[node, topic]
    memory[_SUM] = memory[_COUNT] = 0
    memory[_PERSISTENCE] = min(1, rules.firmness[node] * draw(subkey(luck, 0), cell) / CERTAIN)
    if not state.is_changed[node, topic]:
        state.is_changed[node, topic] = True
        state.changed[state.pending[0]] = cell
        state.pending[0] += 1


@kernel_step
def _end_round(rules: UapeRules, state: _State, changes: np.ndarray) -> None:
    """Let the round's changes be seen by the neighbours, and count them."""
    for cell in state.changed[: state.pending[0]]:
        node, topic = divmod(cell, len(state.mood))
        old = state.frozen[node, topic]
        new = state.frozen[node, topic] = state.current[node, topic]
        state.is_changed[node, topic] = False
        state.counts[topic, new] += 1
        changes[topic, new] += 1
        if old < 0:
            state.aware[topic, state.sizes[topic]] = node
            state.sizes[topic] += 1
        else:
            state.counts[topic, old] -= 1
            changes[topic, old] -= 1
        for listener in rules.target[rules.start[node] : rules.start[node + 1]]:
            state.around[listener, topic, _SUM] += new - max(old, 0)
            state.around[listener, topic, _COUNT] += old < 0
    state.pending[0] = 0
    for topic, counts in enumerate(state.counts):
        state.mood[topic] = (counts[NEUTRAL] / 2 + counts[NEGATIVE]) / max(state.sizes[topic], 1)


@kernel_step
def _count_and_clear(rules: UapeRules, state: _State, tally: Tally) -> None:
    for topic, size in enumerate(state.sizes):
        for node in state.aware[topic, :size]:
            tally.by_node[topic, node, state.frozen[node, topic]] += 1
            state.frozen[node, topic] = state.current[node, topic] = -1
            for listener in rules.target[rules.start[node] : rules.start[node + 1]]:
                state.around[listener, topic, _SUM] = state.around[listener, topic, _COUNT] = 0
        tally.totals[REACHED] += size
        tally.totals[BELIEVING] += state.counts[topic, POSITIVE]
    state.counts[:] = state.sizes[:] = 0
