"""The five stages of the link pipeline."""

from pathlib import Path
from typing import Annotated

import typer

import spreadcast
from spreadcast.commands.frame import Changes, RunFolder, command
from spreadcast.core.errors import InputError
from spreadcast.features.settings import FeatureSettings
from spreadcast.graphs.settings import WindowSettings
from spreadcast.models.links.settings import TrainSettings
from spreadcast.tables.settings import ReadSettings

EVENTS_HELP = (
    "A table of source, target and time, or a tool's export: files, a folder, or - for stdin."
)
_NEW_RUN_HELP = "The run directory; named after the input by default."
_CASCADES_HELP = "Cascades for the report's briefing. Events with a cascade column bring their own."
_NODES_HELP = "A table of attributes, with a column node. Give it again for more tables."
_ROLLING_HELP = "Also walk forward through the log, refitting four times."
_SCORES_HELP = "Compare your own scores of the exported test pairs with the model's."
_FORECAST_HELP = "Score what `predict` wrote against the events that have arrived since."
_START_HELP = "The start of that forecast's window, if the file does not say."

Events = Annotated[list[Path], typer.Argument(metavar="EVENTS", help=EVENTS_HELP)]
NewRun = Annotated[Path | None, typer.Option("--out", metavar="RUN", help=_NEW_RUN_HELP)]
Force = Annotated[bool, typer.Option("--force", help="Replace a run on other events.")]
CascadeFile = Annotated[Path | None, typer.Option(metavar="FILE", help=_CASCADES_HELP)]
Nodes = Annotated[list[Path] | None, typer.Option(metavar="FILE", help=_NODES_HELP)]
Rolling = Annotated[bool, typer.Option("--rolling", help=_ROLLING_HELP)]


def one_or_many(files: list[Path]) -> str | list[Path]:
    return str(files[0]) if len(files) == 1 else files


def default_run(events: Path) -> Path:
    """A folder here that is named after the input, and is not the input."""
    name = "run" if not events.exists() else events.resolve().name.lstrip(".").partition(".")[0]
    return Path(f"{name}-run" if Path(name).resolve() == events.resolve() else name)


@command(("cluster",), reading=ReadSettings, windows=WindowSettings)
def ingest(
    events: Events,
    *,
    out: NewRun = None,
    nodes: Nodes = None,
    force: Force = False,
    reading: Changes,
    windows: Changes,
) -> "spreadcast.Result":
    """Read and check a log, and cut it into windows.

    Example: spreadcast ingest reposts.csv --out reposts --window 7d
    """
    run = spreadcast.Run(out or default_run(events[0]))
    return run.ingest(one_or_many(events), nodes=nodes or None, force=force, **reading, **windows)


@command(("jobs", "out", "cluster"), changes=FeatureSettings)
def features(path: RunFolder, *, changes: Changes) -> "spreadcast.Result":
    """Compute entropy and Node2Vec features. Options left out keep the run's values.

    Example: spreadcast features reposts --alpha 2
    """
    return spreadcast.Run(path).features(**changes)


@command(("jobs", "out", "cluster"), own=TrainSettings, shared=(FeatureSettings, "seed backend"))
def train(path: RunFolder, *, own: Changes, shared: Changes) -> "spreadcast.Result":
    """Train GraphSAGE and the MLP. Options left out keep the run's values.

    Example: spreadcast train reposts --model paper
    """
    return spreadcast.Run(path).train(**own, **shared)


@command(("jobs", "out", "report", "cluster"))
def evaluate(
    path: RunFolder,
    rolling: Rolling = False,
    scores: Annotated[Path | None, typer.Option(metavar="FILE", help=_SCORES_HELP)] = None,
    forecast: Annotated[Path | None, typer.Option(metavar="FILE", help=_FORECAST_HELP)] = None,
    as_of: Annotated[str | None, typer.Option(metavar="TIME", help=_START_HELP)] = None,
) -> "spreadcast.Result":
    """Score the model overall and per time step, beside simple baselines.

    Events that `update` has added lengthen the test part.

    Example: spreadcast evaluate reposts --rolling --out steps.csv
    """
    if sum(map(bool, (rolling, scores, forecast))) > 1:
        raise InputError("Give only one of --rolling, --scores and --forecast.")
    if forecast:
        return spreadcast.Run(path).check_forecast(forecast, as_of=as_of)
    if as_of is not None:
        raise InputError("--as-of is the start of a saved forecast's window. Give --forecast too.")
    if scores:
        return spreadcast.Run(path).compare(scores)
    return spreadcast.Run(path).evaluate(rolling=rolling)


@command(("jobs", "cluster"), reading=(ReadSettings, "stray_dates"))
def report(
    path: RunFolder, *, cascades_from: CascadeFile = None, reading: Changes
) -> "spreadcast.Result":
    """Write RUN/report.html, which opens offline.

    Example: spreadcast report reposts
    """
    return spreadcast.Run(path).report(cascades_from=cascades_from, **reading)
