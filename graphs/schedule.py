"""A log's windows and its chronological split. All spans are half-open."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from spreadcast.core import limits
from spreadcast.core.durations import DAY, HOUR, MINUTE, format_duration
from spreadcast.core.errors import InputError, notices
from spreadcast.core.parallel import on_a_worker
from spreadcast.graphs.settings import WindowSettings
from spreadcast.graphs.temporal import TemporalGraph

PARTS = ("train", "validation", "test")
FEWEST_EVENTS = 50
_CUTS = np.array([0.8, 0.9])
_THIN_SHARES = np.array([0.2, 0.005, 0.005])
_THIN_EVENTS = 100
_TRAINING_WINDOWS = 20
_ROUND_DURATIONS = np.concatenate(
    [
        [0.001, 0.01, 0.1, 1, 5, 15],
        MINUTE * np.array([1, 5, 15, 30]),
        HOUR * np.array([1, 3, 6, 12]),
        DAY * np.array([1, 7, 14, 30]),
    ]
)
_ROUND_NUMBERS = np.outer(10.0 ** np.arange(-6, 19), [1, 2, 5]).ravel()


@dataclass(frozen=True)
class Schedule:
    """A log's windows, and the cuts between its training, validation and test parts, in seconds."""

    window: float
    stride: float
    start: float
    train_end: float
    validation_end: float
    end: float
    split_by: str = "duration"

    @property
    def windows(self) -> int:
        return int(np.ceil((self.end - self.start) / self.stride))

    def as_settings(self) -> dict[str, Any]:
        """The `window` and `stride` that give these windows again."""
        return {"window": f"{self.window}s", "stride": f"{self.stride}s"}

    def part(self, name: str) -> tuple[float, float]:
        edges = (self.start, self.train_end, self.validation_end, self.end)
        index = PARTS.index(name)
        return edges[index], edges[index + 1]

    def step_number(self, start: float) -> int:
        """Windows are counted on through the parts, each of which begins a new one at its cut."""
        edges = np.minimum([self.start, self.train_end, self.validation_end, start], start)
        return int(np.ceil(np.round(np.diff(edges) / self.stride, 6)).sum())

    def steps(self, graph: TemporalGraph, start: float, end: float) -> pd.DataFrame:
        """The windows from `start` that hold an event. One that `end` cuts short is partial."""
        starts = start + self.stride * np.arange(np.ceil((end - start) / self.stride))
        ends = np.minimum(starts + self.window, end)
        events = np.searchsorted(graph.time, ends) - np.searchsorted(graph.time, starts)
        partial = starts + self.window > end
        steps = pd.DataFrame({"start": starts, "end": ends, "partial": partial, "events": events})
        return steps[events > 0]


@on_a_worker
def make_schedule(graph: TemporalGraph, settings: WindowSettings) -> Schedule:
    """Split 80/10/10 by duration, or by event count where that leaves a part too thin."""
    name = graph.reading.get("input", "The log")
    times = graph.time
    if len(times):
        times = times[graph.events_before(graph.span[0]) :]
    if strays := len(graph) - len(times):
        notices.warning(
            f"{strays} events lie far before all others. They are kept, outside the windows."
        )
    if len(times) < FEWEST_EVENTS or not _has_different_times(times, 5):
        raise InputError(
            f"{name} is too short: {len(times)} events at {len(np.unique(times))} different times. "
            f"Training and testing need at least {FEWEST_EVENTS} events at 5 different times."
        )
    start, last = graph.span
    tick = graph.resolution
    cuts = start + np.ceil(_CUTS * (last - start) / tick) * tick
    split_by = "duration"
    sizes = np.diff([0, *np.searchsorted(times, cuts), len(times)])
    if (sizes < np.maximum(_THIN_SHARES * len(times), min(_THIN_EVENTS, len(times) / 20))).any():
        notices.warning(
            "A split by duration leaves {:,} / {:,} / {:,} events, too thin to use. "
            "The split is by event count instead.".format(*sizes)
        )
        distinct = times[np.diff(times, prepend=-np.inf) > 0]
        at = np.searchsorted(distinct, times[(_CUTS * len(times)).astype(int)])
        first = np.clip(at[0], 3, len(distinct) - 2)
        cuts = distinct[[first, max(at[1], first + 1)]]
        split_by = "event count"

    training = graph.before(cuts[0])
    window = settings.seconds("window", graph.calendar) or choose_window(training)
    stride = settings.seconds("stride", graph.calendar) or window
    schedule = Schedule(
        window, stride, start, float(cuts[0]), float(cuts[1]), graph.present, split_by
    )
    check_windows(graph, schedule)
    return schedule


def _has_different_times(times: np.ndarray, count: int) -> bool:
    for _ in range(count - 1):
        times = times[np.searchsorted(times, times[0], "right") :] if len(times) else times
    return len(times) > 0


def check_windows(graph: TemporalGraph, schedule: Schedule) -> None:
    """Refuse a window or a stride that this log cannot be cut into."""
    name = graph.reading.get("input", "The log")
    window = schedule.window
    tick = graph.before(schedule.train_end).resolution
    training_length = schedule.train_end - schedule.start
    if schedule.stride > window:
        raise InputError("--stride is longer than the window, which would skip events.")
    if schedule.stride < tick:
        step = format_duration(tick, graph.calendar)
        raise InputError(
            f"{name} has times in steps of {step}. Use no shorter --window or --stride."
        )
    if 2 * window > training_length:
        length = format_duration(training_length, graph.calendar)
        raise InputError(
            f"{name} is too short for a window of {format_duration(window, graph.calendar)}: "
            f"its training part lasts {length}, and must hold two windows. Use a shorter --window."
        )
    remedy = "Use a longer --window or --stride."
    limits.enforce(schedule.windows, limits.WINDOWS, f"{name}: the number of windows", remedy)
    overlap = window / schedule.stride
    limits.enforce(overlap, limits.OVERLAP, "The window divided by the stride", remedy)


def choose_window(training: TemporalGraph) -> float:
    """The longest round length that gives twenty windows, and two in the last eighth of events."""
    time = training.time
    whole, latest = time[-1] - time[len(time) // 100], time[-1] - time[len(time) * 7 // 8]
    longest = min(whole / _TRAINING_WINDOWS, latest / 2 or np.inf)
    options = _ROUND_DURATIONS if training.calendar else _ROUND_NUMBERS
    return max(float(options[options <= max(longest, options[0])][-1]), training.resolution)
