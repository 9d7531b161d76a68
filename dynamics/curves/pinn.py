"""The physics-informed network: states as a function of time, held to the data and the equations.

    loss = w_data · data + w_equation · equation + w_initial · initial

Stage 1 fits the two supervised losses with Adam. Stage 2 fits all three, with Adam and then
L-BFGS. We add a last step: Gauss-Newton on the output layer and the rates, since first-order
methods leave the rates far from settled. The network's outputs are asinh of the scaled states,
which follows exponential growth from a few people as closely as the bulk.
"""

from functools import partial
from typing import Any

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor, nn
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from spreadcast.core.errors import InputError
from spreadcast.dynamics.curves.declaration import SWITCH
from spreadcast.dynamics.curves.expressions import evaluate
from spreadcast.dynamics.curves.integrator import SWITCH_WIDTH
from spreadcast.dynamics.curves.least_squares import by_differences, minimise
from spreadcast.dynamics.curves.problem import Problem
from spreadcast.dynamics.curves.settings import CurveSettings
from spreadcast.dynamics.curves.solver import Fit, screened_starts
from spreadcast.models.adam import Adam
from spreadcast.models.torch_setup import choose_device, one_thread, seeded

_WIDTH = 56  # units in each of the two hidden layers
_POINTS = 80  # in each of the two grids of times at which the equations are held
# Each stage of Adam: whether it is supervised, its steps and its rate. They need only come near.
_ADAM_STAGES = (True, 60, 0.02), (False, 60, 0.002)
_LBFGS_STEPS = 60
_GAUSS_NEWTON_STEPS = 150  # at most
_LINEAR_BELOW = 0.01  # of a state's scale
_DATA_GAIN = 30  # puts errors in shares of the data on a par with those in asinh of the states
_INITIAL_GAIN = 3  # likewise, for the one point of the initial loss
_STARTS = 4  # trainings, at most
_EXACT = 1e-7  # a mean squared error, in the data's scale, that no other start need improve on


class _Losses:
    """The three losses' residuals, from the network's outputs. Tensors and arrays work alike."""

    def __init__(self, problem: Problem, settings: CurveSettings, start: np.ndarray) -> None:
        self.problem = problem
        values = problem.values(np.exp(start))
        self.switch = values.get(SWITCH)
        span = problem.times[-1]
        grids = [np.linspace(0, 1, _POINTS) ** 2 * span, np.linspace(0, span, _POINTS)]
        if self.switch is not None:
            around = np.append(np.linspace(-0.02, 0.02, 30), np.geomspace(0.02, 0.3, 20))
            grids.append(self.switch * (1 + around))
        self.times = np.unique(np.concatenate([*grids, problem.times]).clip(0, span))
        rows, self.seen_series = np.nonzero(~np.isnan(problem.observed))
        self.seen_rows = np.searchsorted(self.times, problem.times)[rows]
        self.seen_values = problem.observed[rows, self.seen_series]
        self.seen_units = problem.error_units[self.seen_series]
        self.rough = np.column_stack(list(problem.model.trajectory(values, self.times).values()))
        scales = np.abs(self.rough).max(axis=0)
        self.floor = _LINEAR_BELOW * scales.clip(1e-4 * scales.max())
        weights = settings.data_weight, settings.equation_weight, settings.initial_weight
        self.weights = np.sqrt(np.divide(weights, [len(rows), len(self.times), 1])).tolist()

    def residuals(self, xp: Any, wrap: Any, outputs: Any, slopes: Any, point: Any) -> list[Any]:
        """`outputs` and their `slopes` in scaled time are (..., times, states).

        `xp` is NumPy or torch, and `wrap` makes one of its arrays.
        """
        problem = self.problem
        model = problem.model
        floor = wrap(self.floor)
        values = problem.values(xp.exp(point)[..., None, :])
        states = xp.sinh(outputs) * floor
        named = values | {name: states[..., i] for i, name in enumerate(model.states)}
        if SWITCH in values:
            lag = (wrap(self.times) / values[SWITCH] - 1) / SWITCH_WIDTH
            after = (1 + xp.tanh(lag / 2)) / 2
            named |= {"before": 1 - after, "after": after}
        zero = 0 * states[..., 0]
        change = dict.fromkeys(model.states, zero)
        for effect, amount in model.changes:
            flow = evaluate(amount, named)
            change |= {state: change[state] + sign * flow for state, sign in effect.items()}
        wanted = xp.stack([*change.values()], -1) * problem.times[-1] / (floor * xp.cosh(outputs))
        first = [(evaluate(text, values) + zero)[..., 0] for text in model.states.values()]
        series = xp.stack(model.observe(values, named), -1)
        predicted = series[..., self.seen_rows, self.seen_series]
        parts = (
            _DATA_GAIN * (predicted - wrap(self.seen_values)) / wrap(self.seen_units),
            (slopes - wanted).reshape(*slopes.shape[:-2], -1),
            _INITIAL_GAIN * (outputs[..., 0, :] - xp.arcsinh(xp.stack(first, -1) / floor)),
        )
        return [weight * part for weight, part in zip(self.weights, parts, strict=True)]


