"""The estimator for contagion on a graph: who is reached, and whom to act on."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from spreadcast.core.durations import Duration
from spreadcast.core.errors import InputError
from spreadcast.core.estimator import Estimator
from spreadcast.core.parallel import parallel_config
from spreadcast.dynamics.contagion.intervention import intervene
from spreadcast.dynamics.contagion.model import ContagionModel
from spreadcast.dynamics.contagion.settings import ContagionSettings, InterventionSettings
from spreadcast.models.backtest import Backtest
from spreadcast.pipeline.opening import open_log
from spreadcast.pipeline.store.directory import is_run
from spreadcast.reports.contagion import intervention_result, simulation_result
from spreadcast.reports.page import Page
from spreadcast.reports.result import Result, Shown
from spreadcast.story_question import StoryQuestion


class Contagion(Shown, Estimator[ContagionModel], ContagionSettings):
    """Simulate a spread on a graph, with rates given or fitted, and plan what to do about it.

    {settings}

    Attributes
    ----------
    network_ : Network
        The graph, with edges from sender to receiver.
    parameters_ : dict
        After a fit to cascades, the name and the numbers of the model that simulates, and the
        name of the `intervention_model`. Earlier cascades chose both, unless `model` did.
        `outside` is the share of the adoptions that came from outside the graph.
    backtest_ : pandas.DataFrame or None
        After a fit to cascades, the models' scores on the later ones.

    Examples
    --------
    >>> import networkx, spreadcast
    >>> model = spreadcast.Contagion(probability=1).fit(networkx.path_graph(4))
    >>> model.simulate([0]).reach
    4.0
    >>> model.intervene([0], budget=1).nodes.node.tolist()
    [1]
    """

    schema = ContagionModel

    def fit(
        self, graph: Any, cascades: Any = None, *, jobs: int | None = None, **reading: Any
    ) -> Self:
        """Read the graph, and learn the rates from any cascades.

        Parameters
        ----------
        graph
            An edge list, a NetworkX graph, a log of events or a run directory.
        cascades
            Anything that `read_cascades` takes. Without it, the settings give the rates.
        jobs
            The number of cores; all by default.
        **reading
            Options of `read_events`. `source`, `target` and `directed` describe the graph, and
            `time`, `cascade`, `only` and `stray_dates` the cascades. The others hold for both.

        Returns
        -------
        self
        """
        run = str(Path(graph).resolve()) if is_run(graph) else None
        if run and reading.keys() & {"source", "target"}:
            raise InputError(
                f"{graph} is a run, and has been read. Leave out --source and --target."
            )
        with parallel_config(jobs):
            edges = open_log(graph, {}).graph if run else graph
            model = ContagionModel.fit(edges, cascades, self, reading)
        return self._fitted_as(replace(model, run=run))

    def simulate(self, seeds: Any, *, jobs: int | None = None) -> Result:
        """Give each node's chance of being reached, and of each stance.

        Parameters
        ----------
        seeds
            A table, a list of ids, or a dict of id to stance. A seed is positive by default.
        jobs
            The number of cores; all by default.

        Returns
        -------
        Result
            `nodes` has those chances, and after a fit that found any, the chance of adopting from
            `outside` the graph. `rounds` has the counts by round, with the bands that hold 90% of
            the runs. With several topics, both have a `topic`. `reach` is the mean number reached,
            under the `model`; `parameters` and `backtest` are those of the fit.
        """
        with parallel_config(jobs):
            return simulation_result(self.learned, self, self.learned.simulate(seeds, self))

    def intervene(
        self,
        seeds: Any = None,
        *,
        story: Any = None,
        as_of: Any = None,
        horizon: Duration | None = None,
        jobs: int | None = None,
        **settings: Any,
    ) -> Result:
        """Choose whom to block, to correct or to seed, and measure the effect.

        Parameters
        ----------
        seeds
            As for `simulate`. Seeding needs none. Without them, where the graph is a run, it
            chooses among the drivers of a live story, as `brief` forecasts them.
        story, as_of, horizon
            As for `brief`, on a run without seeds. By default, the story leads the briefing.
        jobs
            The number of cores; all by default.
        **settings
            `budget` is the most accounts to act on, 10 by default. `action` is "block", which is
            the default, "correct" or "seed".

        Returns
        -------
        Result
            `nodes` are the accounts that help, in the order chosen: perhaps fewer than the budget,
            or none. `effects` compares them with as many top-degree and random accounts, and with
            acting later. An effect is the mean number of nodes spared, or for seeding gained, on
            runs that the choice never saw, with a 90% interval. `without` is the mean count
            without the `action`, under the `model`.
        """
        plan = InterventionSettings(**settings)
        question = StoryQuestion(story, as_of, horizon)
        if question.is_asked(self.run_, seeds, plan):
            with parallel_config(jobs):
                return question.answer(self.run_, plan, self, self.learned.spread is not None)
        with parallel_config(jobs):
            chosen = intervene(*self.learned.prepare(seeds, self, acting=True), self, plan)
        return intervention_result(self.learned, self, chosen)

    def backtest(self) -> Backtest:
        """Give the scores that `fit` measured on the last fifth of the cascades.

        Returns
        -------
        Backtest
            A row for each model, and for the rules "degree" and "distance".
        """
        if (scores := self.learned.scores) is None:
            raise InputError("The rates were not fitted, so there is no backtest. Give --fit.")
        return scores

    def result(self, seeds: Any = None) -> Result:
        """Answer as `spreadcast simulate` does.

        Parameters
        ----------
        seeds
            As for `simulate`.

        Returns
        -------
        Result
            That of `simulate`; or without seeds, only `parameters` and `backtest`.
        """
        if seeds is None:
            return simulation_result(self.learned, self, None)
        return self.simulate(seeds)

    def report(self, seeds: Any = None) -> Page:
        """Draw the spread from any seeds, beside the scores of the fitted models.

        Parameters
        ----------
        seeds
            As for `simulate`.

        Returns
        -------
        Page
        """
        return self.result(seeds).report()
