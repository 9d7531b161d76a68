"""How a log is cut into windows."""

from dataclasses import dataclass

from spreadcast.core.durations import Duration, parse_duration, require_unit
from spreadcast.core.settings import Settings, option_name, setting


@dataclass(frozen=True, kw_only=True)
class WindowSettings(Settings):
    window: Duration | None = setting(
        None, "Length of a snapshot and of a forecast, such as 7d. Chosen from the log if left out."
    )
    stride: Duration | None = setting(
        None, "Step between snapshots. Shorter than the window, it makes them slide."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self.seconds("window")
        self.seconds("stride")

    def seconds(self, name: str, calendar: bool = False) -> float | None:
        """The `window` or the `stride`, if given. On dated data it must have a unit."""
        value = getattr(self, name)
        if calendar:
            require_unit(value, option_name(name))
        return None if value is None else parse_duration(value, option_name(name))
