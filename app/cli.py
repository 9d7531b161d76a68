"""The `spreadcast` command. Each stage brings its own options."""

from typing import Annotated

import typer

from spreadcast import __version__
from spreadcast.pipeline.benchmark import benchmark
from spreadcast.pipeline.command import new_app
from spreadcast.pipeline.evaluate import evaluate
from spreadcast.pipeline.features import features
from spreadcast.pipeline.ingest import ingest
from spreadcast.pipeline.predict import predict
from spreadcast.pipeline.report import report
from spreadcast.pipeline.run import run
from spreadcast.pipeline.sweep import experiment, sweep
from spreadcast.pipeline.train import train
from spreadcast.pipeline.update import update

app = new_app(no_args_is_help=True)
for function in (
    run,
    ingest,
    features,
    train,
    evaluate,
    report,
    predict,
    update,
    sweep,
    experiment,
    benchmark,
):
    app.command()(function)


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
    app(prog_name="spreadcast")
