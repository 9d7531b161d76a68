from dataclasses import replace

from spreadcast.graphs.live import LiveGraph
from spreadcast.graphs.merging import merge, read_later


def read_update(graph, events, options):
    """An update without a run, for logs that are too short to have one."""
    live = LiveGraph.of(graph)
    after = merge(live, read_later(live, events, options))
    return replace(after.whole, cascades=after.cascade_parts and after.cascade_parts())
