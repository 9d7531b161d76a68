"""Contagion: simulate a spread on a graph, with rates given or fitted, and plan what to do."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from spreadcast.core import limits
from spreadcast.core.errors import InputError, notices
from spreadcast.core.estimator import SavedEstimator
from spreadcast.core.settings import option_name
from spreadcast.dynamics.contagion.draws import key_of
from spreadcast.dynamics.contagion.intervention import Intervention, intervene
from spreadcast.dynamics.contagion.scenario import Scenario, Tally
from spreadcast.dynamics.contagion.settings import MODELS, ContagionSettings, InterventionSettings
from spreadcast.dynamics.contagion.spread import Spread, simulate_in_shards
from spreadcast.graphs.cascades import Cascades, read_cascades
from spreadcast.graphs.static import Network, read_network, spelled_as
from spreadcast.graphs.temporal import TemporalGraph
from spreadcast.tables.seeds import read_seeds
from spreadcast.tables.values.stances import POSITIVE, STANCES

_GRAPH_OPTIONS = ("source", "target", "directed", "bipartite")
_CASCADE_OPTIONS = ("time", "cascade", "only", "stray_dates")


@dataclass(frozen=True)
class Simulation:
    """`nodes` has each node's chance of being reached and of each stance. `rounds` has the counts
    by round, with the band that holds 90% of the runs. With several topics, both have a `topic`."""

    nodes: pd.DataFrame
    rounds: pd.DataFrame
    model: str
    reach: float


class Contagion(SavedEstimator, ContagionSettings):
    """After a `fit` with cascades, `backtest_` scores the models on the later ones, and
    `parameters_` has the numbers of the one that is used, which earlier cascades chose."""

    network_: Network
    spread_: Spread | None
    backtest_: pd.DataFrame | None
    parameters_: dict[str, Any]

    def fit(
        self, graph: Any, cascades: Any = None, *, jobs: int | None = None, **reading: Any
    ) -> Self:
        """`graph` is an edge list, a NetworkX graph or a log of events.

        Of the `reading` options, `source`, `target` and `directed` describe the graph, and `time`,
        `cascade`, `only` and `stray_dates` the cascades. The others hold for both.
        """
        if self.tunes_uape and self.model not in (None, "uape"):
            raise InputError(
                "--persistence, --ablation and --always-deliver are settings of uape, not of "
                f"{self.model}. Leave them out."
            )
        if cascades is None and (unused := [o for o in _CASCADE_OPTIONS if reading.get(o)]):
            raise InputError(f"{option_name(unused[0])} describes the cascades. Give --fit.")
        self.encoding_ = reading.get("encoding", "utf-8")
        options = {name: value for name, value in reading.items() if name not in _CASCADE_OPTIONS}
        self.network_ = read_network(graph, self.follows, **options)
        self.spread_, self.backtest_, self.parameters_ = None, None, {}
        if cascades is None:
            if self.probability is not None and self.network_.probability is not None:
                notices.warning("--probability replaces the graph's own chances.")
            return self
        if self.probability is not None:
            raise InputError("--fit learns the probability, so leave out --probability.")

        from spreadcast.dynamics.contagion.backtest import backtest, choose_model
        from spreadcast.dynamics.contagion.learning import learn
        from spreadcast.dynamics.contagion.observed import Observed

        if self.network_.is_weighted:
            notices.warning("The rates that --fit learns replace the graph's own weights.")
        history = _read_history(cascades, graph, reading)
        users = spelled_as(history.users, self.network_.ids, reading.get("id_case"))
        history = replace(history, users=users)
        seen = Observed.lay(history, self.network_)
        if not len(seen.cascades) or not seen.attempts.could.any():
            raise InputError(
                "No user of the cascades came after one of their neighbours in the graph. Do the "
                "ids match? Is it --follows?"
            )
        model = self.model or choose_model(self.network_, history, self, jobs)
        scored = [model] if self.model else MODELS
        self.backtest_ = backtest(scored, self.network_, history, self, jobs)
        self.spread_ = learn(model, seen, self, jobs)
        self.parameters_ = {"model": self.spread_.model, **self.spread_.numbers}
        return self

    def simulate(self, seeds: Any, *, jobs: int | None = None) -> Simulation:
        """`seeds` is a table, a list of ids, or a dict of id to stance. Positive by default."""
        spread, scenario, topics = self._prepare(seeds)
        tally = simulate_in_shards(
            spread.rules(topics, self.rounds),
            scenario,
            len(topics),
            key_of(self.seed, 0),
            self.runs,
            jobs,
        )
        nodes = pd.DataFrame(tally.by_node.reshape(-1, 3) / self.runs, columns=list(STANCES))
        nodes.insert(0, "probability", tally.by_node.sum(axis=2).ravel() / self.runs)
        nodes.insert(
            0, "node", self.network_.names(np.tile(np.arange(len(self.network_.ids)), len(topics)))
        )
        rounds = _by_round(tally)
        if topics != [""]:
            for table in (nodes, rounds):
                table["topic"] = np.repeat(topics, len(table) // len(topics))
        nodes = nodes.sort_values("probability", ascending=False, kind="stable", ignore_index=True)
        return Simulation(nodes, rounds, spread.model, tally.totals[0] / self.runs)

    def intervene(
        self, seeds: Any = None, *, jobs: int | None = None, **settings: Any
    ) -> Intervention:
        """Up to `budget` accounts that help; `action` is "block", "correct" or "seed"."""
        plan = InterventionSettings(**settings)
        if seeds is None and plan.action != "seed":
            raise InputError(f"To {plan.action}, give the --seeds from which it spreads.")
        spread, scenario, topics = self._prepare(seeds)
        return intervene(
            spread,
            spread.rules(topics, self.rounds),
            scenario,
            len(topics),
            plan,
            self.runs,
            self.seed,
            jobs,
        )

    def _prepare(self, seeds: Any) -> tuple[Spread, Scenario, list[str]]:
        self.check_fitted()
        network, topics = self.network_, [""]
        nodes = stances = codes = np.zeros(0, np.int64)
        if seeds is not None:
            given = read_seeds(seeds, self.encoding_)
            nodes, stances = network.find(spelled_as(given.ids, network.ids, None)), given.stance
            if (nodes < 0).any():
                unknown = given.ids.filter(nodes < 0).to_pylist()
                more = f", and {len(unknown) - 5} more" * (len(unknown) > 5)
                cause = (
                    f"these seeds are not in the graph: {', '.join(map(repr, unknown[:5]))}{more}."
                )
                raise given.table.error(cause, given.rows[(nodes < 0).argmax()])
            topics = sorted(set(given.topic))
            limits.enforce(
                len(topics), limits.TOPICS, "The number of topics", "Simulate them apart."
            )
            codes = np.array([topics.index(topic) for topic in given.topic], np.int64)
            order = np.lexsort((nodes, codes))
            nodes, stances, codes = nodes[order], stances[order], codes[order]
        has_chances = self.probability is not None or network.probability is not None
        wants_uape = self.tunes_uape or ((stances >= 0).any() and not has_chances)
        model = self.model or ("uape" if wants_uape else "ic")
        scenario = Scenario.of(
            nodes, np.where(stances < 0, POSITIVE, stances), codes, len(network.ids)
        )
        return self.spread_ or Spread.given(model, network, self), scenario, topics


def _read_history(cascades: Any, graph: Any, reading: dict[str, Any]) -> Cascades:
    """Read the cascades on the clock of the graph, but not by its columns."""
    options = {name: value for name, value in reading.items() if name not in _GRAPH_OPTIONS}
    if isinstance(graph, TemporalGraph):
        options.setdefault("timezone", graph.reading["options"]["timezone"])
    try:
        return read_cascades(cascades, **options)
    except InputError as error:
        if "--source" not in str(error) and "--target" not in str(error):
            raise
        raise InputError(
            f"{error} Here those options name the graph's columns, so rename the cascades' "
            "columns to user and parent."
        ) from None


def _by_round(tally: Tally) -> pd.DataFrame:
    last = np.flatnonzero(tally.by_round.any(axis=(0, 1, 3))).max(initial=0)
    counts = tally.by_round[:, :, : last + 1].cumsum(axis=2)
    table = {"round": np.tile(np.arange(last + 1), counts.shape[1])}
    for name, values in {
        "reached": counts.sum(axis=3),
        **dict(zip(STANCES, np.moveaxis(counts, 3, 0), strict=True)),
    }.items():
        lower, upper = np.quantile(values, [0.05, 0.95], axis=0)
        prefix = "" if name == "reached" else f"{name}_"
        table |= {
            name: values.mean(axis=0).ravel(),
            f"{prefix}lower": lower.ravel(),
            f"{prefix}upper": upper.ravel(),
        }
    return pd.DataFrame(table)
