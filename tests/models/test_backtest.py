import pickle

import pandas as pd

from spreadcast.models.backtest import Backtest, Comparison

SCORES = pd.DataFrame({"model": ["ours", "ours", "mean", "last"], "score": [1.0, 3, 4, 1.5]})


def test_the_best_rule_is_the_one_to_beat():
    errors = Backtest(SCORES, Comparison("ours", ["mean", "last"], "score", False))
    assert (errors.model_score, errors.best_baseline, errors.beats_baseline) == (2, "last", False)
    assert "does not beat" in pickle.loads(pickle.dumps(errors)).summary()
    assert Backtest(SCORES, Comparison("ours", ["last"], "score", True)).beats_baseline


def test_nothing_to_compare():
    assert (
        "too little" in Backtest(SCORES[:0], Comparison("ours", ["last"], "score", True)).summary()
    )
