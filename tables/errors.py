"""The one error that users can mend, and the channel for what they should know."""

import logging

notices = logging.getLogger("spreadcast")


class InputError(ValueError):
    """Bad input or a bad option. The message names the place, the cause and the remedy."""


class NoRows(InputError):
    """A table with a header and nothing below it, which is how a quiet day is exported."""
