"""How fast a log's users are replaced, which makes chances learned from it too high later on.

Rows come `staleness` lengths of the history after its end. The share of them that a fixed set of
users writes falls as (1 + staleness) to a power, which is fitted inside the history.
"""

import numpy as np

from spreadcast.features.cascades.adoptions import Adoptions

_ORIGINS = (0.25, 0.5)  # in shares of the rows
_REGULARS = 20  # the most active users at an origin
_FEWEST_ROWS = 10  # of a set of users after an origin
_NEWTON_STEPS = 20
_CLEAR = 2  # standard errors; a power that is nearer to 0 counts as 0


def turnover(index: Adoptions) -> np.ndarray:
    """The powers at which the most active users fade, and at which all known users do."""
    regulars, known = [], []
    for origin in np.quantile(index.time, _ORIGINS):
        span = origin - index.time.min()
        if span > 0:
            is_later = index.time >= origin
            user = index.user[is_later]
            log_staleness = np.log1p((index.time[is_later] - origin) / span)
            regulars.append((log_staleness, np.isin(user, index.popular_users(origin, _REGULARS))))
            known.append((log_staleness, index.knows(user, origin)))
    return np.array([_fading(regulars), _fading(known)])


def _fading(samples: list[tuple[np.ndarray, np.ndarray]]) -> float:
    """The slope of a Poisson regression with a level for each sample, if it is clearly negative."""
    samples = [(x, is_member) for x, is_member in samples if is_member.sum() >= _FEWEST_ROWS]
    slope = information = 0.0
    for _ in range(_NEWTON_STEPS):
        gradient, information = 0.0, 1.0  # the 1 keeps a flat sample from dividing by 0
        for x, is_member in samples:
            weight = np.exp(slope * (x - x.min()))
            mean = np.average(x, weights=weight)
            gradient += (x[is_member] - mean).sum()
            information += is_member.sum() * np.average((x - mean) ** 2, weights=weight)
        slope += np.clip(gradient / information, -1, 1)
    noise = _CLEAR**2 * len(samples) / information  # the samples share their later rows
    return float(slope - noise / slope) if slope < 0 and slope**2 > noise else 0.0
