"""The commands for counts over time: curves, bursts, and the influence of new rumors."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from spreadcast.commands.frame import TIMED_READING, Changes, command, working_on
from spreadcast.dynamics.bursts.settings import BurstSettings, InfluenceSettings
from spreadcast.dynamics.curves.settings import CurveSettings
from spreadcast.tables.settings import ReadSettings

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
    from spreadcast.dynamics.curves.estimator import CurveFitter
    from spreadcast.reports.curves import curve_answer, curve_page, curve_verdict
    from spreadcast.reports.result import Result, show_table

    with working_on("Fitting"):
        fit = CurveFitter(**changes).fit(list(map(str, files)), **reading)
    rates, is_single = fit.parameters_, len(fit.summary_) == 1
    if is_single:
        parameters = dict(zip(rates.name, rates.value, strict=True))
    else:
        groups = rates.groupby(
            [name for name in ("id", "series") if name in rates and rates[name].nunique() > 1],
            sort=False,
        )
        parameters = {
            "/".join(key): dict(zip(part.name, part.value, strict=True)) for key, part in groups
        }
    document = (fit.summary_.iloc[0].to_dict() if is_single else {}) | {
        "parameters": parameters,
        "uncertainty": rates,
    }
    document |= {
        name: getattr(fit, f"{name}_") for name in ("summary", "backtest", "failures", "curve")
    }
    shown = [fit.summary_, rates] if is_single else [fit.summary_]
    if fit.horizon:
        future = fit.curve_.drop(columns="observed")
        shown.append(future.groupby([name for name in ("id", "series") if name in future]).tail(1))
    text = "\n\n".join([curve_answer(fit), *map(show_table, shown), curve_verdict(fit)])
    return Result(text, document, fit.curve_, lambda: curve_page(fit))


@command(("out", "report"), changes=BurstSettings, reading=TIMED_READING)
def bursts(files: Files, *, changes: Changes, reading: Changes) -> "Result":
    """Find the outbreaks in one or many series, and measure how they fade.

    Example: spreadcast bursts searches.csv --out bursts.csv
    """
    from spreadcast.dynamics.bursts.measurement import burst_table, read_traces
    from spreadcast.reports.bursts import bursts_answer, bursts_page
    from spreadcast.reports.result import Result, show_table

    settings = BurstSettings(**changes)
    how = ReadSettings(**reading)
    traces, step = read_traces(list(map(str, files)), settings.id, how, settings.counts)
    table = burst_table(traces, step, settings.method)
    text = f"{bursts_answer(table, len(traces), step)}\n{show_table(table)}"
    return Result(
        text,
        {"step": str(step), "bursts": table},
        table,
        lambda: bursts_page(table, traces, step, settings.method),
    )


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
    from spreadcast.dynamics.bursts.influence import InfluencePredictor
    from spreadcast.reports.bursts import influence_page, influence_verdict
    from spreadcast.reports.result import Result, show_table

    with working_on("Learning from past rumors"):
        model = InfluencePredictor(**changes).fit(str(series), str(items), **reading)
        forecast = model.predict(str(live)) if live else None
    shown = [model.errors_, model.features_, *([] if forecast is None else [forecast])]
    return Result(
        "\n\n".join(
            [
                *(show_table(table, 40) for table in shown),
                influence_verdict(model.errors_, model.chosen_),
            ]
        ),
        {
            "errors": model.errors_,
            "features": model.features_,
            "chosen": model.chosen_,
            "text_models": model.models_,
            "forecast": forecast,
        },
        model.errors_ if forecast is None else forecast,
        lambda: influence_page(forecast, model.errors_, model.features_, model.chosen_),
    )