class _Network(nn.Module):
    """Of time, and of depth where the model has depths. It carries its time derivative along."""

    def __init__(self, losses: _Losses) -> None:
        super().__init__()
        model = losses.problem.model
        time = torch.tensor(losses.times / losses.times[-1])
        # Logs of time resolve a quick start, and a quick change after a switch.
        inputs = [2 * time - 1, torch.log(time + 0.01) / 2.3 + 1]
        slopes = [2, 1 / (time + 0.01) / 2.3]
        if losses.switch is not None:
            tau = losses.switch / losses.times[-1]
            inputs.append(torch.asinh((time - tau) / (0.005 * tau)) / 4)
            slopes.append(1 / torch.hypot(time - tau, torch.tensor(0.005 * tau)) / 4)
        inputs.append(torch.linspace(-1, 1, model.depths)[:, None] if model.depths > 1 else 0)
        slopes.append(0)
        zero = time.new_zeros(model.depths, len(time))
        self.register_buffer("inputs", torch.stack([each + zero for each in inputs], -1))
        self.register_buffer("slopes", torch.stack([each + zero for each in slopes], -1))
        self.hidden = nn.ModuleList([nn.Linear(len(inputs), _WIDTH), nn.Linear(_WIDTH, _WIDTH)])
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

    def forward(self) -> list[Tensor]:
        """The outputs and their slopes, each as (times, states)."""
        value, slope = self.features()
        by_depth = self.output(value), slope @ self.output.weight.T
        return [each.transpose(0, 1).flatten(1) for each in by_depth]


def fit_pinn(problem: Problem, settings: CurveSettings) -> Fit:
    """The best of a few trainings, judged by the equations integrated with their rates."""
    fits = []
    with one_thread():
        for start in screened_starts(problem, 50 * len(problem.free), settings.seed)[:_STARTS]:
            losses = _Losses(problem, settings, start)
            with seeded(settings.seed):
                network = _Network(losses)
            network.to(choose_device(settings.device, network.inputs[..., 0].numel() * _WIDTH))
            point, network_mse = _polish(network, losses, _train(network, losses, start))
            # No round is run, so this only measures the residuals and their slopes.
            minimum = minimise(by_differences(problem.residuals), point[None], problem.bounds, 0)
            if np.isfinite(minimum.cost):
                fits.append(Fit(problem, minimum, network_mse))
            if minimum.cost / len(minimum.residuals) < _EXACT:
                break
    if not fits:
        raise InputError("The PINN's rates make the model explode. Use --method solver.")
    return min(fits, key=lambda fit: fit.minimum.cost)


