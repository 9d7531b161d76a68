"""The commands for counts over time: curves, bursts, and the influence of new rumors."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from spreadcast.commands.frame import TIMED_READING, Changes, command, working_on
from spreadcast.dynamics.bursts.settings import BurstSettings, InfluenceSettings
from spreadcast.dynamics.curves.settings import CurveSettings

if TYPE_CHECKING:
    from spreadcast.reports.result import Result

Files = Annotated[
    list[Path],
    typer.Argument(
        metavar="FILE...", help="A time column and counts. Later files continue the first."
    ),
]


@command(("jobs", "out", "report", "cluster"), changes=CurveSettings, reading=TIMED_READING)
def curve(files: Files, *, changes: Changes, reading: Changes) -> "Result":
    """Fit a spreading model to counts over time, and forecast them.

    Example: spreadcast curve reposts_by_hour.csv --horizon 48
    """
    from spreadcast.estimators.curves import CurveFitter

    with working_on("Fitting"):
        return CurveFitter(**changes).fit(list(map(str, files)), **reading).result()


@command(("out", "report"), changes=BurstSettings, reading=TIMED_READING)
def bursts(files: Files, *, changes: Changes, reading: Changes) -> "Result":
    """Find the outbreaks in one or many series, and measure how they fade.

    Example: spreadcast bursts searches.csv --out bursts.csv
    """
    from spreadcast.estimators.bursts import bursts

    return bursts(list(map(str, files)), **changes, **reading)


@command(("out", "report"), changes=InfluenceSettings, reading=TIMED_READING)
def influence(
    series: Annotated[Path, typer.Argument(metavar="SERIES", help="Volumes by id and time.")],
    *,
    items: Annotated[Path, typer.Option(help="Past rumors: id, and text or columns of numbers.")],
    live: Annotated[Path | None, typer.Option(help="New rumors, with the same columns.")] = None,
    changes: Changes,
    reading: Changes,
) -> "Result":
    """Predict how high a new rumor peaks and how fast it fades.

    Example: spreadcast influence searches.csv --items rumors.csv --live new.csv
    """
    from spreadcast.estimators.influence import InfluencePredictor

    with working_on("Learning from past rumors"):
        model = InfluencePredictor(**changes).fit(str(series), str(items), **reading)
        return model.result(live and str(live))
