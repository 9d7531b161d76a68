"""Independent cascade and linear threshold, and the models that differ only in their numbers.

A newly reached node tries each out-edge once, in the next round. In IC an edge transmits with its
chance. In LT it adds its weight, and the receiver turns once the sum passes its own threshold.
"""

from typing import NamedTuple

import numpy as np

from spreadcast.core.kernels import kernel
from spreadcast.dynamics.contagion.draws import CERTAIN, draw, subkey
from spreadcast.dynamics.contagion.scenario import ROUNDS_SHOWN, Scenario, Tally
from spreadcast.tables.values.stances import NEGATIVE, POSITIVE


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


@kernel
def run_cascades(
    rules: CascadeRules, scenario: Scenario, key: np.uint64, first: int, last: int, tally: Tally
) -> None:
    """Add the runs `first` to `last` to the tally. Topics spread independently."""
    start, target, blocked_from = rules.start, rules.target, scenario.blocked_from
    by_node, by_round, totals = tally
    nodes = len(start) - 1
    stance, queue = np.full(nodes, -1, np.int8), np.empty(nodes + len(scenario.node), np.int32)
    pressure, pressed = np.zeros(nodes, np.int64), np.empty(nodes + 1, np.int32)
    hits, counts = np.empty(nodes + 1, np.int32), np.zeros(3, np.int64)
    for run in range(first, last):
        for topic in range(len(by_node)):
            luck, threshold = subkey(subkey(key, run), topic), rules.threshold[topic]
            edge_luck, node_luck, stance_luck = subkey(luck, 0), subkey(luck, 1), subkey(luck, 2)
            changes = by_round[min(run - first, len(by_round) - 1), topic]
            counts[:] = 0
            head = tail = seed = touched = 0
            for now in range(rules.rounds + 1):
                shown, round_end = min(now, ROUNDS_SHOWN), tail
                while seed < len(scenario.node) and scenario.round[seed] == now:
                    v, taken = scenario.node[seed], scenario.stance[seed]
                    if (
                        scenario.topic[seed] == topic
                        and blocked_from[v] > now
                        and stance[v] != taken
                    ):
                        if stance[v] >= 0:
                            counts[stance[v]] -= 1
                            changes[shown, stance[v]] -= 1
                        # In LT a node presses only once, whatever it comes to believe.
                        if stance[v] < 0 or not rules.is_linear:
                            queue[tail] = v
                            tail += 1
                        stance[v] = taken
                        counts[taken] += 1
                        changes[shown, taken] += 1
                    seed += 1
                for u in queue[head:round_end]:
                    if blocked_from[u] <= now - 1:
                        continue
                    found, weight = 0, rules.stance_weight[stance[u]]
                    # Without a branch in these loops, the processor can run far ahead.
                    if rules.is_linear:
                        for edge in range(np.uint64(start[u]), np.uint64(start[u + 1])):
                            v = np.uint32(target[edge])
                            pressed[np.uint32(touched)] = v
                            touched += (pressure[v] == 0) & (threshold[edge] > 0)
                            pressure[v] += threshold[edge]
                            hits[np.uint32(found)] = v
                            found += pressure[v] > draw(node_luck, np.int64(v))
                    else:
                        scale = np.int64(weight * 1024)
                        for edge in range(np.uint64(start[u]), np.uint64(start[u + 1])):
                            hits[np.uint32(found)] = target[edge]
                            found += (
                                draw(edge_luck, np.int64(edge)) < (threshold[edge] * scale) >> 10
                            )
                    for k in range(found):
                        v = hits[k]
                        if stance[v] >= 0 or blocked_from[v] < now:
                            continue
                        taken = stance[u]
                        if rules.copy < 1:
                            taken = _stance(rules, v, taken, counts, draw(stance_luck, v) / CERTAIN)
                        stance[v], queue[tail] = taken, v
                        tail += 1
                        counts[taken] += 1
                        changes[shown, taken] += 1
                head = round_end
                if head == tail and seed == len(scenario.node):
                    break
            for v in queue[:tail]:
                if stance[v] >= 0:
                    by_node[topic, v, stance[v]] += 1
                    stance[v] = -1
            for v in pressed[:touched]:
                pressure[v] = 0
            totals[0] += counts.sum()
            totals[1] += counts[POSITIVE]


@kernel
def _stance(rules: CascadeRules, node: int, heard: int, counts: np.ndarray, luck: float) -> int:
    if luck < rules.copy:
        return heard
    if luck < rules.copy + rules.polarise:
        return POSITIVE if counts[POSITIVE] >= counts[NEGATIVE] else NEGATIVE
    luck = (luck - rules.copy - rules.polarise) / (1 - rules.copy - rules.polarise)
    return int(luck >= rules.preference[node, 0]) + int(luck >= 1 - rules.preference[node, 2])
