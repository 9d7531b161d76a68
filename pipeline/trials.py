"""One fit of one setting and seed, scored on fixed pairs and kept so that a study can resume."""

import json
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from typing import Any

from spreadcast.features.checkpoints import Checkpoints
from spreadcast.features.entropy import EntropyHistory
from spreadcast.features.history import History
from spreadcast.features.inputs import Features
from spreadcast.features.settings import Node2VecSettings
from spreadcast.graphs.pairs import PairIndex
from spreadcast.graphs.schedule import Schedule
from spreadcast.models.evaluation import answer_span, decide, measure
from spreadcast.models.fitting import fit_scorer
from spreadcast.models.settings import LinkSettings
from spreadcast.pipeline.run_directory import TRIALS, fingerprint
from spreadcast.pipeline.stored_events import Log, content_hash
from spreadcast.tables.errors import InputError
from spreadcast.tables.parallel import distribute
from spreadcast.tables.shelf import Shelf
from spreadcast.tables.writer import replacing, to_json

METRICS = ("auc", "ap", "precision", "recall", "f1", "accuracy")


def run_trials(
    log: Log, trials: list[LinkSettings], question_seed: int, jobs: int | None
) -> list[dict[str, float]]:
    """Each trial's scores. Node2Vec is fitted once for each seed; finished trials are reused."""
    graph, folder = log.graph, log.folder and log.folder / TRIALS
    base = content_hash(graph), vars(log.schedule), question_seed, version("spreadcast")
    files = [folder and folder / f"{fingerprint(base, trial.to_json())}.json" for trial in trials]
    results = {i: json.loads(f.read_text("utf-8")) for i, f in enumerate(files) if f and f.exists()}
    waiting = [i for i in range(len(trials)) if i not in results]
    with ExitStack() as stack:

        def scratch() -> Shelf:
            return stack.enter_context(Shelf.temporary(log.shelf.folder))

        @cache
        def vectors(settings: Node2VecSettings) -> Checkpoints:
            return Checkpoints.fit(graph, log.schedule, settings, jobs, log.schedule.end, scratch())

        @cache
        def history(window: float) -> History:
            shelf = log.shelf if window == log.schedule.window else scratch()
            return History(PairIndex(graph, log.shelf), window, shelf, jobs)

        def features_of(settings: LinkSettings) -> Features:
            schedule = _schedule_of(log.schedule, settings)
            entropy = EntropyHistory(graph, schedule, settings)
            return Features(
                history(schedule.window), entropy, vectors(Node2VecSettings.of(settings))
            )

        features = {i: features_of(trials[i]) for i in waiting}
        scores = distribute(
            lambda i: _score(features[i], trials[i], question_seed), waiting, jobs, processes=True
        )
        for i, scored in zip(waiting, scores, strict=True):
            results[i] = scored
            if file := files[i]:
                file.parent.mkdir(exist_ok=True)
                with replacing(file) as unfinished:
                    unfinished.write_text(to_json(results[i]), "utf-8")
    return [results[i] for i in range(len(trials))]


def _schedule_of(schedule: Schedule, settings: LinkSettings) -> Schedule:
    """The same split, cut into the trial's own windows."""
    window = settings.seconds("window") or schedule.window
    if window == schedule.window:
        return schedule
    return replace(schedule, window=window, stride=window * schedule.stride / schedule.window)


def _score(features: Features, settings: LinkSettings, question_seed: int) -> dict[str, Any]:
    schedule = features.schedule
    scorer, _ = fit_scorer(features, settings, *schedule.part("validation"), 1)
    answers = {
        part: answer_span(scorer, *schedule.part(part), features, question_seed, 1, ranked=False)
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
            measured = measure(decided[decided.negatives == kind], "spreadcast", question_seed)
            scores |= {
                f"{prefix}_{name}": measured[name]
                for name in (METRICS if kind == "random" else ["auc"])
            }
    features.entropy.forget()
    return scores
