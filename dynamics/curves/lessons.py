"""What each running curve learns from the others: their growth, and whom to trust.

The default forecast is replayed on some peers, cut at about the running curve's age. How they
really went on sets the handicap against `sfi`, and the share of the peers' own forecast.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from spreadcast.core.durations import DAY
from spreadcast.core.errors import InputError, notices
from spreadcast.core.parallel import distribute
from spreadcast.dynamics.curves.counts import Curve
from spreadcast.dynamics.curves.forecast import PRIOR_HANDICAP, Blend, blend, default_candidates
from spreadcast.dynamics.curves.peers import Peers, Record
from spreadcast.dynamics.curves.pooling import (
    FEWEST_PEERS,
    PooledGrowth,
    Snapshot,
    latest_peers,
    pooled_growth,
)
from spreadcast.dynamics.curves.settings import CurveSettings
from spreadcast.dynamics.curves.solver import solve
from spreadcast.dynamics.series import EVENT_STEPS

# A replay costs as much as a curve, so running curves share theirs: they take the earliest peers,
# and round their ages down to a power of this ratio.
_AGE_RATIO = 2**0.5
_REPLAYS = 20  # for one running curve
_FEWEST_POINTS = 12  # of a replayed curve, so that its own backtest can be fitted
_HANDICAP_POWERS = np.linspace(-1, 2, 13)  # of the prior, which are tried
_SHARES = np.linspace(0, 1, 21)
_PRIOR_PEERS = 4  # to move a prior by 1, the replays must save as much error as so many have
_LONGEST_STEP = DAY / 4  # in which the time of day shows


class Lesson(NamedTuple):
    handicap: float = PRIOR_HANDICAP
    pooled: PooledGrowth | None = None


class _Trial(NamedTuple):
    """Some peers, to be forecast from one age to another."""

    numbers: np.ndarray
    age: float
    later_age: float


def learn_lessons(
    labels: Sequence[dict[str, str]], curves: Sequence[Curve | InputError], settings: CurveSettings
) -> list[Lesson]:
    """A lesson for each curve, from the others of its column."""
    by_column: dict[str, list[tuple[float, str, int, Curve]]] = {}
    for position, (own, curve) in enumerate(zip(labels, curves, strict=True)):
        if isinstance(curve, Curve) and len(curve.time) > 1:
            entry = curve.start, own.get("id", ""), position, curve
            by_column.setdefault(own["series"], []).append(entry)
    lessons: dict[int, Lesson] = {}
    for entries in by_column.values():
        _, _, positions, in_order = zip(*sorted(entries), strict=True)
        lessons |= dict(zip(positions, _of_one_column(in_order, settings), strict=True))
    return [lessons.get(position, Lesson()) for position in range(len(curves))]


def _of_one_column(curves: Sequence[Curve], settings: CurveSettings) -> list[Lesson]:
    lessons = [Lesson()] * len(curves)
    if len(curves) <= FEWEST_PEERS:
        return lessons
    peers = Peers([Record.of(curve) for curve in curves], share_a_clock=not settings.ages)
    if not (settings.ages or curves[0].step.calendar) and _may_be_ages(peers):
        notices.warning(
            "The curves begin at one time, and some end early. No curve learns from rows later "
            "than its own last. If the times count from each curve's own start, give --ages."
        )
    running = {}
    for number, curve in enumerate(curves):
        ages = curve.step.after(curve.time[-1], 1 + np.arange(settings.horizon or 0)) - curve.start
        if pooled := pooled_growth(peers, number, ages, _shows_hours(curve)):
            age = peers.records[number].ages[-1]
            rounded = _AGE_RATIO ** np.floor(np.log(age) / np.log(_AGE_RATIO))
            later_age = ages[pooled.knots[-1]]
            earliest = np.flatnonzero(peers.known_ages(number) >= later_age)[:_REPLAYS]
            running[number] = pooled, _Trial(earliest, rounded, later_age)

    wanted = sorted({(peer, trial.age) for _, trial in running.values() for peer in trial.numbers})
    cuts = [_cut(peers.records[peer], age) for peer, age in wanted]
    replays = dict(zip(wanted, distribute(partial(_replay, settings.seed), cuts), strict=True))
    for number, (pooled, trial) in running.items():
        own = [replays[peer, trial.age] for peer in trial.numbers]
        with np.errstate(all="ignore"):
            lessons[number] = _judge(
                peers, number, _shows_hours(curves[number]), pooled, trial, own
            )
    return lessons


def _may_be_ages(peers: Peers) -> bool:
    """Whether some curve would have enough peers if the times were ages, as they seem to be."""
    ends = np.array([record.ages[-1] for record in peers.records])
    return not np.ptp(peers.began) and (ends > ends.min()).sum() >= FEWEST_PEERS


def _shows_hours(curve: Curve) -> bool:
    return curve.step.calendar and curve.step.length <= _LONGEST_STEP


def _cut(record: Record, age: float) -> tuple[np.ndarray, np.ndarray]:
    """A record up to an age, at even times that end at 1."""
    points = np.clip(np.searchsorted(record.ages, age, "right"), _FEWEST_POINTS, EVENT_STEPS)
    times = np.linspace(0, 1, points)
    return times, record.at(age * times)[:, None]


def _replay(seed: int, cut: tuple[np.ndarray, np.ndarray]) -> Blend | None:
    if not np.ptp(cut[1]):
        return None
    try:
        with np.errstate(all="ignore"):
            return blend(default_candidates(*cut), partial(solve, seed=seed), seed, tested=True)
    except InputError:
        return None


def _judge(
    peers: Peers,
    number: int,
    by_hour: bool,
    pooled: PooledGrowth,
    trial: _Trial,
    replays: list[Blend | None],
) -> Lesson:
    """The handicap, and then the share, with the least error in the peers' log totals."""
    handicaps = PRIOR_HANDICAP**_HANDICAP_POWERS
    reach = trial.later_age / trial.age
    growth = np.array(
        [each.growth_by(reach, handicaps) if each else np.nan * handicaps for each in replays]
    )
    is_usable = np.isfinite(growth).all(axis=1)
    if is_usable.sum() < FEWEST_PEERS // 2:
        return Lesson(pooled=pooled)

    used = np.union1d(trial.numbers, latest_peers(peers.known_ages(number), trial.later_age))
    snapshot = Snapshot.of(peers, np.append(used, number), trial.age, by_hour)
    later = peers.totals(used, np.array([trial.later_age]))[:, 0]
    regression = snapshot.regress(np.arange(len(used)), later)
    rows = np.searchsorted(used, trial.numbers[is_usable])
    own = np.log(growth[is_usable].T + snapshot.floors[rows])

    def best(logs: np.ndarray, distances: np.ndarray) -> int:
        """Of several forecasts (choices, peers), given how far each is from the prior."""
        base = snapshot.totals[rows]
        errors = np.abs(np.log((base + np.exp(logs)) / (base + np.exp(regression.true[rows]))))
        typical = errors[np.abs(distances).argmin()].mean()
        return int((errors.sum(axis=1) + _PRIOR_PEERS * (typical + 1e-9) * distances**2).argmin())

    handicap = best(own, _HANDICAP_POWERS - 1)
    mixed = own[handicap] + _SHARES[:, None] * (regression.held_out[rows] - own[handicap])
    share = _SHARES[best(mixed, _SHARES - pooled.shares[-1])]
    return Lesson(handicaps[handicap], pooled.with_last_share(share))
