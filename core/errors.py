"""The errors that users can mend, and the channel for what they should know.

A message is written once, in the command line's words. In Python, its flags become arguments.
"""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager

notices = logging.getLogger("spreadcast")

_ARGUMENTS = {
    "bipartite": "bipartite=True",
    "fit": "cascades",
    "follows": "follows=True",
    "force": "force=True",
    "no-bipartite": "bipartite=False",
    "out": "path",
    "undirected": "directed=False",
}
_VALUES = (
    "keep|drop|none|plain|ignore|day-first|month-first|excel|steps|"
    "cumulative|per-step|events|solver"
)
_FLAG = re.compile(
    r"(?<!\w)'[^']*'"  # the user's own text
    r"|`[^`]*`|: spreadcast .*"  # a command to type
    rf"|(?<![\w/-])--(?P<flag>[a-z]+(?:-[a-z]+)*)(?: (?P<value>{_VALUES})\b)?"
)
_open_commands: list[None] = []


class InputError(ValueError):
    """Bad input or a bad setting. The message names the place, the cause and the remedy.

    Examples
    --------
    >>> import spreadcast
    >>> try:
    ...     spreadcast.LinkPredictor(negative_ratio=-1)
    ... except spreadcast.InputError as error:
    ...     print(error)
    negative_ratio must be a number above 0, not -1.
    """

    def __str__(self) -> str:
        return _in_the_callers_words(super().__str__())


class NotFitted(InputError, AttributeError):
    """A question to an estimator that has been neither fitted nor loaded."""


class NoRows(InputError):
    """A table without a row to use, which is how a quiet day is exported."""

    def __init__(self, message: str, dropped: dict[str, int] | None = None) -> None:
        super().__init__(message)
        self.dropped = dropped or {}


@contextmanager
def on_the_command_line() -> Iterator[None]:
    """Inside, messages name flags, in every thread."""
    _open_commands.append(None)
    try:
        yield
    finally:
        _open_commands.pop()


def _in_the_callers_words(message: str) -> str:
    return message if _open_commands else with_arguments(message)


def with_arguments(message: str) -> str:
    """The message with arguments in place of its flags."""
    return _FLAG.sub(_as_argument, message)


def _as_argument(found: re.Match[str]) -> str:
    if found["flag"] is None:
        return found[0]
    name = _ARGUMENTS.get(found["flag"], found["flag"].replace("-", "_"))
    return f'{name}="{found["value"]}"' if found["value"] else name


def _reword(record: logging.LogRecord) -> bool:
    record.as_written = record.getMessage()  # for a worker to pass on to its driver
    record.msg = _in_the_callers_words(record.getMessage())
    record.args = ()
    return True


notices.addFilter(_reword)
