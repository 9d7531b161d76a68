"""Scores of a link model beside the baselines, overall and by time step."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from spreadcast.core.errors import InputError, notices
from spreadcast.core.parallel import distribute, in_parallel
from spreadcast.features.links.indexes import Indexes
from spreadcast.graphs.keys import split_keys
from spreadcast.models.links import baselines
from spreadcast.models.links.evaluation import MODELS, Evaluation
from spreadcast.models.links.fitting import fit_scorer
from spreadcast.models.links.newcomers import NewcomerModel
from spreadcast.models.links.sampled_pairs import TestPairs, sample_test_pairs
from spreadcast.models.links.scorer import NO_RIVALS, LinkScorer, Scoring
from spreadcast.models.links.settings import LinkSettings
from spreadcast.models.links.top_checks import check_lists
from spreadcast.models.metrics import (
    auc_interval,
    best_threshold,
    decision_scores,
    middle_ranks,
    ranking_scores,
)

_STEP_FACTS = ["start", "end", "partial", "links", "known_links"]  # of `TestPairs`
_ROLLING_FITS = 4
_ROLLING_WARM_UP = 0.25  # of the windows, on which the first rolling fit trains


def evaluate(
    scorer: LinkScorer,
    indexes: Indexes,
    settings: LinkSettings,
    rolling: bool,
    rivals: Mapping[str, Scoring] = NO_RIVALS,
    newcomers: NewcomerModel | None = None,
) -> Evaluation:
    """`rivals` are further models, by name, to be judged on the same pairs and windows."""
    score_span = partial(score_test_pairs, indexes=indexes, seed=settings.seed)
    validation, test = (
        score_span(scorer, *indexes.schedule.part(part), rivals=rivals)
        for part in ("validation", "test")
    )
    if test.empty:
        notices.warning("No test link joins two nodes that were already known: nothing to score.")
    parts = {
        "validation": with_decisions(validation, validation),
        "test": with_decisions(test, validation),
    }
    if rolling:
        parts["rolling"] = _walk_forward(indexes, settings, score_span)
    scored = pd.concat([part.assign(split=name) for name, part in parts.items()])
    return Evaluation(
        _overall(scored),
        _per_step(scored, indexes),
        *check_lists(scorer, indexes, settings.seed, rivals, newcomers),
    )


def score_test_pairs(
    scorer: LinkScorer,
    start: float,
    end: float,
    indexes: Indexes,
    seed: int,
    ranked: bool = True,
    rivals: Mapping[str, Scoring] = NO_RIVALS,
) -> pd.DataFrame:
    """A row for each test pair of [start, end), with every model's score of it."""
    models = [*MODELS, *rivals]

    def score_step(step: TestPairs) -> pd.DataFrame:
        kinds = {"positive": step.positives, **step.negatives}
        keys = np.concatenate([*kinds.values(), step.ranking_negatives.ravel()])
        drawn = keys >= 0
        classified = sum(map(len, kinds.values()))  # the rest only rank the positives
        logits = scorer.logits(indexes, keys[drawn], step.start)
        scores = np.full((len(models), len(keys)), np.nan)
        scores[:, drawn] = [
            logits,
            baselines.edgebank(indexes, keys[drawn], step.start),
            baselines.popularity(indexes, keys[drawn], step.start),
            *(rival.logits(indexes, keys[drawn], step.start) for rival in rivals.values()),
        ]
        rows = {"kind": np.repeat(list(kinds), list(map(len, kinds.values())))}
        rows["source"], rows["target"] = split_keys(keys[:classified])
        for model, score in zip(models, scores, strict=True):
            ranks = middle_ranks(
                score[: len(step.ranking_negatives)],
                score[classified:].reshape(step.ranking_negatives.shape),
            )
            rows[model] = score[:classified]
            rows[f"{model}_rank"] = np.append(ranks, np.full(classified - len(ranks), np.nan))
        facts = {name: getattr(step, name) for name in _STEP_FACTS}
        return pd.DataFrame(rows | facts)[drawn[:classified]]

    steps = sample_test_pairs(indexes.pairs, indexes.schedule, (start, end), seed, ranked)
    columns = ["kind", "source", "target", *models, *(f"{m}_rank" for m in models), *_STEP_FACTS]
    frames = list(distribute(score_step, steps))
    return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame(columns=columns)


