"""From fits to a curve with a 90% interval, blending candidates by how they did in a backtest."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from spreadcast.core.errors import InputError
from spreadcast.dynamics.curves.catalogue import POWER, SFI
from spreadcast.dynamics.curves.problem import Problem, RecentGrowth
from spreadcast.dynamics.curves.solver import Fit, solve
from spreadcast.graphs.splits import HELD_OUT_SHARE
from spreadcast.models.intervals import NORMAL_QUANTILE

# On sfi's squared error, since a short backtest cannot see a heavy tail. It was set by hand on 30
# retweet curves, and `lessons` replaces it where a table has enough curves of its own.
PRIOR_HANDICAP = 30.0
_BACKTEST_SHARES = (0.5, 0.65, 1 - HELD_OUT_SHARE)  # of the points, to which the solver refits
_UNTESTED_ERROR = 0.7  # in logs, where the curve is too short for a backtest
_SURPRISE = 0.4  # in logs: what a curve may hold that its own past has not shown
_FLOOR = 2e-3  # of the data's scale; added to a growth before its log is taken
_LONG_RUN = 1000  # observed spans, after which a curve has its final size
_LAST_RISE = 0.02  # of the final size, which a curve may still gain in the last half of that


@dataclass(frozen=True)
class Blend:
    fits: list[Fit]
    errors: np.ndarray  # (fits, points) of the backtest, in logs of the growth
    backtest: list[tuple[str, int, float]]  # model, points seen, relative error at the last point
    closest: Fit  # to the observed curve; the best forecaster may follow only its latest part
    handicap: float = PRIOR_HANDICAP

    @property
    def weights(self) -> np.ndarray:
        if not self.errors.size:
            return np.full(len(self.fits), 1 / len(self.fits))
        handicaps = [1 if each.name == "power" else self.handicap for each in self.fits]
        weights = (handicaps * np.square(self.errors).mean(axis=1) + 1e-12) ** -2
        return weights / weights.sum()

    @property
    def misfit(self) -> float:
        """The blend's error in the backtest."""
        if not self.errors.size:
            return _UNTESTED_ERROR
        return np.sqrt(np.square(self.weights @ self.errors).mean())

    @property
    def leader(self) -> Fit:
        return self.fits[self.weights.argmax()]

    def growth_by(self, time: float, handicaps: np.ndarray) -> np.ndarray:
        """The forecast of one series' growth up to a time, under each of several handicaps."""
        floor = _FLOOR * self.closest.problem.scale
        logs = np.log(floor + np.array([_ahead(fit, np.array([time])).item() for fit in self.fits]))
        weights = np.array([replace(self, handicap=each).weights for each in handicaps])
        return (np.exp(weights @ logs) - floor).clip(0)


def default_candidates(times: np.ndarray, observed: np.ndarray) -> list[Problem]:
    return [Problem(SFI, times, observed), RecentGrowth(POWER, times, observed)]


def blend(problems: list[Problem], fit: Callable[[Problem], Fit], seed: int, tested: bool) -> Blend:
    """Fit each candidate, and if `tested`, weigh them by a backtest."""
    fits = list(map(fit, problems))
    whole = [
        each if type(p) is Problem else fit(Problem(p.model, p.times, p.observed))
        for p, each in zip(problems, fits, strict=True)
    ]
    closest = min(whole, key=lambda each: each.minimum.cost)
    errors, rows = _backtest(problems, _BACKTEST_SHARES if tested else (), seed)
    return Blend(fits, errors, rows, closest)


