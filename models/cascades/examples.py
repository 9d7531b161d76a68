"""The finished cascades that the size and driver models learn from, and at which ages."""

import numpy as np

from spreadcast.core.durations import format_duration
from spreadcast.core.errors import InputError
from spreadcast.features.cascades.growth import rows_by_age
from spreadcast.graphs.cascades import Cascades
from spreadcast.models.cascades.settings import SizeSettings

FEWEST_CASCADES = 20
_USUAL_EXAMPLES = 10_000  # and more in a long log, so that the time to fit follows its length
_ROWS_AN_EXAMPLE = 12
_AGE_EDGES = np.array([0, 0.003, 0.02, 0.05, 0.1, 0.25, 0.5, 1])  # in horizons, between examples


def finished_cascades(history: Cascades, horizon: float) -> np.ndarray:
    """A cascade younger than the horizon when the log ends may still grow."""
    return np.flatnonzero(history.began + horizon < history.end)


def example_ages(count: int, settings: SizeSettings) -> tuple[np.ndarray, np.ndarray]:
    """Each of `count` cascades at an age between each two edges, and at the usual age."""
    widths = np.diff(_AGE_EDGES)
    draws = np.random.default_rng(settings.seed).random((count, len(widths)))
    shares = _AGE_EDGES[:-1] + widths * draws
    shares[::2, 0] = 0  # a root alone is a common question
    ages = np.column_stack([shares * settings.final_age, np.full(count, settings.usual_age)])
    return np.repeat(np.arange(count), ages.shape[1]), ages.ravel()


def sampled_examples(
    history: Cascades, finished: np.ndarray, settings: SizeSettings
) -> tuple[np.ndarray, np.ndarray]:
    """Where there are too many, those with more rows so far are likelier to be kept."""
    place, ages = example_ages(len(finished), settings)
    draws = np.random.default_rng([settings.seed, 1]).random(len(ages))
    priority = draws / np.sqrt(rows_by_age(history, finished[place], ages))
    most = max(_USUAL_EXAMPLES, len(history.time) // _ROWS_AN_EXAMPLE)
    kept = np.sort(np.argsort(priority)[:most])
    return place[kept], ages[kept]


def too_few(history: Cascades, horizon: float, finished: int) -> InputError:
    needed = f"A size model learns from at least {FEWEST_CASCADES} cascades"
    if len(history) < FEWEST_CASCADES:
        return InputError(
            f"{needed}, and the history has {len(history)}. Give more history, or name the "
            "column of the cascades with --cascade."
        )
    age = format_duration(horizon, history.calendar)
    length = format_duration(np.ptp(history.time), history.calendar)
    steps = "" if history.calendar else " Its times are plain numbers, and 1h is 3600 of them."
    return InputError(
        f"{needed} that began at least the horizon of {age} before the history ends. "
        f"The history spans {length}, and {finished} of its {len(history):,} cascades did."
        f"{steps} Give more history, or a shorter --horizon."
    )
