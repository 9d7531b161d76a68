import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import curve_fit

from spreadcast import InfluencePredictor, InputError, bursts, find_bursts
from spreadcast.dynamics.bursts.regressors import Rumors
from spreadcast.dynamics.bursts.settings import InfluenceSettings
from spreadcast.dynamics.bursts.text import read_texts, usable_models
from spreadcast.dynamics.bursts.traces import counted, read_traces
from spreadcast.dynamics.bursts.validation import validate
from spreadcast.reports.influence import influence_verdict
from spreadcast.tables.settings import ReadSettings
from spreadcast.tables.values.steps import Step

EXAMPLE = {"attenuation": -0.605, "peak": 10.69, "baseline": 22653}
NO_TEXT = {"text_model": "none", "entity_model": "none", "sentiment_model": "none"}


def decay(t, a, b, c):
    return np.exp(a * t + b) + c


def series(values):
    return pd.DataFrame({"time": pd.date_range("2020-01-16", periods=len(values)), "count": values})


@pytest.mark.parametrize("method", ["least-squares", "paper"])
@pytest.mark.parametrize(("quiet", "days"), [(10, 7), (10, 30), (0, 7)])
def test_the_papers_example(method, quiet, days):
    values = np.append(np.full(quiet, 22653.0), decay(np.arange(days), *EXAMPLE.values()))
    (found,) = find_bursts(series(values), method=method).to_dict("records")
    assert {name: found[name] for name in EXAMPLE} == pytest.approx(EXAMPLE, rel=1e-4)
    assert found["total"] == pytest.approx(np.exp(10.69 - 0.605 * np.arange(200)).sum(), rel=1e-3)
    assert found["half_life"] == pytest.approx(1.1457, rel=1e-3)


def test_two_noisy_outbreaks_are_fitted_as_scipy_fits_them():
    t = np.arange(200)
    values = np.random.default_rng(0).poisson(
        50 + sum((t >= at) * np.exp(b - 0.4 * np.abs(t - at)) for at, b in ((40, 7), (120, 6)))
    )
    found = find_bursts(series(values))
    assert (found.onset - pd.Timestamp("2020-01-16")).dt.days.tolist() == [40, 120]
    expected, _ = curve_fit(decay, np.arange(45), values[40:85], [-0.5, 7, 40])
    assert found.loc[0, list(EXAMPLE)].tolist() == pytest.approx(expected, rel=1e-4)


def test_flat_and_noisy_series_have_none():
    rng, t = np.random.default_rng(0), np.arange(300)
    columns = {
        "zero": 0 * t,
        "level": 0 * t + 7,
        "weekly": 100 + 30 * np.sin(t * 2 * np.pi / 7),
        "ramp": t,
    }
    columns |= {
        f"poisson {mean} {n}": rng.poisson(mean, 300) for mean in (0.1, 2, 500) for n in range(20)
    }
    found = find_bursts(pd.DataFrame({"time": t, **columns}))
    assert len(found) <= 2 and found.series.str.startswith("poisson").all()


def test_a_top_on_the_last_day_says_why_it_has_no_fit():
    (found,) = find_bursts(series([5.0] * 30 + [900])).to_dict("records")
    assert np.isnan(found["attenuation"]) and "too few points" in found["note"]


@pytest.mark.parametrize(
    ("after", "note", "said"),
    [
        ([900.0] + [5.0] * 20, "bound: it is gone", "gone within one step"),
        (900 - 0.5 * np.arange(12), "bound: it fades more slowly", "too slowly to measure"),
    ],
)
def test_an_attenuation_at_the_fits_bound_is_marked(after, note, said):
    result = bursts(series(np.append(np.full(30, 5.0), after)))
    (found,) = result.table.to_dict("records")
    assert note in found["note"] and np.isfinite(found["attenuation"])
    assert said in result.summary() and "halves every" not in result.summary()


@pytest.mark.parametrize("attenuation", [-0.02, -0.6, -5])
def test_an_attenuation_within_the_bounds_has_no_note(attenuation):
    values = np.append(np.full(60, 5.0), decay(np.arange(30), attenuation, 9, 5))
    (found,) = find_bursts(series(values)).to_dict("records")
    assert found["attenuation"] == pytest.approx(attenuation, rel=1e-3) and not found["note"]


