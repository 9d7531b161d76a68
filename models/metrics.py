"""Scores of a ranking and of a decision. Tests hold them against scikit-learn's.

They are written here because importing scikit-learn would take longer than an evaluation.
"""

import numpy as np
from scipy.special import expit, logit

from spreadcast.models.intervals import NORMAL_QUANTILE


def _tallies(label: np.ndarray, score: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each distinct score, highest first, with its count of positives and of negatives."""
    values, level = np.unique(-score, return_inverse=True)
    positives = np.bincount(level, label)
    return -values, positives, np.bincount(level) - positives


def _auc(positives: np.ndarray, negatives: np.ndarray) -> float:
    beaten = negatives @ (positives.cumsum() - positives / 2)
    return float(beaten / (positives.sum() * negatives.sum()))


def ranking_scores(label: np.ndarray, score: np.ndarray) -> tuple[float, float]:
    """AUC and average precision; NaN unless there are both positives and negatives."""
    _, positives, negatives = _tallies(label, score)
    if not (positives.any() and negatives.any()):
        return np.nan, np.nan
    precision = positives.cumsum() / (positives + negatives).cumsum()
    return _auc(positives, negatives), float((precision * positives).sum() / positives.sum())


def auc_interval(label: np.ndarray, score: np.ndarray, unit: np.ndarray) -> tuple[float, float]:
    """A 90% interval from leaving out each unit's rows in turn, to first order (a jackknife).

    The rows of one unit, such as the links of one source, rise and fall together.
    """
    _, level = np.unique(-score, return_inverse=True)
    _, positives, negatives = _tallies(label, score)
    units, unit = np.unique(unit, return_inverse=True)
    if not (positives.any() and negatives.any()) or len(units) < 2:
        return np.nan, np.nan
    auc = _auc(positives, negatives)
    beaten = 1 - (negatives.cumsum() - negatives / 2) / negatives.sum()
    beating = (positives.cumsum() - positives / 2) / positives.sum()
    influence = np.where(
        label, (beaten[level] - auc) / positives.sum(), (beating[level] - auc) / negatives.sum()
    )
    error = np.sqrt(np.sum(np.bincount(unit, influence) ** 2) * len(units) / (len(units) - 1))
    if not 0 < auc < 1:
        return auc, auc
    # In log odds, the interval stays between 0 and 1.
    margin = NORMAL_QUANTILE * error / (auc * (1 - auc))
    return float(expit(logit(auc) - margin)), float(expit(logit(auc) + margin))


def best_threshold(label: np.ndarray, score: np.ndarray) -> float:
    """The lowest score to call a link, chosen for F1."""
    values, positives, negatives = _tallies(label, score)
    f1 = 2 * positives.cumsum() / ((positives + negatives).cumsum() + positives.sum())
    return float(values[f1.argmax()]) if len(values) else np.nan


def decision_scores(label: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    hits, true, called = (
        int(np.count_nonzero(a)) for a in (predicted & (label > 0), label, predicted)
    )
    return {
        "precision": hits / max(called, 1),
        "recall": hits / max(true, 1),
        "f1": 2 * hits / max(called + true, 1),
        "accuracy": float(np.mean(predicted == (label > 0))),
    }


def middle_ranks(positive: np.ndarray, negatives: np.ndarray) -> np.ndarray:
    """Each positive's rank among its row of negatives, ties halved. A NaN does not count."""
    own = positive[:, None]
    return 1 + (negatives > own).sum(axis=1) + (negatives == own).sum(axis=1) / 2
