"""Settings of a contagion and of an intervention."""

from dataclasses import dataclass

from spreadcast.core import limits
from spreadcast.core.errors import InputError
from spreadcast.core.settings import Seeded, Settings, setting

MODELS = ("simple", "ic", "lt", "tic", "uape", "eic", "cecm")  # in order of preference
BLOCKED = 5  # accounts on a list that the backtest scores


@dataclass(frozen=True, kw_only=True)
class ContagionSettings(Seeded):
    model: str | None = setting(
        None,
        "Default: chosen for the question by --fit, else uape for seeds with stances, else ic.",
        choices=MODELS,
    )
    probability: float | None = setting(
        None,
        "Chance that an edge, or one unit of its weight, transmits; for lt and uape, a scale on "
        "1 / in-degree. Default: the graph's own, else 1 / in-degree.",
    )
    runs: int = setting(1000, "Simulations to average.", least=1, most=limits.RUNS)
    rounds: int | None = setting(
        None,
        "Rounds to simulate. Default: 20 for uape, else to the end.",
        least=1,
        most=limits.HORIZON,
    )
    persistence: float = setting(1.0, "ρ: how firmly UAPE's users hold an attitude.", least=0)
    ablation: str | None = setting(
        None, "Leave out a part of UAPE.", choices=("no-environment", "frozen-attitudes", "none")
    )
    always_deliver: bool = setting(False, "Every UAPE message arrives, as the paper prints it.")
    follows: bool = setting(False, "Each row's first user follows the second, and hears from them.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.probability is not None and not 0 <= self.probability <= 1:
            raise InputError(f"--probability must be in [0, 1], not {self.probability!r}.")

    @property
    def tunes_uape(self) -> bool:
        """Whether a setting is given that only UAPE has."""
        usual = ContagionSettings.persistence
        return self.persistence != usual or self.ablation is not None or self.always_deliver


@dataclass(frozen=True, kw_only=True)
class InterventionSettings(Settings):
    budget: int = setting(10, "The most accounts to act on.", least=1)
    action: str = setting(
        "block",
        "Stop accounts, send them a correction, or add them as seeds.",
        choices=("block", "correct", "seed"),
    )