def _backtest(
    problems: list[Problem], shares: tuple[float, ...], seed: int
) -> tuple[np.ndarray, list[tuple[str, int, float]]]:
    """Each candidate's errors in logs, over the later half of each forecast; and Blend's rows."""
    data = problems[0]
    floor = _FLOOR * data.scale
    last = data.observed[-1].sum()
    names = [problem.model.name for problem in problems] + ["last value"]
    errors = np.zeros((len(problems), 0))
    rows = []
    for share in shares:
        seen = round(share * len(data.times))
        shorter = [replace(p, times=p.times[:seen], observed=p.observed[:seen]) for p in problems]
        try:
            growth = np.array([_ahead(solve(p, seed), data.times[seen:])[0] for p in shorter])
        except InputError:
            continue
        base = _base(shorter[0])
        true = (data.observed[seen:] - base).clip(0)
        later = np.log((growth + floor) / (true + floor))[:, len(true) // 2 :]
        errors = np.hstack([errors, later.reshape(len(problems), -1)])
        ends = [*(base + growth[:, -1]), data.observed[seen - 1]]
        for name, end in zip(names, ends, strict=True):
            rows.append((name, seen, abs(end.sum() - last) / max(last, floor)))
    return errors[:, np.isfinite(errors).all(axis=0)], rows


def _base(problem: Problem) -> np.ndarray:
    """What a forecast is added to: the latest running totals, or nothing."""
    backwards = problem.observed[::-1]
    latest = np.isfinite(backwards).argmax(axis=0)
    return backwards[latest, np.arange(len(latest))] * problem.model.cumulative


def _ahead(fit: Fit, times: np.ndarray, lanes: int | None = 1) -> np.ndarray:
    """For so many of the fit's lanes: growth since the last observation, or else the level."""
    problem = fit.problem
    curves = problem.predict(fit.lanes[None, :lanes], np.append(problem.times[-1], times))[0]
    return (curves[:, 1:] - curves[:, :1] * problem.model.cumulative).clip(0)


def curve_with_interval(result: Blend, future: np.ndarray) -> np.ndarray:
    """(estimate, lower, upper) over (the observed and future times, series)."""
    leader = result.leader
    problem = leader.problem
    fitted = result.closest.curve(problem.times)
    noise = NORMAL_QUANTILE * np.sqrt(np.nanmean(np.square(fitted - problem.observed), axis=0))
    past = np.array([fitted, (fitted - noise).clip(0), fitted + noise])
    if not len(future):
        return past
    floor = _FLOOR * problem.scale
    logs = np.log(floor + np.array([_ahead(fit, future)[0] for fit in result.fits]))
    centre = np.tensordot(result.weights, logs, 1)
    disagreement = np.tensordot(result.weights, np.square(logs - centre), 1)
    rate_spread = leader.log_spread(np.log(floor + _ahead(leader, future, lanes=None))).clip(0, 1)
    # The backtest looked about half a span ahead; errors grow with the log of the reach.
    reach = np.log1p(future / problem.times[-1])[:, None] / np.log(2.5)
    misfit = min(2 * result.misfit, np.hypot(result.misfit, _SURPRISE), 1)
    variance = disagreement + rate_spread**2 + (misfit * reach) ** 2
    margin = NORMAL_QUANTILE * np.sqrt(variance).clip(0, 2)
    ahead = (np.exp([centre, centre - margin, centre + margin]) - floor).clip(0)
    if problem.model.cumulative:
        ahead = np.maximum.accumulate(ahead, axis=1)
    else:
        ahead[1:] = (ahead[1] - noise).clip(0), ahead[2] + noise
    if not np.isfinite(ahead).all():
        raise InputError("The fitted model explodes within the horizon. Shorten --horizon.")
    return np.concatenate([past, _base(problem) + ahead], axis=1)


def landmarks(result: Blend) -> tuple[float, float]:
    """When the curve rises fastest or stands highest; and where it ends, NaN if it never does."""
    problem = result.leader.problem
    span = problem.times[-1]
    times = np.append(np.linspace(0, 3 * span, 1501), np.geomspace(3.01, _LONG_RUN, 100) * span)
    curves = [fit.curve(times).sum(axis=1) for fit in result.fits]
    if not problem.model.cumulative:
        return times[(result.weights @ np.nan_to_num(curves)).argmax()], np.nan
    # Once a stiff model has settled, the integrator may give up; it stays where it was.
    total = result.weights @ np.fmax.accumulate(curves, axis=1)
    closest = np.fmax.accumulate(result.closest.curve(times).sum(axis=1))
    peak = times[np.gradient(closest, times).argmax()]
    final = total[-1] - np.interp(span, times, total) + _base(problem).sum()
    halfway = total[times <= times[-1] / 2][-1]
    return peak, final if total[-1] - halfway < _LAST_RISE * final else np.nan
