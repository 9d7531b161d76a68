"""UAPE, in our reading: docs/methods.md gives the equations and where they leave the paper.

An attitude is 0 (positive), 1 (neutral) or 2 (negative) halves, and -1 is unknown. Whatever a
message's chance depends on is frozen at the start of its round, but for the receiver's own
attitude to that topic.
"""

from typing import NamedTuple

import numpy as np

from spreadcast.core.kernels import kernel
from spreadcast.dynamics.contagion.draws import CERTAIN, draw, subkey
from spreadcast.dynamics.contagion.scenario import ROUNDS_SHOWN, Scenario, Tally
from spreadcast.tables.values.stances import NEUTRAL, POSITIVE


class UapeRules(NamedTuple):
    start: np.ndarray
    target: np.ndarray
    threshold: np.ndarray  # of each edge: scale / in-degree, which no message's chance exceeds
    firmness: np.ndarray  # of each node: ρ / in-degree
    has_environment: bool
    attitudes_change: bool
    always_deliver: bool
    rounds: int


@kernel(fastmath=True)
def run_uape(
    rules: UapeRules, scenario: Scenario, key: np.uint64, first: int, last: int, tally: Tally
) -> None:
    start, target, threshold, blocked_from = (
        rules.start,
        rules.target,
        rules.threshold,
        scenario.blocked_from,
    )
    by_node, by_round, totals = tally
    topics, nodes = by_node.shape[:2]
    frozen, current = np.full((nodes, topics), -1, np.int8), np.full((nodes, topics), -1, np.int8)
    around = np.zeros((nodes, topics, 2), np.int32)  # aware in-neighbours: their sum and number
    memory = np.zeros((nodes, topics, 3))  # persistence, and the sum and number of its records
    aware, sizes = np.empty((topics, nodes), np.int32), np.zeros(topics, np.int64)
    counts, mood = np.zeros((topics, 3), np.int64), np.zeros(topics)
    changed, is_changed = np.empty(nodes * topics, np.int64), np.zeros((nodes, topics), np.bool_)
    hits, rolls = np.empty(len(target) + 1, np.int64), np.empty(len(target) + 1, np.int64)
    senders = np.empty(len(target) + 1, np.int32)
    for run in range(first, last):
        luck = subkey(key, run)
        firm_luck, changes = subkey(luck, 0), by_round[min(run - first, len(by_round) - 1)]
        counts[:], sizes[:] = 0, 0
        seed = 0
        for now in range(rules.rounds + 1):
            pending = 0
            for i in range(topics if now else 0):
                round_luck, size = subkey(subkey(luck, now), i), sizes[i]
                order_luck, found = subkey(round_luck, -1), 0
                for k in range(size - 1, 0, -1):
                    other = draw(order_luck, k) * (k + 1) >> 32
                    aware[i, k], aware[i, other] = aware[i, other], aware[i, k]
                for u in aware[i, :size]:
                    for edge in range(
                        np.uint64(start[u]),
                        np.uint64(start[u + 1] if blocked_from[u] >= now else 0),
                    ):
                        roll, slot = draw(round_luck, np.int64(edge)), np.uint64(found)
                        hits[slot], rolls[slot], senders[slot] = edge, roll, u
                        found += (roll < threshold[edge]) | rules.always_deliver
                for k in range(found):
                    u, v = np.uint32(senders[k]), np.uint32(target[hits[k]])
                    if blocked_from[v] < now:
                        continue
                    heard, own = frozen[u, i], current[v, i]
                    held = NEUTRAL if own < 0 else own
                    gaps, shared = (heard - held) ** 2, 1
                    for j in range(topics):
                        both = (j != i) & (frozen[u, j] >= 0) & (frozen[v, j] >= 0)
                        gaps, shared = (
                            gaps + both * (frozen[u, j] - frozen[v, j]) ** 2,
                            shared + both,
                        )
                    chance = threshold[hits[k]] / CERTAIN / (1 + np.sqrt(gaps / shared) / 2)
                    if rules.has_environment:
                        voices = around[v, i, 1] + (frozen[v, i] >= 0)
                        climate = (around[v, i, 0] + max(frozen[v, i], 0)) / (2 * voices)
                        interests = 0.0
                        for j in range(topics):
                            interests += ((j == i) | (frozen[v, j] >= 0)) / (
                                abs(climate - mood[j]) + 0.01
                            )
                        chance *= (1 - abs(heard / 2 - climate) / 2) / (
                            (abs(climate - mood[i]) + 0.01) * interests
                        )
                    if rolls[k] >= chance * CERTAIN and not rules.always_deliver:
                        continue
                    if own >= 0 and not rules.attitudes_change:
                        continue
                    if own < 0:
                        memory[v, i, 0] = _firmness(rules.firmness[v], firm_luck, v * topics + i)
                    else:
                        memory[v, i, 1] += chance * (abs(heard - own) / 2 - (heard == own))
                        memory[v, i, 2] += 1
                        memory[v, i, 0] = min(
                            1.0, max(0.0, memory[v, i, 0] - memory[v, i, 1] / memory[v, i, 2])
                        )
                    if held == NEUTRAL:
                        taken = heard if chance > memory[v, i, 0] else NEUTRAL
                    else:
                        taken = NEUTRAL if heard != own and chance > memory[v, i, 0] else own
                    if taken != own:
                        current[v, i], memory[v, i, 1], memory[v, i, 2] = taken, 0, 0
                        memory[v, i, 0] = _firmness(rules.firmness[v], firm_luck, v * topics + i)
                        if not is_changed[v, i]:
                            changed[pending], is_changed[v, i] = v * topics + i, True
                            pending += 1
            while seed < len(scenario.node) and scenario.round[seed] == now:
                node, i = scenario.node[seed], scenario.topic[seed]
                if blocked_from[node] > now:
                    current[node, i], memory[node, i, 1], memory[node, i, 2] = (
                        scenario.stance[seed],
                        0,
                        0,
                    )
                    memory[node, i, 0] = _firmness(
                        rules.firmness[node], firm_luck, node * topics + i
                    )
                    if not is_changed[node, i]:
                        changed[pending], is_changed[node, i] = node * topics + i, True
                        pending += 1
                seed += 1

            for cell in changed[:pending]:
                node, i = divmod(cell, topics)
                old, new, shown = frozen[node, i], current[node, i], min(now, ROUNDS_SHOWN)
                frozen[node, i], is_changed[node, i] = new, False
                counts[i, new] += 1
                changes[i, shown, new] += 1
                if old < 0:
                    aware[i, sizes[i]] = node
                    sizes[i] += 1
                else:
                    counts[i, old] -= 1
                    changes[i, shown, old] -= 1
                for listener in target[start[node] : start[node + 1]]:
                    around[listener, i, 0] += new - max(old, 0)
                    around[listener, i, 1] += old < 0
            for i in range(topics):
                mood[i] = (counts[i, 1] / 2 + counts[i, 2]) / max(sizes[i], 1)

        for i in range(topics):
            for node in aware[i, : sizes[i]]:
                by_node[i, node, frozen[node, i]] += 1
                frozen[node, i] = current[node, i] = -1
                for listener in target[start[node] : start[node + 1]]:
                    around[listener, i, 0] = around[listener, i, 1] = 0
        totals[0] += sizes.sum()
        totals[1] += counts[:, POSITIVE].sum()


@kernel(inline="always")
def _firmness(most: float, luck: np.uint64, cell: int) -> float:
    return min(1.0, most * draw(luck, cell) / CERTAIN)
