"""Sweeps and the paper's experiments: settings compared over seeds, and chosen on validation."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, product
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import t as student

from spreadcast.core import limits
from spreadcast.core.durations import format_duration
from spreadcast.core.errors import InputError
from spreadcast.core.parallel import parallel_config
from spreadcast.features.columns.coding import input_word
from spreadcast.graphs.node_tables import node_rows
from spreadcast.pipeline.opening import Log, open_log
from spreadcast.pipeline.studies.trials import run_trials
from spreadcast.reports.links import log_source
from spreadcast.reports.studies import Study, study_result

_CONFIDENCE = 0.9
_PAPER_GRID = {"alpha": [0.2, 0.6, 1, 1.5, 2, 5]}
_TABLE_1 = {
    "DTWRE": "lne,dtwre,node2vec",
    "degree": "degree",
    "PageRank": "pagerank",
    "Node2Vec": "node2vec",
    "static Rényi": "lne",
}
_CORE_INPUTS = ["lne", "dtwre", "node2vec", "history"]
_LEFT_OUT = {"entropy": ["lne", "dtwre"], "time weighting": ["dtwre"], "Node2Vec": ["node2vec"]}


def sweep(data: Any, *, seeds: int = 3, jobs: int | None = None, **settings: Any) -> Study:
    """Try every combination of some settings, and choose on validation.

    Parameters
    ----------
    data
        A run directory, in which finished fits are kept, or anything that `read_events` takes.
    seeds
        Fits of each combination.
    jobs
        Cores to use; all by default.
    **settings
        Those of `LinkPredictor`. A list gives values to try. With no list, it tries the paper's
        values of α.

    Returns
    -------
    Result
        `table` has a row for each combination, with means and `_sd` over seeds. The choice is
        by `validation_lists`, the geometric mean of the four lists' scores, with 0.001 added to
        each and taken off the mean. `difference` is that
        minus the best one's, with a 90% interval paired by seed. `trials` has every fit, `best`
        the winner and `verdict` the conclusion. `summary` is also a DataFrame, of each mean ± its
        standard deviation.

    Examples
    --------
    >>> import spreadcast
    >>> log = spreadcast.sample_events().to_frame()[:1000]
    >>> study = spreadcast.sweep(log, alpha=[0.6, 2], seeds=1, jobs=1, window="1d", walks=1)
    >>> study.table.alpha.tolist()
    [0.6, 2.0]
    """
    grid = {k: list(v) for k, v in settings.items() if isinstance(v, list | tuple | np.ndarray)}
    if "seed" in grid:
        raise InputError("A sweep tries several seeds of each setting itself. Give --seeds.")
    fixed = {name: value for name, value in settings.items() if name not in grid}
    grid = grid or {name: values for name, values in _PAPER_GRID.items() if name not in fixed}
    if not grid or not all(grid.values()):
        raise InputError("A sweep needs a list of values, such as --alpha 0.2,0.6,1.")
    _check_size(np.prod([len(values) for values in grid.values()], dtype=float), seeds)
    rows = [
        dict(zip(grid, values, strict=True))
        for values in product(*map(dict.fromkeys, grid.values()))
    ]
    return _study(
        open_log(data, fixed, split_updates=True), rows, rows, seeds, jobs, reference=None
    )


def experiment(
    data: Any, name: str, *, seeds: int = 5, jobs: int | None = None, **settings: Any
) -> Study:
    """Repeat one of the paper's experiments, or our ablation.

    Parameters
    ----------
    data, seeds, jobs
        As for `sweep`.
    name
        "table1" for the features, "table2" for the window's length, or "ablation".
    **settings
        Those of `LinkPredictor`, for every variant.

    Returns
    -------
    Result
        As `sweep` gives, with a row for each `variant`. Differences are from the first.

    Examples
    --------
    >>> import spreadcast
    >>> log = spreadcast.sample_events().to_frame()[:1000]
    >>> quickly = {"seeds": 1, "jobs": 1, "window": "2d", "walks": 1, "epochs": 1}
    >>> spreadcast.experiment(log, "table2", **quickly).table.variant.tolist()
    ['2d', '1d', '12h']
    """
    log = open_log(data, settings, split_updates=True)
    graph, schedule = log.graph, log.schedule
    variants: dict[str, dict[str, Any]]
    if name == "table1":
        variants = {
            label: {"model": "paper", "inputs": inputs} for label, inputs in _TABLE_1.items()
        }
    elif name == "table2":
        lengths = [schedule.window / parts for parts in (1, 2, 4)]
        lengths = [length for length in lengths if length >= min(graph.resolution, schedule.window)]
        model = settings.get("model", "paper")
        variants = {
            format_duration(w, graph.calendar): {"model": model, "window": f"{w}s"} for w in lengths
        }
    elif name == "ablation":
        variants = _ablation(log)
    else:
        raise InputError(f"The experiment must be table1, table2 or ablation, not {name!r}.")
    _check_size(len(variants), seeds)
    labels = [{"variant": label} for label in variants]
    return _study(log, labels, list(variants.values()), seeds, jobs, reference=0)


def _ablation(log: Log) -> dict[str, dict[str, Any]]:
    """The full model, and it without each of its parts and of the user's own columns."""
    graph = log.graph
    attributes = [
        name for table in node_rows(graph, log.schedule.train_end) for name in table.kinds
    ]
    own = {f"attribute {name}": [input_word(name)] for name in attributes}
    if len(own) > 1:
        own = {"attributes": list(map(input_word, attributes))} | own
    own |= {name: [name] for name in ("types", "values") if getattr(graph, name) is not None}
    words = dict.fromkeys([*_CORE_INPUTS, *chain.from_iterable(own.values())])

    def without(*left_out: str, **changes: Any) -> dict[str, Any]:
        inputs = ",".join(word for word in words if word not in left_out)
        return {"model": "full", "inputs": inputs, **changes}

    return {
        "full": without(),
        **{f"no {name}": without(*left_out) for name, left_out in _LEFT_OUT.items()},
        "no GraphSAGE": without(layers=0),
        "history alone": without("lne", "dtwre", "node2vec", layers=0),
        "no history": without("history"),
        **{f"no {name}": without(*left_out) for name, left_out in own.items()},
    }


