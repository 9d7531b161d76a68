"""Settings of the cascade models."""

from dataclasses import dataclass

from spreadcast.core.durations import Duration, parse_duration
from spreadcast.core.errors import InputError
from spreadcast.core.settings import Seeded, setting

_OBSERVE_HELP = (
    "The age at which the backtest forecasts, and at which the live file was cut, if it was."
)


@dataclass(frozen=True, kw_only=True)
class SizeSettings(Seeded):
    horizon: Duration = setting("24h", "The age at which the size is wanted.")
    observe: Duration | None = setting(None, _OBSERVE_HELP)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.final_age <= self.usual_age:
            raise InputError("--observe must be shorter than --horizon.")

    @property
    def final_age(self) -> float:
        """The horizon, in seconds or steps."""
        return parse_duration(self.horizon, "--horizon")

    @property
    def usual_age(self) -> float:
        """`observe` in seconds or steps, or else the horizon's share of an hour in a day."""
        if self.observe is None:
            return self.final_age / 24
        return parse_duration(self.observe, "--observe")


@dataclass(frozen=True, kw_only=True)
class NextSettings(Seeded):
    examples: int = setting(
        15_000, "Limit on the cascade prefixes to learn from.", least=50, most=10_000_000
    )


@dataclass(frozen=True, kw_only=True)
class BriefSettings(Seeded):
    horizon: Duration | None = setting(
        None,
        "The age up to which stories are forecast. Default: 24h, unless the log needs another.",
    )
    observe: Duration | None = setting(None, _OBSERVE_HELP)
    drivers: int = setting(5, "Drivers to list for each story.", least=1)
    passing: int | None = setting(
        None,
        "Give each story's chance of passing this many posts. Default: a round size that at most "
        "a tenth of the finished stories of ten posts or more passed.",
        least=1,
    )
