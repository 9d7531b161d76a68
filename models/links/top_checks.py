"""Whether the top links of the test windows came true, and as often as their probabilities said."""

import numpy as np
import pandas as pd
from scipy.special import expit

from spreadcast.core.parallel import distribute
from spreadcast.core.sampling import evenly_spaced
from spreadcast.features.links.indexes import Indexes
from spreadcast.graphs.keys import positions
from spreadcast.graphs.origins import forecast_origins
from spreadcast.models.links import baselines
from spreadcast.models.links.candidates import LinkSearch
from spreadcast.models.links.scorer import LinkScorer

DEPTHS = (10, 100, 1000)
_FEWEST_WINDOWS = 4
_MOST_WINDOWS = 100
_PAIR_BUDGET = 160_000  # to score in all; a small graph can afford more windows
_BIN_EDGES = np.array([0.001, 0.003, 0.01, 0.03, 0.1, 0.2, 0.35, 0.5, 0.7, 0.9])
_TOP_COLUMNS = ["model", "k", "links", "happened", "expected", "windows"]


def check_top_links(scorer: LinkScorer, indexes: Indexes) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Precision at k, and reliability, over test windows, whether or not they had any event.

    The baselines rank the model's own candidates, which hold the recent pairs and the busiest
    nodes.
    """

    def check(as_of: float) -> tuple[pd.DataFrame, pd.DataFrame]:
        keys, logits = LinkSearch(scorer, indexes, as_of).overall(max(DEPTHS))
        linked = indexes.pairs.linked_between(as_of, as_of + indexes.schedule.window)
        happened = positions(linked, keys) >= 0
        probability = expit(logits.astype(float))
        rows = [
            ("spreadcast", k, len(keys[:k]), happened[:k].sum(), probability[:k].sum(), 1)
            for k in DEPTHS
        ]
        for baseline in (baselines.frequency, baselines.popularity):
            # Ties are broken by the pair, so that the model's order cannot help a baseline.
            order = np.lexsort((keys, -baseline(indexes, keys, as_of)))
            rows += [
                (baseline.__name__, k, len(keys[:k]), happened[order[:k]].sum(), np.nan, 1)
                for k in DEPTHS
            ]
        candidates = pd.DataFrame({"predicted": probability, "observed": happened})
        return pd.DataFrame(rows, columns=_TOP_COLUMNS), candidates

    checked = list(distribute(check, _test_origins(indexes)))
    if not checked:
        top = pd.DataFrame(columns=[*_TOP_COLUMNS, "precision"])
        return top, pd.DataFrame(columns=["predicted", "observed", "pairs"])
    top, candidates = map(pd.concat, zip(*checked, strict=True))
    top = top.groupby(["model", "k"], sort=False).sum(min_count=1).reset_index()
    bins = candidates.groupby(np.digitize(candidates.predicted, _BIN_EDGES))
    reliability = bins.mean().assign(pairs=bins.size()).reset_index(drop=True)
    return top.assign(precision=top.happened / top.links), reliability


def _test_origins(indexes: Indexes) -> np.ndarray:
    """Spread over the test part: half just after an event, and half on the clock."""
    schedule = indexes.schedule
    origins = forecast_origins(indexes.graph, schedule, *schedule.part("test"))
    sources, targets = indexes.pairs.pools(schedule.validation_end)
    affordable = _PAIR_BUDGET // (len(sources) * len(targets))
    count = int(np.clip(affordable, _FEWEST_WINDOWS, _MOST_WINDOWS))
    count = min(count, int((schedule.end - schedule.validation_end) / schedule.stride))
    kinds = [kind.as_of.to_numpy() for _, kind in origins.groupby("follows_event")]
    chosen = []
    for place, kind in enumerate(kinds):
        # The kinds take turns, so that their windows overlap as little as they can.
        chosen += list(kind[evenly_spaced(len(kind), count)][place :: len(kinds)])
    return np.sort(chosen)
