"""From features to a fitted link model: one fit to be scored, and a refit to predict with."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from spreadcast.features.inputs import Features, Recipe
from spreadcast.graphs.augmentation import augmented
from spreadcast.models.examples import Examples, Sampling, staggered_origins, window_examples
from spreadcast.models.scorer import LinkScorer
from spreadcast.models.settings import LinkSettings
from spreadcast.models.training import train_networks
from spreadcast.tables.errors import InputError, notices

_VALIDATION_POSITIVES = 6000
_LEVEL_PRIOR = 20  # so that a handful of links moves the level little


@dataclass(frozen=True)
class LinkModel:
    evaluated: LinkScorer  # fitted on the training part, stopped on validation
    final: LinkScorer  # fitted on every event, for as many epochs
    curve: pd.DataFrame


def recipe_of(settings: LinkSettings) -> Recipe:
    return Recipe(settings.groups, int(settings.effective("layers")), settings.neighbours)


def fit_model(features: Features, settings: LinkSettings, jobs: int | None) -> LinkModel:
    schedule = features.schedule
    evaluated, curve = fit_scorer(features, settings, *schedule.part("validation"), jobs)
    epochs = int(curve.epoch[curve.kept].item())
    networks, _ = train_networks(
        _training_examples(features, settings, schedule.end, jobs), None, settings, epochs, jobs
    )
    final = LinkScorer(networks, evaluated.recipe)
    latest = staggered_origins(features.pairs, schedule, *schedule.part("test"))
    _level(final, _held_out(features, settings, latest, schedule.end, jobs))
    return LinkModel(evaluated, final, curve)


def fit_scorer(
    features: Features,
    settings: LinkSettings,
    train_end: float,
    validation_end: float,
    jobs: int | None,
) -> tuple[LinkScorer, pd.DataFrame]:
    """Train on the windows before `train_end`, and stop early on those up to `validation_end`."""
    examples = _training_examples(features, settings, train_end, jobs)
    origins = staggered_origins(features.pairs, features.schedule, train_end, validation_end)
    # A validation part shorter than a window still gives one, cut short.
    whole = _held_out(features, settings, origins, validation_end, jobs)
    validation = whole or _held_out(features, settings, np.array([train_end]), validation_end, jobs)
    if validation is None:
        notices.warning("No validation link joins two known nodes, so training cannot stop early.")
    epochs = int(settings.effective("epochs"))
    networks, curve = train_networks(examples, validation, settings, epochs, jobs)
    scorer = LinkScorer(networks, recipe_of(settings))
    _level(scorer, whole)
    return scorer, curve


def _held_out(
    features: Features, settings: LinkSettings, origins: np.ndarray, end: float, jobs: int | None
) -> Examples | None:
    sampling = _sampling(settings, _VALIDATION_POSITIVES)
    return window_examples(
        features, features.pairs, origins, end, recipe_of(settings), sampling, jobs
    )


def _level(scorer: LinkScorer, latest: Examples | None) -> None:
    """Shift all log odds so that the latest windows have as many links as the model expects.

    A log's activity drifts, and training follows its long-run mean.
    """
    if latest is None:
        return
    logits, shift = scorer.score_encoded(latest.encoded) + latest.offset, 0.0
    for _ in range(10):
        chance = expit(logits + shift)
        slope = (latest.label - chance).sum() - _LEVEL_PRIOR * shift
        shift += float(np.clip(slope / ((chance * (1 - chance)).sum() + _LEVEL_PRIOR), -1, 1))
    for network in scorer.networks:
        network.head[-1].bias.data += shift


def _sampling(settings: LinkSettings, positives: int) -> Sampling:
    ratio = settings.effective("negative_ratio")
    return Sampling(positives, ratio, settings.model == "full", settings.seed)


def _training_examples(
    features: Features, settings: LinkSettings, end: float, jobs: int | None
) -> Examples:
    truth, schedule = features.pairs, features.schedule
    origins = staggered_origins(truth, schedule, schedule.start, end)
    if settings.augment:
        perturbed = augmented(truth, schedule, end, settings.seed)
        features = Features.build(perturbed, schedule, settings, features.checkpoints)
    sampling = _sampling(settings, settings.example_budget(truth.graph.events_before(end)))
    examples = window_examples(features, truth, origins, end, recipe_of(settings), sampling, jobs)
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
