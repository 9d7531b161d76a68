"""The `spreadcast` command. Each subcommand brings its own options."""

import atexit
import gc
import os
from collections.abc import Callable
from itertools import chain
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from spreadcast import __version__
from spreadcast.commands.cascades import brief, next_users, size
from spreadcast.commands.contagion import intervene, simulate
from spreadcast.commands.curves import bursts, curve, influence, trends
from spreadcast.commands.export import export
from spreadcast.commands.links import predict, run, serve, update
from spreadcast.commands.rank import rank
from spreadcast.commands.stages import evaluate, features, ingest, report, train
from spreadcast.commands.studies import benchmark, experiment, sweep

_QUESTIONS = {
    "What is spreading now, and who drives it": (brief,),
    "Who will be linked next": (run, predict, update, serve, export),
    "The five stages of `run`": (ingest, features, train, evaluate, report),
    "Who matters, how big will it get, and who joins next": (rank, size, next_users),
    "How will counts over time go on": (curve, bursts, influence, trends),
    "Whom will it reach, and what would slow it": (simulate, intervene),
    "Which settings are best": (sweep, experiment, benchmark),
}
_HELP_WIDTH = 120


class _ByQuestion(TyperGroup):
    """Lists the commands under the question that each answers."""

    def format_commands(self, context: Any, formatter: Any) -> None:
        for question, functions in _QUESTIONS.items():
            commands = {name: self.commands[name] for name in map(_name, functions)}
            with formatter.section(question):
                formatter.write_dl(
                    [
                        (f"{name:10}", command.get_short_help_str(_HELP_WIDTH))
                        for name, command in commands.items()
                    ]
                )


def _name(function: Callable[..., None]) -> str:
    return function.__name__.removesuffix("_users")  # `next` is taken in Python


app = typer.Typer(
    cls=_ByQuestion,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for function in chain.from_iterable(_QUESTIONS.values()):
    app.command(_name(function))(function)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(__version__)
        raise typer.Exit


@app.callback()
def _options(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Forecast how information spreads, from a log of who passed what to whom.

    Example: spreadcast run reposts.csv
    """
    if context.invoked_subcommand == "serve":
        # Arrow's own allocator keeps a heap for each of a server's threads, and those only grow.
        # It reads this when it is imported, which is before any command begins.
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")


def main() -> None:
    # Searching the libraries' million objects for cycles, while they load and again at the exit,
    # would take a quarter of a short command's time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    app(prog_name="spreadcast")
