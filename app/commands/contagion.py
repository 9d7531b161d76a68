"""The commands for contagion on a graph."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from spreadcast.commands.frame import Changes, command, working_on
from spreadcast.core.errors import InputError
from spreadcast.dynamics.contagion.settings import ContagionSettings, InterventionSettings
from spreadcast.tables.settings import ReadSettings

if TYPE_CHECKING:
    from spreadcast.reports.result import Result

Graph = Annotated[Path, typer.Argument(metavar="GRAPH", help="An edge list, or a run directory.")]
Seeds = Annotated[
    Path | None, typer.Option(help="Who starts: node, and optionally stance and topic.")
]
Fit = Annotated[Path | None, typer.Option(metavar="CASCADES", help="Learn the rates from these.")]
_SHARED = ("jobs", "out", "report", "cluster")
_READING = (
    ReadSettings,
    "source target directed time cascade time_format timezone encoding id_case stray_dates",
)


@command(_SHARED, changes=ContagionSettings, reading=_READING)
def simulate(
    graph: Graph, *, seeds: Seeds = None, fit: Fit = None, changes: Changes, reading: Changes
) -> "Result":
    """Give each node's chance of being reached, and of each stance.

    Example: spreadcast simulate follows.csv --seeds seeds.csv --fit cascades.csv
    """
    from spreadcast.estimators.contagion import Contagion

    if not (seeds or fit):
        raise InputError("Give --seeds to simulate, or --fit to score the models on cascades.")
    with working_on("Simulating"):
        model = Contagion(**changes).fit(str(graph), fit and str(fit), **reading)
        return model.result(seeds and str(seeds))


@command(_SHARED, plan=InterventionSettings, changes=ContagionSettings, reading=_READING)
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
    from spreadcast.estimators.contagion import Contagion

    with working_on("Choosing accounts"):
        model = Contagion(**changes).fit(str(graph), fit and str(fit), **reading)
        return model.intervene(seeds and str(seeds), **plan)
