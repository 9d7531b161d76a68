"""Whom to block, whom to send a correction, or whom to seed."""

import heapq
from dataclasses import dataclass

import numpy as np
import pandas as pd

from spreadcast.core.parallel import distribute, in_parallel
from spreadcast.dynamics.contagion.cascade_kernel import CascadeRules
from spreadcast.dynamics.contagion.draws import key_of
from spreadcast.dynamics.contagion.reverse_reach import best_seeds
from spreadcast.dynamics.contagion.scenario import Scenario
from spreadcast.dynamics.contagion.settings import InterventionSettings
from spreadcast.dynamics.contagion.spread import Spread, simulate, simulate_in_shards
from spreadcast.dynamics.contagion.uape_kernel import UapeRules
from spreadcast.models.intervals import NORMAL_QUANTILE
from spreadcast.tables.values.stances import NEGATIVE, POSITIVE

DELAYS = (1, 2, 3, 5)
_CANDIDATES, _BATCHES = 60, 40
_SEARCH_WORK, _SEARCH_RUNS = 3e6, (40, 1000)  # edges tried for one candidate, and its runs
_CLEAR_GAIN = 2.43  # standard errors; noise passes it once in a hundred, with 40 batches
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Intervention:
    """`nodes` are the accounts that help, in the order chosen: perhaps fewer than the budget, or
    none. `effects` compares them with as many top-degree and random accounts, and with acting
    later. An effect is the mean number of nodes spared, or for seeding gained, measured on runs
    that the choice never saw, with a 90% interval."""

    nodes: pd.DataFrame
    effects: pd.DataFrame
    action: str
    without: float


@dataclass(frozen=True)
class _Setup:
    rules: CascadeRules | UapeRules
    scenario: Scenario
    topics: int
    action: str

    def value(self, nodes: np.ndarray, key: np.uint64, runs: int, delay: int = 0) -> float:
        """Higher is better. A correction counts those left believing; the others count reach."""
        if self.action == "block":
            acted = self.scenario.blocking(nodes, delay)
        else:
            acted = self.scenario.seeded(
                nodes, NEGATIVE if self.action == "correct" else POSITIVE, self.topics, delay
            )
        reached, positive = (
            simulate(self.rules, acted, self.topics, key, runs, shown=0).totals / runs
        )
        return {"block": -reached, "correct": -positive, "seed": reached}[self.action]


