"""FluxCube (Murayama, Matsubara and Sakurai, 2022), in our reading.

For step t, place i in group G(i) and keyword j, on series scaled to a top of 1:

    reaction    f = a[i,j] · x[t,i,j] · (1 - Σ_k c[i,j,k] · x[t,i,k] / b[i,j]),    c[i,j,j] = 1
    diffusion   g = Σ over other groups m of D[t,G(i),m,j] · mean of x[t,·,j] in m,    D ≥ 0
    x[t+1,i,j] = (1 + S[t mod p,i,j]) · (x[t,i,j] + f + g)

D comes from a recurrent network. The loss is the error of roll-outs, plus penalties on D and S.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from spreadcast.dynamics.trends.grouping import Reaction, group_places
from spreadcast.dynamics.trends.settings import TrendSettings
from spreadcast.models.adam import Adam
from spreadcast.models.torch_setup import choose_device, one_thread, seeded

_UPDATES = 120  # of Adam
_RATE = 0.05  # at the first update; it falls evenly to 0
_STARTS = 24  # roll-outs in an update
_ROLL_OUT = 16  # steps, at most
_LAGS = 4  # steps, from whose mean a roll-out starts
_UNITS = 16  # of the recurrent network
_KNOTS = 24  # times at which it gives the flows
_STRETCHES = 12  # of time, which a second opinion weighs at random
_CEILING = 2.0  # of a series' top, which no roll-out passes
_FLOW_PENALTY = 0.02
_SEASON_PENALTY = 0.02
_INTERACTION_PENALTY = 0.002
_SMALL = 0.01  # the unit of a, m, D and S, so that one learning rate suits every weight


class _Parts(NamedTuple):
    a: Tensor
    m: Tensor  # a·c / b
    flows: Tensor  # D at evenly spaced knots
    season: Tensor  # S


class _Network(nn.Module):
    def __init__(
        self,
        groups: np.ndarray,
        terms: np.ndarray,
        season: np.ndarray,
        steps: int,
        ablation: str | None,
    ) -> None:
        super().__init__()
        count = int(groups.max()) + 1
        keywords = terms.shape[1]
        self.steps = steps
        self.ablation = ablation
        members = torch.eye(count)[groups]
        self.register_buffer("members", members)
        self.register_buffer("averaging", (members / members.sum(0)).T)
        crossing = (1 - torch.eye(count))[..., None]
        self.register_buffer("crossing", 0 * crossing if ablation == "no-diffusion" else crossing)
        self.register_buffer("own", torch.eye(keywords))
        self.terms = nn.Parameter(torch.tensor(terms / _SMALL, dtype=torch.float32))
        self.season = nn.Parameter(torch.tensor(season / _SMALL, dtype=torch.float32))
        self.memory = nn.GRU(1, _UNITS)
        self.flow = nn.Linear(_UNITS, count * count * keywords)
        nn.init.constant_(self.flow.bias, -2)
        lags = torch.linspace(-1, 0, _LAGS) / 4
        self.lags = nn.Parameter(lags[:, None, None].repeat(1, 1, keywords))

    def parts(self) -> _Parts:
        a = _SMALL * self.terms[..., 0].abs()
        m = _SMALL * self.terms[..., 1:]
        state, _ = self.memory(torch.linspace(-2, 2, _KNOTS, device=a.device)[:, None])
        if self.ablation == "constant-diffusion":
            state = 0 * state
        flows = nn.functional.softplus(self.flow(state)).view(_KNOTS, *self.crossing.shape[:2], -1)
        flows = _SMALL * flows * self.crossing
        # A season of one step, as its ablation has, is 0 once centred.
        season = _SMALL * (self.season - self.season.mean(0))
        return _Parts(a, m + self.own * (m.abs() - m), flows, torch.expm1(season))

    def flows_at(self, flows: Tensor, steps: Tensor) -> Tensor:
        """Between knots, linearly; after the last, as at the last."""
        place = (steps / self.steps).clamp(max=1) * (_KNOTS - 1)
        low = place.long().clamp(max=_KNOTS - 2)
        return torch.lerp(flows[low], flows[low + 1], (place - low)[..., None, None, None])

    def forward(self, x: Tensor, ends: Tensor, horizon: int) -> tuple[Tensor, Tensor]:
        """Roll-outs (horizon, starts, places, keywords) from before `ends`; the penalty."""
        a, m, flows, season = self.parts()
        steps = ends - 1 + torch.arange(horizon, device=x.device)[:, None]
        # The start is a learned mean of the latest steps, carried through the season to the last.
        shares = torch.softmax(4 * self.lags, 0)
        mean = shares[0] * x[ends - _LAGS]
        for lag in range(1, _LAGS):
            step = ends - _LAGS + lag
            mean = mean * (1 + season[(step - 1) % len(season)]) + shares[lag] * x[step]
        # Places lead from here on, which makes the reaction one batched product.
        state = mean.transpose(0, 1)
        growth = 1 + a[:, None]
        pressure = -m.transpose(1, 2)
        seasons = (1 + season[steps % len(season)]).transpose(1, 2)
        inflows = self.flows_at(flows, steps).permute(0, 2, 3, 1, 4)
        path = []
        for factor, inflow in zip(seasons.unbind(), inflows.unbind(), strict=True):
            moved = state * torch.baddbmm(growth, state, pressure)
            if len(inflow) > 1:
                means = (self.averaging @ state.flatten(1)).view(-1, *state.shape[1:])
                moved = moved + (self.members @ (inflow * means).sum(1).flatten(1)).view_as(state)
            state = (factor * moved).clamp(0, _CEILING)
            path.append(state)
        penalty = (
            _FLOW_PENALTY * flows.sum((1, 2)).mean() / len(self.crossing)
            + _SEASON_PENALTY * season.abs().mean()
            + _INTERACTION_PENALTY * m.abs().sum(-1).mean()
        )
        return torch.stack(path).transpose(1, 2), penalty


@dataclass(frozen=True)
class FluxCube:
    network: _Network
    scale: np.ndarray
    groups: np.ndarray

    @classmethod
    def fit(
        cls,
        values: np.ndarray,
        period: int,
        settings: TrendSettings,
        seed: int,
        groups: np.ndarray | None = None,
    ) -> "FluxCube":
        """Given `groups`, this is a second opinion on reweighed stretches of time."""
        steps = len(values)
        scale = np.where(values.max(axis=0) > 0, values.max(axis=0), 1)
        x = values / scale
        rng = np.random.default_rng(seed)
        season = _first_season(x, 1 if settings.ablation == "no-seasonality" else period)
        level = season.cumsum(axis=0)
        adjusted = x / np.exp(level - level.mean(axis=0))[(np.arange(steps) - 1) % len(season)]
        if groups is None:
            weights = np.ones(steps)
            # Places are compared at equal means, since one spike can set a series' top.
            groups = group_places(Reaction(adjusted / (2 * adjusted.mean(axis=0) + 1e-12)), seed)
        else:
            weights = rng.exponential(size=_STRETCHES)[np.arange(steps) * _STRETCHES // steps]
        terms = Reaction(adjusted, weights[1:, None]).own_terms()
        device = choose_device(settings.device, _STARTS * scale.size)
        with seeded(seed):
            network = _Network(groups, terms, season, steps, settings.ablation).to(device)
        with one_thread():
            _train(network, torch.tensor(x, dtype=torch.float32, device=device), weights, rng)
        return cls(network.cpu().requires_grad_(False), scale, groups)

    def forecast(self, values: np.ndarray, horizon: int) -> np.ndarray:
        """From the end of `values`, which may run past what was fitted."""
        x = torch.tensor(values / self.scale, dtype=torch.float32)
        with one_thread():
            path, _ = self.network(x, torch.tensor([len(values)]), horizon)
        return path[:, 0].numpy() * self.scale * values.any(axis=0)

    def interactions(self) -> np.ndarray:
        """m[i, j, k], of c's sign: how much keyword k at its top holds back j's growth a step."""
        return self.network.parts().m.numpy()

    def flows(self, steps: np.ndarray) -> np.ndarray:
        """D as (steps, receiving group, sending group, keywords)."""
        return self.network.flows_at(self.network.parts().flows, torch.tensor(steps)).numpy()

    def seasons(self) -> np.ndarray:
        """How far above its yearly level each series is at each phase, from S."""
        level = np.roll(np.log1p(self.network.parts().season.numpy()).cumsum(axis=0), 1, axis=0)
        return np.expm1(level - level.mean(axis=0))


def _train(network: _Network, x: Tensor, weights: np.ndarray, rng: np.random.Generator) -> None:
    """On roll-outs from steps that are drawn by their `weights`, and the later ones more often."""
    reach = min(_ROLL_OUT, (len(x) - _LAGS) // 2)
    ends = np.arange(_LAGS, len(x) - reach + 1)
    chances = weights[ends] * np.linspace(0.3, 1, len(ends)) ** 2
    ahead = torch.arange(reach, device=x.device)[:, None]

    # Noise looks like a pull to the mean. A place keeps its first guess if that rolls out well.
    starts = torch.tensor(ends[:: 1 + len(ends) // 100], device=x.device)
    with torch.no_grad():
        guess = network.terms.clone()
        errors = []
        for share in (1, 0.01):
            network.terms.copy_(share * guess)
            errors.append((network(x, starts, reach)[0] - x[starts + ahead]).abs().mean((0, 1, 3)))
        is_helpful = errors[0] < 0.7 * errors[1]
        network.terms[is_helpful] = guess[is_helpful]

    optimiser = Adam(network.parameters(), _RATE)
    for update in range(_UPDATES):
        optimiser.rate = _RATE * (1 - update / _UPDATES)
        starts = torch.tensor(rng.choice(ends, _STARTS, p=chances / chances.sum()), device=x.device)
        path, penalty = network(x, starts, reach)
        error = nn.functional.smooth_l1_loss(path, x[starts + ahead], beta=0.01)
        optimiser.descend(error + penalty)


def _first_season(x: np.ndarray, period: int) -> np.ndarray:
    """log(1 + S) from each phase's median change, shrunk to the keyword's where it is unsteady."""
    cycles = (len(x) - 1) // period
    if period == 1 or cycles < 2:
        return np.zeros((period, *x.shape[1:]))
    skipped = len(x) - 1 - cycles * period
    logs = np.log(x[skipped:] + 0.02 * x.mean(axis=0) + 1e-9)
    changes = np.roll(np.diff(logs, axis=0).reshape(cycles, period, *x.shape[1:]), skipped, axis=1)
    own = np.median(changes, axis=0)
    doubt = 2 * np.square(changes - own).mean(axis=(0, 1)) / cycles
    trust = np.clip(1 - doubt / (own.var(axis=0) + 1e-12), 0, 1)
    season = trust * own + (1 - trust) * np.median(own, axis=1, keepdims=True) / 2
    return season - season.mean(axis=0)