def _train(network: _Network, losses: _Losses, start: np.ndarray) -> np.ndarray:
    wrap = partial(torch.as_tensor, device=network.inputs.device)
    point = nn.Parameter(wrap(start.copy()))
    rough = wrap(np.arcsinh(losses.rough / losses.floor))
    weights = [*network.parameters(), point]

    def loss(supervised: bool) -> Tensor:
        outputs, slopes = network()
        data, equation, initial = losses.residuals(torch, wrap, outputs, slopes, point)
        # Data say nothing of hidden states, so stage 1 holds those near the rough start's curve.
        third = 10 * (outputs - rough).square().mean() if supervised else equation.square().sum()
        return data.square().sum() + initial.square().sum() + third

    def loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
        vector_to_parameters(wrap(flat.copy()), weights)
        value = loss(supervised=False)
        gradient = parameters_to_vector(torch.autograd.grad(value, weights))
        return value.item(), gradient.numpy(force=True)

    for supervised, steps, rate in _ADAM_STAGES:
        optimiser = Adam(weights, rate)
        for _ in range(steps):
            optimiser.descend(loss(supervised))
    flat = parameters_to_vector(weights).numpy(force=True)
    options = {"maxiter": _LBFGS_STEPS}
    best = minimize(loss_and_gradient, flat, jac=True, method="L-BFGS-B", options=options)
    vector_to_parameters(wrap(best.x), weights)
    return point.numpy(force=True).clip(*losses.problem.bounds)


def _whitened(network: _Network) -> tuple[np.ndarray, np.ndarray]:
    """An orthogonal basis of the last hidden layer and a bias, and its slopes, for each depth."""
    value, slope = (each.numpy(force=True) for each in network.features())
    one = np.ones_like(value[..., :1])
    basis, strengths, turn = np.linalg.svd(np.dstack([value, one]), full_matrices=False)
    rank = (strengths.min(axis=0) > 1e-10 * strengths.max()).sum()
    slope = np.dstack([slope, 0 * one]) @ turn.swapaxes(1, 2)[..., :rank]
    gain = value.shape[1] ** 0.5
    return basis[..., :rank] * gain, slope / strengths[:, None, :rank] * gain


def _polish(network: _Network, losses: _Losses, point: np.ndarray) -> tuple[np.ndarray, float]:
    """Gauss-Newton on the rates and an output layer for each depth. Gives them, and its MSE."""
    problem = losses.problem
    depths = problem.model.depths
    outputs = network()[0].numpy(force=True)
    rows, states = outputs.shape
    rates = len(point)
    bases = _whitened(network)
    layer = bases[0].swapaxes(1, 2) @ outputs.reshape(rows, depths, -1).swapaxes(0, 1) / rows
    # The time that each residual reads: those of the data, of the equations, and the first.
    row_of = np.concatenate([losses.seen_rows, np.arange(rows).repeat(states), [0] * states])
    value_at, slope_at = (basis[:, row_of].swapaxes(1, 2)[:, :, None] for basis in bases)

    def with_slopes(points: np.ndarray) -> np.ndarray:
        """A residual reads one time only, so one nudge of a state serves all its weights."""
        log_rates, weights = np.split(points[0], [rates])
        value, slope = (np.hstack(basis @ weights.reshape(layer.shape)) for basis in bases)

        def shifted(shifts: np.ndarray) -> np.ndarray:
            of_rate, of_value, of_slope = np.hsplit(shifts[0], [rates, rates + states])
            moved = value + of_value[:, None], slope + of_slope[:, None], log_rates + of_rate
            return np.hstack(losses.residuals(np, np.asarray, *moved))[None]

        local = by_differences(shifted)(np.zeros((1, rates + 2 * states)))[0]
        by_value, by_slope = local[1 + rates :].reshape(2, depths, 1, -1, len(row_of))
        by_weight = value_at * by_value + slope_at * by_slope
        return np.vstack([local[: 1 + rates], by_weight.reshape(-1, len(row_of))])[None]

    bounds = np.hstack([problem.bounds, np.tile([[-np.inf], [np.inf]], layer.size)])
    found = minimise(with_slopes, np.append(point, layer)[None], bounds, _GAUSS_NEWTON_STEPS)
    data = found.residuals[: len(losses.seen_rows)] / losses.weights[0] / _DATA_GAIN
    data = data * losses.seen_units
    return found.point[:rates], np.square(data).mean()
