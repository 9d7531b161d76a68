"""Whether a story is still rising, and how fast its bursts have faded."""

from typing import NamedTuple

import numpy as np

from spreadcast.core.errors import InputError
from spreadcast.dynamics.bursts.decay import FEWEST_POINTS
from spreadcast.dynamics.bursts.measurement import Burst, measure
from spreadcast.dynamics.bursts.traces import Trace
from spreadcast.models.intervals import NORMAL_QUANTILE
from spreadcast.tables.values.steps import Step


class Pace(NamedTuple):
    trace: Trace
    step: Step
    trend: str
    span: float  # the length of a quarter of the trace
    latest: float  # posts in the last quarter
    before: float  # posts in the quarter before
    fading: list[Burst]


def pace_of(trace: Trace, step: Step) -> Pace:
    """Compare the last two quarters of a story's posts."""
    if len(trace.time) < FEWEST_POINTS:
        raise InputError("The cascade is too young to tell its pace.")
    steps = max(1, len(trace.values) // 4)
    latest = trace.values[-steps:].sum()
    before = trace.values[-2 * steps : -steps].sum()
    # Two counts of chance events differ by about the root of their sum.
    if abs(latest - before) > NORMAL_QUANTILE * np.sqrt(latest + before):
        trend = "speeding up" if latest > before else "slowing"
    else:
        trend = "not clearly rising or slowing" if latest else "quiet"
    fading = [burst for burst in measure(trace, step) if np.isfinite(burst.attenuation)]
    return Pace(trace, step, trend, steps * step.length, latest, before, fading)
