"""NetworkX graphs, and the GEXF and GraphML files that NetworkX reads, as tables of edges."""

import io
import re
from collections import defaultdict
from dataclasses import replace
from datetime import datetime
from typing import IO, Any
from xml.etree import ElementTree
from xml.parsers import expat
from zoneinfo import ZoneInfo

import pandas as pd

from spreadcast.core import limits
from spreadcast.core.errors import InputError, NoRows
from spreadcast.tables.formats.typed import read_frame
from spreadcast.tables.table import Table

XML_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*<(?:\?xml|!--|!DOCTYPE|gexf|graphml)")
_ENDS = ["source", "target"]


def edge_frame(graph: Any) -> pd.DataFrame:
    """The two ends, and then a column for each attribute of the edges."""
    edges = list(graph.edges(data=True))
    ends = pd.DataFrame([edge[:2] for edge in edges], columns=_ENDS)
    attributes = pd.DataFrame([edge[2] for edge in edges], index=ends.index)
    return pd.concat([ends, attributes.drop(columns=_ENDS, errors="ignore")], axis=1)


def read_graph_file(origin: str, stream: IO[bytes]) -> Table:
    """An edge that has several spells or timestamps is a row for each."""
    import networkx as nx  # which takes longer than the whole of a small ingest

    content = stream.read(limits.XML_BYTES + 1)
    what = f"{origin}: the size in bytes"
    limits.enforce(len(content), limits.XML_BYTES, what, "Export its edges as CSV.")
    kind = _checked_root(origin, content)
    if kind not in ("gexf", "graphml"):
        raise InputError(f"{origin} is XML, but neither GEXF nor GraphML. Export it as CSV.")
    try:
        graph = _read_gexf(content) if kind == "gexf" else nx.read_graphml(io.BytesIO(content))
    except (nx.NetworkXError, ElementTree.ParseError, KeyError, ValueError, TypeError) as error:
        raise InputError(f"{origin} cannot be read ({error}). Export it again.") from None
    frame = edge_frame(graph)
    if frame.empty:
        raise NoRows(f"{origin} is empty of edges.")
    table = read_frame(frame.explode("time") if "time" in frame else frame)
    return replace(table, origin=origin, row_word="edge", format=kind, directed=graph.is_directed())


def _read_gexf(content: bytes) -> Any:
    from networkx.readwrite.gexf import GEXFReader

    class EdgeReader(GEXFReader):
        """NetworkX knows neither times of day nor timestamps, so all values stay text here."""

        def add_node(self, *_: Any) -> None:
            pass

        def add_spells(self, data: dict[str, Any], edge: ElementTree.Element) -> dict[str, Any]:
            spells = [*edge.findall("{*}spells/*"), *edge.findall("{*}slices/*")] or [edge]
            times = (s.get("start") or s.get("startopen") or s.get("timestamp") for s in spells)
            listed = re.findall(r"[^<>\[\],\s]+", edge.get("timestamps", ""))
            listed += re.findall(r"[\[(]\s*(?!-Infinity)([^,\s]+)", edge.get("intervals", ""))
            if found := listed or list(filter(None, times)):
                data = {key: value for key, value in data.items() if key not in ("start", "end")}
                data["time"] = [_in_zone(time, zone) for time in found] if zone else found
            return data

        add_slices = add_spells

    root = ElementTree.fromstring(content)
    reader = EdgeReader()
    reader.NS_GEXF = root.tag[1:].rpartition("}")[0]
    reader.python_type = defaultdict(lambda: lambda text: text)
    if (graph := root.find("{*}graph")) is None:
        raise ValueError("it has no graph")
    zone = graph.get("timezone")
    # Gephi states no default where each edge states its own direction.
    kinds = {edge.get("type", graph.get("defaultedgetype")) for edge in root.iterfind(".//{*}edge")}
    if kinds - {None} == {"directed"}:
        graph.set("defaultedgetype", "directed")
    return reader.make_graph(graph)


def _in_zone(time: str, zone: str) -> str:
    """A date with the offset of its graph's zone, unless it has its own."""
    if not re.fullmatch(r"\d{4}-\d\d-\d\d(T[\d:.]+)?", time):
        return time
    moment = datetime.fromisoformat(time)
    if offset := re.fullmatch(r"(?:GMT|UTC)?([+-]\d\d:?\d\d)|Z", zone):
        return moment.isoformat() + (offset[1] or "Z")
    return moment.replace(tzinfo=ZoneInfo(zone)).isoformat()


def _checked_root(origin: str, content: bytes) -> str:
    """The name of the outermost element, once the file is known to be safe to build."""
    parser = expat.ParserCreate()
    open_elements: list[str] = []
    roots: list[str] = []

    def start(name: str, _: Any) -> None:
        if not open_elements:
            roots.append(name.rpartition(":")[2])
        open_elements.append(name)
        if len(open_elements) > limits.XML_DEPTH:
            what = f"{origin}, line {parser.CurrentLineNumber}: the nesting"
            limits.enforce(len(open_elements), limits.XML_DEPTH, what, "Export its edges as CSV.")

    def refuse_entity(*_: Any) -> None:
        raise InputError(
            f"{origin}, line {parser.CurrentLineNumber}: it declares an XML entity, which could "
            "expand without limit. Export it again without."
        )

    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: open_elements.pop()
    parser.EntityDeclHandler = refuse_entity
    try:
        parser.Parse(content, True)
    except InputError:
        raise
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise InputError(f"{origin} is not whole XML ({error}). Export it again.") from None
    return roots[0]
