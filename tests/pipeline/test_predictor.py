import copy
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from sklearn.base import clone

from spreadcast import InputError, LinkPredictor


@pytest.mark.parametrize("model", ["full", "paper"])
def test_alpha_changes_the_scores(make_log, quick, model):
    fits = [LinkPredictor(**quick, model=model, alpha=alpha).fit(make_log()) for alpha in (0.6, 5)]
    first, second = (fit.predict([("u0", "u1"), ("u3", "u9")]).probability for fit in fits)
    assert (first != second).all()


def test_rolling_scores_most_of_the_log(make_log, quick):
    steps = LinkPredictor(**quick).fit(make_log(), rolling=True).evaluation_.per_step
    rolling = steps.query("split == 'rolling' and negatives == 'random'")
    assert rolling.step.tolist() == list(range(7, 30))
    assert rolling.auc.mean() > 0.8


def test_new_and_repeated_links_add_up(fitted):
    score = fitted.evaluation_.score
    assert score("positives", links="new") + score("positives", links="repeated") == score(
        "positives"
    )
    assert score(links="repeated") > score(links="new")


def test_an_update_changes_the_forecast_but_not_the_weights(run_folder, make_log):
    model, log = LinkPredictor.load(run_folder), make_log()
    before, weights = model.predict([("u70", "u2")]).probability[0], model.model_
    times = log.time.max() + 7200 * pd.RangeIndex(1, 20)
    earliest = pd.DataFrame({"source": ["early"], "target": "u1", "time": log.time.min() - 1})
    model.update(earliest)  # renumbers every node
    assert model.predict([("u70", "u2")]).probability[0] == pytest.approx(before, rel=0.05)
    model.update(
        pd.DataFrame({"source": "u70", "target": ["u2", "newbie"] * 9 + ["u2"], "time": times})
    )
    after = model.predict([("u70", "u2"), ("u70", "newbie")])
    assert after.probability[0] > 3 * before and not after.cold_start.any()
    assert model.model_ is weights
    model.save(run_folder)
    pd.testing.assert_frame_equal(LinkPredictor.load(run_folder).top_links(), model.top_links())


def test_a_clone_is_unfitted(fitted):
    with pytest.raises(InputError, match="not fitted"):
        clone(fitted).top_links()


def test_threads_lose_no_update(fitted, make_log):
    model = copy.deepcopy(fitted)

    def update_and_ask(seed):
        return len(model.update(make_log(seed=seed, events=100)).top_links(3))

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(update_and_ask, range(1, 9))) == {3}
    assert (len(model.graph_), len(fitted.graph_)) == (3800, 3000)
    assert len(model.undo_update().graph_) == 3700


def test_saving_keeps_events_that_the_run_got_meanwhile(cli, run_folder, make_log):
    model = LinkPredictor.load(run_folder).update(make_log(seed=1, events=100))
    cli("update", run_folder, "-", input=make_log(seed=2, events=50).to_csv(index=False))
    model.save(run_folder)
    assert len(LinkPredictor.load(run_folder).graph_) == 3150


def test_an_asked_node_is_read_as_the_logs_ids_were(make_log, quick):
    model = LinkPredictor(**quick).fit(make_log(), id_case="ignore")
    assert model.top_links(node="U1").equals(model.top_links(node="u1"))
