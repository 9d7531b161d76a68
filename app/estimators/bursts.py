"""The public functions that find and measure outbreaks."""

from typing import Any

import pandas as pd

from spreadcast.dynamics.bursts.measurement import measure_outbreaks
from spreadcast.dynamics.bursts.settings import BurstSettings
from spreadcast.dynamics.bursts.traces import read_traces
from spreadcast.reports.bursts import bursts_result
from spreadcast.reports.result import Result
from spreadcast.tables.settings import ReadSettings


def bursts(data: Any, **options: Any) -> Result:
    """Find the outbreaks in one or many series, and measure how they fade.

    After its top, an outbreak is exp(attenuation · t + peak) + baseline, with t in steps.

    Parameters
    ----------
    data
        A path or a DataFrame with counts over time or event times; or a list of them that
        continue each other.
    **options
        `id` is the column that tells many series apart. `counts` is "cumulative", "per-step" or
        "events", and is told from the data by default. `method` is "least-squares", or "paper" for
        the paper's iteration. `time`, `time_format`, `timezone`, `encoding`, `only` and
        `stray_dates` say how to read the table.

    Returns
    -------
    Result
        Its table is that of `find_bursts`. Its parts are `bursts`, which is the same table, and
        the `step`.

    Examples
    --------
    >>> import pandas, spreadcast
    >>> counts = [10] * 20 + [10 + 1024 / 2**age for age in range(10)]
    >>> result = spreadcast.bursts(pandas.DataFrame({"time": range(30), "posts": counts}))
    >>> result.table.half_life.round(2).tolist()
    [1.0]
    >>> result.report().title
    'Outbreaks'
    """
    settings = BurstSettings.take(options)
    traces, step = read_traces(data, settings.id, ReadSettings(**options), settings.counts)
    return bursts_result(measure_outbreaks(traces, step, settings.method))


def find_bursts(data: Any, **options: Any) -> pd.DataFrame:
    """Give the table of `bursts`.

    Parameters
    ----------
    data, **options
        As for `bursts`.

    Returns
    -------
    pandas.DataFrame
        A row for each outbreak: its `series`, `onset` and `peak_time`; the coefficients `peak`,
        `attenuation` and `baseline`; its `half_life` in steps; its `total` above the baseline; the
        fit's `r2` and number of `points`; and a `note` where there is no fit, or where the
        attenuation stops at a bound of the fit.

    Examples
    --------
    >>> import pandas, spreadcast
    >>> counts = [10] * 20 + [10 + 1024 / 2**age for age in range(10)]
    >>> found = spreadcast.find_bursts(pandas.DataFrame({"time": range(30), "posts": counts}))
    >>> found.peak_time.tolist(), found.total.round().tolist()
    ([20], [2048.0])
    """
    return bursts(data, **options).bursts
