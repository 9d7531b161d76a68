import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from spreadcast import InputError
from spreadcast.models.torch_setup import choose_device, seeded


@pytest.mark.skipif(torch.cuda.is_available(), reason="the GPU here is a pretended one")
def test_auto_takes_a_gpu_only_for_large_steps(monkeypatch):
    assert choose_device("auto", 10**6).type == "cpu"
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert choose_device("auto", 100).type == "cpu"
    with pytest.raises(InputError, match="'cuda' is not available"):
        choose_device("auto", 10**6)


def test_threads_get_their_own_seeds():
    def draw(seed):
        with seeded(seed):
            time.sleep(0.01)
            return torch.rand(1).item()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(draw, range(8))) == list(map(draw, range(8)))
