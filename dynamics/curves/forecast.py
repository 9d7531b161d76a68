"""From fits to a curve with a 90% interval, blending candidates by how they did in a backtest."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from spreadcast.core.errors import InputError
from spreadcast.dynamics.curves.expressions import evaluate
from spreadcast.dynamics.curves.problem import Problem
from spreadcast.dynamics.curves.solver import Fit, solve
from spreadcast.models.intervals import NORMAL_QUANTILE

_BACKTEST_SHARES = (0.5, 0.65, 0.8)
_UNTESTED_ERROR = 0.7  # in logs, where the curve is too short for a backtest
_SURPRISE = 0.4
_NUDGE = 1e-5
_FACTOR, _SHARP = 3, 0.1  # a rate is determined within this factor, and surely so at this spread
_LONG_RUN = 1000


@dataclass(frozen=True)
class Blend:
    fits: list[Fit]
    weights: np.ndarray
    misfit: float  # the backtest's error, in logs of the growth
    backtest: list[dict[str, Any]]
    closest: Fit  # to the observed curve; the best forecaster may follow only its latest part

    @property
    def leader(self) -> Fit:
        return self.fits[int(self.weights.argmax())]


def blend(problems: list[Problem], fit: Callable[[Problem], Fit], seed: int, tested: bool) -> Blend:
    """The backtest refits on the first 50%, 65% and 80% of the points, with the solver."""
    fits, first = [fit(problem) for problem in problems], problems[0]
    whole = [
        each if type(p) is Problem else fit(Problem(p.model, p.times, p.observed))
        for p, each in zip(problems, fits, strict=True)
    ]
    closest = min(whole, key=lambda each: np.square(each.minimum.residuals).sum())
    errors, rows = [], []
    for share in _BACKTEST_SHARES if tested else ():
        seen = round(share * len(first.times))
        with suppress(InputError):
            shorter = (
                replace(p, times=p.times[:seen], observed=p.observed[:seen]) for p in problems
            )
            said = np.array([_ahead(solve(p, seed), first.times[seen:]) for p in shorter])
            base = _base(first, seen - 1)
            true, floor = first.observed[seen:] - base, _floor(first)
            errors.append(
                np.log((said + floor) / (true.clip(0) + floor))[:, len(true) // 2 :].reshape(
                    len(said), -1
                )
            )
            guesses = {f.problem.model.name: base + s[-1] for f, s in zip(fits, said, strict=True)}
            guesses["last value"] = first.observed[seen - 1]
            last = first.observed[-1].sum()
            rows += [
                {"model": m, "seen": seen, "error": abs(g.sum() - last) / max(last, floor)}
                for m, g in guesses.items()
            ]
    gaps = np.hstack(errors) if errors else np.zeros((len(fits), 0))
    gaps = gaps[:, np.isfinite(gaps).all(axis=0)]
    if not gaps.size:
        return Blend(fits, np.full(len(fits), 1 / len(fits)), _UNTESTED_ERROR, rows, closest)
    weights = _weights(np.square(gaps).mean(axis=1), fits)
    return Blend(fits, weights, float(np.sqrt(np.square(weights @ gaps).mean())), rows, closest)


def _weights(errors: np.ndarray, fits: list[Fit]) -> np.ndarray:
    """A short backtest cannot see a heavy tail, so a thin-tailed model must win it clearly."""
    doubt = np.array([1 if fit.problem.model.name == "power" else 30 for fit in fits])
    weights = (doubt * errors + 1e-12) ** -2
    return weights / weights.sum()


def _base(problem: Problem, row: int) -> np.ndarray:
    """What a forecast is added to: the latest running totals, or nothing."""
    seen = problem.observed[: row + 1]
    latest = row - np.isfinite(seen[::-1]).argmax(axis=0)
    return seen[latest, np.arange(seen.shape[1])] * problem.model.cumulative


def _floor(problem: Problem) -> float:
    return 2e-3 * problem.scale


def _ahead(fit: Fit, times: np.ndarray, points: np.ndarray | None = None) -> np.ndarray:
    """Growth since the last observation, or the value itself where it is no running total."""
    problem = fit.problem
    lanes = fit.minimum.point[None] if points is None else points
    curves = problem.predict(lanes[None], np.append(problem.times[-1], times))[0]
    values = (curves[:, 1:] - curves[:, :1] * problem.model.cumulative).clip(0)
    return values[0] if points is None else values


def curve_with_interval(result: Blend, future: np.ndarray) -> np.ndarray:
    """(estimate, lower, upper) over (the observed and future times, series)."""
    leader, weights = result.leader, result.weights
    problem = leader.problem
    fitted = result.closest.curve(problem.times)
    noise = NORMAL_QUANTILE * np.sqrt(np.nanmean(np.square(fitted - problem.observed), axis=0))
    past = np.array([fitted, (fitted - noise).clip(0), fitted + noise])
    if not len(future):
        return past
    floor = _floor(problem)
    logs = np.log(floor + np.array([_ahead(fit, future) for fit in result.fits]))
    centre = np.tensordot(weights, logs, 1)
    nudged = np.log(floor + _ahead(leader, future, leader.nudged(_NUDGE)))
    # The backtest looked about half a span ahead; errors grow with the log of the reach.
    reach = np.log1p(future / problem.times[-1]) / np.log(2.5)
    # A curve that was hard to follow also holds surprises that its own past has not shown.
    misfit = min(2 * result.misfit, np.hypot(result.misfit, _SURPRISE), 1)
    variance = (
        np.tensordot(weights, np.square(logs - centre), 1)
        + np.square(leader.log_spread(nudged, _NUDGE).clip(0, 1))
        + np.square(misfit * reach)[:, None]
    )
    margin = NORMAL_QUANTILE * np.sqrt(variance).clip(0, 2)
    ahead = (np.exp([centre, centre - margin, centre + margin]) - floor).clip(0)
    if problem.model.cumulative:
        ahead = np.maximum.accumulate(ahead, axis=1)
    else:
        ahead[1], ahead[2] = (ahead[1] - noise).clip(0), ahead[2] + noise
    if not np.isfinite(ahead).all():
        raise InputError("The fitted model explodes within the horizon. Shorten --horizon.")
    return np.concatenate([past, _base(problem, len(problem.times) - 1) + ahead], axis=1)


def describe_parameters(fit: Fit, population: float | None) -> list[dict[str, Any]]:
    """Each parameter and derived value with a 90% interval, or none if it is undetermined."""
    model, points = fit.problem.model, fit.nudged(_NUDGE)
    values = fit.problem.values(np.exp(points))
    formulas = {name: name for name in model.parameters} | model.derived
    if population and "pool" in model.parameters:
        formulas["p"] = f"pool / {population}"
    rows = []
    for name, formula in formulas.items():
        nudged = evaluate(formula, values) + np.zeros(len(points))
        spread = float(fit.log_spread(np.log(np.maximum(nudged, 1e-300)), _NUDGE))
        lower, upper = nudged[0] * np.exp(NORMAL_QUANTILE * spread * np.array([-1, 1]))
        if model.parameters.get(name, "").startswith("share"):
            upper = min(upper, 1)
        is_doubtful = name in fit.problem.free and spread > _SHARP and fit.network_mse is None
        determined = spread < np.log(_FACTOR) / NORMAL_QUANTILE and not (
            is_doubtful and fit.has_rival(name, _FACTOR)
        )
        if not determined:
            lower = upper = np.nan
        rows.append(
            {
                "name": name,
                "value": nudged[0],
                "lower": lower,
                "upper": upper,
                "determined": determined,
            }
        )
    return rows


def landmarks(result: Blend) -> tuple[float, float]:
    """When the curve rises fastest or stands highest; and where it ends, NaN if it never does."""
    problem = result.leader.problem
    span = problem.times[-1]
    times = np.append(np.linspace(0, 3 * span, 1501), np.geomspace(3.01, _LONG_RUN, 100) * span)
    curves = np.array([fit.curve(times).sum(axis=1) for fit in result.fits])
    # Once a stiff model has settled, the integrator may give up; it stays where it was.
    curves = (
        np.fmax.accumulate(curves, axis=1) if problem.model.cumulative else np.nan_to_num(curves)
    )
    total = result.weights @ curves
    if not problem.model.cumulative:
        return float(times[total.argmax()]), np.nan
    shape = np.fmax.accumulate(result.closest.curve(times).sum(axis=1))
    peak = float(times[np.gradient(shape, times).argmax()])
    final = total[-1] - np.interp(span, times, total) + _base(problem, len(problem.times) - 1).sum()
    return peak, float(final) if total[-1] - total[-13] < 0.02 * final else np.nan
