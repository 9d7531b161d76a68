"""What every command shares: options made from settings, output, and exit codes."""

import inspect
import json
import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import fields
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

import typer

import spreadcast
from spreadcast.core.errors import InputError, notices, on_the_command_line
from spreadcast.core.settings import Settings, describe_setting, option_name
from spreadcast.tables.settings import ReadSettings

RunFolder = Annotated[Path, typer.Argument(metavar="RUN", help="The run directory.")]
AsOf = Annotated[
    str | None, typer.Option(metavar="TIME", help="The present: only earlier events are used.")
]
Changes = dict[str, Any]  # the settings that the user gave

TIMED_READING = (ReadSettings, "time records time_format timezone encoding only stray_dates")

_OPPOSITES = {"directed": "/--undirected"}
_SHARED_OPTIONS = {
    "json": (bool, False, "Print one JSON document."),
    "out": (Path | None, None, "Write the table: .csv, .tsv, .parquet, .json or .jsonl."),
    "report": (Path | None, None, "Draw the result in this HTML file."),
    "jobs": (int | None, None, "Cores to use; all by default."),
    "cluster": (str | None, None, "Run on this Dask scheduler, such as tcp://host:8786."),
}


def command(
    shared: tuple[str, ...] = (), /, **groups: type[Settings] | tuple[type[Settings], str]
) -> Callable[[Callable[..., "spreadcast.Result"]], Callable[..., None]]:
    """Make a function a command.

    Each keyword names a parameter that receives, as a dict, the options that the user gave from
    a settings class, or from some of its fields; after a last "...", the others work too, but are
    left out of the help. `shared` names which of --out, --report, --jobs and --cluster it takes.
    """

    def decorate(function: Callable[..., "spreadcast.Result"]) -> Callable[..., None]:
        options = {name: list(_setting_options(group)) for name, group in groups.items()}
        own = [p for p in inspect.signature(function).parameters.values() if p.name not in groups]
        shown = [_option(name, *_SHARED_OPTIONS[name]) for name in ("json", *shared)]

        def invoke(**given: Any) -> None:
            wanted = {option.name: given.pop(option.name) for option in shown}
            for name, group in options.items():
                chosen = {option.name: given.pop(option.name) for option in group}
                given[name] = {key: value for key, value in chosen.items() if value is not None}
            with on_the_command_line(), _reporting_errors():
                result = _answer(function, given, wanted)
                text = _as_json(result) if wanted["json"] else _as_text(result, wanted.get("out"))
                print(text, flush=True)

        parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in own]
        parameters += [*shown, *(option for group in options.values() for option in group)]
        invoke.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        invoke.__annotations__ = {p.name: p.annotation for p in parameters}
        invoke.__doc__, invoke.__name__ = function.__doc__, function.__name__
        return invoke

    return decorate


def _setting_options(group: Any) -> Iterator[inspect.Parameter]:
    settings, names = group if isinstance(group, tuple) else (group, "")
    for spec in fields(settings):
        is_named = not names or spec.name in names.split()
        if not (is_named or names.endswith("...")):
            continue
        kinds = {bool: bool, int: int, float: float}
        kind = next((k for k in kinds if spec.type in (k, k | None)), str)
        text = describe_setting(spec)
        if spec.default is not None and kind is not bool:
            text += f" [default: {spec.default}]"
        yield _option(spec.name, kind | None, None, text, hidden=not is_named)


def _option(
    name: str, kind: Any, default: Any, text: str, hidden: bool = False
) -> inspect.Parameter:
    flag = option_name(name)
    if kind == bool | None:
        flag += _OPPOSITES.get(name, f"/--no-{flag[2:]}")
    annotation = Annotated[kind, typer.Option(flag, help=text, show_default=False, hidden=hidden)]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation
    )


def _answer(
    function: Callable[..., "spreadcast.Result"], given: Changes, wanted: Changes
) -> "spreadcast.Result":
    """Call a command where it was told to run, and write the files that were asked for."""
    from spreadcast.tables.writer import TABLE_ENDINGS, check_destination, write_table

    listed = (value if isinstance(value, list) else [value] for value in given.values())
    inputs = [value for value in chain.from_iterable(listed) if isinstance(value, Path)]
    for name, endings in (("out", TABLE_ENDINGS), ("report", (".html", ".htm"))):
        if wanted.get(name):
            check_destination(wanted[name], endings, inputs)
    address = wanted.get("cluster")
    cluster = nullcontext() if address is None else spreadcast.Cluster(address)
    with _showing_notices(), spreadcast.parallel_config(wanted.get("jobs")), cluster:
        result = function(**given)
        if wanted.get("out") and result.table is not None:
            write_table(result.table, wanted["out"])
        if wanted.get("report"):
            named = ", ".join(dict.fromkeys(path.name for path in inputs))
            result.report().named(named).save(wanted["report"])
    return result


def _as_json(result: "spreadcast.Result") -> str:
    return json.dumps(result.to_dict(), allow_nan=False)


def _as_text(result: "spreadcast.Result", out: Path | None) -> str:
    from spreadcast.reports.result import REST_OF_TABLE

    text = result.text.replace(REST_OF_TABLE, f"{out} has them all.") if out else result.text
    return _printable(text)


def _printable(text: str) -> str:
    """Users' text must not steer the terminal, nor fail where the terminal cannot show it."""
    text = "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


class _Notices(logging.Handler):
    """Prints warnings, and shows the step in hand beside a terminal's spinner."""

    def __init__(self, spinner: Any) -> None:
        super().__init__()
        self.spinner = spinner

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            print(_printable(f"Note: {record.getMessage()}"), file=sys.stderr)
        elif self.spinner:
            self.spinner.update(record.getMessage())


@contextmanager
def _showing_notices() -> Iterator[None]:
    with ExitStack() as stack:
        spinner = None
        if sys.stderr.isatty():
            from rich.console import Console

            spinner = stack.enter_context(Console(stderr=True).status("Working"))
            notices.setLevel(logging.INFO)
        handler = _Notices(spinner)
        notices.addHandler(handler)
        stack.callback(notices.removeHandler, handler)
        yield


@contextmanager
def _reporting_errors() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (InputError, OSError, MemoryError) as error:
        cause = f"there is not enough memory. {error}" if isinstance(error, MemoryError) else error
        print(_printable(f"Error: {cause}"), file=sys.stderr)
        raise typer.Exit(2 if isinstance(error, InputError) else 1) from None
