"""Settings of a trend forecast."""

from dataclasses import dataclass

from spreadcast.core import limits
from spreadcast.core.settings import Seeded, setting


@dataclass(frozen=True, kw_only=True)
class TrendSettings(Seeded):
    horizon: int = setting(13, "Steps to forecast.", least=1, most=limits.HORIZON)
    model: str = setting("blend", "fluxcube runs that model alone.", choices=("blend", "fluxcube"))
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
    device: str = setting("cpu", "Where FluxCube trains: cpu, cuda or auto.")
