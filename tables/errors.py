"""The one error that users can mend, and the channel for what they should know."""

import logging

notices = logging.getLogger("spreadcast")


class InputError(ValueError):
    """Bad input or a bad option. The message names the place, the cause and the remedy."""


class NoRows(InputError):
    """A table without a row to use, which is how a quiet day is exported."""

    def __init__(self, message: str, dropped: dict[str, int] | None = None) -> None:
        super().__init__(message)
        self.dropped = dropped or {}
