"""The five stages in one command."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from spreadcast.commands.evaluate import Rolling, evaluate_outcome
from spreadcast.commands.frame import Changes, command, working_on
from spreadcast.commands.ingest import EVENTS_HELP, Force, NewRun, default_run, ingest_outcome
from spreadcast.commands.report import CascadeFile, write_report
from spreadcast.core.errors import InputError
from spreadcast.models.links.settings import LinkSettings
from spreadcast.tables.settings import ReadSettings

if TYPE_CHECKING:
    from spreadcast.reports.result import Result

_WINDOW_OPTIONS = {"window", "stride"}
_EVENTS_HELP = f"{EVENTS_HELP} A run directory is retrained on its events. Default: CollegeMsg."


@command(
    (
        "jobs",
        "cluster",
    ),
    reading=ReadSettings,
    changes=(LinkSettings, "window alpha decay model seed ..."),
)
def run(
    events: Annotated[Path | None, typer.Argument(metavar="[EVENTS]", help=_EVENTS_HELP)] = None,
    *,
    out: NewRun = None,
    force: Force = False,
    cascades_from: CascadeFile = None,
    rolling: Rolling = False,
    reading: Changes,
    changes: Changes,
) -> "Result":
    """Go from a log to scores, a forecast and a report. Finished stages are not repeated.

    It also takes every option of `ingest`, `features` and `train`.

    Example: spreadcast run reposts.csv --window 7d
    """
    from spreadcast.reports.result import Result

    settings = LinkSettings(**changes)

    from spreadcast.graphs.intake import sample_path
    from spreadcast.pipeline.links import LinkPipeline
    from spreadcast.pipeline.store.directory import RunDirectory, is_run

    events = events or sample_path()
    is_retraining = is_run(events)
    if is_retraining and (out or reading.keys() - {"stray_dates"}):
        raise InputError(f"{events} is a run: it keeps its folder and its events.")
    out = events if is_retraining else out or default_run(events)
    with RunDirectory.create(out, force and not is_retraining) as store:
        pipeline = LinkPipeline(store)
        with pipeline.retraining():
            with working_on("Reading events"):
                if is_retraining:
                    windows = {name: changes[name] for name in changes.keys() & _WINDOW_OPTIONS}
                    pipeline.split_again(windows, **reading)
                    settings = replace(store.settings, **changes)
                else:
                    pipeline.ingest(str(events), reading, settings, force)
                if cascades_from:
                    pipeline.take_cascades(str(cascades_from), reading.get("stray_dates"))
            with working_on("Training"):
                pipeline.fit(settings)
        ingested = ingest_outcome(pipeline, out)
        scored = evaluate_outcome(pipeline, rolling)
        drawn = write_report(pipeline, out)
    return Result(
        "\n\n".join([ingested.text, drawn.text, scored.text, f"Report: {drawn.parts['report']}"]),
        ingested.parts | scored.parts | drawn.parts,
    )
