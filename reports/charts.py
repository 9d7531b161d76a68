"""Plotly figures as plain dicts, in colours and dashes that colour-blind readers can tell apart."""

import html
from typing import Any

import numpy as np
import pandas as pd

from spreadcast.reports.wording import cut

Chart = dict[str, Any]

# Okabe and Ito's palette
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555")
_DASHES = ("solid", "dash", "dot", "dashdot")
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "x")
_MOST_POINTS = 2000
_FEWEST_POINTS = 60
_LONGEST_TICK = 22
# A template refers to a user's text and never holds it, or Plotly would read any "%{" in it.
_NAME = "%{fullData.name}"


def label(text: Any, longest: int = 80) -> str:
    """Plotly reads some HTML in labels, so a user's text is escaped."""
    return html.escape(cut(text, longest), quote=False)


def on_axis(seconds: Any, calendar: bool, zone: str = "UTC") -> np.ndarray:
    values = np.asarray(seconds, float)
    if not calendar:
        return values
    local = pd.DatetimeIndex(values.astype("datetime64[s]"), tz="UTC").tz_convert(zone)
    return local.tz_localize(None).to_numpy().astype(str)


def line(x: Any, y: Any, name: str, style: int = 0, mode: str | None = None) -> Chart:
    """Traces of one name share a legend entry. NaN breaks the line."""
    x, y = np.asarray(x), np.asarray(y, float)
    kept = _thinned(y)
    x, y = x[kept], y[kept]
    colour = COLOURS[style % len(COLOURS)]
    # A point between two gaps has no line to show it.
    is_known = np.pad(~np.isnan(y), 1)
    is_alone = is_known[1:-1] & ~is_known[:-2] & ~is_known[2:]
    is_dotted = len(x) <= _FEWEST_POINTS
    mode = mode or ("lines+markers" if is_dotted else "lines")
    size = 6
    if mode == "lines" and is_alone.any():
        mode, size = "lines+markers", 6 if is_dotted else 3
    return {
        "x": x,
        "y": y,
        "name": label(name),
        "legendgroup": label(name),
        "mode": mode,
        "line": {"color": colour, "dash": _DASHES[style % len(_DASHES)], "width": 2},
        "marker": {"color": colour, "symbol": _SYMBOLS[style % len(_SYMBOLS)], "size": size},
        "hovertemplate": f"{_NAME}<br>%{{x}}<br>%{{y:{_digits(y)}}}<extra></extra>",
    }


def forecast(
    x: Any,
    estimate: Any,
    lower: Any,
    upper: Any,
    name: str,
    style: int = 0,
    mode: str | None = "lines",
    word: str = "forecast",
) -> list[Chart]:
    """A line in its 90% band. Hovering gives both, and the legend hides both."""
    x = np.asarray(x)
    values = np.column_stack([estimate, lower, upper]).astype(float)
    kept = _thinned(values[:, 0])
    x, values = x[kept], values[kept]
    trace = line(x, values[:, 0], name, style, mode)
    if len(x) == 1:  # a band would have no width
        trace |= {"mode": "markers", "error_y": _whiskers(*values.T)}
    told = f"{_NAME}<br>%{{x}}<br>{word} {_with_range('y', values)}"
    return [
        _band(x, values[:, 1], values[:, 2], style) | {"legendgroup": trace["legendgroup"]},
        trace | {"customdata": values[:, 1:], "hovertemplate": told},
    ]


def ranges(estimate: Any, lower: Any, upper: Any, name: str, style: int = 0) -> Chart:
    """Points with their 90% ranges, for `by_name`."""
    values = np.column_stack([estimate, lower, upper]).astype(float)
    return line(values[:, 0], values[:, 0], name, style, "markers") | {
        "error_x": _whiskers(*values.T),
        "customdata": values[:, 1:],
        "hovertemplate": f"%{{hovertext}}<br>{_NAME} {_with_range('x', values)}",
    }


def with_gaps(table: pd.DataFrame, column: str, step: float) -> pd.DataFrame:
    """An empty row after each row whose next one is more than a step later, to break a line."""
    times = table[column].to_numpy(float)
    before_gap = times[:-1][np.diff(times) > 1.5 * step]
    if not len(before_gap):
        return table
    gaps = pd.DataFrame({column: before_gap + step})
    return pd.concat([table, gaps]).sort_values(column, kind="stable", ignore_index=True)


def _band(x: np.ndarray, lower: np.ndarray, upper: np.ndarray, style: int) -> Chart:
    """An outline for each stretch without a gap. The point that ends each has no value."""
    edges = np.flatnonzero(np.diff(np.pad(~np.isnan(lower + upper), 1))).reshape(-1, 2)
    xs, ys = [x[:0]], [upper[:0]]
    for start, end in edges:
        xs += [x[start:end], x[start:end][::-1], x[start : start + 1]]
        ys += [upper[start:end], lower[start:end][::-1], np.array([np.nan])]
    return {
        "x": np.concatenate(xs),
        "y": np.concatenate(ys),
        "mode": "none",
        "fill": "toself",
        "fillcolor": COLOURS[style % len(COLOURS)],
        "opacity": 0.15,
        "hoverinfo": "skip",
        "showlegend": False,
    }


