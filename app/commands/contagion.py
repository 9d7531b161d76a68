"""The commands for contagion on a graph."""

from pathlib import Path
from typing import Annotated

import typer

import spreadcast
from spreadcast.commands.cascades import Horizon, Story
from spreadcast.commands.frame import AsOf, Changes, command
from spreadcast.core.errors import InputError
from spreadcast.dynamics.contagion.settings import ContagionSettings, InterventionSettings
from spreadcast.tables.settings import ReadSettings

Graph = Annotated[Path, typer.Argument(metavar="GRAPH", help="An edge list, or a run directory.")]
Seeds = Annotated[
    Path | None, typer.Option(help="Who starts: node, and optionally stance and topic.")
]
Fit = Annotated[Path | None, typer.Option(metavar="CASCADES", help="Learn the rates from these.")]
_SHARED = ("jobs", "out", "report", "cluster")
_READING = (
    ReadSettings,
    "source target directed time cascade time_format timezone encoding id_case id_separator "
    "stray_dates",
)


@command(_SHARED, changes=ContagionSettings, reading=_READING)
def simulate(
    graph: Graph, *, seeds: Seeds = None, fit: Fit = None, changes: Changes, reading: Changes
) -> "spreadcast.Result":
    """Give each node's chance of being reached, and of each stance.

    Example: spreadcast simulate follows.csv --seeds seeds.csv --fit cascades.csv
    """
    if not (seeds or fit):
        raise InputError("Give --seeds to simulate, or --fit to score the models on cascades.")
    model = spreadcast.Contagion(**changes).fit(str(graph), fit and str(fit), **reading)
    return model.result(seeds and str(seeds))


@command(_SHARED, plan=InterventionSettings, changes=ContagionSettings, reading=_READING)
def intervene(
    graph: Graph,
    *,
    seeds: Seeds = None,
    fit: Fit = None,
    story: Story = None,
    as_of: AsOf = None,
    horizon: Horizon = None,
    plan: Changes,
    changes: Changes,
    reading: Changes,
) -> "spreadcast.Result":
    """Choose whom to block, to correct or to seed, and measure the effect.

    Example: spreadcast intervene follows.csv --seeds seeds.csv --budget 5 --action block

    On a run without --seeds, it chooses among the drivers of a live story.
    """
    from spreadcast.pipeline.store.directory import is_run
    from spreadcast.story_question import StoryQuestion

    question, wanted = StoryQuestion(story, as_of, horizon), InterventionSettings(**plan)
    if question.is_asked(graph if is_run(graph) else None, seeds, wanted):
        return question.answer(graph, wanted, ContagionSettings(**changes), bool(fit or reading))
    model = spreadcast.Contagion(**changes).fit(str(graph), fit and str(fit), **reading)
    return model.intervene(seeds and str(seeds), **plan)
