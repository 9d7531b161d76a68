"""The commands for live cascades: a briefing, how large, and who next."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

import spreadcast
from spreadcast.commands.frame import AsOf, Changes, command
from spreadcast.core.errors import InputError
from spreadcast.core.settings import option_name
from spreadcast.models.cascades.settings import BriefSettings, NextSettings, SizeSettings
from spreadcast.tables.settings import ReadSettings

_READING = (
    ReadSettings,
    "format source target time cascade post_id parent_id records time_format timezone encoding "
    "only id_case id_separator stray_dates",
)
History = Annotated[
    Path, typer.Argument(metavar="HISTORY", help="Earlier cascades, or a saved model.")
]
Live = Annotated[Path | None, typer.Option(help="Cascades to forecast. Without it: a backtest.")]
Save = Annotated[
    str | None,
    typer.Option(metavar="FILE", help="Keep the model as NAME.spreadcast, to give as HISTORY."),
]
Horizon = Annotated[
    str | None, typer.Option(metavar="AGE", help="The age up to which the story is forecast.")
]
Story = Annotated[
    str | None, typer.Option(metavar="ID", help="One story, by its id or by words of its text.")
]


@command(("jobs", "out", "report"), changes=BriefSettings, reading=_READING)
def brief(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="An export of posts, or a run.")],
    *,
    story: Story = None,
    live: Annotated[Path | None, typer.Option(help="Stories to forecast, if not FILE's.")] = None,
    as_of: AsOf = None,
    changes: Changes,
    reading: Changes,
) -> "spreadcast.Result":
    """List every live story, its growth and drivers, and who acts together.

    Example: spreadcast brief posts.csv --report briefing.html
    """
    return spreadcast.brief(
        str(file), live=live and str(live), story=story, as_of=as_of, **changes, **reading
    )


@command(("jobs", "out", "report"), changes=SizeSettings, reading=_READING)
def size(
    history: History,
    *,
    live: Live = None,
    as_of: AsOf = None,
    save: Save = None,
    changes: Changes,
    reading: Changes,
) -> "spreadcast.Result":
    """Forecast the size of live cascades, with a 90% interval.

    Example: spreadcast size history.csv --live today.csv --horizon 24h
    """
    return _answer(spreadcast.SizePredictor, history, live, as_of, save, changes, reading)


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
) -> "spreadcast.Result":
    """Name the likeliest next users of live cascades.

    Example: spreadcast next history.csv --live today.csv --top 10
    """
    return _answer(
        spreadcast.NextUserPredictor, history, live, as_of, save, changes, reading, friends, top=top
    )


def _answer(
    kind: Any,
    history: Path,
    live: Path | None,
    as_of: str | None,
    save: str | None,
    changes: Changes,
    reading: Changes,
    friends: Path | None = None,
    **question: Any,
) -> "spreadcast.Result":
    """Load or fit an estimator of a kind, on what came before `as_of`, and give its result."""
    from spreadcast.core.archive import ENDING, is_saved_model
    from spreadcast.graphs.cascades import read_with_notes
    from spreadcast.models.cascades.model import known_history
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
    model = replace(saved, **changes) if saved else kind(**changes)
    past = saved.history_ if saved else read_with_notes(str(history), **reading)
    cascades = read_with_notes(str(live), past, **reading | {"only": None}) if live else None
    known = known_history(past, as_of)
    if friends:
        model.fit(known, friends)
    elif not saved:
        model.fit(known)
    elif known is past and model.get_params() == saved.get_params():
        model = saved
    else:
        model = saved.refitted(known, **changes)
    result = model.result(cascades, as_of=as_of, stray_dates=reading.get("stray_dates"), **question)
    if save:
        model.save(save)
    if result.table is None:
        model.backtest()  # fails, and says why there is none
    return result