def test_rows_of_events_are_counted():
    counts = np.round(np.append(np.full(10, 20), decay(np.arange(30), -0.4, 6, 20))).astype(int)
    hours = np.repeat(np.arange(40), counts)
    (found,) = find_bursts(pd.DataFrame({"user": "a", "time": 1.7e9 + 3600 * hours})).to_dict(
        "records"
    )
    assert (found["attenuation"], found["peak"]) == pytest.approx((-0.4, 6), rel=0.01)


def rumors(count=80):
    """The peak follows the earlier volume. Rumors about vaccines fade slowly, on sport quickly."""
    rng, t, frames = np.random.default_rng(0), np.arange(40), []
    for n in range(count):
        base, a = np.exp(rng.uniform(3, 7)), -0.3 if n % 2 else -1.3
        values = base + (t >= 15) * 20 * base * np.exp(a * np.abs(t - 15) + rng.normal(0, 0.1))
        for entity, volume in (("own", values), ("common", 0 * values + 1e5)):
            frames.append(
                pd.DataFrame({"id": f"r{n}", "entity": entity, "time": t + 3 * n, "count": volume})
            )
    texts = [
        f"{'The vaccine makes people ill in' if n % 2 else 'The football final was fixed in'} "
        f"town {n}"
        for n in range(count)
    ]
    return pd.concat(frames), pd.DataFrame({"id": [f"r{n}" for n in range(count)], "text": texts})


def test_influence_learns_the_peak_and_admits_knowing_nothing_of_the_fading(cli, tmp_path):
    volumes, items = rumors()
    new = pd.DataFrame({"id": "new", "entity": "own", "time": range(500, 510), "count": 200.0})
    for name, table in {
        "s": pd.concat([volumes, new]),
        "i": items,
        "l": pd.DataFrame({"id": ["new", "bare"]}),
    }.items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    options = [part for name in NO_TEXT for part in (f"--{name.replace('_', '-')}", "none")]
    said = cli(
        "influence",
        tmp_path / "s.csv",
        "--items",
        tmp_path / "i.csv",
        "--live",
        tmp_path / "l.csv",
        *options,
        "--json",
        "--report",
        tmp_path / "r.html",
    ).json
    errors = pd.DataFrame(said["errors"]).set_index(["target", "model"]).cross_validated
    assert errors["peak"].drop("mean").max() < 0.15 * errors["peak", "mean"]
    assert errors["attenuation"].min() > 0.8 * errors["attenuation", "mean"]
    known, bare = said["forecast"]
    assert known["peak"] == pytest.approx(np.log(20 * 200), abs=0.2)
    assert bare["peak_upper"] - bare["peak_lower"] > 3 * (known["peak_upper"] - known["peak_lower"])


def test_a_real_encoder_finds_what_only_the_text_says():
    models = real_models(text_model="sentence-transformers/all-MiniLM-L6-v2")
    model = InfluencePredictor(**models).fit(*rumors())
    assert model.chosen_["attenuation"] == "deep-and-wide"
    said = model.predict(
        pd.DataFrame(
            {"id": ["a", "b"], "text": ["Vaccines cause illness", "A rigged football match"]}
        )
    )
    assert said.attenuation[0] > said.attenuation[1] + 0.3


def real_models(**named):
    pytest.importorskip("transformers")
    try:
        return usable_models(InfluenceSettings(**named))
    except InputError as error:
        if "cannot be loaded" not in str(error):
            raise
        pytest.skip(f"no pretrained model can be had: {error}")


def test_the_only_default_model_is_an_encoder_that_reads_across_languages():
    models = real_models()
    if not models:
        pytest.skip("the default encoder cannot be had")
    assert list(models) == ["text_model"]
    texts = ["The vaccine makes people ill", "疫苗让人生病", "The football final was fixed"]
    likeness = np.corrcoef(read_texts(texts, models)[1])[0]
    assert likeness[1] > likeness[2] + 0.4


def test_the_entity_and_sentiment_models_that_the_help_names():
    models = real_models(
        text_model="none",
        entity_model="dslim/bert-base-NER",
        sentiment_model="distilbert/distilbert-base-uncased-finetuned-sst-2-english",
    )
    texts = ["Angela Merkel had a wonderful day in Paris", "Microsoft sells awful, broken things"]
    flags, _ = read_texts(texts, models)
    assert flags[["PER", "ORG", "LOC"]].to_numpy().tolist() == [[1, 0, 1], [0, 1, 0]]
    assert flags.sentiment[0] > 0.9 and flags.sentiment[1] < -0.9


