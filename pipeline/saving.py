"""A link pipeline's way from memory to a run directory, and back."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from spreadcast.core.errors import InputError
from spreadcast.pipeline.links import LinkPipeline
from spreadcast.pipeline.store.directory import RunDirectory
from spreadcast.pipeline.store.events import CASCADES, INGEST, TAIL, UPDATE, content_hash
from spreadcast.pipeline.store.links import EVALUATE, FEATURES, TRAIN
from spreadcast.pipeline.store.memory import Store

# Node2Vec's earlier checkpoints are large, and are fitted again if they are ever needed.
_COPIED = (INGEST, UPDATE, TAIL, CASCADES, FEATURES, TRAIN, EVALUATE)


def load_pipeline(path: Path) -> LinkPipeline:
    """A run in memory, which no later change to its directory can disturb."""

    def copy(run: RunDirectory) -> LinkPipeline:
        LinkPipeline(run).trained  # noqa: B018 - names the stage to run, or the damage
        store = Store()
        store.copy_from(run, _COPIED)
        store.copied_with.add(path.resolve())
        return LinkPipeline(store)

    return RunDirectory.read(path, copy)


def save_pipeline(pipeline: LinkPipeline, path: Path, force: bool) -> None:
    """Write a run. Without `force`, nothing is lost that the directory has gained meanwhile."""
    ours = pipeline.store
    with RunDirectory.create(path, force) as run, ExitStack() as stack:
        saved = LinkPipeline.to_replace(run, force)
        stack.enter_context(run.transaction())
        arrived_meanwhile = None
        if run.record("ingest") and not force:
            _refuse_to_replace_a_later_model(run, ours)
            held = saved.events_record
            ingested = ours.require("ingest")["sha256"]
            is_news = held["folder"] not in ours.ever_held
            if is_news and content_hash(saved.events) not in (
                ingested,
                content_hash(pipeline.events),
            ):
                if run.require("ingest")["sha256"] != ingested:
                    raise saved.other_events_error()
                arrived_meanwhile = replace(saved.events, cascades=saved.cascades)
        run.copy_from(pipeline.store, _COPIED)
        if arrived_meanwhile is not None:
            saved.update(arrived_meanwhile, {"stray_dates": "keep"})
    ours.copied_with.add(path.resolve())


def _refuse_to_replace_a_later_model(run: RunDirectory, ours: Store) -> None:
    model = run.manifest.stages.get("train")
    if model and run.path.resolve() in ours.copied_with and model["folder"] not in ours.ever_held:
        raise InputError(
            f"{run.path} has been trained again since this model was loaded or saved. Load it "
            "anew, or replace it with --force."
        )
