"""The `spreadcast` command. Each stage brings its own options."""

from typing import Annotated

import typer

from spreadcast import __version__
from spreadcast.pipeline.benchmark import benchmark
from spreadcast.pipeline.cascades import next_users, size
from spreadcast.pipeline.command import launch, new_app
from spreadcast.pipeline.contagion import intervene, simulate
from spreadcast.pipeline.curves import bursts, curve, influence
from spreadcast.pipeline.evaluate import evaluate
from spreadcast.pipeline.features import features
from spreadcast.pipeline.ingest import ingest
from spreadcast.pipeline.predict import predict
from spreadcast.pipeline.rank import rank
from spreadcast.pipeline.report import report
from spreadcast.pipeline.run import run
from spreadcast.pipeline.sweep import experiment, sweep
from spreadcast.pipeline.train import train
from spreadcast.pipeline.trends import trends
from spreadcast.pipeline.update import update

app = new_app(no_args_is_help=True)
_LINKS = run, ingest, features, train, evaluate, report, predict, update
_STUDIES = sweep, experiment, benchmark
_SPREAD = rank, size, next_users, curve, bursts, influence, simulate, intervene, trends
for function in (*_LINKS, *_STUDIES, *_SPREAD):
    app.command(function.__name__.removesuffix("_users"))(function)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Forecast how information spreads, from a log of who passed what to whom.

    Example: spreadcast run reposts.csv
    """


def main() -> None:
    launch(app, "spreadcast")
