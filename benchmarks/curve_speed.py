"""The solver beside SciPy, the PINN beside DeepXDE, and 10,000 burst fits.

Usage: python benchmarks/curve_speed.py [PEER_PYTHON]
PEER_PYTHON is an environment with `pip install torch deepxde`.
"""

import os
import subprocess
import sys
import time
import timeit
from functools import partial

import numpy as np
from scipy.integrate import odeint
from scipy.optimize import least_squares

TIMES, PLANTED, ALLOWANCE = np.arange(50.0), {"beta": 2e-5, "alpha": 0.05, "pool": 15000.0}, 10


def sfi(beta: float, alpha: float, pool: float, f0: float = 1) -> np.ndarray:
    def rates(state: np.ndarray, _: float) -> list[float]:
        flow = beta * state[0] * state[1]
        return [-flow, flow - alpha * state[1], flow]

    return odeint(rates, [pool, f0, 1], TIMES, rtol=1e-9)[:, 2]


def scipy_error(counts: np.ndarray) -> float:
    """From one start that a careful user would choose."""
    start = np.log([0.2 / counts[-1], 0.1, 1.5 * counts[-1], 1])
    return float(np.mean(least_squares(lambda x: sfi(*np.exp(x)) - counts, start).fun ** 2))


def deepxde(allowed: float) -> None:
    """With scaled time and states, rates in logs, and the start that SciPy is given."""
    os.environ["DDE_BACKEND"] = "pytorch"
    import deepxde as dde

    counts, span = sfi(**PLANTED), TIMES[-1]
    top = counts[-1]
    logs = [dde.Variable(np.log(value)) for value in (0.2 * span, 0.1 * span, 1.5)]

    def equations(t, y):
        flow = logs[0].exp() * y[:, :1] * y[:, 1:2]
        s, f, c = (dde.grad.jacobian(y, t, i=i) for i in range(3))
        return [
            s + flow,
            f - flow + logs[1].exp() * y[:, 1:2],
            c - flow,
            y[:, :1] + y[:, 2:] - logs[2].exp(),
        ]

    points = (TIMES / span)[:, None]
    known = [
        dde.icbc.PointSetBC(points, counts[:, None] / top, 2),
        dde.icbc.PointSetBC(points[:1], [[1 / top]], 1),
    ]
    data = dde.data.PDE(dde.geometry.TimeDomain(0, 1), equations, known, 160, anchors=points)
    model = dde.Model(data, dde.nn.FNN([1, 32, 32, 32, 3], "tanh", "Glorot uniform"))
    model.compile("adam", lr=0.003, external_trainable_variables=logs, verbose=0)
    began, error = time.perf_counter(), np.inf
    while (spent := time.perf_counter() - began) < allowed and error > 0.05:
        model.train(iterations=500, verbose=0)
        found = np.exp([log.item() for log in logs]) * [1 / span / top, 1 / span, top]
        error = np.abs(found / list(PLANTED.values()) - 1).max()
    print(f"DeepXDE: rates within {error:.1%} after {spent:.0f} s")


def main() -> None:
    import pandas as pd

    from spreadcast import CurveFitter, compartment_model, find_bursts
    from spreadcast.dynamics.curves.problem import Problem
    from spreadcast.dynamics.curves.solver import solve

    def best_of(work: partial) -> float:
        return 1000 * min(timeit.repeat(work, number=1, repeat=10))

    rng, clean = np.random.default_rng(0), sfi(**PLANTED)
    for name, counts in (
        ("clean", clean),
        ("noisy", 1 + np.append(0, rng.poisson(np.diff(clean)).cumsum())),
    ):
        problem = Problem(compartment_model("sfi"), TIMES, counts[:, None].astype(float))
        error = np.mean((solve(problem, 0).minimum.residuals * problem.scale) ** 2)
        print(f"{name}: solver {best_of(partial(solve, problem, 0)):.1f} ms, MSE {error:.4g}")
        print(
            f"{name}: SciPy {best_of(partial(scipy_error, counts)):.1f} ms, MSE "
            f"{scipy_error(counts):.4g}"
        )

    table = pd.DataFrame({"time": TIMES, "count": clean})
    for _ in ("importing torch", "timed"):
        began = time.perf_counter()
        found = (
            CurveFitter(model="sfi", method="pinn").fit(table).parameters_.set_index("name").value
        )
        spent = time.perf_counter() - began
    error = max(abs(found[name] / value - 1) for name, value in PLANTED.items())
    print(f"PINN: rates within {error:.2%} after {spent:.1f} s", flush=True)
    if sys.argv[1:]:
        subprocess.run(
            [sys.argv[1], __file__, "deepxde", str(max(60, ALLOWANCE * spent))], check=True
        )

    t = np.arange(60)
    values = rng.poisson(
        20 + (t >= 20) * np.exp(7 - rng.uniform(0.2, 1.5, (10_000, 1)) * np.abs(t - 20))
    )
    long = pd.DataFrame(
        {
            "id": np.repeat(np.arange(10_000), 60),
            "time": np.tile(t, 10_000),
            "count": values.ravel(),
        }
    )
    find_bursts(long[:60])
    began = time.perf_counter()
    print(f"{len(find_bursts(long)):,} bursts in {time.perf_counter() - began:.1f} s")


if __name__ == "__main__":
    deepxde(float(sys.argv[2])) if sys.argv[1:2] == ["deepxde"] else main()
