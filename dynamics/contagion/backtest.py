"""Fitted models scored on later cascades, as the paper's Table III does, beside two baselines."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from spreadcast.core.parallel import in_parallel
from spreadcast.core.sampling import evenly_spaced
from spreadcast.dynamics.contagion.draws import key_of
from spreadcast.dynamics.contagion.learning import learn, on_clock
from spreadcast.dynamics.contagion.observed import Observed
from spreadcast.dynamics.contagion.settings import MODELS, ContagionSettings
from spreadcast.dynamics.contagion.spread import Spread, simulate
from spreadcast.graphs.cascades import Cascades
from spreadcast.graphs.static import Network
from spreadcast.models.metrics import decision_scores, ranking_scores

_LATER_SHARE, _FEWEST_IN_TOPIC, _MOST_TOPICS, _MOST_SCORED, _RUNS = 0.2, 10, 8, 150, 300


def choose_model(
    network: Network, cascades: Cascades, settings: ContagionSettings, jobs: int | None
) -> str:
    """The model that best tells who is reached, in the fifth before those that `backtest` scores.

    Where AUCs agree to two decimals, or there are none, the simpler model is taken.
    """
    scores = _scores(MODELS, network, _splits(cascades, choosing=True), settings, jobs)
    auc = scores.set_index("model").auc.reindex(list(MODELS)).round(2)
    return str(auc.fillna(0).idxmax())


def backtest(
    models: Sequence[str],
    network: Network,
    cascades: Cascades,
    settings: ContagionSettings,
    jobs: int | None,
) -> pd.DataFrame:
    """`auc` is for who is reached, `stance_f1` is macro-F1, and `reach_error` is the mean
    absolute error of log2 of the count reached, along the reach curve."""
    return _scores(models, network, _splits(cascades), settings, jobs)


def _scores(
    models: Sequence[str],
    network: Network,
    splits: Iterator[tuple[Cascades, Cascades]],
    settings: ContagionSettings,
    jobs: int | None,
) -> pd.DataFrame:
    rows = []
    for earlier, later in splits:
        known = _known_edges(network, earlier, later.began[0])
        past, future = Observed.lay(earlier, known), Observed.lay(later, known)
        if len(past.cascades) and len(future.cascades) and past.attempts.could.any():
            spreads = [learn(model, past, settings, jobs) for model in models]
            scored = evenly_spaced(len(future.cascades), _MOST_SCORED)
            scorer = _Scorer(spreads, past, future, settings.seed)
            rows += [row for part in in_parallel(scorer.score, scored, jobs) for row in part]
    table = pd.DataFrame(rows, columns=["model", "auc", "reach_error", "true", "said"]).groupby(
        "model", sort=False
    )
    scores = table[["auc", "reach_error"]].mean()
    scores.insert(
        1,
        "stance_f1",
        [
            _macro_f1(np.concatenate(list(part.true)), np.concatenate(list(part.said)))
            for _, part in table
        ],
    )
    return scores.assign(cascades=table.size()).reset_index()


def _known_edges(network: Network, earlier: Cascades, cut: float) -> Network:
    """An edge that a later cascade made or revealed would give its participants away."""
    if network.revealed is not None:
        cascade = network.revealed.cascade
        listed = network.revealed.edge[cascade.isin(earlier.names.to_pylist()) | cascade.isna()]
        keep = np.isin(np.arange(len(network.source)), listed)
    elif network.first_time is not None:
        keep = ~(network.first_time >= cut)
    else:
        return network
    return network.edges(keep)


def _splits(cascades: Cascades, choosing: bool = False) -> Iterator[tuple[Cascades, Cascades]]:
    """The last fifth of each large topic's cascades, beside everything that came before them.

    For `choosing`, it is the fifth before that, as it stood when the last fifth began.
    """
    topic = cascades.topic[cascades.start[:-1]]
    sizes = pd.Series(topic).value_counts()
    large = sizes.index[sizes >= _FEWEST_IN_TOPIC][:_MOST_TOPICS]
    for members in [np.flatnonzero(topic == code) for code in large] or [np.arange(len(topic))]:
        first = int(len(members) * (1 - _LATER_SHARE))
        later = members[first:]
        is_later = np.isin(cascades.cascade, later)
        if choosing:
            is_known = _is_before(cascades, later[0])
            later = members[int(len(members) * (1 - 2 * _LATER_SHARE)) : first]
            is_later = np.isin(cascades.cascade, later) & is_known
        if is_later.any():
            yield cascades.rows(_is_before(cascades, later[0])), cascades.rows(is_later)


def _is_before(cascades: Cascades, cascade: int) -> np.ndarray:
    """Which rows precede a cascade. Cascades on clocks of their own are taken in their order."""
    if np.ptp(cascades.began):
        return cascades.time < cascades.began[cascade]
    return cascades.cascade < cascade


class _Scorer:
    def __init__(self, spreads: list[Spread], past: Observed, future: Observed, seed: int) -> None:
        self.spreads, self.past, self.future, self.seed = spreads, past, future, seed
        network = past.network
        self.links = csr_array(
            (np.ones(len(network.target)), network.target, network.start.astype(np.int32)),
            (len(network.ids),) * 2,
        )
        replies = past.cascades.stance[(past.age > 0) & (past.cascades.stance >= 0)]
        self.usual = (np.bincount(replies, minlength=3) + 1) / (len(replies) + 3)
        self.mean_curve = np.mean(
            [past.reach_curve(c, past.clock) for c in range(len(past.cascades))], axis=0
        )

    def score(self, cascade: int) -> list[tuple[str, float, float, np.ndarray, np.ndarray]]:
        future, network = self.future, self.future.network
        rows, scenario = future.rows(cascade), future.scenario(cascade)
        nodes, stance = future.node[rows], future.cascades.stance[rows]
        is_reply = (future.age[rows] > 0) & (stance >= 0)
        others = np.setdiff1d(np.arange(len(network.ids)), scenario.node)
        label, curve = np.isin(others, nodes), future.reach_curve(cascade, self.past.clock)

        def row(
            name: str, chance: np.ndarray, reach: np.ndarray, said: np.ndarray
        ) -> tuple[str, float, float, np.ndarray, np.ndarray]:
            return (
                name,
                ranking_scores(label, chance[others])[0],
                np.abs(np.log2(reach / curve)).mean(),
                stance[is_reply],
                said,
            )

        scores = []
        for spread in self.spreads:
            tally = simulate(
                spread.rules([future.topic(cascade)]),
                scenario,
                1,
                key_of(self.seed, 2, cascade),
                _RUNS,
            )
            reach = tally.by_round.mean(axis=(0, 1)).sum(axis=1).cumsum()
            rounds = (
                self.past.age.max()
                if self.past.in_rounds
                else spread.numbers.get("rounds", max(1, np.searchsorted(reach, 0.95 * reach[-1])))
            )
            # Where a node is never reached, the stances of those who are stand in for its own.
            typical = tally.by_node[0, others].sum(axis=0) + self.usual
            shares = tally.by_node[0, nodes[is_reply]] + typical / typical.sum()
            chance = _refined(spread, future.topic(cascade), tally.by_node[0].sum(axis=1) / _RUNS)
            scores.append(
                row(
                    spread.model,
                    chance,
                    on_clock(reach, rounds),
                    shares.argmax(axis=1),
                )
            )
        distance = dijkstra(self.links, indices=scenario.node, unweighted=True, min_only=True)
        commonest, seeds_own = (
            np.full(is_reply.sum(), s) for s in (self.usual.argmax(), scenario.stance[0])
        )
        return [
            *scores,
            row("degree", network.in_degree, self.mean_curve, commonest),
            row("distance", 1 / (1 + distance), self.mean_curve, seeds_own),
        ]


def _refined(spread: Spread, topic: str, reached: np.ndarray) -> np.ndarray:
    """Most nodes are reached in no run. Their order comes from the chance that flows to them."""
    network, chance = spread.network, spread.chance_by_topic.get(topic, spread.chance)
    for _ in range(3):
        inflow = np.bincount(network.target, chance * reached[network.source], len(reached))
        reached = np.where(reached >= 1 / _RUNS, reached, inflow / (1 + _RUNS * inflow))
    return reached


def _macro_f1(true: np.ndarray, said: np.ndarray) -> float:
    return (
        float(np.mean([decision_scores(true == s, said == s)["f1"] for s in range(3)]))
        if len(true)
        else np.nan
    )
