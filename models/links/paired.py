"""The test pairs for other models to score, and their scores beside ours on the same pairs."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, stdtrit

from spreadcast.core.random_streams import random_stream
from spreadcast.features.links.indexes import Indexes
from spreadcast.graphs.keys import pair_keys, split_keys
from spreadcast.models.intervals import LEVEL
from spreadcast.models.links.evaluation import MODELS, TIES, TOO_FEW
from spreadcast.models.links.judging import score_test_pairs
from spreadcast.models.links.scorer import LinkScorer

NEGATIVES = ("random", "historical")
METRICS = ("AUC", "AP")
BETTER, WORSE = "better than spreadcast", "worse than spreadcast"
_KEY = ["as_of", "negatives", "source", "target"]
_COLUMNS = ["split", "as_of", "end", "negatives", "source", "target", "label", *MODELS]
_FEWEST_LINKS = 30
_FEWEST_SOURCES = 5
_RESAMPLES = 400


def labelled_pairs(scorer: LinkScorer, indexes: Indexes, seed: int) -> pd.DataFrame:
    """The links of validation and test beside each kind of negative, with nodes as numbers.

    Only `label` tells links from negatives. Both carry the name of their set in `negatives`, both
    are sorted together, a negative that was drawn twice is listed once, and an undirected pair
    always has the same end first.
    """
    scored = pd.concat(
        score_test_pairs(scorer, *indexes.schedule.part(split), indexes, seed, ranked=False)
        .assign(split=split)
        .rename(columns={"start": "as_of"})
        for split in ("validation", "test")
    )
    keys = pair_keys(scored.source.to_numpy(np.int32), scored.target.to_numpy(np.int32))
    source, target = split_keys(indexes.pairs.canonical(keys))
    scored = scored.assign(
        source=source,
        target=target,
        label=(scored.kind == "positive").astype(int),
        spreadcast=expit(scored.spreadcast.to_numpy(float)),
    ).astype(dict.fromkeys(["as_of", "end", *MODELS], float))
    sets = (scored[scored.kind.isin(["positive", k])].assign(negatives=k) for k in NEGATIVES)
    return pd.concat(sets).drop_duplicates(_KEY).sort_values(_KEY, ignore_index=True)[_COLUMNS]


def compare_scores(pairs: pd.DataFrame, scores: pd.DataFrame, seed: int) -> pd.DataFrame:
    """A row for each column of `scores`, kind of negative and metric. The two share an index."""
    rows = []
    for kind in NEGATIVES:
        if len(own := pairs[pairs.negatives == kind]):
            rows += _compare(own, scores.loc[own.index], kind, seed)
    return pd.DataFrame(rows)


def _compare(
    pairs: pd.DataFrame, scores: pd.DataFrame, kind: str, seed: int
) -> list[dict[str, Any]]:
    label = pairs.label.to_numpy(bool)
    sources, owner = np.unique(pairs.source, return_inverse=True)
    is_enough = label.sum() >= _FEWEST_LINKS and len(set(owner[label])) >= _FEWEST_SOURCES
    is_enough &= not label.all()

    def resampled(score: pd.Series) -> np.ndarray:
        """The metrics as they are, and then under each resample, which is alike for all scores."""
        level = np.unique(-score.to_numpy(float), return_inverse=True)[1]
        rng = random_stream(seed, "paired scores")
        metrics = [_weighted_metrics(label, level, np.ones(len(label)))]
        for _ in range(_RESAMPLES if is_enough else 0):
            # Rubin's bootstrap: a source's pairs rise and fall together, so they share a weight.
            weight = rng.standard_exponential(len(sources))[owner]
            metrics.append(_weighted_metrics(label, level, weight))
        return np.array(metrics).T

    ours = resampled(pairs.spreadcast)
    rows = []
    for name, score in scores.items():
        for metric, their, our in zip(METRICS, resampled(score), ours, strict=True):
            difference, margin, verdict = their[0] - our[0], np.nan, TOO_FEW
            if is_enough:
                quantile = stdtrit(len(set(owner[label])) - 1, (1 + LEVEL) / 2)
                margin = quantile * np.std((their - our)[1:])
                verdict = BETTER if difference > margin else WORSE if difference < -margin else TIES
            rows.append(
                {
                    "model": name,
                    "negatives": kind,
                    "metric": metric,
                    "score": their[0],
                    "spreadcast": our[0],
                    "difference": difference,
                    "lower": difference - margin,
                    "upper": difference + margin,
                    "verdict": verdict,
                    "links": int(label.sum()),
                    "sources": len(sources),
                }
            )
    return rows


def _weighted_metrics(
    label: np.ndarray, level: np.ndarray, weight: np.ndarray
) -> tuple[float, float]:
    """AUC and AP. `level` numbers the distinct scores, from the highest."""
    if label.all():
        return np.nan, np.nan
    positives, negatives = np.bincount(level, weight * label), np.bincount(level, weight * ~label)
    found = positives.cumsum()
    auc = negatives @ (found - positives / 2) / (found[-1] * negatives.sum())
    return auc, positives @ (found / (found + negatives.cumsum())) / found[-1]
