"""The commands for contagion on a graph."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from spreadcast.commands.frame import Changes, command, working_on
from spreadcast.core.errors import InputError, notices
from spreadcast.dynamics.contagion.settings import ContagionSettings, InterventionSettings
from spreadcast.tables.settings import ReadSettings

if TYPE_CHECKING:
    from spreadcast.reports.result import Result

if TYPE_CHECKING:
    from spreadcast.dynamics.contagion.estimator import Contagion

Graph = Annotated[Path, typer.Argument(metavar="GRAPH", help="An edge list, or a run directory.")]
Seeds = Annotated[
    Path | None, typer.Option(help="Who starts: node, and optionally stance and topic.")
]
Fit = Annotated[Path | None, typer.Option(metavar="CASCADES", help="Learn the rates from these.")]
_READING = (
    ReadSettings,
    "source target directed time cascade time_format timezone encoding id_case stray_dates",
)


@command(("jobs", "out", "report", "cluster"), changes=ContagionSettings, reading=_READING)
def simulate(
    graph: Graph,
    *,
    seeds: Seeds = None,
    fit: Fit = None,
    changes: Changes,
    reading: Changes,
) -> "Result":
    """Give each node's chance of being reached, and of each stance.

    Example: spreadcast simulate follows.csv --seeds seeds.csv --fit cascades.csv
    """
    from spreadcast.reports.result import Result, show_table

    if not (seeds or fit):
        raise InputError("Give --seeds to simulate, or --fit to score the models on cascades.")

    from spreadcast.reports.contagion import (
        contagion_verdict,
        likeliest,
        simulation_answer,
        simulation_page,
    )

    with working_on("Simulating"):
        model = _model(graph, fit, changes, reading)
        result = model.simulate(str(seeds)) if seeds else None
    shown = [simulation_answer(result), show_table(likeliest(result), 10)] if result else []
    if model.backtest_ is not None:
        shown += [
            show_table(model.backtest_),
            ", ".join(
                f"{k} {v if isinstance(v, str) else round(v, 4)}"
                for k, v in model.parameters_.items()
            ),
        ]
    document = {"parameters": model.parameters_, "backtest": model.backtest_} | (
        vars(result) if result else {}
    )
    text = "\n\n".join([*shown, contagion_verdict(model)])
    return Result(
        text,
        document,
        result.nodes if result else model.backtest_,
        lambda: simulation_page(model, result),
    )


@command(
    ("jobs", "out", "report", "cluster"),
    plan=InterventionSettings,
    changes=ContagionSettings,
    reading=_READING,
)
def intervene(
    graph: Graph,
    *,
    seeds: Seeds = None,
    fit: Fit = None,
    plan: Changes,
    changes: Changes,
    reading: Changes,
) -> "Result":
    """Choose whom to block, to correct or to seed, and measure the effect.

    Example: spreadcast intervene follows.csv --seeds seeds.csv --budget 5 --action block
    """
    from spreadcast.reports.contagion import (
        intervention_answer,
        intervention_page,
        intervention_verdict,
    )
    from spreadcast.reports.result import Result, show_table

    with working_on("Choosing accounts"):
        model = _model(graph, fit, changes, reading)
        is_adding = plan.get("action") == "seed"
        spreaders = str(seeds) if seeds else None if is_adding else _live_users(graph, model)
        result = model.intervene(spreaders, **plan)
    tables = [show_table(result.nodes, 50), show_table(result.effects)] if len(result.nodes) else []
    shown = [intervention_answer(result), *tables, intervention_verdict(model)]
    return Result(
        "\n\n".join(shown), vars(result), result.nodes, lambda: intervention_page(model, result)
    )


def _live_users(graph: Path, model: "Contagion") -> list[str] | None:
    """Those who have joined the cascade that a run's report follows."""
    from spreadcast.pipeline.opening import open_cascades

    cascades = open_cascades(graph)
    if cascades is None:
        return None
    live = cascades.rows(cascades.cascade == cascades.heat.argmax())
    users = live.users.take(live.user).unique()
    name, joined = live.names[0], len(users)
    users = users.filter(model.network_.find(users) >= 0)
    if not len(users):
        raise InputError(f"No user of cascade {name} is in the run's log. Give --seeds.")
    outside = f", without {joined - len(users):,} not in the log" if len(users) < joined else ""
    notices.warning(f"The seeds are the {len(users):,} users of cascade {name}{outside}.")
    return list(users.to_pylist())


def _model(graph: Path, cascades: Path | None, changes: Changes, reading: Changes) -> "Contagion":
    from spreadcast.dynamics.contagion.estimator import Contagion
    from spreadcast.pipeline.opening import open_log
    from spreadcast.pipeline.store.directory import is_run

    if is_run(graph) and reading.keys() & {"source", "target"}:
        raise InputError(f"{graph} is a run, and has been read. Leave out --source and --target.")
    edges = open_log(graph, {}).graph if is_run(graph) else str(graph)
    return Contagion(**changes).fit(edges, cascades and str(cascades), **reading)
