"""A user's feature and a user's scorer, written against public names."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from spreadcast import Feature, InputError, LinkPredictor, Scorer


def secret_log():
    """Each of 900 users writes, seldom, to those whose number ends in the same two digits."""
    rng = np.random.default_rng(0)
    source = rng.integers(900, size=2500)
    target = source % 100 + 100 * rng.integers(9, size=2500)
    return pd.DataFrame({"source": source, "target": target, "time": range(2500)})


class SameEnding(Feature):
    pair_columns = ["same"]
    node_columns = ["ending"]

    def of_pairs(self, pairs, past, as_of):
        assert past.time[-1] < as_of
        return pairs.source % 100 == pairs.target % 100

    def of_nodes(self, nodes, past, as_of):
        return nodes % 100


class Logistic(Scorer):
    def fit(self, examples, label, weight, past):
        self.latest = past.time[-1], examples.index.get_level_values("as_of").max()
        self.model = LogisticRegression().fit(examples[["feature SameEnding:same"]], label, weight)

    def score(self, pairs, past, as_of):
        return self.model.decision_function(pairs[["feature SameEnding:same"]])


class Backwards(Scorer):
    def score(self, pairs, past, as_of):
        ids = pairs.index.to_frame()
        return ids.source % 100 != ids.target % 100


@pytest.fixture(scope="module")
def extended(quick):
    scorers = [Logistic(), Backwards()]
    model = LinkPredictor(**quick | {"window": 100})
    return model.fit(secret_log(), features=[SameEnding()], scorers=scorers), scorers


def test_both_are_judged_beside_our_model(extended):
    model, (logistic, _) = extended
    score = model.evaluation_.score
    assert score() > 0.98 < score(model="Logistic") and score(model="Backwards") < 0.02
    lists = model.evaluation_.lists.set_index("list").loc["new partners"]
    assert lists.spreadcast > lists["without your features"] and lists.Backwards == 0
    assert max(logistic.latest) < model.schedule_.train_end
    assert "Logistic" in model.report().html()
    assert "your feature SameEnding" in model.top_links(1, explain=True).reasons[0]


def test_their_code_is_never_saved(extended, cli, tmp_path):
    model, _ = extended
    model.save(run := tmp_path / "run")
    assert {file.suffix for file in run.rglob("*.*") if file.name != ".lock"} <= {
        ".json",
        ".parquet",
        ".safetensors",
    }
    loaded = LinkPredictor.load(run, features=[SameEnding()])
    pd.testing.assert_frame_equal(loaded.top_links(), model.top_links())
    assert "Logistic" in loaded.evaluation_.lists
    assert "your feature SameEnding, whose code is never saved" in cli("predict", run, code=2).err


@pytest.mark.parametrize(
    ("values", "fault"),
    [([1, 2], "gave the shape"), (np.nan, "missing or infinite"), ("x", "must give numbers")],
)
def test_a_faulty_feature_is_named(make_log, quick, values, fault):
    class Faulty(Feature):
        pair_columns = ["x"]

        def of_pairs(self, pairs, past, as_of):
            return [values] * len(pairs)

    with pytest.raises(InputError, match=f"Faulty.of_pairs.*{fault}"):
        LinkPredictor(**quick).fit(make_log(), features=[Faulty()])


def test_a_class_in_place_of_an_instance_is_refused(make_log):
    with pytest.raises(InputError, match="an instance of a Feature"):
        LinkPredictor().fit(make_log(), features=[SameEnding])
    with pytest.raises(InputError, match="'Logistic' is taken"):
        LinkPredictor().fit(make_log(), scorers=[Logistic(), Logistic()])
