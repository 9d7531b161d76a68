"""The one error that users can mend, and the channel for what they should know."""

import logging

notices = logging.getLogger("spreadcast")


class InputError(ValueError):
    """Bad input or a bad option. The message names the place, the cause and the remedy."""
