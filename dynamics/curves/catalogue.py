"""The built-in models. E-SFI, TS-SFI and PSFI are our readings: the paper prints no equations."""

from functools import cache

from spreadcast.core.errors import InputError
from spreadcast.dynamics.curves.declaration import CompartmentModel

SFI = CompartmentModel(
    "sfi",
    parameters={"beta": "contact", "alpha": "rate", "pool": "count", "f0": "seed"},
    states={"S": "pool", "F": "f0", "C": "first_0"},
    flows=["S -> F + C: beta * S * F", "F -> : alpha * F"],
    observed={"count": "C"},
    derived={"r0": "beta * pool / alpha"},
)

SIR = CompartmentModel(
    "sir",
    SFI.parameters,
    states={"S": "pool", "F": "f0"},
    flows=["S -> F: beta * S * F", "F -> : alpha * F"],
    observed={"active": "F"},
    derived=SFI.derived | {"transmissions": "beta * pool", "recovery_time": "1 / alpha"},
    cumulative=False,
)

# The rate R falls as (1 + t / delay) ** -exponent, because H is 1 / (t + delay).
POWER = CompartmentModel(
    "power",
    parameters={"exponent": "number", "onset": "rate", "amount": "count"},
    states={"H": "onset", "R": "amount * onset", "C": "first_0"},
    flows=["H -> : H * H", "R -> : exponent * R * H", "-> C: R"],
    observed={"count": "C"},
    derived={"delay": "1 / onset"},
)

RUMOR = CompartmentModel(
    "rumor",
    parameters={
        "alpha": "share",
        "beta": "share of 1 - alpha",
        "delta": "share",
        "theta": "share of 1 - delta",
        "epsilon": "rate",
        "k": "rate",
        "i0": "share of 0.2",
        "scale": "count",
        "baseline": "seed",
    },
    states={"S": "1 - i0", "I": "i0", "R1": "0", "R2": "0"},
    flows=[
        "S -> I: beta * k * S * I",
        "S -> R1: alpha * k * S * (I + R2)",
        "S -> R2: k * S * ((1 - alpha - beta) * I + (1 - alpha) * R2)",
        "I -> R1: delta * k * I * R2 + epsilon * I",
        "I -> R2: theta * k * I * R2",
        "R2 -> R1: epsilon * R2",
    ],
    observed={"searches": "scale * k * S * (I + R2) + baseline"},
    derived={"r0": "beta * k / epsilon", "r0_denial": "(1 - alpha) * k / epsilon"},
    cumulative=False,
)

# Susceptible (S) and educated (E) users become super (I) or normal (N) spreaders. From tau, the
# denial reaches the unaware (U) and the spreaders, and tells some of the unaware of the rumor.
TS_SFI = CompartmentModel(
    "ts-sfi",
    parameters={
        **dict.fromkeys(("pool", "educated", "unaware"), "count"),
        **dict.fromkeys(
            ("beta_super", "beta_normal", "beta_educated_super", "beta_educated_normal"), "contact"
        ),
        **dict.fromkeys(
            ("beta_deny", "exposure_super", "exposure_normal", "conversion"), "contact"
        ),
        **dict.fromkeys(
            ("alpha_super", "alpha_normal", "alpha_after", "alpha_deny", "launch"), "rate"
        ),
        "f0": "seed",
        "tau": "time",
    },
    states={
        "S": "pool",
        "E": "educated",
        "U": "unaware",
        "I": "f0",
        "N": "0",
        "D": "0",
        "L": "1",
        "CI": "first_0",
        "CN": "first_1",
        "CD": "first_2",
    },
    flows=[
        "S -> I + CI: beta_super * S * (I + N)",
        "S -> N + CN: beta_normal * S * (I + N)",
        "E -> I + CI: beta_educated_super * E * I",
        "E -> N + CN: beta_educated_normal * E * I",
        "I -> : (alpha_super * before + alpha_after * after) * I",
        "N -> : (alpha_normal * before + alpha_after * after) * N",
        "L -> : alpha_deny * after * L",
        "U -> D + CD: launch * after * L * U + beta_deny * D * U",
        "U -> I + CI: exposure_super * D * U",
        "U -> N + CN: exposure_normal * D * U",
        "I -> D + CD: conversion * D * I",
        "N -> D + CD: conversion * D * N",
        "D -> : alpha_deny * D",
    ],
    observed={"super": "CI", "normal": "CN", "denial": "CD"},
    derived={
        "r0": (
            "(pool * beta_super + educated * beta_educated_super) / alpha_super + pool * "
            "beta_normal / alpha_normal"
        )
    },
)


