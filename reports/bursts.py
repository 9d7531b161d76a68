"""The result and the report on outbreaks."""

from functools import partial

import numpy as np
import pandas as pd

from spreadcast.dynamics.bursts.measurement import BOUND_NOTES, Burst, Outbreaks, decay_curve
from spreadcast.dynamics.bursts.traces import Trace
from spreadcast.models.intervals import LEVEL
from spreadcast.reports.charts import Chart, chart, forecast, line, on_axis, with_gaps
from spreadcast.reports.page import Page
from spreadcast.reports.result import Result, show_table
from spreadcast.reports.sections import Choice, Section, Source, View
from spreadcast.reports.wording import Worded, counted, duration, excerpt, moment, number
from spreadcast.tables.values.steps import Step, as_column

# A half-life at the fit's bound is a limit, and no measurement.
_AT_BOUND = {
    BOUND_NOTES["slowest"]: "fades too slowly to measure",
    BOUND_NOTES["fastest"]: "is gone within one step",
}
_METHOD = (
    "After its top, an outbreak is fitted as a count that falls by the same share at every step, "
    "down to a usual level. The band holds 90% of its points."
)


def bursts_result(found: Outbreaks) -> Result:
    table, counts = found.table, _in_counts(found)
    series = f"{table.series.nunique():,} of {len(found.measured):,} series"
    answer = f"{counted(len(table), 'outbreak')} in {series}."
    if table.total.notna().any():
        largest = counts.loc[table.total.idxmax()]
        answer += f" The largest, in {excerpt(largest.series, 80)}, {_course(largest)}."
    text = answer
    if bounded := table.note.isin(BOUND_NOTES.values()).sum():
        text += f" The attenuation stops at the fit's bound in {bounded:,}; see their note."
    parts = {"step": str(found.step), "bursts": table}
    return Result(f"{text}\n{show_table(counts)}", parts, table, partial(_page, found, answer))


def _in_counts(found: Outbreaks) -> pd.DataFrame:
    """The result's `peak` is a logarithm, so readers get the count that was seen at the top."""
    table, step = found.table, found.step
    tops = [trace.values[burst.top] for trace, bursts in found.measured for burst in bursts]
    halving = [
        Worded(duration(length, step.calendar) if np.isfinite(length) else "", length)
        for length in table.half_life.mask(table.note.isin(_AT_BOUND)) * step.length
    ]
    return pd.DataFrame(
        {
            "series": table.series,
            "began": table.onset,
            "top_at": table.peak_time,
            "count_at_top": np.array(tops, float),
            "usual_level": table.baseline.round(2),
            "halves_every": halving,
            "total_above_usual": table.total.round(1),
            "r2": table.r2,
            "note": table.note.replace(_AT_BOUND),
        }
    )


def _course(outbreak: pd.Series) -> str:
    top = f"reached {number(outbreak.count_at_top)} at {moment(outbreak.top_at)}"
    if outbreak.note in _AT_BOUND.values():
        return f"{top}, and {outbreak.note}"
    return f"{top}, and halves every {outbreak.halves_every}" if outbreak.halves_every.text else top


def _page(found: Outbreaks, answer: str) -> Page:
    step, table = found.step, _in_counts(found)
    owners = np.repeat(np.arange(len(found.measured)), [len(own) for _, own in found.measured])
    table = table.set_axis(owners).sort_values("total_above_usual", ascending=False, kind="stable")
    largest = table[~table.index.duplicated()]
    have_points = [place for place, (trace, _) in enumerate(found.measured) if len(trace.time)]
    order = list(dict.fromkeys([*largest.index, *have_points]))
    names = [found.measured[place][0].name for place in order]
    choice = Choice(
        "series", "series", names, partial(_view, found, order, largest), order="largest"
    )
    sections = [Section("Look at a series", choice=choice), Section("All outbreaks", table=table)]
    trust = "This describes the past and forecasts nothing, so there is no simple rule to beat."
    if table.r2.notna().any():
        trust += f" The fitted decay explains {table.r2.median():.0%} of a typical outbreak's fall."
    ends = np.ravel([found.measured[place][0].time[[0, -1]] for place in have_points])
    holds = f"{len(found.measured):,} series in steps of {step}"
    source = Source.of_times(as_column(ends, step.calendar), holds)
    settings = {"method": found.method, "step": str(step)}
    return Page("Outbreaks", answer, trust, sections, _METHOD, settings, source)


def _view(found: Outbreaks, order: list[int], largest: pd.DataFrame, place: int) -> View:
    trace, bursts = found.measured[order[place]]
    text = "It has no outbreak."
    if bursts:
        which = "It" if len(bursts) == 1 else "The largest"
        course = _course(largest.loc[order[place]])
        text = f"This series has {counted(len(bursts), 'outbreak')}. {which} {course}."
    return View(text, _decay_chart(trace, found.step, bursts))


def _decay_chart(trace: Trace, step: Step, bursts: list[Burst]) -> Chart:
    seen = with_gaps(pd.DataFrame({"time": trace.time, "count": trace.values}), "time", step.length)
    traces = [line(on_axis(seen.time, step.calendar), seen["count"], "observed")]
    decays = [_decay(trace, step, burst) for burst in bursts if np.isfinite(burst.attenuation)]
    if decays:
        time, *values = np.concatenate(decays, axis=1)
        fitted, lower, upper = values
        x = on_axis(time, step.calendar)
        traces += forecast(x, fitted, lower, upper, "fitted decay", 1, word="about")
    return chart(traces, "time", "count")


def _decay(trace: Trace, step: Step, burst: Burst) -> np.ndarray:
    """Rows of times, fitted counts and their band. An empty point parts it from the next."""
    span = slice(burst.top, burst.end)
    fitted = decay_curve(trace, step, burst)
    margin = np.quantile(np.abs(fitted - trace.values[span]), LEVEL)
    lower = (fitted - margin).clip(min(0, trace.values.min()))
    gap = [trace.time[burst.end - 1], np.nan, np.nan, np.nan]
    return np.column_stack([[trace.time[span], fitted, lower, fitted + margin], gap])
