"""A model set against data: its parameters in logs and in the data's own scale."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from spreadcast.core.errors import InputError
from spreadcast.dynamics.curves.declaration import TOLERANCE, CompartmentModel
from spreadcast.dynamics.curves.expressions import evaluate

# For each kind: where starts are drawn, and the bounds, as multiples of its unit.
_RANGES = {
    "rate": (0.5, 60, 1e-6, 2e3),
    "contact": (0.5, 60, 1e-6, 2e3),
    "count": (0.3, 3, 1e-5, 1e3),
    "seed": (1e-4, 0.5, 1e-9, 1e2),
    "number": (0.5, 2.5, 1e-2, 30),
    "share": (0.1, 5, 1e-6, 1e6),  # as odds
    "time": (0.97, 1.03, 0.3, 3),
}
_USUAL_POWER = np.log([1.25, 20])  # the power model's exponent and onset
_PULL = np.array([2, 0.5])  # how hard a fit is drawn to those
_STRETCH_EDGES = np.append(0, np.geomspace(0.1, 1, 12))  # as shares of the points
_AWAKE = 0.02  # of its top, from which a series counts as begun
# How errors grow with a series' size: between a count's noise, at 1/2, and a relative error, at 1.
_SIZE_POWER = 2 / 3
_LEAST_SIZE = 0.02  # of the largest series, so that an empty one does not take over the fit


@dataclass(frozen=True, eq=False)
class Problem:
    """`observed` is (times, series), NaN where missing. The times start at or after 0."""

    model: CompartmentModel
    times: np.ndarray
    observed: np.ndarray
    fixed: dict[str, float] = field(default_factory=dict)
    emphasis: np.ndarray | float = 1.0  # on each series' errors, where they are weighed by size

    def __post_init__(self) -> None:
        if unknown := self.fixed.keys() - self.model.parameters.keys():
            raise InputError(
                f"--fix names {min(unknown)!r}; {self.model.name} has "
                f"{', '.join(self.model.parameters)}."
            )
        for name, value in self.fixed.items():
            top = 1 if self.model.parameters[name].startswith("share") else np.finfo(float).max
            if not 0 <= value <= top:
                rule = "must be at least 0, and a share at most 1"
                raise InputError(f"--fix {name}={value:g} {rule}.")

    @cached_property
    def free(self) -> list[str]:
        return [name for name in self.model.parameters if name not in self.fixed]

    @cached_property
    def scale(self) -> float:
        return max(np.nanmax(np.abs(self.observed)), 1e-300)

    @cached_property
    def error_units(self) -> np.ndarray:
        """What each series' errors are measured in."""
        if not self.model.weigh_by_size:
            return np.full(self.observed.shape[1], self.scale)
        sizes = np.abs(np.nan_to_num(self.observed)).max(axis=0) / self.scale
        return self.scale * sizes.clip(_LEAST_SIZE) ** _SIZE_POWER / self.emphasis

    @cached_property
    def _constants(self) -> dict[str, float]:
        first = np.nan_to_num(self.observed[0])
        return self.model.firsts(first if self.times[0] == 0 else 0 * first) | self.fixed

    @cached_property
    def _units(self) -> dict[str, float]:
        span = self.times[-1]
        total = self.scale if self.model.cumulative else 4 * self.scale
        kinds = self.model.parameters
        given = [value for name, value in self.fixed.items() if kinds[name] == "count"]
        total = max(given, default=0) or total
        # A switch is first looked for where the last series wakes.
        last = self.observed[:, -1]
        awake = np.argmax(last > _AWAKE * np.nanmax(last))
        switch = self.times[awake - 1] if awake > 1 else span / 2
        return {
            "rate": 1 / span,
            "contact": 1 / span / total,
            "count": total,
            "seed": self.scale,
            "number": 1,
            "time": switch,
        }

    @cached_property
    def _ranges(self) -> np.ndarray:
        return np.log([_RANGES[self.model.parameters[name].split()[0]] for name in self.free]).T

    @property
    def start_range(self) -> np.ndarray:
        """(low and high, free parameters), between which starts are drawn."""
        return self._ranges[:2]

    @property
    def bounds(self) -> np.ndarray:
        return self._ranges[2:]

    def values(self, factors: Any) -> dict[str, Any]:
        """The model's parameters from exp(point), whose last axis is `free`. Tensors work too."""
        values: dict[str, Any] = dict(self._constants)
        for i, name in enumerate(self.free):
            kind, _, whole = self.model.parameters[name].partition(" of ")
            factor = factors[..., i]
            if kind == "share":
                values[name] = evaluate(whole or "1", values) * factor / (1 + factor)
            else:
                values[name] = factor * self._units[kind]
        return values

    def predict(
        self, points: np.ndarray, times: np.ndarray, tolerance: float = TOLERANCE
    ) -> np.ndarray:
        """(groups, lanes, times, series) for points of shape (groups, lanes, free)."""
        values = self.values(np.exp(points))
        states = self.model.trajectories(values, times, points.shape[:2], tolerance)
        return np.array(self.model.observe(values, states)).transpose(2, 3, 1, 0)

    def residuals(self, points: np.ndarray, tolerance: float = TOLERANCE) -> np.ndarray:
        gaps = self.predict(points, self.times, tolerance) - self.observed
        return (gaps / self.error_units)[:, :, ~np.isnan(self.observed)]


class RecentGrowth(Problem):
    """The power model for forecasts: fitted to the log of the growth in stretches of time.

    Least squares on running totals would spend the parameters on the early rush. The more ragged
    the growth, the more the fit is drawn to a rate that falls a little faster than 1 / t, since a
    few hours of a real cascade say little about its exponent.
    """

    @cached_property
    def _stretches(self) -> tuple[np.ndarray, np.ndarray, float, float]:
        """Their edges and growth; a floor for logs; and how ragged the growth is."""
        cuts = np.unique(np.round((len(self.times) - 1) * _STRETCH_EDGES).astype(int))
        times = self.times[cuts]
        # A stretch with more deletions than posts has no growth.
        seen = np.diff(self.observed[cuts, 0]).clip(0)
        floor = 1e-3 * seen.mean() + min(0.5, 0.01 * seen.sum()) + 1e-9
        bends = np.diff(np.log((seen + floor) / np.diff(times)), 2)
        return times, seen, floor, np.median(np.abs(bends)) if len(bends) else 1.0

    def residuals(self, points: np.ndarray, tolerance: float = TOLERANCE) -> np.ndarray:
        times, seen, floor, raggedness = self._stretches
        predicted = np.diff(self.predict(points, times, tolerance)[..., 0]).clip(0)
        weights = np.sqrt(np.diff(times) / times[-1]) * times[1:] / times[-1]
        gaps = weights * np.log((predicted + floor) / (seen + floor))
        pull = raggedness * _PULL * (points[..., :2] - _USUAL_POWER)
        return np.concatenate([gaps, pull], axis=-1)
