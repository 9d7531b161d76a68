"""Snapshots as GEXF or GraphML, which Gephi opens. The text is written as it is made."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import groupby
from math import inf, nextafter
from pathlib import Path
from typing import NamedTuple
from xml.sax.saxutils import escape

import pandas as pd

from spreadcast.core.files import replacing

GRAPH_ENDINGS = (".gexf", ".graphml")

_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'
_NOT_XML = "\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff"  # not even as character references
_REFERENCES = {'"': "&quot;", "\t": "&#9;", "\n": "&#10;", "\r": "&#13;"}
_DATE_TICK = 0.001  # seconds; Gephi keeps dates in milliseconds
_GRAPHML_KEYS = {"window": "long", "start": "double", "end": "double", "weight": "double"}


class Snapshots(NamedTuple):
    nodes: pd.DataFrame  # `node`, and perhaps `side`; the index has their numbers
    edges: pd.DataFrame  # `window`, `start`, `end`, `source` and `target` as numbers, and `weight`
    directed: bool
    calendar: bool
    stride: float


class _Node(NamedTuple):
    """Each field is ready to stand in XML."""

    id: str
    label: str
    side: str | None


def write_graph(snapshots: Snapshots, path: Path) -> None:
    """Write in the format that the ending names."""
    lines = _gexf if path.suffix.lower() == ".gexf" else _graphml
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="\n") as file:
        file.write(_DECLARATION)
        file.writelines(f"{line}\n" for line in lines(snapshots, _nodes(snapshots.nodes)))


def _nodes(table: pd.DataFrame) -> dict[int, _Node]:
    labels = list(map(str, table.node))
    if re.search(f"[{_NOT_XML}]", "".join(labels)):
        # Backslashes are escaped too, so that no two ids become one.
        unsafe = re.compile(rf"[\\{_NOT_XML}]")
        labels = [unsafe.sub(lambda found: ascii(found[0])[1:-1], label) for label in labels]
    labels = [escape(label, _REFERENCES) for label in labels]
    sides = table.get("side", [None] * len(table))
    return {
        number: _Node(f"{side}:{label}" if side else label, label, side)
        for number, label, side in zip(table.index, labels, sides, strict=True)
    }


def _graphml(snapshots: Snapshots, nodes: dict[int, _Node]) -> Iterator[str]:
    """GraphML has no time of its own, so a pair has an edge for each of its windows."""
    yield '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">'
    for name in ("label", "side") if "side" in snapshots.nodes else ("label",):
        yield f'<key id="{name}" for="node" attr.name="{name}" attr.type="string"/>'
    for name, kind in _GRAPHML_KEYS.items():
        yield f'<key id="{name}" for="edge" attr.name="{name}" attr.type="{kind}"/>'
    yield f'<graph edgedefault="{_direction(snapshots)}">'
    for node in nodes.values():
        side = f'<data key="side">{node.side}</data>' if node.side else ""
        yield f'<node id="{node.id}"><data key="label">{node.label}</data>{side}</node>'
    for number, edge in enumerate(snapshots.edges.itertuples()):
        ends = f'source="{nodes[edge.source].id}" target="{nodes[edge.target].id}"'
        data = "".join(f'<data key="{key}">{getattr(edge, key)}</data>' for key in _GRAPHML_KEYS)
        yield f'<edge id="e{number}" {ends}>{data}</edge>'
    yield "</graph></graphml>"


def _gexf(snapshots: Snapshots, nodes: dict[int, _Node]) -> Iterator[str]:
    """A pair has one edge, with a spell and a weight for each of its windows."""
    edges = snapshots.edges
    as_dates = snapshots.calendar and snapshots.stride > _DATE_TICK
    spells = _spells(edges, snapshots.stride, as_dates)
    yield '<gexf xmlns="http://www.gexf.net/1.2draft" version="1.2">'
    yield (
        f'<graph mode="dynamic" defaultedgetype="{_direction(snapshots)}" '
        f'timeformat="{"dateTime" if as_dates else "double"}">'
    )
    if "side" in snapshots.nodes:
        yield '<attributes class="node" mode="static">'
        yield '<attribute id="side" title="side" type="string"/></attributes>'
    yield '<attributes class="edge" mode="dynamic">'
    yield '<attribute id="weight" title="weight" type="double"/></attributes>'
    yield "<nodes>"
    arrival = edges.melt("window", ["source", "target"]).groupby("value").window.min().to_dict()
    for number, node in nodes.items():
        side = f'<attvalues><attvalue for="side" value="{node.side}"/></attvalues>'
        opening = f'<node id="{node.id}" label="{node.label}" start="{spells[arrival[number]][0]}">'
        yield f"{opening}{side if node.side else ''}</node>"
    yield "</nodes><edges>"
    spans = {window: f'start="{start}" end="{end}"' for window, (start, end) in spells.items()}
    rows = edges.sort_values(["source", "target", "window"]).itertuples()
    by_pair = groupby(rows, lambda edge: (edge.source, edge.target))
    for number, ((source, target), windows) in enumerate(by_pair):
        own = [(spans[edge.window], edge.weight) for edge in windows]
        yield f'<edge id="{number}" source="{nodes[source].id}" target="{nodes[target].id}">'
        weights = "".join(f'<attvalue for="weight" value="{n}" {span}/>' for span, n in own)
        yield f"<attvalues>{weights}</attvalues>"
        yield f"<spells>{''.join(f'<spell {span}/>' for span, _ in own)}</spells></edge>"
    yield "</edges></graph></gexf>"


def _spells(edges: pd.DataFrame, stride: float, as_dates: bool) -> dict[int, tuple[str, str]]:
    """Gephi's spells include their ends and may not overlap, so each stops before the next."""
    spells = {}
    for step in edges.drop_duplicates("window").itertuples():
        end = min(step.end, step.start + stride)
        if as_dates:
            spells[step.window] = _date(step.start), _date(max(step.start, end - _DATE_TICK))
        else:
            last = min(nextafter(end, -inf), end - stride * 1e-6)  # beyond any rounding
            spells[step.window] = str(step.start), str(max(step.start, last))
    return spells


def _date(seconds: float) -> str:
    moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _direction(snapshots: Snapshots) -> str:
    return "directed" if snapshots.directed else "undirected"
