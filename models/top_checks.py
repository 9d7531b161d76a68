"""Whether the top links of the test windows came true, and as often as their probabilities said."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from spreadcast.features.inputs import Features
from spreadcast.graphs.pairs import positions
from spreadcast.models import baselines
from spreadcast.models.candidates import LinkSearch
from spreadcast.models.scorer import LinkScorer
from spreadcast.tables.parallel import distribute
from spreadcast.tables.sampling import evenly_spaced

DEPTHS = (10, 100, 1000)
_MOST_STEPS = 4
_BIN_EDGES = np.array([0.001, 0.003, 0.01, 0.03, 0.1, 0.2, 0.35, 0.5, 0.7, 0.9])
_TOP_COLUMNS = ["model", "k", "links", "happened", "expected"]


def check_top_links(
    scorer: LinkScorer, features: Features, jobs: int | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Precision at k, and reliability, over a few whole test windows.

    The baselines rank the model's own candidates, which hold the recent pairs and the busiest
    nodes.
    """
    steps = features.schedule.steps(features.graph, *features.schedule.part("test"))
    steps = steps[~steps.partial]
    chosen = steps[["start", "end"]].to_numpy()[evenly_spaced(len(steps), _MOST_STEPS)]
    inner_jobs = jobs if len(chosen) == 1 else 1

    def check(step: np.ndarray) -> tuple[list[tuple[Any, ...]], np.ndarray, np.ndarray]:
        origin, end = step
        keys, logits = LinkSearch(scorer, features, origin, False, inner_jobs).overall(max(DEPTHS))
        happened = positions(features.pairs.linked_between(origin, end), keys) >= 0
        probability = expit(logits.astype(float))
        rows = [
            ("spreadcast", k, len(keys[:k]), happened[:k].sum(), probability[:k].sum())
            for k in DEPTHS
        ]
        for baseline in (baselines.frequency, baselines.popularity):
            # Ties are broken by the pair, so that the model's order cannot help a baseline.
            order = np.lexsort((keys, -baseline(features, keys, origin)))
            rows += [
                (baseline.__name__, k, len(keys[:k]), happened[order[:k]].sum(), np.nan)
                for k in DEPTHS
            ]
        return rows, probability, happened

    checked = list(distribute(check, chosen, jobs))
    top = [row for rows, _, _ in checked for row in rows]
    said, came = (np.concatenate([np.zeros(0), *(c[part] for c in checked)]) for part in (1, 2))
    table = (
        pd.DataFrame(top, columns=_TOP_COLUMNS).groupby(["model", "k"], sort=False).sum(min_count=1)
    )
    table["precision"] = table.happened / table.links
    pairs = pd.DataFrame({"predicted": said, "observed": came})
    bins = pairs.groupby(np.digitize(pairs.predicted, _BIN_EDGES))
    return table.reset_index(), bins.mean().assign(pairs=bins.size()).reset_index(drop=True)
