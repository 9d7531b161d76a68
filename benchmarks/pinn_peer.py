"""The PINN beside DeepXDE: how close each comes to planted SFI rates, and how soon.

Usage: python benchmarks/pinn_peer.py PEER_PYTHON
PEER_PYTHON is an environment with `pip install torch deepxde pandas`.
"""

import os
import subprocess
import sys
import time

import numpy as np
import pandas as pd
from peers import sfi

TIMES, PLANTED, ALLOWANCE = np.arange(50.0), {"beta": 2e-5, "alpha": 0.05, "pool": 15000.0}, 10


def deepxde(allowed: float) -> None:
    """With scaled time and states, rates in logs, and a start that a careful user would choose."""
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
    from spreadcast import CurveFitter

    table = pd.DataFrame({"time": TIMES, "count": sfi(**PLANTED)})
    for _ in ("importing torch", "timed"):
        began = time.perf_counter()
        found = (
            CurveFitter(model="sfi", method="pinn").fit(table).parameters_.set_index("name").value
        )
        spent = time.perf_counter() - began
    error = max(abs(found[name] / value - 1) for name, value in PLANTED.items())
    print(f"PINN: rates within {error:.2%} after {spent:.1f} s", flush=True)
    subprocess.run([sys.argv[1], __file__, "deepxde", str(max(60, ALLOWANCE * spent))], check=True)


if __name__ == "__main__":
    deepxde(float(sys.argv[2])) if sys.argv[1:2] == ["deepxde"] else main()
