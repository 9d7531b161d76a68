"""One fit of one setting and seed, scored on fixed pairs and kept so that a study can resume."""

import json
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from spreadcast.core.array_cache import ArrayCache
from spreadcast.core.errors import InputError
from spreadcast.core.files import replacing
from spreadcast.core.json_text import to_json
from spreadcast.core.parallel import distribute
from spreadcast.core.source_digest import source_digest
from spreadcast.features.links.indexes import Indexer, Indexes
from spreadcast.features.node2vec.checkpoints import Checkpoints
from spreadcast.features.settings import Node2VecSettings
from spreadcast.graphs.schedule import Schedule, check_windows
from spreadcast.models.links.fitted import indexes_for
from spreadcast.models.links.fitting import fit_scorer
from spreadcast.models.links.judging import measure_scores, score_test_pairs, with_decisions
from spreadcast.models.links.scorer import LinkScorer
from spreadcast.models.links.settings import LinkSettings
from spreadcast.models.links.top_checks import score_lists
from spreadcast.pipeline.opening import Log
from spreadcast.pipeline.store.events import content_hash
from spreadcast.pipeline.store.manifest import fingerprint

METRICS = ("auc", "ap", "precision", "recall", "f1", "accuracy")
_FOLDER = "trials"
_LIST_FLOOR = 0.001  # is added to each list's score, so that one without a hit cannot decide all

Scores = dict[str, float]


def run_trials(log: Log, trials: list[LinkSettings], test_seed: int) -> list[Scores]:
    """Each trial's scores. Node2Vec is fitted once for each seed; finished trials are reused."""
    shared = content_hash(log.graph), vars(log.schedule), test_seed, source_digest()
    files = {
        trial: log.folder / _FOLDER / f"{fingerprint(shared, trial.to_json())}.json"
        for trial in trials
        if log.folder
    }
    results = {trial: scores for trial, file in files.items() if (scores := _read_scores(file))}
    waiting = [trial for trial in dict.fromkeys(trials) if trial not in results]
    if not waiting:
        return [results[trial] for trial in trials]

    with ExitStack() as stack:

        @cache
        def checkpoints(settings: Node2VecSettings) -> Checkpoints:
            scratch = stack.enter_context(ArrayCache.temporary(log.array_cache.folder))
            return Checkpoints.fit(log.graph, log.schedule, settings, log.schedule.end, scratch)

        indexer = Indexer(log.graph, log.array_cache)
        tasks = [
            (
                indexes_for(
                    indexer,
                    _schedule_of(log, trial),
                    trial,
                    checkpoints(Node2VecSettings.of(trial)),
                ),
                trial,
            )
            for trial in waiting
        ]
        scored = distribute(lambda task: _score(*task, test_seed), tasks, processes=True)
        for trial, scores in zip(waiting, scored, strict=True):
            results[trial] = scores
            if trial in files:
                _write_scores(scores, files[trial])
    return [results[trial] for trial in trials]


def _read_scores(file: Path) -> Scores | None:
    """None where the trial is unfinished, or its file is damaged."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        stored = json.loads(file.read_text("utf-8"))
        if stored["checksum"] == fingerprint(stored["scores"]):
            return {name: np.nan if s is None else s for name, s in stored["scores"].items()}
    return None


def _write_scores(scores: Scores, file: Path) -> None:
    file.parent.mkdir(exist_ok=True)
    with replacing(file) as unfinished:
        unfinished.write_text(to_json({"scores": scores, "checksum": fingerprint(scores)}), "utf-8")


def _schedule_of(log: Log, trial: LinkSettings) -> Schedule:
    """The log's split, cut into the trial's own windows."""
    window = trial.seconds("window", log.graph.calendar) or log.schedule.window
    stride = trial.seconds("stride", log.graph.calendar)
    if trial.stride == log.settings.stride or stride is None:
        stride = window * log.schedule.stride / log.schedule.window
    schedule = replace(log.schedule, window=window, stride=stride)
    if schedule != log.schedule:
        check_windows(log.graph, schedule)
    return schedule


def _score(indexes: Indexes, settings: LinkSettings, test_seed: int) -> dict[str, Any]:
    schedule = indexes.schedule
    scorer, _ = fit_scorer(indexes, settings, *schedule.part("validation"))
    scored = {
        part: score_test_pairs(scorer, *schedule.part(part), indexes, test_seed, ranked=False)
        for part in ("validation", "test")
    }
    scores: dict[str, Any] = {}
    for part, rows in scored.items():
        if rows.empty:
            raise InputError(
                f"No {part} link joins two known nodes, so settings cannot be compared."
            )
        decided = with_decisions(rows, scored["validation"])
        for kind, prefix in (("random", part), ("historical", f"{part}_historical")):
            measured = measure_scores(decided[decided.negatives == kind], "spreadcast")
            scores |= {
                f"{prefix}_{name}": measured[name]
                for name in (METRICS if kind == "random" else ["auc"])
            }
        scores |= _list_scores(scorer, indexes, part)
    indexes.entropy.forget()
    return scores


def _list_scores(scorer: LinkScorer, indexes: Indexes, part: str) -> Scores:
    """Each list's score, and as `lists` the geometric mean of those that had links to find."""
    scores = score_lists(scorer, indexes, part)
    known = [score + _LIST_FLOOR for score in scores.values() if not np.isnan(score)]
    scores["lists"] = float(np.exp(np.mean(np.log(known)))) - _LIST_FLOOR if known else 0.0
    return {f"{part}_{name.replace(' ', '_')}": score for name, score in scores.items()}
