"""The five stages in one command."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from spreadcast.models.settings import LinkSettings
from spreadcast.pipeline.command import Changes, Jobs, Outcome, command, run_script, working_on
from spreadcast.pipeline.evaluate import Rolling, evaluate_outcome
from spreadcast.pipeline.ingest import EVENTS_HELP, Force, NewRun, default_run, ingest_outcome
from spreadcast.pipeline.report import CascadeFile, write_report
from spreadcast.tables.errors import InputError
from spreadcast.tables.settings import ReadSettings

_WINDOW_OPTIONS = {"window", "stride"}
_EVENTS_HELP = f"{EVENTS_HELP} A run directory is retrained on its events. Default: CollegeMsg."


@command(
    ("cluster",), reading=ReadSettings, changes=(LinkSettings, "window alpha decay model seed ...")
)
def run(
    events: Annotated[Path | None, typer.Argument(metavar="[EVENTS]", help=_EVENTS_HELP)] = None,
    *,
    out: NewRun = None,
    force: Force = False,
    cascades_from: CascadeFile = None,
    rolling: Rolling = False,
    jobs: Jobs = None,
    reading: Changes,
    changes: Changes,
) -> Outcome:
    """Go from a log to scores, a forecast and a report. Finished stages are not repeated.

    It also takes every option of `ingest`, `features` and `train`.

    Example: spreadcast run reposts.csv --window 7d
    """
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
    return Outcome(
        "\n\n".join(
            [ingested.text, drawn.text, scored.text, f"Report: {drawn.document['report']}"]
        ),
        ingested.document | scored.document | drawn.document,
    )


if __name__ == "__main__":
    run_script(run)
