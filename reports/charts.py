"""Plotly figures as plain dicts, in colours and dashes that colour-blind readers can tell apart."""

import html
from typing import Any

import numpy as np
import pandas as pd

Chart = dict[str, Any]

# Okabe and Ito's palette
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555")
_DASHES = ("solid", "dash", "dot", "dashdot")
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "x")
_MOST_POINTS, _FEWEST_POINTS, _LONGEST_TICK = 2000, 60, 22


def label(text: Any, longest: int = 80) -> str:
    """Plotly reads some HTML in labels, so a user's text is escaped."""
    text = str(text)
    return html.escape(text[:longest] + "…" * (len(text) > longest), quote=False)


def on_axis(seconds: Any, calendar: bool, zone: str = "UTC") -> np.ndarray:
    values = np.asarray(seconds, float)
    if not calendar:
        return values
    local = pd.DatetimeIndex(values.astype("datetime64[s]"), tz="UTC").tz_convert(zone)
    return local.tz_localize(None).to_numpy().astype(str)


def line(x: Any, y: Any, name: str, style: int = 0, mode: str | None = None) -> Chart:
    x, y = _thinned(np.asarray(x), np.asarray(y, float))
    colour = COLOURS[style % len(COLOURS)]
    return {
        "x": x,
        "y": y,
        "name": label(name),
        "mode": mode or ("lines+markers" if len(x) <= 60 else "lines"),
        "line": {"color": colour, "dash": _DASHES[style % len(_DASHES)], "width": 2},
        "marker": {"color": colour, "symbol": _SYMBOLS[style % len(_SYMBOLS)], "size": 6},
    }


def band(x: Any, lower: Any, upper: Any, style: int = 0) -> Chart:
    step = max(1, len(x) // _MOST_POINTS)
    x, lower, upper = (np.asarray(values)[::step] for values in (x, lower, upper))
    return {
        "x": np.concatenate([x, x[::-1]]),
        "y": np.concatenate([upper, lower[::-1]]),
        "mode": "none",
        "fill": "toself",
        "fillcolor": COLOURS[style % len(COLOURS)],
        "opacity": 0.15,
        "hoverinfo": "skip",
        "showlegend": False,
    }


def chart(traces: list[Chart], x: str, y: str, log: str = "", category: bool = False) -> Chart:
    """`log` names the axes with a logarithmic scale: "x", "y" or "xy"."""
    layout: Chart = {
        "margin": {"l": 55, "r": 15, "t": 10, "b": 45},
        "legend": {"orientation": "h", "y": 1.02, "yanchor": "bottom"},
        "font": {"family": "system-ui, sans-serif", "color": "#1c2430"},
    }
    for axis, title in (("x", x), ("y", y)):
        layout[f"{axis}axis"] = {
            "title": {"text": label(title)},
            "zeroline": False,
            "automargin": True,
        }
        if axis in log:
            layout[f"{axis}axis"] |= {"type": "log", "dtick": 1}
    if category:
        layout["xaxis"]["type"] = "category"
    return {"data": traces, "layout": layout}


def lightened(figure: Chart, most: int) -> Chart:
    """With at most `most` points in a trace, and no more digits than can be seen."""

    def lighten(trace: Chart) -> Chart:
        x, y = np.asarray(trace["x"]), np.asarray(trace["y"])
        if y.dtype.kind != "f" or trace.keys() & {"text", "error_y", "error_x"}:
            return trace
        x, y = _thinned(x, y, max(most, _FEWEST_POINTS))
        return trace | {"x": x, "y": [float(f"{value:.6g}") for value in y]}

    return figure | {"data": list(map(lighten, figure["data"]))}


def ranked_bars(names: Any, values: Any, title: str, percent: bool = False) -> Chart:
    """A bar for each name, the first on top."""
    bars = {"type": "bar", "orientation": "h", "marker": {"color": COLOURS[0]}}
    figure = by_name([bars | {"x": np.asarray(values, float)}], names, title)
    figure["layout"]["xaxis"] |= {"tickformat": ".2~p"} if percent else {}
    return figure


def by_name(traces: list[Chart], names: Any, title: str) -> Chart:
    """Traces with an x for each name. Names stay readable in a narrow window, as rows."""
    rows, labels = list(range(len(names))), [label(name, _LONGEST_TICK) for name in names]
    hover = {"y": rows, "hovertext": [label(name) for name in names], "hoverinfo": "x+text"}
    figure = chart([trace | hover for trace in traces], title, "")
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


def _thinned(
    x: np.ndarray, y: np.ndarray, most: int = _MOST_POINTS
) -> tuple[np.ndarray, np.ndarray]:
    """Of a long series, the lowest and highest point of each stretch, so that peaks survive."""
    if len(x) <= most:
        return x, y
    stretches = pd.Series(np.nan_to_num(y)).groupby(np.arange(len(y)) * (most // 2) // len(y))
    kept = np.unique([0, *stretches.idxmin(), *stretches.idxmax(), len(y) - 1])
    return x[kept], y[kept]
