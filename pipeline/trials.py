"""One fit of one setting and seed, scored on fixed pairs and kept so that a study can resume."""

import json
from dataclasses import dataclass, replace
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from spreadcast.features.checkpoints import Checkpoints
from spreadcast.features.entropy import EntropyHistory
from spreadcast.features.history import History
from spreadcast.features.inputs import Features
from spreadcast.features.settings import Node2VecSettings
from spreadcast.graphs.pairs import PairIndex
from spreadcast.graphs.schedule import Schedule
from spreadcast.graphs.temporal import TemporalGraph
from spreadcast.models.evaluation import answer_span, decide, measure
from spreadcast.models.fitting import fit_scorer
from spreadcast.models.settings import LinkSettings
from spreadcast.pipeline.run_directory import fingerprint
from spreadcast.pipeline.stored_events import content_hash
from spreadcast.tables.errors import InputError
from spreadcast.tables.parallel import in_parallel
from spreadcast.tables.writer import replacing, to_json

METRICS = ("auc", "ap", "precision", "recall", "f1", "accuracy")


@dataclass(frozen=True)
class _Trial:
    graph: TemporalGraph
    schedule: Schedule
    checkpoints: Checkpoints
    settings: LinkSettings
    question_seed: int
    file: Path | None


def run_trials(
    graph: TemporalGraph,
    schedule: Schedule,
    trials: list[LinkSettings],
    question_seed: int,
    folder: Path | None,
    jobs: int | None,
) -> list[dict[str, float]]:
    """Each trial's scores. Node2Vec is fitted once for each seed; finished trials are reused."""
    base = content_hash(graph), vars(schedule), question_seed, version("spreadcast")
    files = [folder and folder / f"{fingerprint(base, trial.to_json())}.json" for trial in trials]
    results = {i: json.loads(f.read_text("utf-8")) for i, f in enumerate(files) if f and f.exists()}
    waiting = [i for i in range(len(trials)) if i not in results]

    @lru_cache
    def vectors(settings: Node2VecSettings) -> Checkpoints:
        return Checkpoints.fit(graph, schedule, settings, jobs, until=schedule.end)

    tasks = [
        _Trial(
            graph,
            schedule,
            vectors(Node2VecSettings.of(trials[i])),
            trials[i],
            question_seed,
            files[i],
        )
        for i in waiting
    ]
    results |= zip(waiting, in_parallel(_run, tasks, jobs, processes=True), strict=True)
    return [results[i] for i in range(len(trials))]


_histories: dict[tuple[str, float], History] = {}  # a worker's latest index, shared by its trials


def _run(trial: _Trial) -> dict[str, Any]:
    graph, settings, schedule = trial.graph, trial.settings, trial.schedule
    window = settings.seconds("window") or schedule.window
    if window != schedule.window:
        schedule = replace(
            schedule, window=window, stride=window * schedule.stride / schedule.window
        )
    key = content_hash(graph), window
    if key not in _histories:
        _histories.clear()
        _histories[key] = History(PairIndex(graph), window)
    features = Features(
        _histories[key], EntropyHistory(graph, schedule, settings), trial.checkpoints
    )
    scorer, _ = fit_scorer(features, settings, *schedule.part("validation"), 1)
    answers = {
        part: answer_span(
            scorer, *schedule.part(part), features, trial.question_seed, 1, ranked=False
        )
        for part in ("validation", "test")
    }
    scores: dict[str, Any] = {}
    for part, rows in answers.items():
        if rows.empty:
            raise InputError(
                f"No {part} link joins two known nodes, so settings cannot be compared."
            )
        decided = decide(rows, answers["validation"])
        for kind, prefix in (("random", part), ("historical", f"{part}_historical")):
            measured = measure(
                decided[decided.negatives == kind], "spreadcast", trial.question_seed
            )
            scores |= {
                f"{prefix}_{name}": measured[name]
                for name in (METRICS if kind == "random" else ["auc"])
            }
    if trial.file:
        trial.file.parent.mkdir(exist_ok=True)
        with replacing(trial.file) as scratch:
            scratch.write_text(to_json(scores), "utf-8")
    return scores
