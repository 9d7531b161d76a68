"""A compartment model, declared once for the solver and the PINN alike."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from spreadcast.core.archive import Stored
from spreadcast.core.errors import InputError
from spreadcast.dynamics.curves.expressions import evaluate, expand, names_in
from spreadcast.dynamics.curves.integrator import GATES, MOST_FACTORS, System, integrate

KINDS = ("rate", "contact", "count", "seed", "number", "share", "time")
SWITCH = "tau"
TOLERANCE = 1e-7  # of the integrator, relative


@dataclass(frozen=True, eq=False)
class CompartmentModel(Stored):
    """States, the flows between them, and what is observed.

    Expressions may use names, numbers and `+ - * / **`.

    Parameters
    ----------
    name
        What results call the model.
    parameters
        Each one's kind, from which starting values follow: a "rate" per unit of time, a "contact"
        rate per person too, a "count" of people, a small "seed" count, a "number" near 1, a
        "time", or a "share" of 1 (or "share of 1 - other").
    states
        Each one's initial value, in which `first_0`, `first_1`... are the first observations.
    flows
        Each reads "from -> to + also: amount". The amount is a polynomial in the states, of degree
        three at most. It may use `before` and `after`, which switch at the parameter `tau`.
    observed
        An expression for each column of the data, in their order.
    derived
        Expressions in the parameters, such as `r0`, that are reported with intervals.
    cumulative
        Whether the observed series are running totals, and not levels.
    depths
        The states come in this many equal blocks, one for each repost depth.
    weigh_by_size
        Whether an error counts for more in a small series than in a large one. Otherwise the fit
        has the least squared error over all series, and may neglect the small ones.

    Examples
    --------
    >>> decay = CompartmentModel("decay", {"k": "rate"}, {"A": "8", "B": "0"},
    ...                          ["A -> B: k * A"], observed={"count": "B"})
    >>> decay.simulate([0, 1], k=0.693147).round(3).B.tolist()
    [0.0, 4.0]
    """

    name: str
    parameters: dict[str, str]
    states: dict[str, str]
    flows: list[str]
    observed: dict[str, str]
    derived: dict[str, str] = field(default_factory=dict)
    cumulative: bool = True
    depths: int = 1
    weigh_by_size: bool = False

    def __post_init__(self) -> None:
        for name, kind in self.parameters.items():
            if kind.split()[0] not in KINDS:
                raise InputError(f"The kind of {name} must be one of {', '.join(KINDS)}.")
        known = {*self.parameters, *self.states, *GATES, *self.firsts([0] * len(self.observed))}
        used = [*self.states.values(), *self.observed.values(), *self.derived.values()]
        for text in used + [amount for _, amount in self.changes]:
            if unknown := names_in(text) - known:
                raise InputError(f"{min(unknown)!r} in {text!r} is no parameter or state.")

    @staticmethod
    def firsts(values: Any) -> dict[str, float]:
        return {f"first_{i}": float(value) for i, value in enumerate(values)}

    @cached_property
    def changes(self) -> list[tuple[dict[str, int], str]]:
        """For each flow: which states lose or gain it, and its amount."""
        changes = []
        for flow in self.flows:
            parts = re.fullmatch(r"(.*)->([^:]*):(.*)", flow)
            sides = [re.findall(r"\w+", side) for side in parts.groups()[:2]] if parts else []
            if not parts or not {*sides[0], *sides[1]} <= set(self.states):
                raise InputError(f"The flow {flow!r} must read 'STATE -> STATE: amount'.")
            changes.append((dict.fromkeys(sides[0], -1) | dict.fromkeys(sides[1], 1), parts[3]))
        return changes

    @cached_property
    def _system(self) -> tuple[System, list[str]]:
        rows = {name: row for row, name in enumerate([*self.states, *GATES])}
        coefficients: list[str] = []
        factors, effects = [], []
        for change, amount in self.changes:
            for coefficient, states in expand(amount, rows):
                if len(states) > MOST_FACTORS:
                    raise InputError(f"{amount!r} multiplies more than {MOST_FACTORS} states.")
                effects += [(len(coefficients), rows[name], sign) for name, sign in change.items()]
                padding = [len(rows)] * (MOST_FACTORS - len(states))  # the row of the constant 1
                factors.append([rows[name] for name in states] + padding)
                coefficients.append(coefficient)
        return System(np.array(factors), np.array(effects)), coefficients

    def trajectories(
        self, values: Mapping[str, Any], times: np.ndarray, shape: tuple[int, ...], tolerance: float
    ) -> dict[str, np.ndarray]:
        """Each state as (times, *shape), from time 0. The last axis shares its integration steps,
        which keeps differences between nearby parameters smooth."""
        system, coefficients = self._system
        inputs = np.empty((len(coefficients) + len(self.states) + 1, *shape))
        for row, text in enumerate([*coefficients, *self.states.values()]):
            inputs[row] = evaluate(text, values)
        inputs[-1] = values.get(SWITCH, np.nan)
        states = integrate(system, inputs, np.asarray(times, float), tolerance)
        return dict(zip(self.states, states, strict=True))

    def trajectory(
        self, values: Mapping[str, Any], times: np.ndarray, tolerance: float = TOLERANCE
    ) -> dict[str, np.ndarray]:
        """Each state over time, for one set of values."""
        states = self.trajectories(values, times, (1, 1), tolerance)
        return {name: state.ravel() for name, state in states.items()}

    def observe(self, values: Mapping[str, Any], states: Mapping[str, Any]) -> list[Any]:
        return [evaluate(text, {**values, **states}) for text in self.observed.values()]

    def simulate(self, times: Any, **values: float) -> pd.DataFrame:
        """Run the model forward from time 0.

        Parameters
        ----------
        times
            When to look: rising numbers, from 0 on.
        **values
            Every parameter. `first_0`, `first_1`... may be given too, and are otherwise `f0`, or 0.

        Returns
        -------
        pandas.DataFrame
            `time`, each state and each observed series.
        """
        times = np.asarray(times, float)
        if missing := self.parameters.keys() - values.keys():
            raise InputError(f"{self.name} also needs {', '.join(sorted(missing))}.")
        if (np.diff(times, prepend=0) < 0).any():
            raise InputError("The times must rise from 0.")
        values = self.firsts([values.get("f0", 0)] * len(self.observed)) | values
        states = self.trajectory(values, times, tolerance=1e-10)
        seen = dict(zip(self.observed, self.observe(values, states), strict=True))
        table = pd.DataFrame({"time": times, **states, **seen})
        if table.isna().any(axis=None):
            raise InputError(
                f"{self.name} cannot be integrated with these rates: a state explodes."
            )
        return table
