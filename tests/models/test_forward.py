import subprocess
import sys

import numpy as np
import pytest
import torch

from spreadcast.features.links.encoding import Encoded
from spreadcast.models.links.forward import mean_logits
from spreadcast.models.links.network import LinkNetwork
from spreadcast.models.muon import orthogonalised
from spreadcast.models.torch_setup import seeded


@pytest.mark.parametrize("layers", [0, 1, 2])
def test_numpy_gives_torchs_logits(layers):
    rng = np.random.default_rng(0)
    pairs, states = (rng.normal(3, 9, shape).astype("f") for shape in ((1500, 4), (30, 5)))
    neighbours = rng.integers(30, size=(30, 3), dtype=np.int32) * (rng.random((30, 3)) < 0.6)
    encoded = Encoded(pairs, rng.integers(1, 30, (1500, 2), dtype=np.int32), states, neighbours)
    with seeded(0):
        network = LinkNetwork(5, 4, layers)
    network.scale_states.fit(states)
    network.scale_pairs.fit(pairs / 9)  # so that some are clipped
    ours = mean_logits([network.weights()], encoded)
    theirs = network(network.prepare(encoded), torch.arange(1500), torch.ones(1500, 2, 1))
    np.testing.assert_allclose(ours, theirs.detach(), atol=1e-5)


@pytest.mark.parametrize(
    "model", ["Run(sys.argv[1]).predict", "LinkPredictor.load(sys.argv[1]).result"]
)
def test_a_saved_model_lists_links_without_what_trains_or_draws(run_folder, model):
    program = f"import sys, spreadcast; spreadcast.{model}(explain=True); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program, run_folder], text=True)
    names = {part for module in loaded.split() for part in module.split(".")}
    assert not names & {"torch", "sklearn", "lightgbm", "networkx", "plotly", "jinja2"}
    assert not names & {"training", "fitting", "judging", "run_report", "page", "charts"}


def test_muons_step_keeps_the_directions_and_evens_their_lengths():
    matrix = torch.randn(8, 20, generator=torch.Generator().manual_seed(0))
    matrix *= torch.logspace(0, 1.3, 8)[:, None]
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    lengths = left.T @ orthogonalised(matrix) @ right.T
    assert torch.allclose(lengths, lengths.diag().diag(), atol=1e-4)
    assert lengths.diag().min() > 0.6 and lengths.diag().max() < 1.25
