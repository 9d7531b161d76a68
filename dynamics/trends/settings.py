"""Settings of a trend forecast."""

from dataclasses import dataclass

from spreadcast.core import limits
from spreadcast.core.errors import InputError
from spreadcast.core.settings import Seeded, setting


@dataclass(frozen=True, kw_only=True)
class TrendSettings(Seeded):
    horizon: int = setting(13, "Steps to forecast.", least=1, most=limits.HORIZON)
    model: str = setting("blend", "fluxcube runs that model alone.", choices=("blend", "fluxcube"))
    pretrained: bool = setting(
        False,
        "Add Chronos-2 to the blend. It needs the extra `pretrained`, and its training data may "
        "overlap your past.",
    )
    ablation: str | None = setting(
        None,
        "Leave out a part of FluxCube.",
        choices=("no-seasonality", "no-diffusion", "constant-diffusion"),
    )
    period: int | None = setting(
        None,
        "Steps in a season; 1 for none. Told from the dates by default.",
        least=1,
        most=limits.HORIZON,
    )
    counts: str | None = setting(
        None,
        "What the values are. Running totals are refused by default.",
        choices=("cumulative", "per-step"),
    )
    device: str = setting("cpu", "Where FluxCube and Chronos-2 run: cpu, cuda or auto.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.pretrained and self.model != "blend":
            raise InputError("--pretrained adds to the blend, so it takes no other --model.")
