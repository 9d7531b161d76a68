"""The physics-informed network: states as a function of time, held to the data and the equations.

    loss = w_data · data + w_equation · equation + w_initial · initial

Stage 1 fits the two supervised losses with Adam. Stage 2 fits all three, with Adam and then
L-BFGS. We add a last step: Gauss-Newton on the output layer and the rates, since first-order
methods leave the rates far from settled. The network's outputs are asinh of the scaled states,
which follows exponential growth from a few people as closely as the bulk.
"""

from typing import Any

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor, nn

from spreadcast.core.errors import InputError
from spreadcast.dynamics.curves.declaration import SWITCH
from spreadcast.dynamics.curves.expressions import evaluate
from spreadcast.dynamics.curves.least_squares import by_differences, minimise
from spreadcast.dynamics.curves.problem import Problem
from spreadcast.dynamics.curves.settings import CurveSettings
from spreadcast.dynamics.curves.solver import Fit, check_fittable, screened_starts
from spreadcast.models.adam import Adam
from spreadcast.models.torch_setup import choose_device, one_thread, seeded

_WIDTH, _POINTS = 56, 160
_STAGE_ONE, _STAGE_TWO, _LBFGS, _GAUSS_NEWTON = 60, 60, 60, 150
_LINEAR_BELOW = 0.01  # of a state's scale
_DATA_GAIN = 30  # puts errors in shares of the data on a par with those in asinh of the states
_STARTS = 4


