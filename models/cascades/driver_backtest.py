"""How well the named drivers held up, on stories that the model had not seen."""

import numpy as np
import pandas as pd

from spreadcast.core.durations import format_duration
from spreadcast.features.cascades.spreaders import DRAWN, DRAWN_LATELY, SINCE_POSTED
from spreadcast.graphs.repost_trees import AUTHOR
from spreadcast.models.backtest import Backtest, Comparison
from spreadcast.models.cascades.drivers import DriverModel, Nodes, Stories, leading

_NAMED = 5
_COMPARISON = Comparison("spreadcast", ["reposted lately", "reposted most"], "share_of_best", True)


def later_posts_at(
    model: DriverModel, later: Stories, age: float
) -> tuple[Nodes, np.ndarray, np.ndarray]:
    """Finished stories' nodes at an age, their forecast shares, and what they went on to draw."""
    count = len(later.cascades)
    moments = later.at(np.arange(count), np.full(count, age))
    return *model.shares(later, moments), later.credited(moments, model.horizon)


def score_drivers(model: DriverModel, later: Stories, age: float) -> Backtest:
    """The later posts under five named accounts, over those under the best five.

    Authors are left out, since everyone knows to look there. `expected` and `drew` are the named
    accounts' share of all later posts.
    """
    nodes, shares, drew = later_posts_at(model, later, age)
    total = np.bincount(nodes.moment, drew)
    is_relay = nodes.place > AUTHOR
    freshness = 0.1 * (1 - nodes.values[:, SINCE_POSTED])
    scores = {
        "spreadcast": shares,
        "reposted lately": nodes.values[:, DRAWN_LATELY] + freshness,
        "reposted most": nodes.values[:, DRAWN] + freshness,
    }
    named = {name: leading(nodes, score, is_relay, _NAMED) for name, score in scores.items()}
    best = drew[leading(nodes, drew, is_relay, _NAMED)].sum()
    rows = [
        {
            "model": name,
            "cascades": len(total),
            "age": format_duration(age, later.cascades.calendar),
            "share_of_best": drew[chosen].sum() / best if best else np.nan,
            "drew": drew[chosen].sum() / max(total.sum(), 1),
        }
        for name, chosen in named.items()
    ]
    expected = (shares * total[nodes.moment])[named["spreadcast"]]
    rows[0]["expected"] = expected.sum() / max(total.sum(), 1)
    return Backtest(pd.DataFrame(rows), _COMPARISON)
