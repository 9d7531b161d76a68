"""The commands that compare settings, and that follow published protocols."""

from pathlib import Path
from typing import Annotated

import typer

import spreadcast
from spreadcast.commands.frame import Changes, command
from spreadcast.commands.stages import Events, one_or_many
from spreadcast.core.errors import InputError
from spreadcast.core.settings import option_name
from spreadcast.models.links.settings import LinkSettings, ProtocolSettings
from spreadcast.tables.settings import ReadSettings

Values = Annotated[str | None, typer.Option(metavar="A,B,...", help="Values to try.")]
RunOrEvents = Annotated[Path, typer.Argument(metavar="RUN", help="A run directory, or events.")]
Seeds = Annotated[int, typer.Option(min=1, help="Fits of each setting.")]

_FIXED = "model weights examples epochs seed device"
_BENCHMARKED = f"window alpha decay inputs layers negative_ratio {_FIXED}"


@command(("jobs", "out", "report", "cluster"), fixed=(LinkSettings, _FIXED))
def sweep(
    path: RunOrEvents,
    *,
    alpha: Values = None,
    decay: Values = None,
    negative_ratio: Values = None,
    seeds: Seeds = 3,
    fixed: Changes,
) -> "spreadcast.Result":
    """Try a grid of settings, and choose on validation. An interrupted sweep resumes.

    Example: spreadcast sweep reposts --alpha 0.2,0.6,2 --decay 0.4,1.2 --report sweep.html
    """
    lists = {"alpha": alpha, "decay": decay, "negative_ratio": negative_ratio}
    grid: Changes = {name: _numbers(name, text) for name, text in lists.items() if text is not None}
    return spreadcast.sweep(path, seeds=seeds, **grid, **fixed)


@command(("jobs", "out", "report", "cluster"), fixed=(LinkSettings, _FIXED))
def experiment(
    path: RunOrEvents,
    name: Annotated[str, typer.Argument(help="table1 (features), table2 (windows) or ablation.")],
    *,
    seeds: Seeds = 5,
    fixed: Changes,
) -> "spreadcast.Result":
    """Repeat one of the paper's experiments, or the ablation, on a run's events.

    Example: spreadcast experiment reposts table1 --out table1.csv
    """
    return spreadcast.experiment(path, name, seeds=seeds, **fixed)


@command(
    ("jobs", "out", "cluster"),
    rules=ProtocolSettings,
    reading=ReadSettings,
    changes=(LinkSettings, _BENCHMARKED),
)
def benchmark(
    events: Events, *, rules: Changes, reading: Changes, changes: Changes
) -> "spreadcast.Result":
    """Score next-event prediction under a published protocol, beside EdgeBank.

    Example: spreadcast benchmark ml_uci.csv --protocol dyglib --seeds 5
    """
    from spreadcast.reports.studies import benchmark_result

    scores = spreadcast.benchmark(one_or_many(events), **rules, **reading, **changes)
    return benchmark_result(scores, ProtocolSettings(**rules))


def _numbers(name: str, text: str) -> list[float]:
    try:
        return [float(value) for value in text.split(",")]
    except ValueError:
        raise InputError(
            f"{option_name(name)} must be numbers with commas between, not {text!r}."
        ) from None