def intervene(
    spread: Spread,
    rules: CascadeRules | UapeRules,
    scenario: Scenario,
    topics: int,
    settings: InterventionSettings,
    runs: int,
    seed: int,
    jobs: int | None,
) -> Intervention:
    """The given seeds are never chosen: they have already spoken."""
    network, budget, setup = (
        spread.network,
        settings.budget,
        _Setup(rules, scenario, topics, settings.action),
    )
    others = np.setdiff1d(np.arange(len(network.ids)), scenario.node)
    budget = min(budget, len(others))
    if (
        settings.action == "seed"
        and isinstance(rules, CascadeRules)
        and topics == 1
        and spread.model != "cecm"
    ):
        chosen = best_seeds(rules, scenario.node, budget, key_of(seed, 3), jobs)
    else:
        chosen = _lazy_greedy(setup, spread, others, budget, key_of(seed, 3), runs, jobs)
        chosen = _helpful(setup, chosen, runs, seed, jobs)

    degree, rng = np.diff(rules.start), np.random.default_rng(seed)
    by_degree = others[np.argsort(-degree[others], kind="stable")[: len(chosen)]]
    plans = [
        ("spreadcast", 0),
        ("top degree", 0),
        ("random", 0),
        *(("spreadcast", delay) for delay in DELAYS if delay < rules.rounds),
    ]
    random_picks = [rng.choice(others, len(chosen), replace=False) for _ in range(_BATCHES)]

    def batch(number: int) -> list[float]:
        picks = {"spreadcast": chosen, "top degree": by_degree, "random": random_picks[number]}
        key, size = key_of(seed, 4, number), -(-runs // _BATCHES)
        return [
            setup.value(chosen[:0], key, size),
            *(setup.value(picks[name], key, size, delay) for name, delay in plans),
        ]

    values = np.array(list(distribute(batch, range(_BATCHES), jobs)))
    gains = values[:, 1:] - values[:, :1]
    effect, margin = (
        gains.mean(axis=0),
        NORMAL_QUANTILE * gains.std(axis=0, ddof=1) / np.sqrt(_BATCHES),
    )
    effects = pd.DataFrame(plans, columns=["choice", "delay"]).assign(
        effect=effect, lower=effect - margin, upper=effect + margin
    )
    nodes = pd.DataFrame(
        {
            "node": network.names(chosen),
            "rank": np.arange(len(chosen)) + 1,
            "degree": degree[chosen],
        }
    )
    return Intervention(nodes, effects, settings.action, abs(float(values[:, 0].mean())))


def _helpful(
    setup: _Setup, chosen: np.ndarray, runs: int, seed: int, jobs: int | None
) -> np.ndarray:
    """Leave out, last first, each account without which the others do as well on new runs.

    The search favours accounts that were lucky in its runs, and later choices can make an earlier
    one needless.
    """

    def values(nodes: np.ndarray) -> np.ndarray:
        def batch(number: int) -> float:
            return setup.value(nodes, key_of(seed, 5, number), -(-runs // _BATCHES))

        return np.array(list(in_parallel(batch, range(_BATCHES), jobs)))

    with_all = values(chosen)
    for node in chosen[::-1]:
        rest = chosen[chosen != node]
        without = values(rest)
        gains = with_all - without
        noise = gains.std(ddof=1) / np.sqrt(_BATCHES)
        if gains.mean() <= _CLEAR_GAIN * noise + _ROUNDING:
            chosen, with_all = rest, without
    return chosen


def _lazy_greedy(
    setup: _Setup,
    spread: Spread,
    others: np.ndarray,
    budget: int,
    key: np.uint64,
    wanted_runs: int,
    jobs: int | None,
) -> np.ndarray:
    """Among the likeliest candidates, all tried with the same luck (Leskovec et al., 2007).

    It stops where no candidate gains anything.
    """
    network, runs = spread.network, _SEARCH_RUNS[1] // 4
    reached = (
        simulate_in_shards(
            setup.rules, setup.scenario, setup.topics, key, runs, jobs, shown=0
        ).by_node.sum(axis=(0, 2))
        / runs
    )
    onward: np.ndarray = np.ones(len(network.ids))
    for _ in range(2):
        onward = 1 + np.bincount(
            network.source, spread.chance * onward[network.target], len(onward)
        )
    promise = onward * (setup.topics - reached if setup.action == "seed" else reached + 1e-6)
    # Next to the seeds, an account can shield far more than its own neighbours.
    is_near = np.isin(others, network.target[np.isin(network.source, setup.scenario.node)])
    count = _CANDIDATES + 2 * budget
    by_promise = np.argsort(-promise[others], kind="stable")
    candidates = others[
        np.union1d(by_promise[:count], by_promise[is_near[by_promise]][: count // 2])
    ]
    repeats = setup.rules.rounds / 2 if isinstance(setup.rules, UapeRules) else 1
    work = repeats * (reached @ np.diff(setup.rules.start)) + len(onward) / 100
    fewest, most = _SEARCH_RUNS
    runs = int(np.clip(_SEARCH_WORK / work, fewest, max(most, wanted_runs)))

    chosen = others[:0]

    def value(node: int) -> float:
        return setup.value(np.append(chosen, node), key, runs)

    best = setup.value(chosen, key, runs)
    heap = [
        (best - v, 0, node)
        for v, node in zip(distribute(value, candidates, jobs), candidates, strict=True)
    ]
    heapq.heapify(heap)
    while heap and len(chosen) < budget:
        if heap[0][1] == len(chosen):
            loss, _, node = heapq.heappop(heap)
            if loss > -_ROUNDING:
                break
            chosen, best = np.append(chosen, node), best - loss
            continue
        stale = [heapq.heappop(heap)[2] for _ in range(min(8, len(heap)))]
        for node, v in zip(stale, in_parallel(value, stale, jobs), strict=True):
            heapq.heappush(heap, (best - v, len(chosen), node))
    return chosen