def _emotions(count: int) -> CompartmentModel:
    """q_k_e is the chance of forwarding with emotion e after reading emotion k."""
    moods = range(1, count + 1)
    parameters, chances = {"beta": "contact", "pool": "count"}, {}
    for k in moods:
        parameters |= {f"alpha_{k}": "rate", f"f0_{k}": "seed"}
        rest = "1"
        for e in moods[:-1]:
            parameters[f"q_{k}_{e}"], chances[k, e] = f"share of {rest}", f"q_{k}_{e}"
            rest += f" - q_{k}_{e}"
        chances[k, count] = f"({rest})"
    read = {e: " + ".join(f"{chances[k, e]} * F{k}" for k in moods) for e in moods}
    mean_life = " + ".join(f"f0_{k} / alpha_{k}" for k in moods)
    return CompartmentModel(
        "e-sfi",
        parameters,
        {"S": "pool"}
        | {f"F{e}": f"f0_{e}" for e in moods}
        | {f"C{e}": f"first_{e - 1}" for e in moods},
        [
            flow
            for e in moods
            for flow in (f"S -> F{e} + C{e}: beta * S * ({read[e]})", f"F{e} -> : alpha_{e} * F{e}")
        ],
        {f"emotion_{e}": f"C{e}" for e in moods},
        {"r0": f"beta * pool * ({mean_life}) / ({' + '.join(f'f0_{k}' for k in moods)})"},
    )


def _depths(count: int) -> CompartmentModel:
    """SFI at each repost depth, with forwarders diffusing between neighbouring depths."""
    states: dict[str, str] = {}
    parameters, flows = {"d": "rate"}, []
    for x in range(1, count + 1):
        parameters |= {f"{name}_{x}": kind for name, kind in SFI.parameters.items()}
        states |= {f"S{x}": f"pool_{x}", f"F{x}": f"f0_{x}", f"C{x}": f"first_{x - 1}"}
        flows += [f"S{x} -> F{x} + C{x}: beta_{x} * S{x} * F{x}", f"F{x} -> : alpha_{x} * F{x}"]
        flows += [f"F{x - 1} -> F{x}: d * (F{x - 1} - F{x})"] * (x > 1)
    depths = range(1, count + 1)
    derived = {f"r0_{x}": f"beta_{x} * pool_{x} / alpha_{x}" for x in depths}
    return CompartmentModel(
        "psfi",
        parameters,
        states,
        flows,
        {f"depth_{x}": f"C{x}" for x in depths},
        derived,
        depths=count,
    )


_FIXED = {model.name: model for model in (SFI, SIR, POWER, RUMOR, TS_SFI)}
_BY_SERIES = {"e-sfi": _emotions, "psfi": _depths}
_MOST_SERIES = 8


@cache
def compartment_model(name: str, series: int = 3) -> CompartmentModel:
    """A built-in model. `series` is the number of emotions of e-sfi, or of depths of psfi."""
    name = name.lower().replace("_", "-")
    if name in _FIXED:
        return _FIXED[name]
    if name not in _BY_SERIES:
        raise InputError(
            f"--model must be one of {', '.join([*_FIXED, *_BY_SERIES])}, not {name!r}."
        )
    if not 2 <= series <= _MOST_SERIES:
        raise InputError(f"{name} needs 2 to {_MOST_SERIES} columns of counts, not {series}.")
    return _BY_SERIES[name](series)
