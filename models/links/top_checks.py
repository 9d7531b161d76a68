"""Whether the lists of the test windows came true, and as often as their probabilities said."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from spreadcast.core.parallel import distribute
from spreadcast.features.links.indexes import Indexes
from spreadcast.models.links.candidates import LinkSearch
from spreadcast.models.links.evaluation import TOP_RULES
from spreadcast.models.links.level import at_level
from spreadcast.models.links.list_rules import ListRules
from spreadcast.models.links.list_scores import best_rules, compare_lists, pooled_score
from spreadcast.models.links.newcomer_checks import check_newcomers
from spreadcast.models.links.newcomers import NewcomerModel
from spreadcast.models.links.ranked import Ranked
from spreadcast.models.links.scorer import LinkScorer, Scoring
from spreadcast.models.links.whole_lists import LISTS, ListWindow, Outcomes, list_windows

DEPTHS = (10, 100, 1000)
_BIN_EDGES = np.array([0.001, 0.003, 0.01, 0.03, 0.1, 0.2, 0.35, 0.5, 0.7, 0.9])
_TOP_COLUMNS = ["model", "k", "links", "happened", "expected", "windows"]


class TopChecks(NamedTuple):
    top_links: pd.DataFrame
    reliability: pd.DataFrame
    lists: pd.DataFrame


class _Checked(NamedTuple):
    """One window."""

    model: Outcomes
    rival: Outcomes
    top: pd.DataFrame
    candidates: pd.DataFrame


def check_lists(
    scorer: LinkScorer,
    indexes: Indexes,
    seed: int,
    rivals: Mapping[str, Scoring],
    newcomers: NewcomerModel | None,
) -> TopChecks:
    """The four lists, precision at k and reliability, over test windows, empty ones included."""
    chosen = best_rules(list_windows(indexes, "validation"))

    def check(window: ListWindow) -> _Checked:
        overall, outcomes = _model_lists(at_level(scorer, indexes, window.as_of), indexes, window)
        rules = ListRules(window.pairs, window.as_of, window.length)
        of_rule = {rule: window.of_rule(rules, rule) for rule in set(chosen.values())}
        probability = expit(overall.scores.astype(float))
        rows = _precision_rows("spreadcast", window, overall, probability)
        for rule in TOP_RULES:
            rows += _precision_rows(rule, window, rules.overall(rule, max(DEPTHS)), None)
        return _Checked(
            outcomes,
            {name: of_rule[rule][name] for name, rule in chosen.items()},
            pd.DataFrame(rows, columns=_TOP_COLUMNS),
            pd.DataFrame({"predicted": probability, "observed": window.happened(overall.keys)}),
        )

    windows = list_windows(indexes, "test")
    model, rival, tops, candidates = map(list, zip(*distribute(check, windows), strict=True))
    lists = compare_lists(model, rival, chosen, seed)
    for name, other in rivals.items():
        lists[name] = lists["list"].map(score_lists(other, indexes, "test"))
    if newcomers:
        lists = pd.concat([lists, check_newcomers(newcomers, indexes, seed)], ignore_index=True)
    if windows[0].end < windows[0].as_of + windows[0].length:  # probabilities are of whole ones
        top = pd.DataFrame(columns=[*_TOP_COLUMNS, "precision"])
        return TopChecks(top, pd.DataFrame(columns=["predicted", "observed", "pairs"]), lists)
    top = pd.concat(tops).groupby(["model", "k"], sort=False).sum(min_count=1).reset_index()
    scored = pd.concat(candidates)
    bins = scored.groupby(np.digitize(scored.predicted, _BIN_EDGES))
    reliability = bins.mean().assign(pairs=bins.size()).reset_index(drop=True)
    return TopChecks(top.assign(precision=top.happened / top.links), reliability, lists)


def score_lists(scorer: Scoring, indexes: Indexes, part: str) -> dict[str, float]:
    """The model's own score at each of the LISTS, in one part of the log."""
    windows = list_windows(indexes, part)
    outcomes = list(distribute(lambda window: _model_lists(scorer, indexes, window)[1], windows))
    return {name: pooled_score([each[name] for each in outcomes]) for name in LISTS}


def _model_lists(scorer: Scoring, indexes: Indexes, window: ListWindow) -> tuple[Ranked, Outcomes]:
    search = LinkSearch(scorer, indexes, window.as_of)
    overall = search.overall(max(window.k, *DEPTHS))
    return overall, window.of_model(search, overall)


def _precision_rows(
    model: str, window: ListWindow, listed: Ranked, probability: np.ndarray | None
) -> list[tuple[str, int, int, int, float, int]]:
    happened = window.happened(listed.keys[: max(DEPTHS)])
    expected = {k: np.nan if probability is None else probability[:k].sum() for k in DEPTHS}
    return [(model, k, len(happened[:k]), happened[:k].sum(), expected[k], 1) for k in DEPTHS]
