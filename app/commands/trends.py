"""The command for keywords by location."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from spreadcast.commands.frame import TIMED_READING, Changes, command, working_on
from spreadcast.core.errors import InputError
from spreadcast.dynamics.trends.settings import TrendSettings

if TYPE_CHECKING:
    from spreadcast.reports.result import Result


@command(("jobs", "out", "report"), changes=TrendSettings, reading=TIMED_READING)
def trends(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE...", help="Long or wide tables, or Google Trends exports."),
    ],
    *,
    backtest: Annotated[
        bool, typer.Option("--backtest", help="Remake the forecast at past origins, and score it.")
    ] = False,
    explain: Annotated[
        str | None,
        typer.Option(metavar="FOLDER", help="Write the relations, groups, flows and seasons here."),
    ] = None,
    changes: Changes,
    reading: Changes,
) -> "Result":
    """Forecast counts by keyword and place.

    Example: spreadcast trends searches.csv --horizon 26 --report trends.html
    """
    from spreadcast.estimators.trends import TrendForecaster

    if explain and Path(explain).is_file():
        raise InputError(f"--explain takes a folder, and {explain} is a file.")
    with working_on("Fitting"):
        model = TrendForecaster(**changes).fit(list(map(str, files)), **reading)
        findings = model.explain() if explain else None
        result = model.result(backtest, findings)
    if explain and findings:
        findings.save(explain, inputs=files)
    return result