class _Losses:
    """The three losses' residuals, from the network's outputs. Tensors and arrays work alike."""

    def __init__(self, problem: Problem, settings: CurveSettings, start: np.ndarray) -> None:
        self.problem, model, span = problem, problem.model, problem.times[-1]
        self.values = problem.values(np.exp(start))
        grid = [np.linspace(0, 1, _POINTS // 2) ** 2 * span, np.linspace(0, span, _POINTS // 2)]
        if SWITCH in self.values:
            grid.append(
                self.values[SWITCH]
                * (1 + np.append(np.linspace(-0.02, 0.02, 30), np.geomspace(0.02, 0.3, 20)))
            )
        self.times = np.unique(np.concatenate([*grid, problem.times]).clip(0, span))
        self.seen = np.nonzero(~np.isnan(problem.observed))
        self.seen_rows = np.searchsorted(self.times, problem.times)[self.seen[0]]
        rough = model.trajectories(self.values, self.times, (1, 1))
        self.rough = np.column_stack([state[:, 0, 0] for state in rough.values()])
        self.floor = _LINEAR_BELOW * np.abs(self.rough).max(axis=0).clip(
            1e-4 * np.abs(self.rough).max()
        )
        weights = settings.data_weight, settings.equation_weight, settings.initial_weight
        self.weights = np.sqrt(
            np.divide(weights, [len(self.seen_rows), len(self.times), 1])
        ).tolist()

    def residuals(self, xp: Any, wrap: Any, outputs: Any, slopes: Any, point: Any) -> list[Any]:
        """`outputs` and their `slopes` in scaled time are (..., times, states)."""
        problem, model, floor = self.problem, self.problem.model, wrap(self.floor)
        values = problem.values(xp.exp(point)[..., None, :])
        states = xp.sinh(outputs) * floor
        named = values | {name: states[..., i] for i, name in enumerate(model.states)}
        if SWITCH in values:
            after = (1 + xp.tanh(wrap(model.gate_argument(values, wrap(self.times))) / 2)) / 2
            named |= {"before": 1 - after, "after": after}
        zero = 0 * states[..., 0]
        change = dict.fromkeys(model.states, zero)
        for effect, amount in model.changes:
            flow = evaluate(amount, named)
            change |= {state: change[state] + sign * flow for state, sign in effect.items()}
        wanted = (
            xp.stack(list(change.values()), -1) * problem.times[-1] / (floor * xp.cosh(outputs))
        )
        first = xp.stack(
            [(evaluate(text, values) + zero)[..., 0] for text in model.states.values()], -1
        )
        said = xp.stack(model.observe(values, named), -1)[..., self.seen_rows, self.seen[1]]
        parts = (
            _DATA_GAIN * (said - wrap(problem.observed[self.seen])) / problem.scale,
            (slopes - wanted).reshape(*slopes.shape[:-2], -1),
            3 * (outputs[..., 0, :] - xp.arcsinh(first / floor)),
        )
        return [weight * part for weight, part in zip(self.weights, parts, strict=True)]


class _Network(nn.Module):
    """Of time, and of depth where the model has depths. It carries its time derivative along."""

    def __init__(self, losses: _Losses) -> None:
        super().__init__()
        model, time = losses.problem.model, torch.tensor(losses.times / losses.times[-1])
        # Logs of time resolve a quick start, and a quick change after a switch.
        inputs = [2 * time - 1, torch.log(time + 0.01) / 2.3 + 1]
        slopes = [2 + 0 * time, 1 / (time + 0.01) / 2.3]
        if SWITCH in losses.values:
            tau = float(losses.values[SWITCH]) / losses.times[-1]
            inputs.append(torch.asinh((time - tau) / (0.005 * tau)) / 4)
            slopes.append(1 / torch.hypot(time - tau, torch.tensor(0.005 * tau)) / 4)
        depth = (torch.linspace(-1, 1, model.depths) * (model.depths > 1))[:, None] + 0 * time
        self.register_buffer("inputs", torch.stack([*(i + 0 * depth for i in inputs), depth], -1))
        self.register_buffer(
            "slopes", torch.stack([*(s + 0 * depth for s in slopes), 0 * depth], -1)
        )
        self.hidden = nn.ModuleList([nn.Linear(len(inputs) + 1, _WIDTH), nn.Linear(_WIDTH, _WIDTH)])
        nn.init.normal_(self.hidden[0].weight, std=2)
        nn.init.normal_(self.hidden[0].bias, std=1.5)
        self.output = nn.Linear(_WIDTH, len(model.states) // model.depths)
        self.double()

    def features(self) -> tuple[Tensor, Tensor]:
        value, slope = self.inputs, self.slopes
        for layer in self.hidden:
            value = torch.tanh(layer(value))
            slope = (1 - value**2) * (slope @ layer.weight.T)
        return value, slope

    def forward(self) -> tuple[Tensor, Tensor]:
        value, slope = self.features()
        outputs, slopes = self.output(value), slope @ self.output.weight.T
        return outputs.transpose(0, 1).flatten(1), slopes.transpose(0, 1).flatten(1)


def fit_pinn(problem: Problem, settings: CurveSettings) -> Fit:
    """The best of a few trainings, judged by the equations integrated with their rates."""
    check_fittable(problem)
    fits = []
    with np.errstate(all="ignore"), one_thread():
        for start in screened_starts(problem, 50 * len(problem.free), settings.seed)[:_STARTS]:
            losses = _Losses(problem, settings, start)
            with seeded(settings.seed):
                network = _Network(losses)
            network.to(choose_device(settings.device, network.inputs[..., 0].numel() * _WIDTH))
            point, network_mse = _polish(network, losses, _train(network, losses, start))
            minimum = minimise(by_differences(problem.residuals), point[None], (point, point), 0, 1)
            if np.isfinite(cost := np.square(minimum.residuals).mean()):
                fits.append((cost, Fit(problem, minimum, network_mse)))
                if cost < 1e-7:
                    break
    if not fits:
        raise InputError("The PINN's rates make the model explode. Use --method solver.")
    return min(fits, key=lambda fit: fit[0])[1]


def _train(network: _Network, losses: _Losses, start: np.ndarray) -> np.ndarray:
    def wrap(values: Any) -> Tensor:
        return torch.as_tensor(values, device=network.inputs.device)

    point, rough = nn.Parameter(wrap(start.copy())), wrap(np.arcsinh(losses.rough / losses.floor))
    weights = [*network.parameters(), point]

    def loss(supervised: bool) -> Tensor:
        outputs, slopes = network()
        data, equation, initial = losses.residuals(torch, wrap, outputs, slopes, point)
        # Data say nothing of hidden states, so stage 1 holds those near the rough start's curve.
        third = 10 * (outputs - rough).square().mean() if supervised else equation.square().sum()
        return data.square().sum() + initial.square().sum() + third

    for supervised, steps, rate in ((True, _STAGE_ONE, 0.02), (False, _STAGE_TWO, 0.002)):
        optimiser = Adam(weights, rate)
        for _ in range(steps):
            optimiser.descend(loss(supervised))

    def loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
        nn.utils.vector_to_parameters(wrap(flat.copy()), weights)
        value = loss(False)
        return value.item(), nn.utils.parameters_to_vector(
            torch.autograd.grad(value, weights)
        ).cpu().numpy()

    flat = nn.utils.parameters_to_vector(weights).detach().cpu().numpy()
    loss_and_gradient(
        minimize(
            loss_and_gradient, flat, jac=True, method="L-BFGS-B", options={"maxiter": _LBFGS}
        ).x
    )
    return point.detach().cpu().numpy().clip(*losses.problem.ranges[2:])


def _polish(network: _Network, losses: _Losses, point: np.ndarray) -> tuple[np.ndarray, float]:
    """Gauss-Newton, with an output layer for each depth over its whitened features."""
    problem, depths = losses.problem, losses.problem.model.depths
    with torch.no_grad():
        value, slope, outputs = (t.cpu().numpy() for t in (*network.features(), network()[0]))
    value, slope = (
        np.dstack([value, np.ones_like(value[..., :1])]),
        np.dstack([slope, 0 * slope[..., :1]]),
    )
    basis, strengths, turn = np.linalg.svd(value, full_matrices=False)
    count, rows = int((strengths.min(axis=0) > 1e-10 * strengths.max()).sum()), len(losses.times)
    basis = basis[..., :count] * rows**0.5
    slope = slope @ turn.transpose(0, 2, 1)[..., :count] / strengths[:, None, :count] * rows**0.5
    layer = basis.transpose(0, 2, 1) @ outputs.reshape(rows, depths, -1).transpose(1, 0, 2) / rows

    rates, states = len(point), outputs.shape[1]
    row_of = np.concatenate(
        [losses.seen_rows, np.repeat(np.arange(rows), states), np.zeros(states, int)]
    )
    tables = [table[:, row_of].transpose(0, 2, 1)[:, :, None] for table in (basis, slope)]

    def with_slopes(points: np.ndarray) -> np.ndarray:
        """A residual reads one time only, so one nudge of a state serves all its weights."""
        weights = points[0, rates:].reshape(layer.shape)
        both = [(table @ weights).transpose(1, 0, 2).reshape(rows, -1) for table in (basis, slope)]

        def shifted(shifts: np.ndarray) -> np.ndarray:
            rate, *moves = np.split(shifts[0], [rates, rates + states], axis=1)
            value, change = (part + move[:, None] for part, move in zip(both, moves, strict=True))
            return np.hstack(
                losses.residuals(np, np.asarray, value, change, points[0, :rates] + rate)
            )[None]

        local = by_differences(shifted)(np.zeros((1, rates + 2 * states)))[0]
        by_state = local[1 + rates :].reshape(2, depths, 1, -1, len(row_of))
        by_weight = tables[0] * by_state[0] + tables[1] * by_state[1]
        return np.vstack([local[: 1 + rates], by_weight.reshape(-1, len(row_of))])[None]

    free = np.full(layer.size, np.inf)
    bounds = np.append(problem.ranges[2], -free), np.append(problem.ranges[3], free)
    found = minimise(with_slopes, np.append(point, layer)[None], bounds, _GAUSS_NEWTON, 1)
    data = found.residuals[: len(losses.seen_rows)] / losses.weights[0] / _DATA_GAIN * problem.scale
    return found.point[:rates], float(np.square(data).mean())
