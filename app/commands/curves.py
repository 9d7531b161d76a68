"""The commands for counts over time: curves, bursts, the influence of new rumors, and trends."""

from pathlib import Path
from typing import Annotated

import typer

import spreadcast
from spreadcast.commands.frame import TIMED_READING, Changes, command
from spreadcast.core.errors import InputError
from spreadcast.dynamics.bursts.settings import BurstSettings, InfluenceSettings
from spreadcast.dynamics.curves.settings import CurveSettings
from spreadcast.dynamics.trends.settings import TrendSettings

Files = Annotated[
    list[Path],
    typer.Argument(
        metavar="FILE...", help="A time column and counts. Later files continue the first."
    ),
]


@command(("jobs", "out", "report", "cluster"), changes=CurveSettings, reading=TIMED_READING)
def curve(files: Files, *, changes: Changes, reading: Changes) -> "spreadcast.Result":
    """Fit a spreading model to counts over time, and forecast them.

    Example: spreadcast curve reposts_by_hour.csv --horizon 48
    """
    return spreadcast.CurveFitter(**changes).fit(list(map(str, files)), **reading).result()


@command(("out", "report"), changes=BurstSettings, reading=TIMED_READING)
def bursts(files: Files, *, changes: Changes, reading: Changes) -> "spreadcast.Result":
    """Find the outbreaks in one or many series, and measure how they fade.

    Example: spreadcast bursts searches.csv --out bursts.csv
    """
    return spreadcast.bursts(list(map(str, files)), **changes, **reading)


@command(("out", "report"), changes=InfluenceSettings, reading=TIMED_READING)
def influence(
    series: Annotated[Path, typer.Argument(metavar="SERIES", help="Volumes by id and time.")],
    *,
    items: Annotated[Path, typer.Option(help="Past rumors: id, and text or columns of numbers.")],
    live: Annotated[Path | None, typer.Option(help="New rumors, with the same columns.")] = None,
    changes: Changes,
    reading: Changes,
) -> "spreadcast.Result":
    """Predict how high a new rumor peaks and how fast it fades.

    Example: spreadcast influence searches.csv --items rumors.csv --live new.csv
    """
    model = spreadcast.InfluencePredictor(**changes).fit(str(series), str(items), **reading)
    return model.result(live and str(live))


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
) -> "spreadcast.Result":
    """Forecast counts by keyword and place.

    Example: spreadcast trends searches.csv --horizon 26 --report trends.html
    """
    if explain and Path(explain).is_file():
        raise InputError(f"--explain takes a folder, and {explain} is a file.")
    model = spreadcast.TrendForecaster(**changes).fit(list(map(str, files)), **reading)
    findings = model.explain() if explain else None
    result = model.result(backtest, findings)
    if explain and findings:
        findings.save(explain, inputs=files)
    return result