def with_decisions(scored: pd.DataFrame, validation: pd.DataFrame) -> pd.DataFrame:
    """Positives beside each kind of negative, with verdicts at the threshold best on validation."""
    parts = []
    for kind in ("random", "historical"):
        rows, tuning = (f[f.kind.isin(["positive", kind])] for f in (scored, validation))
        label = (tuning.kind == "positive").to_numpy()
        decisions = {
            f"{model}_decision": rows[model] >= best_threshold(label, tuning[model].to_numpy(float))
            for model in _models_of(scored)
        }
        parts.append(rows.assign(negatives=kind, label=rows.kind == "positive", **decisions))
    return pd.concat(parts)


def _models_of(scored: pd.DataFrame) -> list[str]:
    """Those that have scored these rows. A rolling fit has no rivals."""
    names = [column.removesuffix("_rank") for column in scored if column.endswith("_rank")]
    return [name for name in names if name in MODELS or scored[name].notna().any()]


def measure_scores(rows: pd.DataFrame, model: str) -> dict[str, Any]:
    label, score = rows.label.to_numpy(bool), rows[model].to_numpy(float)
    auc, ap = ranking_scores(label, score)
    lower, upper = auc_interval(label, score, rows.source.to_numpy(int))
    ranks = rows[f"{model}_rank"].dropna().astype(float)
    return {
        "positives": int(label.sum()),
        "auc": auc,
        "auc_lower": lower,
        "auc_upper": upper,
        "ap": ap,
        **decision_scores(label, rows[f"{model}_decision"].to_numpy(bool)),
        "mrr": (1 / ranks).mean(),
        "hits_at_10": (ranks <= 10).mean(),
    }


def _overall(scored: pd.DataFrame) -> pd.DataFrame:
    def score(group: tuple[tuple[str, str], pd.DataFrame]) -> list[dict[str, Any]]:
        (split, kind), rows = group
        steps = rows.drop_duplicates("start")
        table = []
        left_out = 1 - steps.known_links.sum() / steps.links.sum()
        kept = {"all": True, "new": rows.edgebank == 0, "repeated": rows.edgebank == 1}
        for links, keep in kept.items():
            chosen = rows[~rows.label | keep]
            if chosen.label.any():
                where = {"split": split, "negatives": kind, "links": links}
                table += [
                    {
                        "model": model,
                        **where,
                        **measure_scores(chosen, model),
                        "left_out": left_out,
                    }
                    for model in _models_of(chosen)
                ]
        return table

    groups = scored.groupby(["split", "negatives"], sort=False)
    return pd.DataFrame([row for table in in_parallel(score, groups) for row in table])


def _per_step(scored: pd.DataFrame, indexes: Indexes) -> pd.DataFrame:
    schedule = indexes.schedule
    table = []
    for (split, kind, start), rows in scored.groupby(["split", "negatives", "start"], sort=False):
        first = rows.iloc[0]
        label = rows.label.to_numpy(bool)
        others = {f"{m}_auc": ranking_scores(label, rows[m].to_numpy(float))[0] for m in MODELS[1:]}
        on_grid = round((start - schedule.start) / schedule.stride)
        table.append(
            {
                "step": on_grid if split == "rolling" else schedule.step_number(start),
                "start": start,
                "end": first.end,
                "split": split,
                "negatives": kind,
                **measure_scores(rows, MODELS[0]),
                **others,
                "left_out": 1 - first.known_links / first.links,
                "partial": bool(first.partial),
            }
        )
    return pd.DataFrame(table)


def _walk_forward(
    indexes: Indexes,
    settings: LinkSettings,
    score_span: Callable[..., pd.DataFrame],
) -> pd.DataFrame:
    """Refit a few times. Each fit chooses its epochs and thresholds on its own latest windows."""
    schedule = indexes.schedule
    starts = schedule.steps(indexes.graph, schedule.start, schedule.end).start.to_numpy()
    places = np.linspace(max(3, _ROLLING_WARM_UP * len(starts)), len(starts), _ROLLING_FITS + 1)
    firsts = np.unique(places[:-1].astype(int))
    firsts = firsts[firsts < len(starts)]
    parts = []
    for first, end in zip(firsts, [*starts[firsts[1:]], schedule.end], strict=False):
        tuning = starts[first - max(1, first // 10)], starts[first]
        try:
            scorer, _ = fit_scorer(indexes, settings, *tuning)
        except InputError as error:
            notices.warning(f"One rolling fit was skipped. {error}")
            continue
        parts.append(
            with_decisions(
                score_span(scorer, starts[first], end), score_span(scorer, *tuning, ranked=False)
            )
        )
    if not parts:
        raise InputError("The log has too few windows for --rolling. Use a shorter --window.")
    return pd.concat(parts)
