"""The command for keywords by location."""

from functools import cache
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
    from spreadcast.dynamics.trends.estimator import TrendForecaster
    from spreadcast.reports.result import Result, show_table
    from spreadcast.reports.trends import trends_answer, trends_page, trends_verdict
    from spreadcast.tables.writer import check_destination, write_table

    if explain and Path(explain).is_file():
        raise InputError(f"--explain takes a folder, and {explain} is a file.")
    with working_on("Fitting"):
        model = TrendForecaster(**changes).fit(list(map(str, files)), **reading)
        scores, found = (
            model.backtest() if backtest else None,
            cache(lambda: model.explain()),
        )
        if explain:
            Path(explain).mkdir(parents=True, exist_ok=True)
            for name, table in vars(found()).items():
                check_destination(path := Path(explain) / f"{name}.csv", (".csv",), files)
                write_table(table, path)
    shown = [
        trends_answer(model),
        show_table(model.forecast_, 10),
        show_table(model.parts_),
        trends_verdict(model) if scores is None else show_table(scores, 40),
    ]
    document = {
        "period": model.period_,
        "step": str(model.cube_.step),
        "parts": model.parts_,
        "backtest": scores,
        "forecast": model.forecast_,
    }
    return Result(
        "\n\n".join(shown),
        document | (vars(found()) if explain else {}),
        model.forecast_,
        lambda: trends_page(model, found(), scores),
    )
