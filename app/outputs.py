"""The methods that `Run` and `LinkPredictor` share: exports, and checks of what comes back.

Each imports what it needs when it is called, so that `ingest` and `update` start at once.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from spreadcast.reports.result import Result

Answer = TypeVar("Answer")


class Outputs:
    def export(self, what: str, path: str | Path | None = None) -> Result:
        """Give a part of the run as a table, in the log's own ids.

        Parameters
        ----------
        what
            "snapshots" has the weighted edges of each window, and "entropy" each node's entropy
            in it. "node2vec" and "graphsage" have each node's vector, as the forecast of the next
            window uses it. "test-pairs" has the pairs that the model is tested on, for `compare`.
        path
            A file to write: .csv, .tsv, .parquet, .json or .jsonl. Snapshots can also be written
            as .gexf or .graphml, for Gephi.

        Returns
        -------
        Result
            Its `table` is the export.
        """
        from spreadcast.pipeline import exporting, links

        file = None if path is None else Path(path)
        return self._ask(
            lambda pipeline: exporting.export(pipeline, what, file),
            links.LinkPipeline,
            may_write=what == "test-pairs",
        )

    def snapshots(self, library: str = "networkx") -> dict[int, Any]:
        """Give each window's graph. An edge's weight is the number of its events.

        Parameters
        ----------
        library
            "networkx", whose nodes are the log's ids; or "dgl" or "pyg", whose nodes have the same
            numbers in every window, with their ids in the graph's attribute `ids`.

        Returns
        -------
        dict
            The graph of each window that has events, by the window's number. Each graph has its
            `window`, `start` and `end`.
        """
        from spreadcast.pipeline import exporting, links

        return self._ask(
            lambda pipeline: exporting.snapshots(pipeline, library), links.LinkPipeline
        )

    def compare(self, scores: Any) -> Result:
        """Compare other models with this one, on its own test pairs.

        Parameters
        ----------
        scores
            A table or a path: `as_of`, `negatives`, `source` and `target` from
            `export("test-pairs")`, in any order of rows, and a column of scores for each model.

        Returns
        -------
        Result
            Its table has each model's AUC and AP, their `difference` from this model's, a paired
            90% interval from `lower` to `upper`, and a `verdict`.
        """
        from spreadcast.pipeline import links, score_comparison

        return self._ask(
            lambda pipeline: score_comparison.compare(pipeline, scores),
            links.LinkPipeline,
            may_write=True,
        )

    def check_forecast(self, forecast: Any, *, as_of: Any = None) -> Result:
        """Score an earlier forecast against the events that `update` has added since.

        Parameters
        ----------
        forecast
            What `spreadcast predict` wrote with `--out` or printed with `--json`, as a path, a
            table or a dict; or the `Result` of a forecast.
        as_of
            The window's start, for a table without `start` and `end`, such as `top_links` gives.

        Returns
        -------
        Result
            Its `status` is "complete", "partial" or "pending". It has `listed`, `expected`,
            `happened` and `level`, with `precision` for links or `coverage` for activity. Its
            table has the forecast's rows, and what happened to each.
        """
        from spreadcast.pipeline import event_log, forecast_check

        return self._ask(
            lambda log: forecast_check.check_forecast(log, forecast, as_of), event_log.EventLog
        )

    def _ask(
        self, question: Callable[[Any], Answer], stages: type, may_write: bool = False
    ) -> Answer:
        """Call `question` with an instance of `stages`: an `EventLog`, or a `LinkPipeline`."""
        raise NotImplementedError
