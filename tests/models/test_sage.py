import numpy as np
import pytest
import torch

from spreadcast import LinkPredictor
from spreadcast.models.links.sage import DglSageLayer, SageLayer

H = torch.tensor([[9.0, 9], [1, 0], [0, 2], [4, 4]])
ROWS, NEIGHBOURS = torch.tensor([1, 2, 3]), torch.tensor([[2, 3], [1, 0], [0, 0]])


def test_by_hand():
    layer = SageLayer(2, 1)
    weights = {
        "fc_self.weight": [[1.0, 1]],
        "fc_self.bias": [0.5],
        "fc_neigh.weight": [[10.0, 100]],
    }
    layer.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
    assert layer(H, ROWS, NEIGHBOURS).flatten().tolist() == [1.5 + 320, 2.5 + 10, 8.5]


@pytest.mark.paper
@pytest.mark.parametrize("outputs", [1, 5])
def test_equals_sageconv_with_equal_weights(outputs):
    ours, theirs = SageLayer(2, outputs), DglSageLayer(2, outputs)
    theirs.load_state_dict(ours.state_dict())
    results = [layer(H, ROWS, NEIGHBOURS) for layer in (ours, theirs)]
    torch.testing.assert_close(*results)
    for result in results:
        result.square().sum().backward()
    torch.testing.assert_close(ours.fc_neigh.weight.grad, theirs.fc_neigh.weight.grad)


@pytest.mark.paper
@pytest.mark.parametrize("model", ["full", "paper"])
def test_the_dgl_back_end_scores_like_ours(make_log, quick, tmp_path, model):
    fits = [
        LinkPredictor(**quick, model=model, backend=b).fit(make_log()) for b in ("native", "dgl")
    ]
    ours, theirs = (fit.evaluation_.score() for fit in fits)
    assert theirs > 0.6 and abs(ours - theirs) < 0.08
    fits[1].save(tmp_path / "run")
    assert np.allclose(
        LinkPredictor.load(tmp_path / "run").top_links().probability,
        fits[1].top_links().probability,
        atol=1e-5,
    )
