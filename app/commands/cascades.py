"""The commands for live cascades: how large, and who next."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from spreadcast.commands.frame import AsOf, Changes, command, working_on
from spreadcast.core.errors import InputError, notices
from spreadcast.core.settings import option_name
from spreadcast.models.cascades.settings import NextSettings, SizeSettings
from spreadcast.tables.settings import ReadSettings

if TYPE_CHECKING:
    from spreadcast.reports.result import Result

if TYPE_CHECKING:
    import pandas as pd

    from spreadcast.graphs.cascades import Cascades
    from spreadcast.models.cascades.estimator import CascadeEstimator
    from spreadcast.reports.page import Page

_READING = (
    ReadSettings,
    "source target time cascade time_format timezone encoding only id_case stray_dates",
)
History = Annotated[
    Path, typer.Argument(metavar="HISTORY", help="Earlier cascades, or a saved model.")
]
Live = Annotated[Path | None, typer.Option(help="Cascades to forecast. Without it: a backtest.")]
Save = Annotated[
    str | None,
    typer.Option(metavar="FILE", help="Keep the model as NAME.spreadcast, to give as HISTORY."),
]

Model = TypeVar("Model", bound="CascadeEstimator")


@command(("jobs", "out", "report"), changes=SizeSettings, reading=_READING)
def size(
    history: History,
    *,
    live: Live = None,
    as_of: AsOf = None,
    save: Save = None,
    changes: Changes,
    reading: Changes,
) -> "Result":
    """Forecast the size of live cascades, with a 90% interval.

    Example: spreadcast size history.csv --live today.csv --horizon 24h
    """
    from spreadcast.models.cascades.size import SizePredictor
    from spreadcast.reports.cascades import size_page, size_verdict

    with working_on("Learning from the history"):
        model, now = _model(
            SizePredictor,
            history,
            changes,
            reading,
            live,
            as_of,
            lambda m, past: m.fit(past),
            save,
        )
        strays = reading.get("stray_dates")
        table = model.predict(now, as_of=as_of, stray_dates=strays) if now else None
        return _outcome(
            model,
            table,
            size_verdict,
            partial(size_page, calendar=model.history_.calendar),
        )


@command(("jobs", "out", "report"), changes=NextSettings, reading=_READING)
def next_users(
    history: History,
    *,
    live: Live = None,
    top: Annotated[int, typer.Option(min=1, help="Users for each cascade.")] = 10,
    friends: Annotated[
        Path | None, typer.Option(help="A friendship graph: source, target.")
    ] = None,
    as_of: AsOf = None,
    save: Save = None,
    changes: Changes,
    reading: Changes,
) -> "Result":
    """Name the likeliest next users of live cascades.

    Example: spreadcast next history.csv --live today.csv --top 10
    """
    from spreadcast.models.cascades.next_users import NextUserPredictor
    from spreadcast.reports.cascades import next_page, next_verdict

    with working_on("Learning from the history"):
        model, now = _model(
            NextUserPredictor,
            history,
            changes,
            reading,
            live,
            as_of,
            lambda m, past: m.fit(past, friends),
            save,
            refit=bool(friends),
        )
        strays = reading.get("stray_dates")
        table = model.predict(now, top, as_of=as_of, stray_dates=strays) if now else None
        return _outcome(model, table, next_verdict, next_page)


def _read(path: Path, options: Changes, like: "Cascades | None" = None) -> "Cascades":
    from spreadcast.graphs.cascades import read_cascades

    cascades = read_cascades(str(path), like=like, stances=False, **options)
    if noted := cascades.reading["noted"]:
        notices.warning(f"{path}: " + "; ".join(f"{n:,} × {what}" for what, n in noted.items()))
    return cascades


def _model(
    kind: type[Model],
    history: Path,
    changes: Changes,
    reading: Changes,
    live: Path | None,
    as_of: str | None,
    fit: Callable[[Model, "Cascades"], Model],
    save: str | None,
    refit: bool = False,
) -> tuple[Model, "Cascades | None"]:
    """The model, loaded or fitted on what came before `as_of`; and the live cascades."""
    from spreadcast.core.archive import ENDING, is_saved_model
    from spreadcast.models.cascades.estimator import known_history
    from spreadcast.tables.writer import check_destination

    if save:
        check_destination(Path(save), (ENDING,), [path for path in (history, live) if path])
    saved = kind.load(history) if is_saved_model(history) else None
    unused = [name for name in reading if name == "only" or not (live or name == "stray_dates")]
    if saved and unused:
        raise InputError(
            f"{history} is a saved model, whose history has been read, so "
            f"{option_name(unused[0])} would do nothing. Leave it out, or give the history's file."
        )
    wanted = replace(saved, **changes) if saved else kind(**changes)
    past = saved.history_ if saved else _read(history, reading)
    now = _read(live, reading | {"only": None}, like=past) if live else None
    known = known_history(past, as_of)
    if saved and wanted == saved and not refit and known is past:
        model = saved
    else:
        model = saved.refitted(known, **changes) if saved and not refit else fit(wanted, known)
    model.check_present(as_of, reading.get("stray_dates"), (now or past).end)
    if save:
        model.save(save)
    return model, now


def _outcome(
    model: "CascadeEstimator",
    table: "pd.DataFrame | None",
    verdict: Callable[[Any], str],
    page: Callable[..., "Page"],
) -> "Result":
    from spreadcast.reports.result import Result, show_table

    if table is None:
        scores = model.backtest()
        return Result(
            f"{show_table(scores)}\n\n{verdict(scores)}",
            {"backtest": scores},
            scores,
            lambda: page(None, scores, model.as_dict()),
        )

    answer = page(table, None, model.as_dict()).answer
    text = f"{answer}\n{show_table(table)}\n\nFor a backtest, leave out --live or add --report."
    return Result(
        text,
        {"forecast": table},
        table,
        lambda: page(table, model.backtest_if_possible(), model.as_dict()),
    )
