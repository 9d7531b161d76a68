"""The words that a page uses for the names in results. JSON and `--out` keep the names."""

from typing import Any

# These hold ids or numbers in a sequence, which take no thousands separator.
LABELS = frozenset(
    {"source", "target", "node", "user", "parent", "cascade", "id", "series", "seed"}
    | {"account", "partner", "other"}
)
SHARES = frozenset(
    {"probability", "coverage", "unseen", "median_relative_error", "share_of_best_reach"}
    | {"earlier_share", "peer_share", "hits_at_10", "hits_at_50", "hits_at_100"}
)
_HEADINGS = {
    "probability": "chance",
    "source": "from",
    "target": "to",
    "node": "account",
    "user": "account",
    "cascade": "story",
    "cascades": "stories",
    "location": "place",
    "new": "first time",
    "cold_start": "has a newcomer",
    "reasons": "why",
    "estimate": "forecast",
    "observed": "so far",
    "lower": "low end",
    "upper": "high end",
    "sent": "will send",
    "sent_lower": "sends at least",
    "sent_upper": "sends at most",
    "received": "will receive",
    "received_lower": "receives at least",
    "received_upper": "receives at most",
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
    "lt": "linear threshold",
    "eic": "independent cascade with stances",
    "cecm": "cascade with emotions",
    "uape": "attitude model (UAPE)",
    "sfi": "forwarding model",
    "e-sfi": "forwarding model with emotions",
    "ts-sfi": "two-stage forwarding model",
    "psfi": "forwarding model across platforms",
    "sir": "epidemic model",
    "rumor": "rumor model",
    "power": "fading power law",
    "pinn": "physics-informed network",
    "edgebank": "old links return (EdgeBank)",
}
_NAMES_A_MODEL = frozenset({"model", "forecast_by", "method"})


def heading(name: Any) -> str:
    return _HEADINGS.get(name, str(name).replace("_", " "))


def model_name(name: str) -> str:
    return _MODELS.get(name, name)


def in_plain_words(column: Any, value: Any) -> Any:
    """A cell or a setting. Only our own codes change, never a user's text."""
    return model_name(value) if column in _NAMES_A_MODEL and isinstance(value, str) else value
