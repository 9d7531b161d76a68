"""One contract for every estimator."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

import spreadcast

WEEKS = pd.DataFrame({"time": range(40), "count": np.cumsum(30 / (2 + np.arange(40)))})
ITEMS = pd.DataFrame({"id": [f"r{n}" for n in range(22)]})
VOLUMES = pd.concat(
    WEEKS.assign(id=name, count=(9 + n) * (1 + 30 * (WEEKS.time >= 9) / 1.5 ** (WEEKS.time - 9)))
    for n, name in enumerate(ITEMS.id)
)


@pytest.fixture(
    params=[
        "LinkPredictor",
        "SizePredictor",
        "NextUserPredictor",
        "CurveFitter",
        "Contagion",
        "TrendForecaster",
        "InfluencePredictor",
        "Node2Vec",
    ]
)
def case(request, make_log, make_cascades, quick):
    """An estimator, its input, and a question to put to it."""
    cascades = make_cascades(count=60)
    live = cascades[:5].assign(cascade="live")
    settings, data, ask = {
        "LinkPredictor": (quick, make_log(events=1000), lambda model: model.top_links()),
        "SizePredictor": ({}, cascades, lambda model: model.predict(live)),
        "NextUserPredictor": ({}, cascades, lambda model: model.predict(live)),
        "CurveFitter": (
            {"model": spreadcast.compartment_model("power"), "horizon": 3},
            WEEKS,
            lambda model: model.curve_,
        ),
        "Contagion": (
            {},
            nx.to_pandas_edgelist(nx.path_graph(5)),
            lambda model: model.simulate([1]).nodes,
        ),
        "TrendForecaster": ({"counts": "cumulative"}, WEEKS, lambda model: model.forecast_),
        "InfluencePredictor": ({}, VOLUMES, lambda model: model.predict(ITEMS)),
        "Node2Vec": ({}, make_log(events=300), lambda model: model.embedding_),
    }[request.param]
    return getattr(spreadcast, request.param)(**settings, seed=3), data, ask


def fit(estimator, data, jobs):
    if isinstance(estimator, spreadcast.InfluencePredictor):
        return estimator.fit(data, ITEMS)
    if isinstance(estimator, spreadcast.Node2Vec):
        return estimator.fit(data)
    return estimator.fit(data, jobs=jobs)


def test_clone_fit_save_and_load(case, tmp_path):
    estimator, data, ask = case
    untouched = data.copy()
    answer = ask(fit(estimator, data, 1))
    pd.testing.assert_frame_equal(data, untouched)
    check_is_fitted(estimator)
    assert estimator != clone(estimator)
    with pytest.raises(NotFittedError):
        check_is_fitted(clone(estimator))
    pd.testing.assert_frame_equal(ask(fit(clone(estimator), data, 2)), answer, check_exact=True)
    estimator.save(tmp_path / "saved")
    pd.testing.assert_frame_equal(
        ask(type(estimator).load(tmp_path / "saved")), answer, check_exact=True
    )
    with pytest.raises(spreadcast.InputError, match="not fitted"):
        estimator.set_params(seed=4).save(tmp_path / "other")
