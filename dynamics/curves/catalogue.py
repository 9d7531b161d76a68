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

# The first stage's next-generation matrix: the spreaders of each kind that one of each kind makes.
_SUPER_BY_SUPER = "(pool * beta_super + educated * beta_educated_super) / alpha_super"
_SUPER_BY_NORMAL = "educated * beta_educated_super / alpha_normal"
_NORMAL_BY_SUPER = "educated * beta_educated_normal / alpha_super"
_NORMAL_BY_NORMAL = "(pool * beta_normal + educated * beta_educated_normal) / alpha_normal"

# Susceptible users (S) become the kind of spreader that they read, super (I) or normal (N), and
# educated ones (E) become either. From tau, the denial reaches the unaware (U) and the spreaders,
# and tells some of the unaware of the rumor.
TS_SFI = CompartmentModel(
    "ts-sfi",
    parameters={
        **dict.fromkeys(("pool", "educated", "unaware"), "count"),
        **dict.fromkeys(("beta_super", "beta_normal"), "contact"),
        **dict.fromkeys(("beta_educated_super", "beta_educated_normal", "beta_deny"), "contact"),
        **dict.fromkeys(("exposure_super", "exposure_normal", "conversion"), "contact"),
        **dict.fromkeys(("alpha_super", "alpha_normal", "alpha_after", "alpha_deny"), "rate"),
        "launch": "rate",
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
        "S -> I + CI: beta_super * S * I",
        "S -> N + CN: beta_normal * S * N",
        "E -> I + CI: beta_educated_super * E * (I + N)",
        "E -> N + CN: beta_educated_normal * E * (I + N)",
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
        # The matrix's largest eigenvalue.
        "r0": f"({_SUPER_BY_SUPER} + {_NORMAL_BY_NORMAL}) / 2"
        f" + (({_SUPER_BY_SUPER} - {_NORMAL_BY_NORMAL}) ** 2 / 4"
        f" + {_SUPER_BY_NORMAL} * {_NORMAL_BY_SUPER}) ** 0.5"
    },
    weigh_by_size=True,
)


def _emotions(count: int) -> CompartmentModel:
    """q_k_e is the chance of forwarding with emotion e after reading emotion k."""
    emotions = range(1, count + 1)
    parameters = {"beta": "contact", "pool": "count"}
    chances = {}
    for k in emotions:
        parameters |= {f"alpha_{k}": "rate", f"f0_{k}": "seed"}
        rest = "1"
        for e in emotions[:-1]:
            chances[k, e] = f"q_{k}_{e}"
            parameters[f"q_{k}_{e}"] = f"share of {rest}"
            rest += f" - q_{k}_{e}"
        chances[k, count] = f"({rest})"
    states = {"S": "pool"} | {f"F{e}": f"f0_{e}" for e in emotions}
    flows = []
    for e in emotions:
        states[f"C{e}"] = f"first_{e - 1}"
        read = " + ".join(f"{chances[k, e]} * F{k}" for k in emotions)
        flows += [f"S -> F{e} + C{e}: beta * S * ({read})", f"F{e} -> : alpha_{e} * F{e}"]
    observed = {f"emotion_{e}": f"C{e}" for e in emotions}
    lives = " + ".join(f"f0_{k} / alpha_{k}" for k in emotions)
    seeds = " + ".join(f"f0_{k}" for k in emotions)
    derived = {"r0": f"beta * pool * ({lives}) / ({seeds})"}
    return CompartmentModel("e-sfi", parameters, states, flows, observed, derived)


def _depths(count: int) -> CompartmentModel:
    """SFI at each repost depth, with forwarders diffusing between neighbouring depths."""
    depths = range(1, count + 1)
    parameters = {"d": "rate"}
    states: dict[str, str] = {}
    flows = []
    for x in depths:
        parameters |= {f"{name}_{x}": kind for name, kind in SFI.parameters.items()}
        states |= {f"S{x}": f"pool_{x}", f"F{x}": f"f0_{x}", f"C{x}": f"first_{x - 1}"}
        flows += [f"S{x} -> F{x} + C{x}: beta_{x} * S{x} * F{x}", f"F{x} -> : alpha_{x} * F{x}"]
        if x > 1:
            flows.append(f"F{x - 1} -> F{x}: d * (F{x - 1} - F{x})")
    observed = {f"depth_{x}": f"C{x}" for x in depths}
    derived = {f"r0_{x}": f"beta_{x} * pool_{x} / alpha_{x}" for x in depths}
    return CompartmentModel(
        "psfi", parameters, states, flows, observed, derived, depths=count, weigh_by_size=True
    )


_FIXED = {model.name: model for model in (SFI, SIR, POWER, RUMOR, TS_SFI)}
_BY_SERIES = {"e-sfi": _emotions, "psfi": _depths}
_MOST_SERIES = 8


@cache
def compartment_model(name: str, series: int = 3) -> CompartmentModel:
    """Give a built-in model, to read or to simulate.

    Parameters
    ----------
    name
        One of sfi, sir, power, rumor, ts-sfi, e-sfi and psfi.
    series
        The number of emotions of e-sfi, or of depths of psfi: 2 to 8.

    Returns
    -------
    CompartmentModel

    Examples
    --------
    >>> compartment_model("sfi").flows
    ['S -> F + C: beta * S * F', 'F -> : alpha * F']
    """
    name = name.lower().replace("_", "-")
    if name in _FIXED:
        return _FIXED[name]
    if name not in _BY_SERIES:
        raise InputError(f"--model must be one of {', '.join(_FIXED | _BY_SERIES)}, not {name!r}.")
    if not 2 <= series <= _MOST_SERIES:
        raise InputError(f"{name} needs 2 to {_MOST_SERIES} columns of counts, not {series}.")
    return _BY_SERIES[name](series)
