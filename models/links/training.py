"""Fitting link networks: Muon on binary cross-entropy, stopped early on validation."""

import copy
from collections.abc import Sequence
from operator import methodcaller

import numpy as np
import pandas as pd
import torch
from torch import nn

from spreadcast.core.parallel import in_parallel
from spreadcast.models.links.examples import Examples
from spreadcast.models.links.forward import Weights, mean_logits
from spreadcast.models.links.network import WIDTH, Batchable, LinkNetwork
from spreadcast.models.links.settings import LinkSettings
from spreadcast.models.metrics import best_threshold, decision_scores, ranking_scores
from spreadcast.models.muon import Muon
from spreadcast.models.torch_setup import choose_device, one_thread, seeded

_MEMBERS = 2
_BATCH = 1024
_FEWEST_STEPS = 50  # in an epoch, so that a small log still gets enough of them
_LEARNING_RATE = 0.02
_WEIGHT_DECAY = 0.1
_PATIENCE_SHARE = 0.03  # of the most epochs
_LEAST_GAIN = 0.005  # of the validation loss, for a long training to go on
# Vectors tell nodes apart, so the head could memorise pairs if it could always rely on them.
_EMBEDDING_DROPOUT = 0.5


class _Member:
    """One network in training, and the running average of its weights, which is what is kept."""

    def __init__(
        self, network: LinkNetwork, data: Batchable, examples: Examples, seed: int
    ) -> None:
        self.network = network
        self.average = copy.deepcopy(network)
        self.data = data
        self.label = torch.from_numpy(examples.label).to(data.pairs.device)
        self.offset = torch.from_numpy(examples.offset).to(data.pairs.device)
        self.weight = torch.from_numpy(examples.weight).to(data.pairs.device)
        self.optimiser = Muon(network.parameters(), _LEARNING_RATE, _WEIGHT_DECAY)
        self.generator = torch.Generator().manual_seed(seed)
        self.steps_taken = 0

    def run_epoch(self) -> float:
        count = len(self.label)
        device = self.label.device
        steps = min(count, max(_FEWEST_STEPS, count // _BATCH))
        order = torch.randperm(count, generator=self.generator).to(device)
        dropout = _EMBEDDING_DROPOUT if self.data.pairs.shape[1] else 0.0
        kept = (torch.rand(count, 2, 1, generator=self.generator) >= dropout).to(device) / (
            1 - dropout
        )
        weights, averages = list(self.network.parameters()), list(self.average.parameters())
        total = torch.zeros((), device=device)
        with one_thread():
            for batch, scale in zip(
                order.tensor_split(steps), kept.tensor_split(steps), strict=True
            ):
                logits = self.network(self.data, batch, scale) + self.offset[batch]
                loss = nn.functional.binary_cross_entropy_with_logits(
                    logits, self.label[batch], self.weight[batch]
                )
                self.optimiser.descend(loss)
                self.steps_taken += 1
                with torch.no_grad():
                    total += loss
                    for average, weight in zip(averages, weights, strict=True):
                        average.lerp_(weight, max(3 / (self.steps_taken + 2), 0.5 / steps))
        return float(total) / steps


def train_networks(
    examples: Examples,
    validation: Examples | None,
    settings: LinkSettings,
    start: Sequence[Weights] = (),
) -> tuple[list[Weights], pd.DataFrame]:
    """The networks of the epoch with the least validation loss, or else the last; and the curve.

    Training goes on from `start`, if that is given. `examples` are standardised in place, and are
    of no use afterwards.
    """
    epochs = int(settings.effective("epochs"))
    with one_thread():
        members = _new_members(examples, settings, start)
        curve: list[dict[str, float]] = []
        for epoch in range(1, epochs + 1):
            losses = list(in_parallel(methodcaller("run_epoch"), members))
            curve.append({"epoch": epoch, "train_loss": float(np.mean(losses))})
            latest = [member.average.weights() for member in members]
            if validation:
                logits = mean_logits(latest, validation.encoded)
                curve[-1] |= _validation_scores(validation, logits)
            best = min(curve, key=lambda row: row.get("validation_loss", -row["epoch"]))["epoch"]
            if best == epoch:
                networks = latest
            if validation and _has_stalled([row["validation_loss"] for row in curve], epochs):
                break
    table = pd.DataFrame(curve)
    return networks, table.assign(kept=table.epoch == best)


def _has_stalled(losses: list[float], epochs: int) -> bool:
    patience = max(1, round(_PATIENCE_SHARE * epochs))
    earlier, latest = losses[:-patience], losses[-patience:]
    least_gain = _LEAST_GAIN if patience > 1 else 0
    return bool(earlier) and min(latest) > min(earlier) * (1 - least_gain)


def _new_members(
    examples: Examples, settings: LinkSettings, start: Sequence[Weights]
) -> list[_Member]:
    encoded = examples.encoded
    device = choose_device(settings.device, _BATCH * sum(WIDTH))
    sizes = encoded.states.shape[1], encoded.pairs.shape[1], int(settings.effective("layers"))
    seeds = np.random.SeedSequence(settings.seed).generate_state(_MEMBERS).tolist()
    networks = []
    for member, seed in enumerate(seeds):
        with seeded(seed):
            network = LinkNetwork(*sizes, settings.backend)
        if start:
            network.load_state_dict({name: torch.tensor(w) for name, w in start[member].items()})
        else:
            network.scale_states.fit(encoded.states)
            network.scale_pairs.fit(encoded.pairs)
            nn.init.constant_(network.head[-1].bias, -float(examples.offset.mean()) - 1)
        networks.append(network.to(device))
    data = networks[0].prepare(encoded)
    return [
        _Member(network, data, examples, seed)
        for network, seed in zip(networks, seeds, strict=True)
    ]


def _validation_scores(validation: Examples, logits: np.ndarray) -> dict[str, float]:
    label = validation.label
    logits = logits + validation.offset
    loss = (np.logaddexp(0, logits * (1 - 2 * label)) * validation.weight).mean()
    decided = decision_scores(label, logits >= best_threshold(label, logits))
    return {
        "validation_loss": float(loss),
        "validation_auc": ranking_scores(label, logits)[0],
        **{f"validation_{name}": value for name, value in decided.items()},
    }
