"""Results and reports on outbreaks."""

from functools import partial

import numpy as np

from spreadcast.dynamics.bursts.measurement import BOUND_NOTES, Burst, Outbreaks, decay_curve
from spreadcast.dynamics.bursts.traces import Trace
from spreadcast.models.intervals import LEVEL
from spreadcast.reports.charts import Chart, band, chart, line, on_axis
from spreadcast.reports.page import Page, Section
from spreadcast.reports.result import Result, show_table
from spreadcast.tables.values.steps import Step

_DRAWN_SERIES = 8
_DRAWN_BURSTS = 50  # of one series
# A half-life at the fit's bound is a limit, and no measurement.
_AT_BOUND = {"slowest": "fades too slowly to measure", "fastest": "is gone within one step"}
_METHOD = (
    "After its top, an outbreak is fitted as exp(attenuation · t + peak) + baseline. The band "
    "holds 90% of its points."
)


def bursts_result(found: Outbreaks) -> Result:
    table = found.table
    series = f"{table.series.nunique():,} of {len(found.measured):,} series"
    answer = f"{len(table):,} outbreaks in {series}."
    if table.total.notna().any():
        top = table.loc[table.total.idxmax()]
        limits = {note: _AT_BOUND[bound] for bound, note in BOUND_NOTES.items()}
        fading = limits.get(top.note, f"halves every {top.half_life:.2g} steps of {found.step}")
        answer += f" The largest, in {top.series[:80]}, {fading}."
    if bounded := table.note.isin(BOUND_NOTES.values()).sum():
        answer += f" The attenuation stops at the fit's bound in {bounded:,}; see their note."
    parts = {"step": str(found.step), "bursts": table}
    return Result(f"{answer}\n{show_table(table)}", parts, table, partial(_page, found, answer))


def _page(found: Outbreaks, answer: str) -> Page:
    largest = found.table.sort_values("total", ascending=False)
    sections = [
        Section(name, chart=_decay_chart(trace, found.step, bursts))
        for name in largest.series.unique()[:_DRAWN_SERIES]
        for trace, bursts in found.measured
        if trace.name == name
    ]
    sections.append(Section("All outbreaks", table=largest))
    trust = "No decay was fitted."
    if largest.r2.notna().any():
        explained = largest.r2.median()
        trust = f"The fitted decay explains {explained:.0%} of the typical outbreak's variance."
    settings = {"method": found.method, "step": str(found.step)}
    return Page("Outbreaks", answer, trust, sections, _METHOD, settings)


def _decay_chart(trace: Trace, step: Step, bursts: list[Burst]) -> Chart:
    x = on_axis(trace.time, step.calendar)
    lines = [line(x, trace.values, "observed")]
    for i, burst in enumerate(bursts[:_DRAWN_BURSTS]):
        span = slice(burst.top, burst.end)
        fitted = decay_curve(trace, step, burst)
        margin = np.quantile(np.abs(fitted - trace.values[span]), LEVEL)
        lines += [
            band(x[span], (fitted - margin).clip(min(0, trace.values.min())), fitted + margin, 1),
            line(x[span], fitted, "fitted decay", 1, "lines") | {"showlegend": not i},
        ]
    return chart(lines, "time (UTC)" if step.calendar else "time", "value")