def test_running_totals_have_the_bursts_of_their_rises():
    counts = np.round(np.append(np.full(10, 20), decay(np.arange(30), -0.4, 6, 20)))
    (found,) = find_bursts(series(counts.cumsum())).to_dict("records")
    assert (found["attenuation"], found["peak"]) == pytest.approx((-0.4, 6), rel=0.01)
    assert found["peak_time"] == pd.Timestamp("2020-01-26")


def test_the_newest_events_are_counted():
    times = np.append(np.arange(0, 36000, 600.5), 36000 + np.arange(50.0))
    trace = counted((), times, Step(3600.0, True), times[-1])
    assert trace.values.sum() == len(times) and trace.values[-1] == 55


def test_bare_dates_are_counted_by_day():
    days = pd.date_range("2024-03-25", periods=10)
    events = pd.DataFrame({"date": days.repeat(np.arange(40, 50)), "user": "a"})
    (trace,), step = read_traces(events, None, ReadSettings(timezone="Europe/Paris"))
    assert str(step) == "1d" and trace.values.tolist() == list(range(40, 50))


def test_the_latest_rumors_score_the_choice_and_have_no_part_in_it():
    rng = np.random.default_rng(0)
    known = Rumors(rng.normal(size=(50, 1)), np.zeros((50, 0)))
    targets = known.features * [1, 1]
    errors, chosen, _ = validate(known, targets, 0)
    targets[40:] *= -1
    reversed_errors, chosen_again, margins = validate(known, targets, 0)
    assert chosen == chosen_again == {"peak": "linear", "attenuation": "linear"}
    assert errors.validation.tolist() == reversed_errors.validation.tolist()
    assert "shows no skill" in influence_verdict(reversed_errors, chosen)
    assert np.ptp(margins[0, 0]) > 1


def test_too_few_rumors_are_refused_for_the_true_reason():
    volumes, items = rumors(25)
    for table, listed, cause in (
        (volumes, items[:5], "only 5 items"),
        (volumes, items.assign(id="x" + items.id), "only 0 of the 25 items have a series"),
        (volumes.assign(count=7), items, "only 0 of the 25 series have one"),
    ):
        with pytest.raises(InputError, match=cause):
            InfluencePredictor(**NO_TEXT).fit(table, listed)


@pytest.mark.parametrize("role", ["entity_model", "sentiment_model"])
def test_an_encoder_without_a_classifier_is_refused(role, tmp_path):
    transformers = pytest.importorskip("transformers")
    (tmp_path / "vocab.txt").write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\n")
    size = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    transformers.BertModel(transformers.BertConfig(vocab_size=5, **size)).save_pretrained(tmp_path)
    with pytest.raises(InputError, match="no trained weights for classifier"):
        usable_models(InfluenceSettings(**NO_TEXT | {role: str(tmp_path)}))
    assert usable_models(InfluenceSettings(**NO_TEXT | {"text_model": str(tmp_path)}))


def test_the_result_of_bursts_is_the_commands_and_pickles(cli, tmp_path):
    table = series(np.append(np.full(10, 20), decay(np.arange(30), -0.4, 6, 20)))
    table.to_csv(tmp_path / "s.csv", index=False)
    result = pickle.loads(pickle.dumps(bursts(tmp_path / "s.csv")))
    assert result.to_dict() == cli("bursts", tmp_path / "s.csv", "--json").json
    assert result.report().sections[0].choice.names == ["count"]


def test_the_backtest_of_influence_scores_the_chosen_models():
    volumes, items = rumors(25)
    model = InfluencePredictor(**NO_TEXT).fit(volumes, items)
    error = model.errors_.set_index(["target", "model"]).chronological
    shares = [error[target, name] / error[target, "mean"] for target, name in model.chosen_.items()]
    assert model.backtest().model_score == pytest.approx(np.mean(shares))
    assert model.backtest().baseline_score == 1
    result = pickle.loads(pickle.dumps(model.result(items[:2])))
    assert result.table.id.tolist() == ["r0", "r1"] and result.report().title == "Rumor influence"
