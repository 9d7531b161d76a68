"""Settings are frozen dataclasses whose fields carry their help text and their valid values."""

from collections.abc import Collection
from dataclasses import Field, dataclass, field, fields
from datetime import timedelta
from math import inf
from numbers import Integral, Real
from typing import Any, Self

from spreadcast.core.errors import InputError

_LARGEST_SEED = 2_000_000_000  # with room for the seeds that follow it, in 31 bits
_OF_THE_MACHINE = ("device",)  # settings that say where to work, and are never saved
_WHOLE = (int, int | None)


def setting(
    default: Any,
    help: str,
    *,
    least: float | None = None,
    above: float | None = None,
    most: float | None = None,
    choices: Collection[str] = (),
) -> Any:
    rules = {"help": help, "least": least, "above": above, "most": most, "choices": choices}
    return field(default=default, metadata=rules)


def describe_setting(spec: Field[Any]) -> str:
    """A setting's help with its choices, for the command line and for docstrings alike."""
    choices = spec.metadata["choices"]
    return str(spec.metadata["help"]) + (f" One of {', '.join(choices)}." if choices else "")


def option_name(name: str) -> str:
    return "--" + name.replace("_", "-")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Checks each field against its rules when it is made."""

    def __post_init__(self) -> None:
        for spec in fields(self):
            value = getattr(self, spec.name)
            if value is None and spec.default is None:
                continue
            if wanted := _broken_rule(value, spec.type, spec.metadata):
                raise InputError(f"{option_name(spec.name)} must be {wanted}, not {value!r}.")

    @classmethod
    def of(cls, wider: "Settings") -> Self:
        """This class's share of a larger set of settings."""
        return cls(**{spec.name: getattr(wider, spec.name) for spec in fields(cls)})

    @classmethod
    def take(cls, options: dict[str, Any]) -> Self:
        """Remove this class's options from a dict, and make settings of them."""
        return cls(**cls.given(options))

    @classmethod
    def given(cls, options: dict[str, Any]) -> dict[str, Any]:
        """Remove this class's options from a dict, and give them."""
        return {spec.name: options.pop(spec.name) for spec in fields(cls) if spec.name in options}

    def as_dict(self) -> dict[str, Any]:
        return {spec.name: getattr(self, spec.name) for spec in fields(self)}

    def to_json(self) -> dict[str, Any]:
        """Plain values, the same for equal settings: 2 and 2.0 are one number."""
        saved = (spec for spec in fields(self) if spec.name not in _OF_THE_MACHINE)
        return {spec.name: _plain(getattr(self, spec.name), spec.type) for spec in saved}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        saved = {name: value for name, value in stored.items() if name not in _OF_THE_MACHINE}
        return cls(**{name: inf if value == "inf" else value for name, value in saved.items()})


def _plain(value: Any, kind: Any) -> Any:
    if isinstance(value, timedelta):
        return f"{value.total_seconds()}s"
    if isinstance(value, bool) or not isinstance(value, Real):
        return value
    return int(value) if isinstance(value, Integral) and kind in _WHOLE else float(value)


@dataclass(frozen=True, kw_only=True)
class Seeded(Settings):
    seed: int = setting(0, "Fixes every random choice.", least=0, most=_LARGEST_SEED)


def _broken_rule(value: Any, kind: Any, rules: Any) -> str:
    if rules["choices"] and value not in rules["choices"]:
        return "one of " + ", ".join(rules["choices"])
    whole = kind in _WHOLE
    is_number = isinstance(value, Integral if whole else Real)
    noun = "a whole number" if whole else "a number"
    if rules["least"] is not None and not (is_number and value >= rules["least"]):
        return f"{noun} of at least {rules['least']}"
    if rules["above"] is not None and not (is_number and rules["above"] < value < inf):
        return f"{noun} above {rules['above']}"
    if rules["most"] is not None and not (is_number and value <= rules["most"]):
        return f"{noun} of at most {rules['most']:,}"
    return ""
