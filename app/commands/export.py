"""The command that hands a run's contents to other tools."""

from pathlib import Path
from typing import Annotated

import typer

import spreadcast
from spreadcast.commands.frame import RunFolder, command

_WHAT_HELP = "snapshots, entropy, node2vec, graphsage or test-pairs."
_OUT_HELP = "A .csv, .tsv, .parquet, .json or .jsonl file; for snapshots, also .gexf or .graphml."


@command(("jobs",))
def export(
    path: RunFolder,
    what: Annotated[str, typer.Argument(metavar="WHAT", help=_WHAT_HELP)],
    *,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help=_OUT_HELP)] = None,
) -> "spreadcast.Result":
    """Write the snapshots, the nodes' entropy or vectors, or the test pairs.

    Example: spreadcast export reposts snapshots --out reposts.gexf
    """
    return spreadcast.Run(path).export(what, out)
