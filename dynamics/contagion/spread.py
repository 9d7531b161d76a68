"""A contagion model with its numbers filled in, ready to run."""

from dataclasses import dataclass, field
from functools import cached_property, reduce

import numpy as np

from spreadcast.core.archive import Stored
from spreadcast.core.errors import InputError
from spreadcast.core.parallel import distribute, shards, worker_count
from spreadcast.dynamics.contagion.cascade_kernel import CascadeRules, run_cascades
from spreadcast.dynamics.contagion.draws import thresholds
from spreadcast.dynamics.contagion.outside import NO_ARRIVALS, Outside
from spreadcast.dynamics.contagion.scenario import NEVER, RUNS_SHOWN, Scenario, Tally
from spreadcast.dynamics.contagion.settings import ContagionSettings
from spreadcast.dynamics.contagion.uape_kernel import UapeRules, run_uape
from spreadcast.graphs.static import Network
from spreadcast.tables.values.stances import STANCES

Rules = CascadeRules | UapeRules

_UAPE_ROUNDS = 20  # unless they are given; UAPE never ends by itself
_RUNS_FOR_A_WORKER = 50  # fewer are not worth a thread


@dataclass(frozen=True, eq=False)
class Spread(Stored):
    """`chance` is each edge's probability, LT weight, or UAPE's scale / in-degree."""

    model: str
    network: Network
    chance: np.ndarray
    chance_by_topic: dict[str, np.ndarray] = field(default_factory=dict)
    numbers: dict[str, float] = field(default_factory=dict)
    preference: np.ndarray = field(default_factory=lambda: np.full((1, 3), 1 / 3))
    outside: Outside | None = None

    @classmethod
    def given(cls, model: str, network: Network, settings: ContagionSettings) -> "Spread":
        """From the settings and the graph's own weights, without fitting."""
        if model in ("simple", "tic", "eic", "cecm"):
            raise InputError(f"{model} learns its numbers from observed spreads. Give --fit.")
        chance = network.share
        probability = settings.probability
        if probability is not None and model != "ic":
            chance = probability * chance
        elif probability is not None and network.strength is not None:
            # Each unit of strength is one contact, which passes the message with that chance.
            chance = 1 - (1 - probability) ** network.strength
        elif probability is not None:
            chance = np.full(len(chance), probability)
        elif network.probability is not None:
            chance = network.probability
        if model == "lt":
            chance = chance / np.maximum(1, np.bincount(network.target, chance))[network.target]
        numbers = uape_numbers(settings) if model == "uape" else {}
        return cls(model, network, chance, numbers=numbers)

    def chance_on(self, topic: str) -> np.ndarray:
        return self.chance_by_topic.get(topic, self.chance)

    def rules(self, topics: list[str], rounds: int | None = None) -> Rules:
        network = self.network
        numbers = self.numbers
        if self.model == "uape":
            return UapeRules(
                start=network.start,
                target=network.target,
                threshold=self._thresholds[0],
                firmness=numbers["persistence"] / np.maximum(network.in_degree, 1),
                has_environment=bool(numbers["has_environment"]),
                attitudes_change=bool(numbers["attitudes_change"]),
                always_deliver=bool(numbers["always_deliver"]),
                rounds=int(rounds or numbers["rounds"]),
            )
        threshold = self._thresholds
        if len(topics) > 1 or self.chance_by_topic:
            chances = [self.chance_on(topic) for topic in topics]
            threshold = thresholds(np.array(chances))
        return CascadeRules(
            start=network.start,
            target=network.target,
            threshold=threshold,
            is_linear=self.model == "lt",
            stance_weight=np.array([numbers.get(f"weight_{name}", 1.0) for name in STANCES]),
            copy=float(numbers.get("copy", 1)),
            polarise=float(numbers.get("polarise", 0)),
            preference=np.broadcast_to(self.preference, (len(network.ids), 3)),
            rounds=rounds or NEVER,
            outside=self.outside.arrivals if self.outside else NO_ARRIVALS,
        )

    @cached_property
    def _thresholds(self) -> np.ndarray:
        return thresholds(self.chance)[None]


def uape_numbers(settings: ContagionSettings) -> dict[str, float]:
    return {
        "persistence": settings.persistence,
        "rounds": settings.rounds or _UAPE_ROUNDS,
        "has_environment": settings.ablation != "no-environment",
        "attitudes_change": settings.ablation != "frozen-attitudes",
        "always_deliver": settings.always_deliver,
    }


def simulate(
    rules: Rules,
    scenario: Scenario,
    topics: int,
    key: np.uint64,
    runs: int,
    shown: int = RUNS_SHOWN,
    first: int = 0,
) -> Tally:
    """The runs from `first` up to `runs`. Those below `shown` keep their counts by round."""
    # One spare row takes the counts of the runs that are not shown.
    tally = Tally.empty(topics, len(scenario.blocked_from), max(0, min(runs, shown) - first) + 1)
    kernel = run_uape if isinstance(rules, UapeRules) else run_cascades
    kernel(rules, scenario, key, first, runs, tally)
    return tally._replace(by_round=tally.by_round[:-1])


def simulate_in_shards(
    rules: Rules, seeds: Scenario, topics: int, key: np.uint64, runs: int, shown: int = RUNS_SHOWN
) -> Tally:
    """Each run has its own luck, so the result is the same however they are shared out."""
    workers = max(1, min(worker_count(), runs // _RUNS_FOR_A_WORKER))

    def work(shard: slice) -> Tally:
        return simulate(rules, seeds, topics, key, min(shard.stop, runs), shown, shard.start)

    tallies = distribute(work, shards(runs, -(-runs // workers)))
    by_node, by_round, totals = zip(*tallies, strict=True)
    return Tally(reduce(np.add, by_node), np.concatenate(by_round), reduce(np.add, totals))
