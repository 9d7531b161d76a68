"""A graph with its rates, given or fitted, and the spread from any seeds on it."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from spreadcast.core import limits
from spreadcast.core.errors import InputError, notices
from spreadcast.core.settings import option_name
from spreadcast.dynamics.contagion.chances import node_chances
from spreadcast.dynamics.contagion.draws import SIMULATING, key_of
from spreadcast.dynamics.contagion.observed import Observed
from spreadcast.dynamics.contagion.scenario import Scenario, Tally
from spreadcast.dynamics.contagion.settings import MODELS, ContagionSettings
from spreadcast.dynamics.contagion.spread import Spread, simulate_in_shards
from spreadcast.graphs.cascades import Cascades, read_cascades
from spreadcast.graphs.static import Network, read_network, spelled_as
from spreadcast.graphs.temporal import TemporalGraph
from spreadcast.models.backtest import Backtest, Comparison
from spreadcast.tables.seeds import SeedRows, read_seeds
from spreadcast.tables.values.stances import STANCES

_GRAPH_OPTIONS = ("source", "target", "directed", "bipartite")
_CASCADE_OPTIONS = ("time", "cascade", "only", "stray_dates")
_NAMED = 5  # unknown seeds in a message


class Simulation(NamedTuple):
    nodes: pd.DataFrame
    rounds: pd.DataFrame
    model: str
    reach: float


@dataclass(frozen=True, eq=False)
class ContagionModel:
    """Its fields are the saved format. Without cascades, it is only the graph."""

    encoding: str  # of files of seeds
    network: Network
    spread: Spread | None
    backtest: pd.DataFrame | None
    parameters: dict[str, Any]
    run: str | None = None  # the directory, where the graph is a run's
    acting: Spread | None = None  # for interventions, where another model was chosen for them

    @classmethod
    def fit(
        cls, graph: Any, cascades: Any, settings: ContagionSettings, reading: dict[str, Any]
    ) -> Self:
        if settings.tunes_uape and settings.model not in (None, "uape"):
            raise InputError(
                "--persistence, --ablation and --always-deliver are settings of uape, not of "
                f"{settings.model}. Leave them out."
            )
        if cascades is None and (unused := [o for o in _CASCADE_OPTIONS if reading.get(o)]):
            raise InputError(f"{option_name(unused[0])} describes the cascades. Give --fit.")
        if cascades is not None and settings.probability is not None:
            raise InputError("The probability is learned from --fit, so leave out --probability.")
        encoding = reading.get("encoding", "utf-8")
        options = {name: value for name, value in reading.items() if name not in _CASCADE_OPTIONS}
        network = read_network(graph, settings.follows, **options)
        if cascades is None:
            if settings.probability is not None and network.probability is not None:
                notices.warning("--probability replaces the graph's own chances.")
            return cls(encoding, network, None, None, {})

        # These load SciPy, which takes longer than most simulations.
        from spreadcast.dynamics.contagion.backtest import backtest, choose_models
        from spreadcast.dynamics.contagion.learning import learn

        history = _read_history(cascades, graph, reading)
        users = spelled_as(history.users, network.ids, reading.get("id_case"))
        history = replace(history, users=users)
        observed = _observe(history, network)
        chosen = [settings.model] if settings.model else choose_models(network, history, settings)
        scores = backtest(chosen if settings.model else MODELS, network, history, settings)
        spread, *others = learn(list(dict.fromkeys(chosen)), observed, settings)
        parameters = {"model": spread.model, **spread.numbers, "intervention_model": chosen[-1]}
        return cls(encoding, network, spread, scores, parameters, acting=next(iter(others), None))

    @property
    def scores(self) -> Backtest | None:
        """`backtest`, which is saved as a plain table, as a result."""
        if self.backtest is None:
            return None
        comparison = Comparison(self.parameters["model"], ["degree", "distance"], "auc", True)
        return Backtest(self.backtest, comparison)

    def simulate(self, seeds: Any, settings: ContagionSettings) -> Simulation:
        spread, scenario, topics = self.prepare(seeds, settings)
        runs = settings.runs
        rules = spread.rules(topics, settings.rounds)
        key = key_of(settings.seed, SIMULATING)
        tally = simulate_in_shards(rules, scenario, len(topics), key, runs)
        by_topic = [
            pd.DataFrame(node_chances(spread, topic, counts, runs, settings.rounds))
            for topic, counts in zip(topics, tally.by_node, strict=True)
        ]
        nodes = pd.concat(by_topic, ignore_index=True)
        names = self.network.names(np.tile(np.arange(len(self.network.ids)), len(topics)))
        nodes.insert(0, "node", names)
        rounds = _by_round(tally)
        if topics != [""]:
            for table in (nodes, rounds):
                table["topic"] = np.repeat(topics, len(table) // len(topics))
        nodes = nodes.sort_values("probability", ascending=False, kind="stable", ignore_index=True)
        return Simulation(nodes, rounds, spread.model, float(tally.by_node.sum() / runs))

    def prepare(
        self, seeds: Any, settings: ContagionSettings, acting: bool = False
    ) -> tuple[Spread, Scenario, list[str]]:
        """The model for the question, the seeds as the kernels take them, and their topics."""
        topics = [""]
        nodes = stances = codes = np.zeros(0, np.int64)
        if seeds is not None:
            given = read_seeds(seeds, self.encoding)
            nodes = self._find(given)
            stances = given.stance
            topics = sorted(set(given.topic))
            remedy = "Simulate them apart."
            limits.enforce(len(topics), limits.TOPICS, "The number of topics", remedy)
            codes = np.array([topics.index(topic) for topic in given.topic])
        order = np.lexsort((nodes, codes))
        scenario = Scenario.of(nodes[order], stances[order], codes[order], len(self.network.ids))
        has_chances = settings.probability is not None or self.network.probability is not None
        wants_uape = settings.tunes_uape or ((stances >= 0).any() and not has_chances)
        model = settings.model or ("uape" if wants_uape else "ic")
        fitted = self.acting if acting and self.acting else self.spread
        return fitted or Spread.given(model, self.network, settings), scenario, topics

    def _find(self, seeds: SeedRows) -> np.ndarray:
        nodes = self.network.find(spelled_as(seeds.ids, self.network.ids, None))
        if unknown := seeds.ids.filter(nodes < 0).to_pylist():
            names = ", ".join(map(repr, unknown[:_NAMED]))
            if len(unknown) > _NAMED:
                names += f", and {len(unknown) - _NAMED} more"
            row = seeds.rows[(nodes < 0).argmax()]
            raise seeds.table.error(f"these seeds are not in the graph: {names}.", row)
        return nodes


def _observe(history: Cascades, network: Network) -> Observed:
    """Lay each cascade on the graph as it stood when the cascade began."""
    timeless = Observed.lay(history, replace(network, revealed=None, first_time=None))
    if not timeless.has_spread:
        raise InputError(
            "No user of the cascades came after one of their neighbours in the graph. Do the "
            "ids match? Is it --follows?"
        )
    if network.revealed is None and network.first_time is None:
        return timeless
    observed = Observed.lay(history, network)
    if observed.can_be_fitted:
        return observed
    notices.warning(
        "No cascade went on among users who were in the graph when it began, so the rates were "
        "fitted on the whole graph. If the cascades made its edges, the rates are too high."
    )
    return timeless


def _read_history(cascades: Any, graph: Any, reading: dict[str, Any]) -> Cascades:
    """Read the cascades on the clock of the graph, but not by its columns."""
    options = {name: value for name, value in reading.items() if name not in _GRAPH_OPTIONS}
    if isinstance(graph, TemporalGraph):
        options.setdefault("timezone", graph.reading["options"]["timezone"])
    try:
        return read_cascades(cascades, **options)
    except InputError as error:
        message = error.args[0]  # with its flags, whoever is calling
        if "--source" not in message and "--target" not in message:
            raise
        raise InputError(
            f"{message} Here those options name the graph's columns, so rename the cascades' "
            "columns to user and parent."
        ) from None


def _by_round(tally: Tally) -> pd.DataFrame:
    """The mean counts after each round, and the bands that hold 90% of the runs."""
    last = np.flatnonzero(tally.by_round.any(axis=(0, 1, 3))).max(initial=0)
    counts = tally.by_round[:, :, : last + 1].cumsum(axis=2)
    table = {"round": np.tile(np.arange(last + 1), counts.shape[1])}
    by_stance = {name: counts[..., code] for code, name in enumerate(STANCES)}
    for name, values in {"reached": counts.sum(axis=3), **by_stance}.items():
        prefix = "" if name == "reached" else f"{name}_"
        table[name] = values.mean(axis=0).ravel()
        table[f"{prefix}lower"] = np.quantile(values, 0.05, axis=0).ravel()
        table[f"{prefix}upper"] = np.quantile(values, 0.95, axis=0).ravel()
    return pd.DataFrame(table)
