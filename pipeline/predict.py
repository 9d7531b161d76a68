"""Links in the window after the last event."""

from pathlib import Path
from typing import Annotated

import typer

from spreadcast.pipeline.command import (
    AsOf,
    Changes,
    Jobs,
    Outcome,
    RunFolder,
    command,
    run_script,
    show_table,
    working_on,
)
from spreadcast.tables.errors import InputError
from spreadcast.tables.settings import ReadSettings


@command(("out", "report", "cluster"), reading=(ReadSettings, "source target encoding"))
def predict(
    path: RunFolder,
    *,
    pairs: Annotated[
        Path | None, typer.Option(help="A table of source and target to score.")
    ] = None,
    top: Annotated[
        int | None, typer.Option(min=1, help="The K likeliest links. [default: 10]")
    ] = None,
    node: Annotated[str | None, typer.Option(help="Only links from this id.")] = None,
    per_node: Annotated[bool, typer.Option("--per-node", help="K links from every node.")] = False,
    new_only: Annotated[bool, typer.Option("--new-only", help="Leave out known links.")] = False,
    explain: Annotated[bool, typer.Option("--explain", help="Give the main reasons.")] = False,
    as_of: AsOf = None,
    jobs: Jobs = None,
    reading: Changes,
) -> Outcome:
    """Give the chance of links in the window after the last event.

    Example: spreadcast predict reposts --top 20 --node alice --explain
    """
    if pairs and (top or node is not None or per_node or new_only):
        raise InputError("--pairs does not go with --top, --node, --per-node or --new-only.")

    from spreadcast.pipeline.run_directory import Run

    Run(path).require("train")

    from spreadcast.pipeline.predictor import LinkPredictor
    from spreadcast.reports.links import describe_window, predictions_page

    with working_on("Scoring"):
        model = LinkPredictor.load(path)
        if pairs:
            table = model.predict(str(pairs), as_of=as_of, explain=explain, jobs=jobs, **reading)
        else:
            table = model.top_links(
                top or 10,
                node=node,
                per_node=per_node,
                new_only=new_only,
                as_of=as_of,
                explain=explain,
                jobs=jobs,
            )
    start, end = model.forecast_window(as_of)
    when = describe_window(model.graph_, start, end - start)
    return Outcome(
        f"Links in {when}\n{show_table(table, min(max(top or 0, 20), 100))}",
        {"start": start, "end": end, "links": table},
        table,
        lambda: predictions_page(table, model.evaluation_, when),
    )


if __name__ == "__main__":
    run_script(predict)
