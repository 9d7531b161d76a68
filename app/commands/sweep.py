"""The commands that compare settings on a run."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from spreadcast.commands.frame import Changes, command, working_on
from spreadcast.core.errors import InputError
from spreadcast.core.settings import option_name
from spreadcast.models.links.settings import LinkSettings

if TYPE_CHECKING:
    from spreadcast.reports.result import Result

if TYPE_CHECKING:
    from spreadcast.pipeline.studies.comparison import Study

Values = Annotated[str | None, typer.Option(metavar="A,B,...", help="Values to try.")]
RunOrEvents = Annotated[Path, typer.Argument(metavar="RUN", help="A run directory, or events.")]
Seeds = Annotated[int, typer.Option(min=1, help="Fits of each setting.")]
_FIXED = (LinkSettings, "model weights examples epochs seed device")


@command(("jobs", "out", "report", "cluster"), fixed=_FIXED)
def sweep(
    path: RunOrEvents,
    *,
    alpha: Values = None,
    decay: Values = None,
    negative_ratio: Values = None,
    seeds: Seeds = 3,
    fixed: Changes,
) -> "Result":
    """Try a grid of settings, and choose on validation. An interrupted sweep resumes.

    Example: spreadcast sweep reposts --alpha 0.2,0.6,2 --decay 0.4,1.2 --report sweep.html
    """
    grid: Changes = {}
    for name, text in {"alpha": alpha, "decay": decay, "negative_ratio": negative_ratio}.items():
        try:
            grid |= {name: [float(value) for value in text.split(",")]} if text is not None else {}
        except ValueError:
            raise InputError(
                f"{option_name(name)} must be numbers with commas between, not {text!r}."
            ) from None

    from spreadcast.pipeline.studies import comparison as studies

    with working_on("Fitting each setting"):
        return _outcome(studies.sweep(path, seeds=seeds, **grid, **fixed))


@command(("jobs", "out", "report", "cluster"), fixed=_FIXED)
def experiment(
    path: RunOrEvents,
    name: Annotated[str, typer.Argument(help="table1 (features), table2 (windows) or ablation.")],
    *,
    seeds: Seeds = 5,
    fixed: Changes,
) -> "Result":
    """Repeat one of the paper's experiments, or the ablation, on a run's events.

    Example: spreadcast experiment reposts table1 --out table1.csv
    """

    from spreadcast.pipeline.studies import comparison as studies

    with working_on("Fitting each variant"):
        return _outcome(studies.experiment(path, name, seeds=seeds, **fixed))


def _outcome(study: "Study") -> "Result":
    from spreadcast.reports.result import Result, show_table
    from spreadcast.reports.studies import LEGEND

    text = f"{show_table(study.summary, 60)}\n{LEGEND}\n\n{study.verdict}"
    return Result(text, vars(study), study.table, study.report)
