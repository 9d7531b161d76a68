"""The words that a page uses for the names in results. JSON and `--out` keep the names."""

import re
from typing import Any

# These hold ids or numbers in a sequence, which take no thousands separator.
LABELS = frozenset(
    {"source", "target", "node", "user", "parent", "cascade", "id", "series", "seed"}
    | {"account", "partner", "other", "via", "group"}
)
SHARES = frozenset(
    {"probability", "coverage", "unseen", "median_relative_error", "share_of_best_reach"}
    | {"earlier_share", "peer_share", "hits_at_10", "hits_at_50", "hits_at_100"}
    | {"r2", "share"}
)
_HEADINGS = {
    "probability": "chance",
    "source": "from",
    "target": "to",
    "node": "account",
    "user": "account",
    "location": "place",
    "new": "first time",
    "cold_start": "has a newcomer",
    "reasons": "why",
    "estimate": "forecast",
    "observed": "so far",
    "lower": "low end",
    "upper": "high end",
    "sent": "will send",
    "sent_lower": "sends, low end",
    "sent_upper": "sends, high end",
    "received": "will receive",
    "received_lower": "receives, low end",
    "received_upper": "receives, high end",
    "unseen": "chance of a newcomer",
    "coverage": "ranges that held",
    "median_relative_error": "typical error",
    "hits_at_10": "in the top 10",
    "hits_at_50": "in the top 50",
    "hits_at_100": "in the top 100",
    "positives": "true links",
    "negatives": "tested against",
    "rule_score": "the rule's score",
    "auc": "AUC",
    "ap": "AP",
    "f1": "F1",
    "mrr": "MRR",
    "mae": "mean error",
    "mse": "mean squared error",
    "rmse": "root mean squared error",
    "msle": "mean squared log error",
    "r0": "new spreaders per spreader",
    "r2": "share explained",
}
_MODELS = {
    "ic": "independent cascade",
    "simple": "one chance for every contact",
    "tic": "independent cascade by topic",
    "lt": "linear threshold",
    "eic": "independent cascade with attitudes",
    "cecm": "cascade weighted by attitude",
    "uape": "attitude model (UAPE)",
    "sfi": "forwarding model",
    "e-sfi": "forwarding model with emotions",
    "ts-sfi": "two-stage forwarding model",
    "psfi": "forwarding model by depth",
    "sir": "epidemic model",
    "rumor": "rumor model",
    "power": "fading power law",
    "pinn": "physics-informed network",
    "edgebank": "old links return (EdgeBank)",
}
# The forwarding and epidemic models' rates and states. A suffix says of which emotion or group.
_FORWARDING = ("sfi", "e-sfi", "ts-sfi", "psfi", "sir")
_OF_FORWARDING = {
    "beta": "contact rate",
    "alpha": "rate of losing interest",
    "pool": "people within reach",
    "f0": "first spreaders",
    "p": "share of the population within reach",
    "q": "chance of passing between emotions",
    "d": "rate of moving between depths",
    "tau": "time of the denial",
    "S": "not yet reached",
    "F": "spreading",
    "C": "posts so far",
    "E": "educated",
    "U": "unaware",
    "I": "super spreaders",
    "N": "normal spreaders",
    "D": "denying",
    "L": "the denial's push",
    "CI": "posts of super spreaders",
    "CN": "posts of normal spreaders",
    "CD": "denials so far",
}
_QUANTITIES = dict.fromkeys(_FORWARDING, _OF_FORWARDING) | {
    "power": {"H": "freshness", "R": "pace", "C": "posts so far"},
    "rumor": {
        "alpha": "share who hear and ignore it",
        "beta": "share who hear and spread it",
        "delta": "share of spreaders who stop",
        "theta": "share of spreaders who turn to denying",
        "epsilon": "rate of losing interest",
        "k": "contact rate",
        "i0": "first spreaders' share",
        "S": "not yet reached",
        "I": "spreading",
        "R1": "silent",
        "R2": "denying",
    },
}
_NAMES_A_MODEL = frozenset({"model", "intervention_model", "forecast_by", "method"})


def heading(name: Any) -> str:
    return _HEADINGS.get(name, str(name).replace("_", " "))


def model_name(name: str) -> str:
    return _MODELS.get(name, name)


def quantity_name(model: str, name: str) -> str:
    """A rate or a state of a curve's model. Those of a user's own model keep their names.

    >>> quantity_name("sfi", "f0"), quantity_name("e-sfi", "alpha_2")
    ('first spreaders', 'rate of losing interest (2)')
    """
    if model not in _QUANTITIES:
        return name
    words = _QUANTITIES[model] | {"r0": _HEADINGS["r0"]}
    stem, _, suffix = re.sub(r"^([SFC])(\d)$", r"\1_\2", name).partition("_")
    if stem not in words:
        return name.replace("_", " ")
    return f"{words[stem]} ({suffix.replace('_', ', ')})" if suffix else words[stem]


def in_plain_words(column: Any, value: Any) -> Any:
    """A cell or a setting. Only our own codes change, never a user's text."""
    return model_name(value) if column in _NAMES_A_MODEL and isinstance(value, str) else value
