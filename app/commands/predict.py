"""Links in the window after the last event."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from spreadcast.commands.frame import AsOf, Changes, RunFolder, command, working_on
from spreadcast.core.errors import InputError
from spreadcast.tables.settings import ReadSettings

if TYPE_CHECKING:
    from spreadcast.reports.result import Result


@command(
    ("jobs", "out", "report", "cluster"), reading=(ReadSettings, "source target encoding id_case")
)
def predict(
    path: RunFolder,
    *,
    pairs: Annotated[
        Path | None, typer.Option(help="A table of source and target to score.")
    ] = None,
    top: Annotated[
        int | None, typer.Option(min=1, help="The K likeliest links. [default: 10]")
    ] = None,
    node: Annotated[
        list[str] | None, typer.Option(help="K links from this id. Give it again for more ids.")
    ] = None,
    per_node: Annotated[bool, typer.Option("--per-node", help="K links from every node.")] = False,
    new_only: Annotated[bool, typer.Option("--new-only", help="Leave out known links.")] = False,
    explain: Annotated[bool, typer.Option("--explain", help="Give the main reasons.")] = False,
    as_of: AsOf = None,
    reading: Changes,
) -> "Result":
    """Give the chance of links in the window after the last event.

    Example: spreadcast predict reposts --top 20 --node alice --explain
    """
    from spreadcast.reports.result import Result, show_table

    if pairs and (top or node or per_node or new_only):
        raise InputError("--pairs does not go with --top, --node, --per-node or --new-only.")
    if reading and not pairs:
        raise InputError(
            "Options such as --source say how to read --pairs. For the links of one id, "
            "give --node."
        )

    from spreadcast.pipeline.links import LinkPipeline
    from spreadcast.pipeline.run_report import unscored_note
    from spreadcast.pipeline.store.directory import RunDirectory
    from spreadcast.reports.links import describe_window, predictions_page

    def answer(run: RunDirectory) -> "Result":
        pipeline = LinkPipeline(run)
        forecast = pipeline.forecast(as_of)
        if pairs:
            table = forecast.of_pairs(str(pairs), reading, explain)
        else:
            table = forecast.top(top or 10, node or None, per_node, new_only, explain)
        start, end = pipeline.forecast_window(as_of)
        when = describe_window(pipeline.events, start, end - start)
        return Result(
            f"Links in {when}\n{show_table(table, min(max(top or 0, 20), 100))}",
            {"start": start, "end": end, "links": table},
            table,
            lambda: predictions_page(table, pipeline.evaluation, when, unscored_note(pipeline)),
        )

    with working_on("Scoring"):
        return RunDirectory.read(path, answer)
