"""A forecast as a `Result`."""

from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from spreadcast.core.errors import InputError
from spreadcast.core.settings import option_name
from spreadcast.pipeline.links import LinkPipeline
from spreadcast.reports.forecast_text import NO_SKILL, describe_window
from spreadcast.reports.result import Result, show_table
from spreadcast.tables.settings import ReadSettings

_DEFAULT_LINKS = 10
_SHOWN_LINKS = (20, 100)  # the fewest and the most; between them, as many as were asked for
# These are found by name when they are needed, so that a forecast does not wait for a page's parts.
_ACTIVITY_RESULT = "spreadcast.reports.activity:activity_result"
_FORECAST_PAGE = "spreadcast.pipeline.results:forecast_page"


def forecast_result(
    pipeline: LinkPipeline,
    *,
    pairs: Any = None,
    activity: bool = False,
    top: int | None = None,
    node: Any = None,
    sources: Any = None,
    targets: Any = None,
    exclude: Any = None,
    per_node: bool = False,
    new_only: bool = False,
    explain: bool = False,
    as_of: Any = None,
    **reading: Any,
) -> Result:
    """The chances of the given `pairs`, or each node's `activity`, or else the likeliest links."""
    of_nodes = {"top": top, "node": node, "sources": sources}
    of_lists = {"targets": targets, "exclude": exclude, "per_node": per_node, "new_only": new_only}
    _refuse_beside({"pairs": pairs}, {"activity": activity} | of_nodes | of_lists)
    _refuse_beside({"activity": activity}, of_lists | {"explain": explain})
    _refuse_beside({"sources": sources}, {"node": node, "per_node": per_node})
    ReadSettings(**reading)  # names an argument that is unknown
    if reading and all(table is None for table in (pairs, sources, targets, exclude)):
        raise InputError(
            "Options such as --source say how to read a file such as --pairs. For the links of "
            "one id, give --node."
        )
    if sources is not None:
        node = Path(sources) if isinstance(sources, str) else sources
    start, end = pipeline.forecast_window(as_of)
    when = describe_window(pipeline.live, start, end - start)
    if activity:
        coming = pipeline.activity(as_of)
        return resolve_name(_ACTIVITY_RESULT)(
            pipeline.live, coming, coming.nodes(node, reading)[:top], (start, end), when
        )

    forecast = pipeline.forecast(as_of)
    if pairs is None:
        k = _DEFAULT_LINKS if top is None else top
        links = forecast.top(k, node=node, explain=explain, reading=reading, **of_lists)
    else:
        links = forecast.of_pairs(pairs, reading, explain)
    text = f"Links in {when}\n{show_table(links, int(np.clip(top or 0, *_SHOWN_LINKS)))}"
    with suppress(InputError):  # a model answers even where its scores are damaged
        if (scores := pipeline.evaluation) and scores.lacks_skill:
            text += f"\n{NO_SKILL}"
    parts = {"start": start, "end": end, "links": links}
    table = links.assign(start=start, end=end)  # so that a saved forecast can be scored later
    words = describe_window(pipeline.live, start, end - start, in_words=True)
    return Result(text, parts, table, lambda: resolve_name(_FORECAST_PAGE)(pipeline, links, words))


def _refuse_beside(option: dict[str, Any], others: dict[str, Any]) -> None:
    def given(options: dict[str, Any]) -> list[str]:
        names = (name for name, value in options.items() if not (value is None or value is False))
        return list(map(option_name, names))

    if given(option) and given(others):
        raise InputError(f"{given(option)[0]} does not go with {given(others)[0]}.")
