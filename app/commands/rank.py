"""Key nodes of a run, and the paths from one of them."""

from typing import Annotated

import typer

import spreadcast
from spreadcast.commands.frame import AsOf, RunFolder, command


@command(("jobs", "out", "report", "cluster"))
def rank(
    path: RunFolder,
    by: Annotated[
        str | None,
        typer.Option(help="reach, entropy, degree or pagerank. Default: the best in the past."),
    ] = None,
    top: Annotated[int | None, typer.Option(min=1, help="Keep only the first K nodes.")] = None,
    paths: Annotated[
        str | None, typer.Option(metavar="ID", help="List whom this node reached instead.")
    ] = None,
    since: Annotated[str | None, typer.Option(metavar="TIME", help="Where --paths begins.")] = None,
    as_of: AsOf = None,
) -> "spreadcast.Result":
    """Rank the nodes that matter in the next window. Needs only ingest.

    Example: spreadcast rank reposts --as-of 2024-03-01 --top 20
    """
    return spreadcast.rank(path, by=by, top=top, paths=paths, since=since, as_of=as_of)
