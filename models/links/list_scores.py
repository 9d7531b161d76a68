"""The model's lists beside the best simple rule's, and whether the difference is real."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from spreadcast.core.parallel import distribute
from spreadcast.core.random_streams import random_stream
from spreadcast.graphs.keys import distinct
from spreadcast.models.intervals import LEVEL
from spreadcast.models.links.evaluation import BEATS, COLUMNS, LIKE_CHANCE, LOSES, TIES, TOO_FEW
from spreadcast.models.links.list_rules import RULES, ListRules
from spreadcast.models.links.whole_lists import LISTS, ListWindow, Outcome, Outcomes

_FEWEST_LINKS = 30
_FEWEST_UNITS = 5  # windows or sources
_FEWEST_HITS = 5  # of the model and the rule together
_WINDOWS_TO_RESAMPLE = 12  # with fewer, sources are resampled
_CHOOSING_WINDOWS = 8
_RESAMPLES = 200


def pooled_score(outcomes: list[Outcome]) -> float:
    """One list's score over some windows; NaN if they had no link of its kind."""
    worth = sum(outcome.worth.sum() for outcome in outcomes)
    return sum(outcome.gain for outcome in outcomes) / worth if worth else np.nan


def best_rules(validation: list[ListWindow]) -> dict[str, str]:
    """The rule that did best at each of the LISTS."""
    busiest = sorted(validation, key=lambda window: -len(window.linked))[:_CHOOSING_WINDOWS]
    tried = list(distribute(_outcomes_of_every_rule, busiest))

    def best(name: str) -> str:
        return max(RULES, key=lambda rule: sum(window[rule][name].gain for window in tried))

    return {name: best(name) for name in LISTS}


def _outcomes_of_every_rule(window: ListWindow) -> dict[str, Outcomes]:
    rules = ListRules(window.pairs, window.as_of, window.length)
    return {rule: window.of_rule(rules, rule) for rule in RULES}


def compare_lists(
    model: list[Outcomes], rival: list[Outcomes], rules: dict[str, str], seed: int
) -> pd.DataFrame:
    """A row for each list that `rules` names, from the model's and the rules' outcomes."""
    rows = [
        {"list": name, "rule": rules[name]}
        | _compare([each[name] for each in model], [each[name] for each in rival], seed)
        for name in rules
    ]
    return pd.DataFrame(rows, columns=COLUMNS)


def _compare(model: list[Outcome], rival: list[Outcome], seed: int) -> dict[str, Any]:
    windows = sum(len(outcome.sources) > 0 for outcome in model)
    by_window = windows >= _WINDOWS_TO_RESAMPLE
    row: dict[str, Any] = {
        "metric": "AP" if model[0].is_ap else "NDCG",
        "spreadcast": pooled_score(model),
        "rule_score": pooled_score(rival),
        "links": sum(len(outcome.sources) for outcome in model),
        "windows": len(model),
        "resampled": "windows" if by_window else "sources",
        "verdict": TOO_FEW,
    }
    if not windows:
        return row
    worth = sum(outcome.worth.sum() for outcome in model)
    chance = sum(outcome.by_chance for outcome in model) / worth
    lead = row["spreadcast"] - row["rule_score"]
    row |= {"chance": chance, "lead": lead}
    sources = distinct(np.concatenate([outcome.sources for outcome in model]))
    units = windows if by_window else len(sources)
    if row["links"] < _FEWEST_LINKS or units < _FEWEST_UNITS:
        return row

    weights = _Weights(sources, len(model), by_window, seed)
    ours, theirs = weights.scores(model), weights.scores(rival)
    # The four lists share the 10%, so that a useless model seldom wins one by luck.
    quantile = stdtrit(units - 1, 1 - (1 - LEVEL) / 2 / len(LISTS))
    margin = quantile * np.std(ours - theirs)
    row |= {"lead_lower": lead - margin, "lead_upper": lead + margin}
    if sum(len(outcome.gains) for outcome in model + rival) < _FEWEST_HITS:
        return row
    if lead < -margin:
        return row | {"verdict": LOSES}
    has_enough_hits = sum(len(outcome.gains) for outcome in model) >= _FEWEST_HITS
    # A score is skewed, so its lower end is found in logs.
    if not has_enough_hits or row["spreadcast"] * np.exp(-quantile * np.log(ours).std()) <= chance:
        # A few hits can be many times what chance gives, and still prove nothing.
        return row | {"verdict": LIKE_CHANCE if row["spreadcast"] < 2 * chance else TOO_FEW}
    return row | {"verdict": BEATS if lead > margin else TIES}


class _Weights:
    """Resamples of the windows or of the sources, as random weights (Rubin's bootstrap)."""

    def __init__(self, sources: np.ndarray, windows: int, by_window: bool, seed: int) -> None:
        self.sources = sources
        self.by_window = by_window
        units = windows if by_window else len(sources)
        self.draws = random_stream(seed, "lists").standard_exponential((units, _RESAMPLES), "f")

    def scores(self, outcomes: list[Outcome]) -> np.ndarray:
        gain, worth = np.zeros((2, _RESAMPLES))
        for window, outcome in enumerate(outcomes):
            if self.by_window:
                gain += self.draws[window] * outcome.gain
                worth += self.draws[window] * outcome.worth.sum()
                continue
            hits = self.draws[np.searchsorted(self.sources, outcome.hit_sources)]
            hits_so_far = 1 + hits.cumsum(axis=0) - hits if outcome.is_ap else 1
            gain += outcome.gains @ (hits * hits_so_far)
            places = np.searchsorted(self.sources, outcome.sources)
            worth += np.bincount(places, outcome.worth, len(self.sources)) @ self.draws
        return gain / worth
