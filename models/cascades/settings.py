"""Settings of the cascade models."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from spreadcast.core.durations import Duration, parse_duration
from spreadcast.core.errors import InputError
from spreadcast.core.settings import Seeded, setting


@dataclass(frozen=True, kw_only=True)
class SizeSettings(Seeded):
    horizon: Duration = setting("24h", "The age at which the size is wanted.")
    observe: Duration | None = setting(
        None,
        "The age at which the backtest forecasts, and at which the live file was cut, if it was.",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        horizon = parse_duration(self.horizon, "--horizon")
        if self.observe is not None and parse_duration(self.observe, "--observe") >= horizon:
            raise InputError("--observe must be shorter than --horizon.")

    def to_json(self) -> dict[str, Any]:
        """A timedelta keeps its unit, which a bare number of seconds would lose."""
        spelled = {
            name: f"{value.total_seconds()}s"
            for name, value in self.as_dict().items()
            if isinstance(value, timedelta)
        }
        return super().to_json() | spelled


@dataclass(frozen=True, kw_only=True)
class NextSettings(Seeded):
    examples: int = setting(
        15_000, "Limit on the cascade prefixes to learn from.", least=50, most=10_000_000
    )
