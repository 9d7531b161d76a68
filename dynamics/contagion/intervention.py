"""Whom to block, whom to send a correction, or whom to seed."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from spreadcast.core.parallel import distribute, in_parallel
from spreadcast.dynamics.contagion.cascade_kernel import CascadeRules
from spreadcast.dynamics.contagion.chances import onward_reach
from spreadcast.dynamics.contagion.draws import CONFIRMING, MEASURING, SEARCHING, key_of
from spreadcast.dynamics.contagion.reverse_reach import best_seeds
from spreadcast.dynamics.contagion.scenario import BELIEVING, REACHED, Scenario
from spreadcast.dynamics.contagion.settings import ContagionSettings, InterventionSettings
from spreadcast.dynamics.contagion.spread import Rules, Spread, simulate, simulate_in_shards
from spreadcast.models.intervals import NORMAL_QUANTILE
from spreadcast.tables.values.stances import NEGATIVE, POSITIVE

_DELAYS = (1, 2, 3, 5)  # rounds
_CANDIDATES = 60  # and two more for each account of the budget
_BATCHES = 40  # of runs, whose differences give the noise
_SCOUTING_RUNS = 250  # that find the candidates
_SEARCH_WORK = 3e6  # edges tried for one candidate
_SEARCH_RUNS = (40, 1000)  # the fewest and the most for one candidate
_STALE = 8  # candidates that are tried again together, whatever the number of cores
_CLEAR_GAIN = 2.43  # standard errors; noise passes it once in a hundred, with 40 batches
_ROUNDING = 1e-9


class Intervention(NamedTuple):
    nodes: pd.DataFrame
    effects: pd.DataFrame
    action: str
    without: float
    model: str


@dataclass(frozen=True)
class _Problem:
    rules: Rules
    scenario: Scenario
    topics: int
    action: str
    runs: int
    seed: int

    def value(self, nodes: np.ndarray, key: np.uint64, runs: int, delay: int = 0) -> float:
        """Higher is better. A correction counts those left believing; the others count reach."""
        if self.action == "block":
            acted = self.scenario.blocking(nodes, delay)
        else:
            stance = NEGATIVE if self.action == "correct" else POSITIVE
            acted = self.scenario.seeded(nodes, stance, self.topics, delay)
        totals = simulate(self.rules, acted, self.topics, key, runs, shown=0).totals
        count = totals[BELIEVING if self.action == "correct" else REACHED] / runs
        return count if self.action == "seed" else -count

    def batch_value(self, nodes: np.ndarray, purpose: int, batch: int, delay: int = 0) -> float:
        key = key_of(self.seed, purpose, batch)
        return self.value(nodes, key, -(-self.runs // _BATCHES), delay)


def intervene(
    spread: Spread,
    scenario: Scenario,
    topics: list[str],
    settings: ContagionSettings,
    plan: InterventionSettings,
) -> Intervention:
    """The given seeds are never chosen: they have already spoken."""
    rules = spread.rules(topics, settings.rounds)
    problem = _Problem(rules, scenario, len(topics), plan.action, settings.runs, settings.seed)
    others = np.delete(np.arange(len(spread.network.ids)), scenario.node)
    budget = min(plan.budget, len(others))
    key = key_of(settings.seed, SEARCHING)
    has_fixed_chances = len(topics) == 1 and spread.model != "cecm"
    if plan.action == "seed" and isinstance(rules, CascadeRules) and has_fixed_chances:
        chosen = best_seeds(rules, scenario.node, budget, key)
    else:
        candidates, runs = _candidates(problem, spread, others, budget, key)
        chosen = _helpful(problem, _lazy_greedy(problem, candidates, budget, key, runs))
    nodes = pd.DataFrame({"node": spread.network.names(chosen), "rank": np.arange(len(chosen)) + 1})
    nodes["degree"] = np.diff(rules.start)[chosen]
    effects, without = _effects(problem, chosen, others)
    return Intervention(nodes, effects, plan.action, without, spread.model)


def _candidates(
    problem: _Problem, spread: Spread, others: np.ndarray, budget: int, key: np.uint64
) -> tuple[np.ndarray, int]:
    """The most promising accounts, and how many runs each can be given."""
    network = spread.network
    rules = problem.rules
    tally = simulate_in_shards(rules, problem.scenario, problem.topics, key, _SCOUTING_RUNS, 0)
    reached = tally.by_node.sum(axis=(0, 2)) / _SCOUTING_RUNS
    if spread.outside:  # too few runs meet any one of those who may come from outside
        reached = np.maximum(reached, spread.outside.chance(rules.rounds))
    onward = onward_reach(spread)
    promise = onward * (problem.topics - reached if problem.action == "seed" else reached + 1e-6)
    by_promise = others[np.argsort(-promise[others], kind="stable")]
    # Next to the seeds, an account can shield far more than its own neighbours.
    is_near = np.isin(by_promise, network.target[np.isin(network.source, problem.scenario.node)])
    count = _CANDIDATES + 2 * budget
    candidates = np.union1d(by_promise[:count], by_promise[is_near][: count // 2])

    repeats = rules.rounds / 2 if spread.model == "uape" else 1
    work = repeats * (reached @ np.diff(rules.start)) + len(reached) / 100
    fewest, most = _SEARCH_RUNS
    return candidates, int(np.clip(_SEARCH_WORK / work, fewest, max(most, problem.runs)))


def _lazy_greedy(
    problem: _Problem, candidates: np.ndarray, budget: int, key: np.uint64, runs: int
) -> np.ndarray:
    """Try all candidates with the same luck (Leskovec et al., 2007), until none gains anything."""
    chosen = candidates[:0]
    best = problem.value(chosen, key, runs)

    def entry(node: int) -> tuple[float, int, int]:
        """What adding a node loses, how many had been chosen then, and the node."""
        return best - problem.value(np.append(chosen, node), key, runs), len(chosen), node

    queue = sorted(distribute(entry, candidates))
    while queue and len(chosen) < budget:
        loss, tried_at, node = queue[0]
        if tried_at < len(chosen):
            stale = [node for *_, node in queue[:_STALE]]
            queue = sorted([*in_parallel(entry, stale), *queue[_STALE:]])
        elif loss > -_ROUNDING:
            break
        else:
            del queue[0]
            chosen = np.append(chosen, node)
            best -= loss
    return chosen


def _helpful(problem: _Problem, chosen: np.ndarray) -> np.ndarray:
    """Leave out, last first, each account without which the others do as well on new runs.

    The search favours accounts that were lucky in its runs, and later choices can make an earlier
    one needless.
    """

    def values(nodes: np.ndarray) -> np.ndarray:
        batch_value = partial(problem.batch_value, nodes, CONFIRMING)
        return np.array(list(in_parallel(batch_value, range(_BATCHES))))

    with_all = values(chosen)
    for node in chosen[::-1]:
        rest = chosen[chosen != node]
        without = values(rest)
        gains = with_all - without
        noise = gains.std(ddof=1) / np.sqrt(_BATCHES)
        if gains.mean() <= _CLEAR_GAIN * noise + _ROUNDING:
            chosen = rest
            with_all = without
    return chosen


def _effects(
    problem: _Problem, chosen: np.ndarray, others: np.ndarray
) -> tuple[pd.DataFrame, float]:
    """Each plan's effect on runs that the choice never saw; and the count without any plan."""
    degree = np.diff(problem.rules.start)
    by_degree = others[np.argsort(-degree[others], kind="stable")[: len(chosen)]]
    rng = np.random.default_rng(problem.seed)
    at_random = [rng.choice(others, len(chosen), replace=False) for _ in range(_BATCHES)]
    plans = [("spreadcast", 0), ("top degree", 0), ("random", 0)]
    plans += [("spreadcast", delay) for delay in _DELAYS if delay < problem.rules.rounds]

    def values(batch: int) -> list[float]:
        picks = {"spreadcast": chosen, "top degree": by_degree, "random": at_random[batch]}
        acts = [(chosen[:0], 0), *((picks[name], delay) for name, delay in plans)]
        return [problem.batch_value(nodes, MEASURING, batch, delay) for nodes, delay in acts]

    without, planned = np.hsplit(np.array(list(distribute(values, range(_BATCHES)))), [1])
    gains = planned - without
    effect = gains.mean(axis=0)
    margin = NORMAL_QUANTILE * gains.std(axis=0, ddof=1) / np.sqrt(_BATCHES)
    table = pd.DataFrame(plans, columns=["choice", "delay"])
    table = table.assign(effect=effect, lower=effect - margin, upper=effect + margin)
    return table, abs(float(without.mean()))
