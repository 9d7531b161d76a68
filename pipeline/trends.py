"""The command for keywords by location."""

from functools import cache
from pathlib import Path
from typing import Annotated

import typer

from spreadcast.dynamics.trends.settings import TrendSettings
from spreadcast.pipeline.command import (
    TIMED_READING,
    Changes,
    Jobs,
    Outcome,
    command,
    run_script,
    show_table,
    working_on,
)
from spreadcast.tables.errors import InputError


@command(("out", "report"), changes=TrendSettings, reading=TIMED_READING)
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
    jobs: Jobs = None,
    changes: Changes,
    reading: Changes,
) -> Outcome:
    """Forecast counts by keyword and place.

    Example: spreadcast trends searches.csv --horizon 26 --report trends.html
    """
    from spreadcast.dynamics.trends.estimator import TrendForecaster
    from spreadcast.reports.trends import trends_answer, trends_page, trends_verdict
    from spreadcast.tables.writer import check_destination, write_table

    if explain and Path(explain).is_file():
        raise InputError(f"--explain takes a folder, and {explain} is a file.")
    with working_on("Fitting"):
        model = TrendForecaster(**changes).fit(list(map(str, files)), jobs=jobs, **reading)
        scores, found = (
            model.backtest(jobs) if backtest else None,
            cache(lambda: model.explain(jobs)),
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
    return Outcome(
        "\n\n".join(shown),
        document | (vars(found()) if explain else {}),
        model.forecast_,
        lambda: trends_page(model, found(), scores),
    )


if __name__ == "__main__":
    run_script(trends)
