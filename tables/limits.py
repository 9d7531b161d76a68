"""The largest input that is accepted. Each limit is stated in docs/inputs.md."""

from spreadcast.tables.errors import InputError

LINE_BYTES = 16_000_000
ROWS = 1_000_000_000
NODES = 500_000_000
WINDOWS = 1_000_000
OVERLAP = 100  # sliding windows that share one event
LINKS = 50_000_000  # rows of one forecast
TRIALS = 10_000  # fits of one sweep


def enforce(count: float, limit: int, what: str, remedy: str) -> None:
    if count > limit:
        raise InputError(f"{what} is over the limit of {limit:,}. {remedy}")
