import numpy as np
import pytest
from scipy.stats import rankdata
from sklearn import metrics as reference

from spreadcast.models import metrics


@pytest.mark.parametrize("seed", range(5))
def test_scores_match_scikit_learn_with_ties(seed):
    rng = np.random.default_rng(seed)
    label = rng.random(300) < 0.4
    score = np.round(rng.normal(label, 1), 1)
    expected = (
        reference.roc_auc_score(label, score),
        reference.average_precision_score(label, score),
    )
    assert metrics.ranking_scores(label, score) == pytest.approx(expected)
    said = score >= metrics.best_threshold(label, score)
    for name, value in metrics.decision_scores(label, said).items():
        assert value == pytest.approx(getattr(reference, f"{name}_score")(label, said))
    assert reference.f1_score(label, said) == max(
        reference.f1_score(label, score >= s) for s in set(score)
    )
    rows = score.reshape(30, 10)
    assert (metrics.middle_ranks(rows[:, 0], rows[:, 1:]) == rankdata(-rows, axis=1)[:, 0]).all()


@pytest.mark.parametrize("rows_of_a_source", [1, 10])
def test_the_interval_covers_the_true_auc(rows_of_a_source):
    """A source's rows share their noise, so resampling rows would cover far too seldom."""
    rng, label = np.random.default_rng(0), np.arange(300) < 150
    source = np.repeat(np.arange(300), rows_of_a_source)
    intervals = [
        metrics.auc_interval(label[source], rng.normal(label, 1)[source], source)
        for _ in range(200)
    ]
    true = 0.76025  # Φ(1 / √2)
    assert 0.83 < np.mean([lower <= true <= upper for lower, upper in intervals]) < 0.96
