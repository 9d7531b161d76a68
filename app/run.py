"""Run: a run directory, with a method for each command that works on one.

Methods import the models only if they need them, so that `ingest` and `update` start at once.
"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from spreadcast.core.errors import InputError
from spreadcast.core.extras import import_extra
from spreadcast.core.parallel import on_a_worker
from spreadcast.core.settings import Settings
from spreadcast.features.settings import FeatureSettings
from spreadcast.graphs.settings import WindowSettings
from spreadcast.models.links.settings import LinkSettings, TrainSettings
from spreadcast.outputs import Answer, Outputs
from spreadcast.pipeline.event_log import EventLog
from spreadcast.pipeline.store.directory import REPORT, RunDirectory
from spreadcast.reports.result import Result
from spreadcast.reports.stages import ingest_result, undo_result, update_result
from spreadcast.tables.settings import ReadSettings


class Run(Outputs):
    """A run directory. Each method does what the command of its name does, on disk.

    `LinkPredictor` is the same pipeline in memory.

    Parameters
    ----------
    path
        The directory, which `ingest` or `run` makes if it is not there.

    Examples
    --------
    >>> import tempfile, spreadcast
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     spreadcast.Run(folder).ingest(spreadcast.sample_events(), window="7d").windows
    28
    """

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    def run(
        self,
        events: Any = None,
        *,
        nodes: Any = None,
        force: bool = False,
        cascades_from: Any = None,
        rolling: bool = False,
        **options: Any,
    ) -> Result:
        """Go through all five stages. A trained model is replaced only once the new one is whole.

        Parameters
        ----------
        events
            Anything that `read_events` takes. Without it, the run is retrained on its own events
            and their updates, and keeps its settings.
        nodes
            A table of attributes, or a list of them, as for `LinkPredictor.fit`.
        force
            Replace a run on other events.
        cascades_from
            A table of cascades for the report's briefing.
        rolling
            Also walk forward through the log, refitting four times.
        **options
            The settings of `LinkPredictor`, and the options of `read_events`.

        Returns
        -------
        Result
            The parts of `ingest`, `evaluate` and `report`. Its table has the likeliest links.
        """
        from spreadcast.pipeline import links, results

        reading = ReadSettings.given(options)
        stray_dates = reading.get("stray_dates")
        settings = LinkSettings(**options)
        if events is None and reading.keys() - {"stray_dates"}:
            raise InputError(f"{self.path} is a run: it keeps its folder and its events.")
        opened = (
            RunDirectory.edit(self.path)
            if events is None
            else RunDirectory.create(self.path, force)
        )
        with opened as store:
            pipeline = links.LinkPipeline.to_replace(store, force)
            with pipeline.retraining():
                if events is None:
                    pipeline.split_again(WindowSettings.given(dict(options)), stray_dates, nodes)
                    settings = replace(store.settings, **options)
                else:
                    pipeline.ingest(events, reading, settings, force, nodes)
                if cascades_from is not None:
                    pipeline.take_cascades(cascades_from, stray_dates)
                pipeline.fit(settings)
            read = self._describe(pipeline)
            scored = results.evaluation_result(pipeline, rolling)
            drawn = results.report_result(pipeline, self.path / REPORT)
        text = "\n\n".join([read.text, drawn.text, scored.text, f"Report: {self.path / REPORT}"])
        return replace(drawn, text=text, parts=read.parts | scored.parts | drawn.parts)

    def ingest(
        self, events: Any, *, nodes: Any = None, force: bool = False, **options: Any
    ) -> Result:
        """Read and check a log, and cut it into windows.

        Parameters
        ----------
        events
            Anything that `read_events` takes.
        nodes
            A table of attributes, or a list of them, as for `LinkPredictor.fit`.
        force
            Replace a run on other events.
        **options
            `window`, `stride`, and the options of `read_events`.

        Returns
        -------
        Result
            How the log was read and split.
        """
        windows = WindowSettings.take(options)
        with RunDirectory.create(self.path, force) as store:
            log = EventLog.to_replace(store, force)
            log.ingest(events, options, windows, force, nodes)
            return self._describe(log)

    def features(self, **changes: Any) -> Result:
        """Fit Node2Vec, and compute entropy. Any updates join the events first.

        Parameters
        ----------
        **changes
            Settings of the entropy and of Node2Vec, in place of the run's.

        Returns
        -------
        Result
            Its table has the entropy of each window.
        """
        from spreadcast.pipeline import links, results

        _refuse_others(changes, FeatureSettings)
        with RunDirectory.edit(self.path) as store:
            settings = replace(store.settings, **changes)
            return results.features_result(links.LinkPipeline(store), settings)

    def train(self, **changes: Any) -> Result:
        """Fit a model on the training part, and another on all events.

        Parameters
        ----------
        **changes
            Settings of the model, in place of the run's.

        Returns
        -------
        Result
            Its table is the training curve.
        """
        from spreadcast.pipeline import links, results

        _refuse_others(changes, FeatureSettings, TrainSettings)
        with RunDirectory.edit(self.path) as store:
            settings = replace(store.settings, **changes)
            return results.training_result(links.LinkPipeline(store), settings)

    def evaluate(self, *, rolling: bool = False) -> Result:
        """Score the model on the test part, and on any updates since.

        Parameters
        ----------
        rolling
            Also walk forward through the log, refitting four times.

        Returns
        -------
        Result
            The headline scores and the tables of `Evaluation`. Its table has each time step.
        """
        from spreadcast.pipeline import links, results

        with RunDirectory.edit(self.path) as store:
            return results.evaluation_result(links.LinkPipeline(store), rolling)

    def report(self, *, cascades_from: Any = None, stray_dates: str | None = None) -> Result:
        """Write report.html into the run.

        Parameters
        ----------
        cascades_from
            A table of cascades for the briefing in this and later reports.
        stray_dates
            "keep" or "drop", for rows of that table whose dates lie far from all others.

        Returns
        -------
        Result
            Its table has the likeliest links.
        """
        from spreadcast.pipeline import links, results

        with RunDirectory.edit(self.path) as store:
            store.require("evaluate")
            pipeline = links.LinkPipeline(store)
            if cascades_from is not None:
                pipeline.take_cascades(cascades_from, stray_dates)
            drawn = results.report_result(pipeline, self.path / REPORT)
        return replace(drawn, text=f"Report: {self.path / REPORT}")

    def predict(self, **question: Any) -> Result:
        """Forecast links or activity, by the last model trained. It never waits for a writer.

        Parameters
        ----------
        **question
            As for `LinkPredictor.result`.

        Returns
        -------
        Result
            As that gives.
        """
        from spreadcast.pipeline import links
        from spreadcast.pipeline.forecast_result import forecast_result

        return RunDirectory.read(
            self.path, lambda store: forecast_result(links.LinkPipeline(store), **question)
        )

    def update(self, events: Any = None, *, nodes: Any = None, **reading: Any) -> Result:
        """Take in new events, without retraining. Overlap is counted once.

        Parameters
        ----------
        events
            Anything that `read_events` takes. It is read as the first file was.
        nodes
            Tables with new nodes or new values, as for `LinkPredictor.update`.
        **reading
            Options of `read_events`, for this file alone.

        Returns
        -------
        Result
            The counts of events `added` and `already_known`, and of rows `dropped`.
        """
        with RunDirectory.edit(self.path) as store:
            return update_result(*EventLog(store).update(events, reading, nodes))

    def undo_update(self) -> Result:
        """Take back the last update that added anything.

        Returns
        -------
        Result
            The counts of `events` and `nodes` that are left.
        """
        with RunDirectory.edit(self.path) as store:
            log = EventLog(store, with_inbox=False)
            log.undo_update()
            return undo_result(log.live)

    def serve(self, host: str = "127.0.0.1", port: int = 8000) -> Result:
        """Take events and answer questions over HTTP, until Ctrl-C. It needs the extra `serve`.

        Parameters
        ----------
        host
            The address to listen on. One that other machines can reach needs a token, in the
            environment variable SPREADCAST_TOKEN.
        port
            0 takes any that is free.

        Returns
        -------
        Result
            The count of `events` when it stopped.
        """
        for library in ("fastapi", "fastapi_offline", "uvicorn"):
            import_extra(library, "serve")
        from spreadcast.serving import server

        events = server.serve(self.path, host, port)
        return Result(f"Stopped. The run has {events:,} events.", {"events": events})

    def _ask(
        self, question: Callable[[Any], Answer], stages: type, may_write: bool = False
    ) -> Answer:
        if not may_write:
            return RunDirectory.read(self.path, lambda store: question(stages(store)))
        with RunDirectory.edit(self.path) as store:
            return question(stages(store))

    def _describe(self, log: EventLog) -> Result:
        return on_a_worker(ingest_result)(log.ingested, log.schedule, self.path)


def _refuse_others(changes: dict[str, Any], *kinds: type[Settings]) -> None:
    others = dict(changes)
    for kind in kinds:
        kind.given(others)
    if others:
        raise InputError(f"{min(others)} is no setting of this stage. Run.run takes them all.")