def _whiskers(middle: np.ndarray, low: np.ndarray, high: np.ndarray) -> Chart:
    return {"array": high - middle, "arrayminus": middle - low, "thickness": 1}


def _digits(values: np.ndarray) -> str:
    """Plotly's format for these values, which has no exponent."""
    return ",.0f" if (np.abs(values) >= 1000).any() else ",.3~r"


def _with_range(axis: str, values: np.ndarray) -> str:
    value, low, high = (
        f"%{{{part}:{_digits(values)}}}" for part in (axis, "customdata[0]", "customdata[1]")
    )
    return f"{value}<br>90% range {low} to {high}<extra></extra>"


def chart(
    traces: list[Chart], x: str, y: str, log: str = "", category: bool = False, present: Any = None
) -> Chart:
    """`log` names the logarithmic axes: "x", "y" or "xy". A rule marks the `present`."""
    layout: Chart = {
        "margin": {"l": 55, "r": 15, "t": 10, "b": 45},
        "legend": {"orientation": "h", "y": 1.02, "yanchor": "bottom"},
        "font": {"family": "system-ui, sans-serif", "color": "#1c2430"},
        "hovermode": "closest",
        "hoverlabel": {"bgcolor": "#fff", "font": {"color": "#1c2430"}, "align": "left"},
    }
    for axis, title in (("x", x), ("y", y)):
        layout[f"{axis}axis"] = {
            "title": {"text": label(title), "standoff": 10},
            "zeroline": False,
            "automargin": True,
            "exponentformat": "none",
            "separatethousands": True,
        }
        if axis in log:
            layout[f"{axis}axis"] |= {"type": "log", "dtick": 1}
    layout["xaxis"] |= {"type": "category"} if category else {"tickangle": 0}
    if present is not None:
        rule = {"color": "#8793a3", "width": 1, "dash": "dot"}
        ends = {"x0": present, "x1": present, "y0": 0, "y1": 1, "yref": "paper"}
        layout["shapes"] = [{"type": "line", "line": rule} | ends]
    return {"data": traces, "layout": layout}


def lightened(figure: Chart, most: int) -> Chart:
    """With about `most` points in a trace at most."""

    def lighten(trace: Chart) -> Chart:
        y = np.asarray(trace["y"])
        if y.dtype.kind != "f" or trace.keys() & {"text", "hovertext", "error_y", "error_x"}:
            return trace
        kept = _thinned(y, max(most, _FEWEST_POINTS))
        series = trace.keys() & {"x", "y", "customdata"}
        return trace | {key: np.asarray(trace[key])[kept] for key in series}

    return figure | {"data": list(map(lighten, figure["data"]))}


def ranked_bars(names: Any, values: Any, title: str, percent: bool = False) -> Chart:
    """A bar for each name, the first on top."""
    bars: Chart = {"type": "bar", "orientation": "h", "marker": {"color": COLOURS[0]}}
    bars |= {"x": np.asarray(values, float), "name": label(title), "showlegend": False}
    return by_name([bars], names, title, percent)


def by_name(traces: list[Chart], names: Any, title: str, percent: bool = False) -> Chart:
    """Traces with an x for each name. Names stay readable in a narrow window, as rows."""
    rows, labels = list(range(len(names))), [label(name, _LONGEST_TICK) for name in names]

    def in_rows(trace: Chart) -> Chart:
        trace = trace | {"y": rows, "hovertext": [label(name) for name in names]}
        if "customdata" in trace:
            return trace
        digits = ".2~p" if percent else _digits(trace["x"])
        return trace | {
            "hovertemplate": f"%{{hovertext}}<br>{_NAME} %{{x:{digits}}}<extra></extra>"
        }

    figure = chart(list(map(in_rows, traces)), title, "")
    if percent:
        figure["layout"]["xaxis"]["tickformat"] = ".2~p"
    figure["layout"]["yaxis"] |= {
        "tickvals": rows,
        "ticktext": labels,
        "range": [len(rows) - 0.5, -0.5],
        "showgrid": False,
        "ticklabelstandoff": 6,
    }
    figure["layout"]["xaxis"]["rangemode"] = "tozero"
    figure["layout"]["height"] = 110 + 24 * len(rows)
    return figure


def _thinned(y: np.ndarray, most: int = _MOST_POINTS) -> np.ndarray | slice:
    """Of a long series, each stretch's lowest and highest point and a gap, so all three survive."""
    if len(y) <= most:
        return slice(None)
    is_gap = np.isnan(y)
    stretch = np.arange(len(y)) * (most // (3 if is_gap.any() else 2) - 1) // len(y)
    known = pd.Series(y)[~is_gap].groupby(stretch[~is_gap])
    gaps = np.flatnonzero(is_gap)[np.unique(stretch[is_gap], return_index=True)[1]]
    return np.unique([0, *known.idxmin(), *known.idxmax(), *gaps, len(y) - 1])
