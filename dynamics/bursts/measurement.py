"""Every outbreak of one or many series, with its coefficients."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from spreadcast.dynamics.bursts.decay import (
    FEWEST_POINTS,
    bound_reached,
    fit_decay,
    paper_iteration,
)
from spreadcast.dynamics.bursts.detection import find_outbreaks
from spreadcast.dynamics.bursts.traces import Trace
from spreadcast.tables.values.steps import Step, as_column

_NUMBERS = ["onset", "peak", "attenuation", "baseline", "half_life", "total", "peak_time", "r2"]
BOUND_NOTES = {
    "slowest": "attenuation at the fit's bound: it fades more slowly, if at all",
    "fastest": "attenuation at the fit's bound: it is gone within one step",
}


class Burst(NamedTuple):
    """Three positions in its trace, and the coefficients of its decay, which may be NaN."""

    onset: int
    top: int
    end: int
    attenuation: float = np.nan
    peak: float = np.nan
    baseline: float = np.nan
    bound: str | None = None  # of the attenuation, where the fit stopped at one


@dataclass(frozen=True)
class Outbreaks:
    table: pd.DataFrame
    measured: list[tuple[Trace, list[Burst]]]
    step: Step
    method: str


def measure_outbreaks(traces: list[Trace], step: Step, method: str) -> Outbreaks:
    measured = [(trace, measure(trace, step, method)) for trace in traces]
    rows = [_row(trace, step, burst) for trace, bursts in measured for burst in bursts]
    table = pd.DataFrame(rows, columns=["series", *_NUMBERS, "points", "note"])
    table = table.astype(dict.fromkeys(_NUMBERS, float))
    for name in ("onset", "peak_time"):
        table[name] = as_column(table[name].to_numpy(), step.calendar)
    return Outbreaks(with_sizes(table), measured, step, method)


def measure(trace: Trace, step: Step, method: str = "least-squares") -> list[Burst]:
    if len(trace.time) < FEWEST_POINTS:
        return []
    t = trace.time / step.length
    fit = fit_decay if method == "least-squares" else paper_iteration
    bursts = []
    for onset, top, end in find_outbreaks(t, trace.values).tolist():
        is_long_enough = end - top >= FEWEST_POINTS
        coefficients = fit(t[top:end] - t[top], trace.values[top:end]) if is_long_enough else ()
        burst = Burst(onset, top, end, *coefficients)
        if fit is fit_decay:
            burst = burst._replace(bound=bound_reached(burst.attenuation))
        bursts.append(burst)
    return bursts


def decay_curve(trace: Trace, step: Step, burst: Burst) -> np.ndarray:
    ages = (trace.time[burst.top : burst.end] - trace.time[burst.top]) / step.length
    return np.exp(burst.attenuation * ages + burst.peak) + burst.baseline


def with_sizes(table: pd.DataFrame) -> pd.DataFrame:
    """Set `half_life`, in steps, and the `total` above the baseline, from the coefficients."""
    return table.assign(
        half_life=np.log(2) / -table.attenuation,
        total=np.exp(table.peak) / -np.expm1(table.attenuation),
    )


def _row(trace: Trace, step: Step, burst: Burst) -> dict[str, Any]:
    observed = trace.values[burst.top : burst.end]
    errors = decay_curve(trace, step, burst) - observed
    spread = observed - observed.mean()
    r2 = 1 - (errors @ errors) / max(spread @ spread, 1e-300)
    cause = "too few points after the top" if len(observed) < FEWEST_POINTS else "the fit diverged"
    return burst._asdict() | {
        "series": trace.name,
        "onset": trace.time[burst.onset],
        "peak_time": trace.time[burst.top],
        "r2": r2,
        "points": len(observed),
        "note": BOUND_NOTES.get(burst.bound or "", "") if np.isfinite(r2) else cause,
    }
