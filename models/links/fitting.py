"""From indexes to a fitted link model: one fit to be scored, and a refit to predict with."""

from dataclasses import replace

import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit

from spreadcast.core.errors import InputError, notices
from spreadcast.features.links.encoding import Recipe
from spreadcast.features.links.indexes import Indexer, Indexes
from spreadcast.graphs.augmentation import augmented
from spreadcast.graphs.origins import forecast_origins
from spreadcast.models.links.examples import Examples, Sampling, window_examples
from spreadcast.models.links.fitted import FittedLinks, kept_epoch, model_class
from spreadcast.models.links.newcomers import NewcomerModel
from spreadcast.models.links.scorer import Continuable, LinkModel, LinkScorer
from spreadcast.models.links.settings import LinkSettings

_HELD_OUT_POSITIVES = 6000
_INTERCEPT_PRIOR = 20  # in links, so that a handful of them moves the intercept little
_LARGEST_INTERCEPT = 30


def recipe_of(indexes: Indexes, settings: LinkSettings) -> Recipe:
    layers = int(settings.effective("layers"))
    return Recipe.of_inputs(indexes, settings.groups, layers, settings.neighbours)


def fit_links(indexes: Indexes, settings: LinkSettings) -> FittedLinks:
    """Fit on the training part, then again on all events."""
    schedule = indexes.schedule
    evaluated, curve = fit_scorer(indexes, settings, *schedule.part("validation"))
    examples = training_examples(indexes, settings, schedule.end)
    epochs = kept_epoch(curve)
    if isinstance(evaluated.model, Continuable):
        model = evaluated.model.continued(examples, replace(settings, epochs=-(-epochs // 2)))
    else:
        model, _ = model_class(settings).fit(examples, None, replace(settings, epochs=epochs))
    origins = forecast_origins(indexes.graph, schedule, *schedule.part("test"))
    latest = _held_out_examples(indexes, settings, origins, schedule.end)
    final = replace(evaluated, model=model, intercept=_calibrate_intercept(model, latest))
    del examples  # before more are drawn
    return FittedLinks(evaluated, final, curve, _fit_newcomers(indexes, settings))


def _fit_newcomers(indexes: Indexes, settings: LinkSettings) -> dict[str, NewcomerModel]:
    early = NewcomerModel.fit(indexes, settings, indexes.schedule.train_end)
    final = NewcomerModel.fit(indexes, settings, indexes.schedule.end)
    if not (early and final):
        return {"final": final} if final else {}
    evaluated = early.validated(indexes, settings.seed)
    return {"evaluated": evaluated, "final": replace(final, trust=evaluated.trust)}


def fit_scorer(
    indexes: Indexes, settings: LinkSettings, train_end: float, validation_end: float
) -> tuple[LinkScorer, pd.DataFrame]:
    """Train on the windows before `train_end`, and stop early on those up to `validation_end`."""
    examples = training_examples(indexes, settings, train_end)
    origins = forecast_origins(indexes.graph, indexes.schedule, train_end, validation_end)
    whole_windows = _held_out_examples(indexes, settings, origins, validation_end)
    # A validation part shorter than a window still gives one, cut short.
    at_the_cut = pd.DataFrame(
        {"as_of": [train_end], "snapshot_end": train_end, "follows_event": False, "events": 1}
    )
    validation = whole_windows or _held_out_examples(indexes, settings, at_the_cut, validation_end)
    if validation is None:
        notices.warning("No validation link joins two known nodes, so training cannot stop early.")
    model, curve = model_class(settings).fit(examples, validation, settings)
    intercept = _calibrate_intercept(model, whole_windows)
    return LinkScorer(model, recipe_of(indexes, settings), intercept, follows_level=True), curve


def _calibrate_intercept(model: LinkModel, latest: Examples | None) -> float:
    """The shift of all log odds with which the latest windows have as many links as expected.

    A log's activity drifts, and training follows its long-run mean.
    """
    if latest is None:
        return 0.0
    logits = (model.logits(latest.encoded) + latest.offset).astype(float)

    def slope(intercept: float) -> float:
        missing = latest.weight * (latest.label - expit(logits + intercept))
        return float(missing.sum() - _INTERCEPT_PRIOR * intercept)

    if slope(-_LARGEST_INTERCEPT) * slope(_LARGEST_INTERCEPT) > 0:
        return 0.0
    return float(brentq(slope, -_LARGEST_INTERCEPT, _LARGEST_INTERCEPT))


def _sampling(settings: LinkSettings, positives: int) -> Sampling:
    hard = bool(settings.preset["hard_negatives"])
    # Where links are rare, a few negatives for each would miss the likely pairs that did not link.
    least_negatives = positives // 2 if hard and settings.negative_ratio is None else 0
    ratio = settings.effective("negative_ratio")
    return Sampling(positives, ratio, least_negatives, hard, settings.seed)


def _held_out_examples(
    indexes: Indexes, settings: LinkSettings, origins: pd.DataFrame, end: float
) -> Examples | None:
    sampling = _sampling(settings, _HELD_OUT_POSITIVES)
    recipe = recipe_of(indexes, settings)
    return window_examples(indexes, indexes.pairs, origins, end, recipe, sampling)


def training_examples(indexes: Indexes, settings: LinkSettings, end: float) -> Examples:
    truth = indexes.pairs
    schedule = indexes.schedule
    origins = forecast_origins(truth.graph, schedule, schedule.start, end)
    if settings.augment:
        perturbed = augmented(truth, schedule, end, settings.seed)
        plain = Indexer(perturbed).indexes(schedule, settings, indexes.checkpoints)
        indexes = replace(indexes, history=plain.history, entropy=plain.entropy)
    sampling = _sampling(settings, settings.example_budget(truth.graph.events_before(end)))
    recipe = recipe_of(indexes, settings)
    examples = window_examples(indexes, truth, origins, end, recipe, sampling)
    if examples is None:
        raise InputError(
            "There is nothing to learn from: no training window links two nodes that were known "
            "before it. Use a shorter --window, or a longer log."
        )
    if examples.label.all():
        raise InputError(
            "There is nothing to learn from: every pair is linked in every training window. "
            "Use a shorter --window."
        )
    return examples