def _check_size(combinations: float, seeds: int) -> None:
    if seeds < 1:
        raise InputError(f"--seeds must be at least 1, not {seeds}.")
    limits.enforce(
        combinations * seeds, limits.TRIALS, "The number of fits", "Try fewer values or --seeds."
    )


def _study(
    log: Log,
    labels: Sequence[dict[str, Any]],
    changes: Sequence[dict[str, Any]],
    seeds: int,
    jobs: int | None,
    reference: int | None,
) -> Study:
    """Differences are from the row `reference`, or from the best on validation."""
    limits.enforce(seeds * len(changes), limits.TRIALS, "The number of fits", "Try fewer --seeds.")
    base = log.settings
    cells = list(product(range(len(changes)), range(base.seed, base.seed + seeds)))
    settings = [replace(replace(base, **changes[row]), seed=seed) for row, seed in cells]
    with parallel_config(jobs):
        scores = pd.DataFrame(run_trials(log, settings, base.seed))
    names = pd.DataFrame([labels[row] | {"seed": seed} for row, seed in cells])
    by_setting = scores.groupby(np.arange(len(cells)) // seeds)
    means = by_setting.mean()
    best = int(means.validation_lists.argmax())
    reference = best if reference is None else reference
    table = pd.concat([pd.DataFrame(labels), means], axis=1)
    for part, prefix in (("validation", ""), ("test", "test_")):
        lists = scores[f"{part}_lists"].to_numpy().reshape(-1, seeds)
        gaps = lists - lists[reference]
        margin = paired_margin(gaps)
        table[f"{prefix}difference"] = gaps.mean(axis=1)
        table[f"{prefix}lower"], table[f"{prefix}upper"] = gaps.mean(axis=1) + [-margin, margin]
    table = table.join(by_setting.std().add_suffix("_sd")).assign(seeds=seeds)
    verdict = _verdict(scores.validation_lists.to_numpy().reshape(-1, seeds), labels, best)
    trials = pd.concat([names, scores], axis=1)
    fixed = _fixed_settings(log, changes)
    return study_result(table, trials, labels[best], verdict, log_source(log.graph), fixed)


def _fixed_settings(log: Log, changes: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Those that every fit of a study has."""
    window = {"window": format_duration(log.schedule.window, log.graph.calendar)}
    first, *others = (log.settings.as_dict() | window | change for change in changes)
    return {
        name: value
        for name, value in first.items()
        if value is not None and all(other[name] == value for other in others)
    }


def paired_margin(gaps: np.ndarray, comparisons: int = 1) -> np.ndarray:
    """Half the width of Student's interval for each row's mean, shared among `comparisons`."""
    seeds = gaps.shape[1]
    if seeds < 2:
        return np.full(len(gaps), np.nan)
    quantile = student.ppf(1 - (1 - _CONFIDENCE) / 2 / comparisons, seeds - 1)
    return quantile * gaps.std(axis=1, ddof=1) / np.sqrt(seeds)


def _verdict(scores: np.ndarray, labels: Sequence[dict[str, Any]], best: int) -> str:
    def name(row: int) -> str:
        return ", ".join(str(v) if k == "variant" else f"{k} {v}" for k, v in labels[row].items())

    head = f"Best on validation: {name(best)} (list score {scores[best].mean():.4f})."
    if scores.shape[1] < 2 or len(scores) < 2:
        return f"{head} One seed or one setting cannot show whether a difference is real."
    gaps = scores[best] - scores
    # The best was picked after the fact, so the margin allows for every comparison.
    worse = np.flatnonzero(gaps.mean(axis=1) > paired_margin(gaps, len(scores) - 1))
    if not len(worse):
        return f"There is no detectable difference among the settings. {head}"
    rest = " No detectable difference from the others." if len(worse) < len(scores) - 1 else ""
    return f"{head} Detectably worse: {'; '.join(map(name, worse.tolist()))}.{rest}"
