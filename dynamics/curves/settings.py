"""Settings of a curve fit."""

from dataclasses import dataclass
from typing import Any

from spreadcast.core import limits
from spreadcast.core.settings import Seeded, setting

_MOST_WEIGHT = 1_000_000_000  # beyond it, the other losses vanish in rounding


@dataclass(frozen=True, kw_only=True)
class CurveSettings(Seeded):
    model: Any = setting(
        None,
        "sfi, e-sfi, ts-sfi, psfi, rumor, sir or power. Default: a blend of sfi and power, which "
        "favours power unless the table's other curves show otherwise.",
    )
    method: str = setting("solver", "How the rates are fitted.", choices=("solver", "pinn"))
    horizon: int | None = setting(
        None,
        "Steps to forecast. Default: half as many as a typical curve has; or none with --model or "
        "--method pinn, which are for fitting rates.",
        least=0,
        most=limits.HORIZON,
    )
    id: str | None = setting(None, "Column that tells many curves apart.")
    ages: bool = setting(
        False, "The times count from each curve's own start, so longer curves may inform shorter."
    )
    column: str | None = setting(None, "The columns to fit, with commas between. Default: all.")
    counts: str | None = setting(
        None,
        "What the values are. Told from the data by default.",
        choices=("cumulative", "per-step", "events"),
    )
    fix: Any = setting(None, "Parameters that are known, such as pool=762,f0=1.")
    start: Any = setting(None, "When the spread began, if before the first row.")
    population: float | None = setting(None, "People within reach; gives SFI's p.", above=0)
    data_weight: float = setting(1.0, "Weight of the PINN's data loss.", above=0, most=_MOST_WEIGHT)
    equation_weight: float = setting(
        1.0, "Weight of the PINN's equation loss.", above=0, most=_MOST_WEIGHT
    )
    initial_weight: float = setting(
        1.0, "Weight of the PINN's initial loss.", least=0, most=_MOST_WEIGHT
    )
    device: str = setting("cpu", "Where the PINN trains: cpu, cuda or auto.")
