"""The shares of a blend's parts, from their errors in a rolling backtest."""

import numpy as np
from scipy.special import softmax

_ROUNDS = 30  # for each witness. Stopping early keeps the weights from chasing its noise
_MOST_WITNESSES = 3  # keywords share shocks too, such as a holiday
_RATE = 0.1  # in logits, for a slope of one typical error
_MOST_ERRORS = 200_000  # that the weighing reads


def blended_ahead(
    predicted: np.ndarray,
    true: np.ndarray,
    origins: np.ndarray,
    prior: list[float],
    witnesses: float,
) -> np.ndarray:
    """The blend at each origin, weighed by the outcomes that were known by then.

    `predicted` is (parts, origins, reach, locations, keywords), and `true` lacks the first axis.
    """
    outcome_step = (origins[:, None] + np.arange(true.shape[1]))[..., None, None]
    blended = []
    for number, origin in enumerate(origins):
        is_known = np.isfinite(true) & (outcome_step < origin)
        weights = learn_weights(predicted[:, is_known], true[is_known], prior, witnesses)
        blended.append(np.tensordot(weights, predicted[:, number], 1))
    return np.array(blended)


def learn_weights(
    predicted: np.ndarray, true: np.ndarray, prior: list[float], witnesses: float
) -> np.ndarray:
    """Shares of 1 with a low absolute error, by exponentiated gradient descent from a prior.

    `witnesses` is how many independent keywords the errors stand for.
    """
    if not len(true):
        return np.array(prior) / sum(prior)
    errors = (predicted - true)[:, :: 1 + len(true) // _MOST_ERRORS]
    errors = errors / (np.abs(errors).mean(axis=1).min() + 1e-300)
    logits = np.log(prior)
    for _ in range(round(_ROUNDS * min(witnesses, _MOST_WITNESSES))):
        weights = softmax(logits)
        slopes = errors @ np.sign(weights @ errors) / errors.shape[1]
        logits -= _RATE * slopes.clip(-3, 3)
    return weights
