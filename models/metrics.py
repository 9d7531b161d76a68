"""Scores of a ranking and of a decision. Tests hold them against scikit-learn's.

They are written here because a bootstrap calls them thousands of times on one sorted order.
"""

import numpy as np

_RESAMPLES = 200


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


def auc_interval(
    label: np.ndarray, score: np.ndarray, rng: np.random.Generator
) -> tuple[float, float]:
    """A 90% bootstrap interval, resampling positives and negatives apart."""
    _, *tallies = _tallies(label, score)
    if not all(tally.any() for tally in tallies):
        return np.nan, np.nan
    # Neighbouring scores that hold one class only can be merged without changing any AUC.
    kind = np.sign(tallies[0]) - np.sign(tallies[1])
    runs = np.flatnonzero(np.append(True, (kind[1:] != kind[:-1]) | (kind[1:] == 0)))
    merged = (np.add.reduceat(tally, runs) for tally in tallies)
    resampled = (rng.multinomial(int(t.sum()), t / t.sum(), _RESAMPLES) for t in merged)
    lower, upper = np.quantile(list(map(_auc, *resampled)), [0.05, 0.95])
    return float(lower), float(upper)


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
