import numpy as np
import pandas as pd
import pytest
from scipy.stats import nbinom
from sklearn.metrics import mean_poisson_deviance

from spreadcast import InputError, LinkPredictor, Run, rank, read_events
from spreadcast.models.activity.backtest import poisson_deviance
from spreadcast.models.activity.dispersion import Dispersion
from spreadcast.models.totals import forecast_total

RATES = np.geomspace(0.5, 30, 20)  # of each author's reposts in a step


def reposts(seed=0, steps=60):
    """Each repost is by a newcomer."""
    rng = np.random.default_rng(seed)
    counts = rng.poisson(RATES, (steps, len(RATES))).ravel()
    step, author = np.divmod(np.repeat(np.arange(len(counts)), counts), len(RATES))
    ends = {"source": [f"a{n}" for n in author], "target": [f"r{n}" for n in range(len(step))]}
    return pd.DataFrame(ends | {"time": step + rng.random(len(step))})


@pytest.fixture(scope="module")
def repost_run(quick, tmp_path_factory):
    log = reposts()
    # A few readers come back, or the link model would have nothing to learn from.
    again = log[::20].assign(time=lambda rows: rows.time + 1.5).query("time < 60")
    run = Run(tmp_path_factory.mktemp("reposts") / "run")
    return run, run.run(pd.concat([log, again]), **quick | {"window": 1})


def test_planted_rates_and_newcomers_are_recovered(repost_run):
    result = repost_run[0].predict(activity=True, node=[f"a{n}" for n in range(len(RATES))])
    assert result.activity.sent.to_numpy() == pytest.approx(1.05 * RATES, rel=0.2, abs=1)
    assert not result.activity.received.any()
    assert result.newcomers["expected"] == pytest.approx(RATES.sum(), rel=0.08)
    assert result.newcomers["lower"] < RATES.sum() < result.newcomers["upper"] < 1.3 * RATES.sum()
    sent = result.backtest.query("quantity == 'sent' and model == 'spreadcast'").iloc[0]
    assert 0.88 <= sent.coverage < 1 and sent.expected == pytest.approx(sent.happened, rel=0.1)


def test_a_log_of_newcomers_leads_with_activity(repost_run):
    _, result = repost_run
    assert 0 < result.text.index("newcomers (") < result.text.index("likeliest link")
    assert result.activity.node[0] in ("a19", "a18")
    assert result.report().answer.startswith("In the step from ")


def test_the_command_gives_what_python_does(cli, run_folder, fitted, tmp_path):
    page = tmp_path / "activity.html"
    said = cli("predict", run_folder, "--activity", "--top", 5, "--json", "--report", page).json
    table = fitted.activity()
    pd.testing.assert_frame_equal(pd.DataFrame(said["activity"]), table[:5], check_dtype=False)
    assert len(table) == len(fitted.graph_.ids) and table.node[table.sent.idxmax()] == "u0"
    assert (table.sent_lower <= table.sent_upper).all() and "Backtest" in page.read_text()
    assert "does not go with" in cli("predict", run_folder, "--activity", "--new-only", code=2).err
    with pytest.raises(InputError, match="'nobody' is not a node"):
        fitted.activity(node="nobody")


def test_no_look_ahead(make_log, quick, fitted):
    log, other = make_log(), make_log(seed=1, nodes=120)
    now = int(log.time[2000])
    changed = LinkPredictor(**quick).fit(pd.concat([log[log.time < now], other[other.time >= now]]))
    first, second = (model.result(activity=True, as_of=now) for model in (fitted, changed))
    pd.testing.assert_frame_equal(first.activity, second.activity)
    pd.testing.assert_frame_equal(first.backtest, second.backtest)
    assert first.newcomers == second.newcomers


def test_the_total_knows_the_weekend():
    days = np.repeat([day for day in range(40) if day % 7 < 5], 50)  # ends on a Friday
    log = pd.DataFrame({"source": "a", "target": "b", "time": 1_700_006_400 + 86400 * days})
    graph = read_events(log)
    saturday, monday = (
        forecast_total(graph, graph.time, graph.present + 86400 * wait, 86400).expected
        for wait in (0, 2)
    )
    assert saturday < 3 and monday == pytest.approx(50, rel=0.15)


def test_dispersion_is_recovered_and_its_quantiles_are_scipys():
    rng = np.random.default_rng(0)
    mean = np.exp(rng.uniform(-3, 6, 8000))
    shape = mean**0.4 / 0.7
    counts = rng.negative_binomial(shape, shape / (shape + mean))
    fitted = Dispersion.fit(mean, counts, np.ones(len(mean)))
    assert fitted == pytest.approx((np.log(0.7), 0.4), abs=0.1)
    law, true = nbinom(shape, shape / (shape + mean)), Dispersion(np.log(0.7), 0.4)
    np.testing.assert_array_equal(true.interval(mean), law.ppf([[0.05], [0.95]]))
    assert true.chance_of_any(mean) == pytest.approx(law.sf(0))
    assert poisson_deviance(counts, mean) == pytest.approx(
        8000 * mean_poisson_deviance(counts, mean)
    )


def test_reach_agrees_with_activity_after_the_log_has_shrunk(make_log):
    """A newcomer's burst once meant a reach of hundreds. Now only a dozen users are left."""
    busy = make_log(nodes=600, events=30_000, days=40)
    quiet = make_log(nodes=12, events=300, days=20).assign(time=lambda log: log.time + 40 * 86400)
    burst = quiet[-8:].assign(source="newcomer")
    nodes = rank(pd.concat([busy, quiet, burst]), by="reach", window="2d").nodes
    assert 1 < nodes.reach.max() < 20
    assert (nodes.reach <= 20 * nodes.sent).all()
