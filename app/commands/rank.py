"""Key nodes of a run, and the paths from one of them."""

from typing import TYPE_CHECKING, Annotated

import typer

from spreadcast.commands.frame import AsOf, RunFolder, command, working_on
from spreadcast.core.errors import InputError

if TYPE_CHECKING:
    from spreadcast.reports.result import Result


@command(("jobs", "out", "report"))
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
) -> "Result":
    """Rank the nodes that matter in the next window. Needs only ingest.

    Example: spreadcast rank reposts --as-of 2024-03-01 --top 20
    """
    from spreadcast.pipeline import ranking
    from spreadcast.reports.cascades import paths_page, rank_page, rank_verdict
    from spreadcast.reports.result import Result, show_table

    if paths is None and since is not None:
        raise InputError("--since is where --paths begins. Give --paths, or leave it out.")
    if paths is not None and by is not None:
        raise InputError("--by orders a ranking, and --paths lists arrivals. Give one of them.")
    if paths is not None:
        table = ranking.paths(path, paths, since=since, as_of=as_of)
        page, table = paths_page(paths, table, top), table[:top]
        return Result(f"{page.answer}\n{show_table(table)}", {"paths": table}, table, lambda: page)
    with working_on("Ranking"):
        result = ranking.rank(path, by=by, as_of=as_of)
    table = result.leaders(top) if top else result.table
    return Result(
        f"{show_table(table)}\n\n{rank_verdict(result.method, result.backtest)}",
        {"method": result.method, "backtest": result.backtest, "nodes": table},
        table,
        lambda: rank_page(result.table, result.method, result.backtest),
    )
