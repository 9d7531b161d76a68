"""The five stages in one command."""

from pathlib import Path
from typing import Annotated

import typer

from spreadcast.features.settings import FeatureSettings
from spreadcast.graphs.settings import WindowSettings
from spreadcast.models.settings import LinkSettings, TrainSettings
from spreadcast.pipeline.command import Changes, Jobs, Outcome, command, run_script
from spreadcast.pipeline.evaluate import Rolling, evaluate_model
from spreadcast.pipeline.features import build_features
from spreadcast.pipeline.ingest import (
    EVENTS_HELP,
    Force,
    NewRun,
    default_run,
    ingest_events,
    reingest,
)
from spreadcast.pipeline.report import CascadeFile, take_cascades, write_report
from spreadcast.pipeline.train import train_model
from spreadcast.tables.errors import InputError
from spreadcast.tables.settings import ReadSettings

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
    from spreadcast.pipeline.run_directory import MANIFEST, Run

    events = events or sample_path()
    if (events / MANIFEST).exists():
        if out or reading:
            raise InputError(f"{events} is a run: it keeps its folder and its events.")
        windows: Changes = {name: changes[name] for name in ("window", "stride") if name in changes}
        out, ingested = events, reingest(events, windows)
        settings = LinkSettings(**Run(out).settings.as_dict() | changes)
    else:
        out = out or default_run(events)
        ingested = ingest_events(events, out, reading, WindowSettings.of(settings), force)
    with Run.edit(out) as opened:
        take_cascades(opened, cascades_from)
        build_features(opened, FeatureSettings.of(settings).as_dict(), jobs)
        train_model(opened, TrainSettings.of(settings).as_dict(), jobs)
        scored, drawn = evaluate_model(opened, rolling, jobs), write_report(opened, jobs)
    return Outcome(
        "\n\n".join(
            [ingested.text, drawn.text, scored.text, f"Report: {drawn.document['report']}"]
        ),
        ingested.document | scored.document | drawn.document,
    )


if __name__ == "__main__":
    run_script(run)
