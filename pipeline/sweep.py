"""The commands that compare settings on a run."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from spreadcast.models.settings import LinkSettings
from spreadcast.pipeline.command import (
    Changes,
    Jobs,
    Outcome,
    command,
    run_script,
    show_table,
    working_on,
)
from spreadcast.tables.errors import InputError
from spreadcast.tables.settings import option_name

if TYPE_CHECKING:
    from spreadcast.pipeline.studies import Study

Values = Annotated[str | None, typer.Option(metavar="A,B,...", help="Values to try.")]
RunOrEvents = Annotated[Path, typer.Argument(metavar="RUN", help="A run directory, or events.")]
Seeds = Annotated[int, typer.Option(min=1, help="Fits of each setting.")]
_FIXED = (LinkSettings, "model weights examples epochs seed device")


@command(("out", "report", "cluster"), fixed=_FIXED)
def sweep(
    path: RunOrEvents,
    *,
    alpha: Values = None,
    decay: Values = None,
    negative_ratio: Values = None,
    seeds: Seeds = 3,
    jobs: Jobs = None,
    fixed: Changes,
) -> Outcome:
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

    from spreadcast.pipeline import studies

    with working_on("Fitting each setting"):
        return _outcome(studies.sweep(path, seeds=seeds, jobs=jobs, **grid, **fixed))


@command(("out", "report", "cluster"), fixed=_FIXED)
def experiment(
    path: RunOrEvents,
    name: Annotated[str, typer.Argument(help="table1 (features), table2 (windows) or ablation.")],
    *,
    seeds: Seeds = 5,
    jobs: Jobs = None,
    fixed: Changes,
) -> Outcome:
    """Repeat one of the paper's experiments, or the ablation, on a run's events.

    Example: spreadcast experiment reposts table1 --out table1.csv
    """

    from spreadcast.pipeline import studies

    with working_on("Fitting each variant"):
        return _outcome(studies.experiment(path, name, seeds=seeds, jobs=jobs, **fixed))


def _outcome(study: "Study") -> Outcome:
    from spreadcast.reports.studies import LEGEND

    text = f"{show_table(study.summary, 60)}\n{LEGEND}\n\n{study.verdict}"
    return Outcome(text, vars(study), study.table, study.report)


if __name__ == "__main__":
    run_script(sweep)
