"""Settings of the cascade models."""

from dataclasses import dataclass

from spreadcast.tables.durations import Duration
from spreadcast.tables.settings import Seeded, setting


@dataclass(frozen=True, kw_only=True)
class SizeSettings(Seeded):
    horizon: Duration = setting("24h", "The age at which the size is wanted.")
    observe: Duration | None = setting(
        None, "How long each live cascade was watched, and the age at which the backtest forecasts."
    )


@dataclass(frozen=True, kw_only=True)
class NextSettings(Seeded):
    examples: int = setting(15_000, "Limit on the cascade prefixes to learn from.", least=50)
